"""The line that tells a contact that an assistant wrote, in the language of the message that it ends."""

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


def disclosed(text: str, owners_language: Language) -> str:
    """A chat's first automatic message, saying that it is an assistant's even if the model forgot to."""
    if _INTRODUCES_ITSELF.search(text):
        return text
    signs = {name: len(re.findall(sign, text, re.IGNORECASE)) for name, (_, sign) in _LANGUAGES.items()}
    language = max(signs, key=lambda name: (signs[name], name == owners_language))
    return f"{text}\n\n🤖 {_LANGUAGES[language][0]}"
