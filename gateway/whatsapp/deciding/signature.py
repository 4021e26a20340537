"""The lines that code writes to a contact, in their language: the signature and the holding line."""

import re

from agent.language import Language

# A mention is not enough: "our shop assistant will call you" reads as the owner's own words.
_INTRODUCES_ITSELF = re.compile(
    r"\b(?:i['’]m|i am|this is|soy|sou|je suis|ich bin|sono) (?:\w+, )?"
    r"(?:(?:\w+['’]s|an|the|el|la|su|un|una|o|a|um|uma|der|die) |l['’])?(?:\w+['’]s )?ass?ist[ae]nt"
    r"|\bassistant here[,.:!]",
    re.IGNORECASE,
)


def _words(listed: str) -> str:
    return rf"\b(?:{listed.replace(' ', '|')})\b"


# Each language's line, and what gives the language away. Of two that share a script, the commoner is first.
_LANGUAGES = {
    "en": (
        "Automated assistant",
        _words("hi hello thanks the you your we is are it and with will can to for yes i"),
    ),
    "es": (
        "Asistente automático",
        _words("hola gracias buen[oa]s el los las y con sí tu su le lo un una hoy muy puedo del") + "|[¡¿ñ]",
    ),
    "pt": (
        "Assistente automático",
        _words("olá oi obrigad[oa] bom boa você o os e é com sim seu sua um uma hoje vou às") + "|[ãõ]",
    ),
    "fr": (
        "Assistant automatique",
        _words("bonjour bonsoir salut merci je nous vous votre le les est et avec oui pour un une"),
    ),
    "de": (
        "Automatischer Assistent",
        _words("hallo guten danke ich wir sie der die das ist und mit ja für nicht bis") + "|ß",
    ),
    "it": (
        "Assistente automatico",
        _words("ciao buongiorno buonasera grazie il che è e di con sì per un una sono siamo oggi alle"),
    ),
    "nl": (
        "Automatische assistent",
        _words("hallo hoi bedankt dank ik wij we je het een is en met ja voor niet zijn van"),
    ),
    "id": ("Asisten otomatis", _words("halo selamat terima kasih saya kami anda yang dan dengan untuk akan")),
    "tr": ("Otomatik asistan", _words("merhaba teşekkürler evet bir ve için size") + "|[ğş]|(?-i:ı)"),
    "ru": ("Автоматический помощник", "[а-яё]"),
    "uk": ("Автоматичний помічник", "[а-яіїєґ]"),
    "ar": ("مساعد آلي", "[\u0621-\u064a]"),
    "fa": ("دستیار خودکار", "[\u0621-\u064aپچژگکی]"),
    "ur": ("خودکار معاون", "[\u0621-\u064aپچژگکیٹڈڑںھہے]"),
    "he": ("עוזר אוטומטי", "[\u05d0-\u05ea]"),
    "hi": ("स्वचालित सहायक", "[\u0900-\u097f]"),
    "th": ("ผู้ช่วยอัตโนมัติ", "[\u0e01-\u0e5b]"),
    "zh": ("自动助手", "[\u4e00-\u9fff]"),
    "ja": ("自動アシスタント", "[\u3041-\u30ff\u4e00-\u9fff]"),
    "ko": ("자동 비서", "[\uac00-\ud7a3]"),
}
_HOLDING_LINES = {
    "en": "I am passing this chat on to a person, who will answer you here.",
    "es": "Paso esta conversación a una persona, que le responderá por aquí.",
    "pt": "Vou passar esta conversa para uma pessoa, que vai responder por aqui.",
    "fr": "Je transmets cette conversation à une personne, qui vous répondra ici.",
    "de": "Ich gebe diesen Chat an eine Person weiter, die Ihnen hier antwortet.",
    "it": "Passo questa conversazione a una persona, che le risponderà qui.",
    "nl": "Ik geef dit gesprek door aan een persoon, die je hier antwoordt.",
    "id": "Saya teruskan percakapan ini kepada seseorang yang akan membalas Anda di sini.",
    "tr": "Bu sohbeti, size buradan yanıt verecek bir kişiye iletiyorum.",
    "ru": "Передаю этот чат человеку, он ответит вам здесь.",
    "uk": "Передаю цей чат людині, яка відповість вам тут.",
    "ar": "سأحوّل هذه المحادثة إلى شخص سيرد عليك هنا.",
    "fa": "این گفتگو را به یک نفر می‌سپارم که همین‌جا به شما پاسخ می‌دهد.",
    "ur": "یہ گفتگو ایک فرد کو بھیجی جا رہی ہے جو آپ کو یہیں جواب دے گا۔",
    "he": "השיחה מועברת לאדם שיענה לך כאן.",
    "hi": "यह बातचीत एक व्यक्ति को भेजी जा रही है, जो आपको यहीं जवाब देंगे।",
    "th": "ขอส่งต่อแชทนี้ให้เจ้าหน้าที่ ซึ่งจะตอบคุณที่นี่",
    "zh": "我会把这段对话转给真人，对方会在这里回复您。",
    "ja": "このチャットを担当者に引き継ぎます。こちらでお返事します。",
    "ko": "이 대화를 담당자에게 전달합니다. 여기에서 답변드리겠습니다.",
}
_BEFORE_SIGNATURE = "\n\n🤖 "


def holding_line(chat_text: str, owners_language: Language) -> str:
    """For a chat that a loop rule has stopped."""
    return _HOLDING_LINES[_language_of(chat_text, owners_language)]


def undisclosed(text: str) -> str:
    return text.partition(_BEFORE_SIGNATURE)[0]


def disclosed(text: str, owners_language: Language) -> str:
    """A chat's first automatic message, saying that it is an assistant's even if the model forgot to."""
    if _INTRODUCES_ITSELF.search(text):
        return text
    language = _language_of(text, owners_language)
    return f"{text}{_BEFORE_SIGNATURE}{_LANGUAGES[language][0]}"


def _language_of(text: str, owners_language: Language) -> str:
    signs = {name: len(re.findall(sign, text, re.IGNORECASE)) for name, (_, sign) in _LANGUAGES.items()}
    return max(signs, key=lambda name: (signs[name], name == owners_language))
