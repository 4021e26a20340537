"""The rules for automatic replies, as pure functions.

In order: whether a model is asked and its reply may go, how old a message is, and the lines that code writes
to a contact.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from agent.language import Language
from agent.system.clock import DAY, HOUR
from gateway.phone.notifications import Notification
from gateway.whatsapp.deciding.word_checks import QuestionAndReply, is_looping, repeats_note
from gateway.whatsapp.model import (
    Chat,
    ChatKind,
    ChatMessage,
    ListedChat,
    Mode,
    NoReplyReason,
    OrderedBy,
    Send,
)

BACKLOG_SECONDS = HOUR
OWNER_ACTIVE_SECONDS = 30 * 60
MAX_IN_A_CHAT_AN_HOUR = 12
MAX_IN_A_CHAT_A_DAY = 20

_ACKNOWLEDGEMENT = re.compile(
    r"(?:(?:ok(?:ay|ey|i)?|k|thanks?|thank you|thx|ty|great|cool|perfect[oa]?|perfeito|got it|vale|dale|listo"
    r"|genial|de acuerdo|(?:muchas |mil )?gracias|(?:muito )?obrigad[oa]|obg|valeu|beleza|blz|t[aá] bom) ?)+"
)
# The text of any other kind, such as a missed call, is WhatsApp's and not the contact's.
_KINDS_WITH_WORDS = ("text", "image", "video", "document")
_SAYS_RESTRICTED = re.compile(
    r"restri|restrei|eingeschränkt|limitat|beperkt|dibatasi|kısıtl|огранич|تقييد|مقيد|प्रतिबंध", re.IGNORECASE
)


LOOP_RULES = (NoReplyReason.REPETITION, NoReplyReason.CHAT_CAP)
"""These stop the replies in a chat. The contact gets one holding line, and the owner gets a card."""


@dataclass(frozen=True, kw_only=True)
class Situation:
    """All that the rules know of a chat in which a contact has written."""

    chat: Chat
    waiting: Sequence[ChatMessage]
    """The contact's messages that this decision is about."""
    mode: Mode
    age: float | None
    """Seconds since the last of those messages. None if we only know that it is from an earlier day."""
    owner_answered: bool
    seconds_since_owner: float | None
    owner_was_asked: bool
    hold: NoReplyReason | None
    """Why an open card keeps the assistant out of the chat."""
    restricted: bool
    replies_left_this_hour: int
    """On the whole phone."""
    sent_this_hour: int = 0
    sent_this_day: int = 0
    """Automatic messages in this chat, in the last 24 hours."""
    exchanges: Sequence[QuestionAndReply] = ()
    """What was answered automatically in the last 24 hours, since the owner last answered."""
    may_be_greeting: bool = False
    """The owner's last message may really be an automatic greeting from WhatsApp Business."""
    why_closed: NoReplyReason = NoReplyReason.WATCHING
    """The reason to give if the mode opens no chat."""
    understood: frozenset[int] = frozenset()
    """The ids of the voice notes and photos that the model is shown."""


def mode_in_force(overall: str, own: Mode | None, resting: bool) -> Mode:
    """A chat's own mode beats the overall one. A pause and quiet hours beat both."""
    mode = own or Mode(overall)
    return Mode.WATCH if resting and mode.opens_chats else mode


def is_backlog(written_at: float | None, met_at: float) -> bool:
    return written_at is None or written_at < met_at - BACKLOG_SECONDS


def shows_restriction(chat: Chat, notice: str, *, had_box: bool) -> bool:
    """Whether the notice in place of a chat's box is about our account. Some businesses never had a box."""
    if chat.kind is ChatKind.GROUP:
        return False
    return bool(_SAYS_RESTRICTED.search(notice)) or (had_box and chat.kind is ChatKind.DIRECT)


def reason_to_only_report(situation: Situation) -> NoReplyReason | None:
    """Why the messages go to the owner without a model being asked. The first that applies is given."""
    since_owner, age = situation.seconds_since_owner, situation.age
    applies = {
        NoReplyReason.GROUP: situation.chat.kind is ChatKind.GROUP,
        NoReplyReason.OWNER_ANSWERED: situation.owner_answered,
        situation.why_closed: not situation.mode.opens_chats,
        NoReplyReason.UNINVITED: situation.chat.uninvited,
        # Only automatic replies could talk over the owner. A draft is still of use to them.
        NoReplyReason.OWNER_ACTIVE: situation.mode is not Mode.DRAFT
        and since_owner is not None
        and since_owner < OWNER_ACTIVE_SECONDS,
    }
    if situation.hold:
        applies[situation.hold] = True
    applies |= {
        NoReplyReason.TOO_OLD: age is None or age > DAY,
        NoReplyReason.NO_QUESTION: asks_nothing(situation),
        NoReplyReason.ATTACHMENT: bool(unread_by_model(situation.waiting))
        and not any(_has_words(each) or each.id in situation.understood for each in situation.waiting),
    }
    rule = _first(applies)
    is_left_to_owner = rule in (NoReplyReason.OWNER_ANSWERED, NoReplyReason.OWNER_ACTIVE)
    return NoReplyReason.MAYBE_GREETING if is_left_to_owner and situation.may_be_greeting else rule


def reason_to_withhold(
    situation: Situation, text: str, fault: NoReplyReason | None, note: str = "", known: str = ""
) -> NoReplyReason | None:
    """Why the model's reply or holding line may not go by itself.

    `fault` is what is wrong with the text, and `known` is what the contact may read anyway.
    """
    heard = "\n".join(message.text for message in situation.waiting)
    is_auto = situation.mode is Mode.AUTO
    applies = {
        NoReplyReason.REPETITION: is_auto
        and bool(situation.exchanges)
        and is_looping(situation.exchanges, heard, text),
        NoReplyReason.CHAT_CAP: is_auto and is_capped(situation),
        NoReplyReason.NOTE: fault is not NoReplyReason.LENGTH
        and bool(note)
        and repeats_note(text, note, known),
        **({fault: True} if fault else {}),
    }
    return reason_to_send_nothing(situation, applies)


def is_capped(situation: Situation) -> bool:
    return situation.sent_this_hour >= MAX_IN_A_CHAT_AN_HOUR or situation.sent_this_day >= MAX_IN_A_CHAT_A_DAY


def reason_to_send_nothing(
    situation: Situation, about_text: dict[NoReplyReason, bool] | None = None
) -> NoReplyReason | None:
    """Why no automatic message may go, even one that code wrote."""
    applies = {
        NoReplyReason.READ_ONLY: situation.chat.read_only,
        NoReplyReason.RESTRICTED: situation.restricted,
        NoReplyReason.NOT_DIRECT: situation.chat.kind is not ChatKind.DIRECT,
        **(about_text or {}),
        NoReplyReason.DRAFT: situation.mode is Mode.DRAFT,
        NoReplyReason.HOURLY_CAP: situation.replies_left_this_hour <= 0,
    }
    return reason_to_only_report(situation) or _first(applies)


def unread_by_model(messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    """Voice notes, calls and attachments without words. They are the owner's to answer."""
    return [
        each for each in messages if each.kind not in ("text", "sticker", "deleted") and not _has_words(each)
    ]


def may_still_go(send: Send, mode: Mode, restricted: bool) -> bool:
    """Whether a send that has waited in the outbox is still allowed."""
    return not restricted and (send.ordered_by is OrderedBy.OWNER or mode is Mode.AUTO)


def asks_nothing(situation: Situation) -> bool:
    """True for only emoji and stickers. While a card waits, it is also true for an ok or a thanks."""
    for message in situation.waiting:
        words = " ".join(re.findall(r"\w+|[?？؟]", message.text.lower()))
        is_thanks = situation.owner_was_asked and len(words) < 60 and _ACKNOWLEDGEMENT.fullmatch(words)
        if message.kind not in ("sticker", "deleted") and (
            message.kind != "text" or (words and not is_thanks)
        ):
            return False
    return True


def _has_words(message: ChatMessage) -> bool:
    return message.kind in _KINDS_WITH_WORDS and bool(re.search(r"[\w?？؟]", message.text))


def _first(applies: dict[NoReplyReason, bool]) -> NoReplyReason | None:
    return next((rule for rule, holds in applies.items() if holds), None)


_TIME_OF_DAY = re.compile(r"(?<![\d./])(\d{1,2})[:.h](\d\d)(?![./]?\d)")
_HALF_OF_DAY = re.compile(r"(?<![a-z])([ap])\.?\s?m\b", re.IGNORECASE)
_AFTER_NOON = re.compile(r"tarde|noche|noite|下午|晚上|午後|오후|\bم\b")


def seconds_into_day(label: str | None) -> int | None:
    """The time of day that a row or a bubble shows. None for a day's name or a date."""
    found = _TIME_OF_DAY.search(label or "")
    if not found or int(found[1]) > 23 or int(found[2]) > 59:
        return None
    hour = int(found[1])
    if half := _HALF_OF_DAY.search(found.string):
        hour = hour % 12 + (12 if half[1].lower() == "p" else 0)
    elif _AFTER_NOON.search(found.string):
        hour = hour % 12 + 12
    return hour * 3600 + int(found[2]) * 60


def row_written_at(row: ListedChat, notification: Notification | None, zone: tzinfo) -> float | None:
    """When the row's last message came. None if we only know that it was before today."""
    if notification:
        times = [message.time_ms for message in notification.incoming] or [notification.when_ms]
        if latest := max(time or 0 for time in times):
            return latest / 1000
    seconds = seconds_into_day(row.time)
    if seconds is None:
        return None if row.time else row.seen_at
    hour, minute = divmod(seconds // 60, 60)
    moment = datetime.fromtimestamp(row.seen_at, zone).replace(hour=hour, minute=minute, second=59)
    return min(moment.timestamp(), row.seen_at)


def written_at(message: ChatMessage) -> float:
    return message.written_at or message.seen_at


def written_before(message: ChatMessage, later: ChatMessage) -> float:
    """When a message was written. It is worked out from a later bubble's time, so no time zone is needed."""
    times = seconds_into_day(message.time), seconds_into_day(later.time)
    if times[0] is None or times[1] is None or later.position < message.position:
        return message.seen_at
    gap = times[1] - times[0]
    if gap < 0 or (message.earlier_day and not later.earlier_day):
        gap += DAY
    return min(written_at(later) - gap, message.seen_at)


# The signature and the holding line, which code writes in the contact's language.

# A mention is not enough: "our shop assistant will call you" reads as the owner's own words.
_INTRODUCES_ITSELF = re.compile(
    r"\b(?:i['’]m|i am|this is|soy|sou|je suis|ich bin|sono) (?:\w+, )?"
    r"(?:(?:\w+['’]s|an|the|el|la|su|un|una|o|a|um|uma|der|die) |l['’])?(?:\w+['’]s )?ass?ist[ae]nt"
    r"|\bassistant here[,.:!]",
    re.IGNORECASE,
)


def _words(listed: str) -> str:
    return rf"\b(?:{listed.replace(' ', '|')})\b"


# Each language's signature, and the words or letters that identify the language.
# If two languages share a script, the more common one is first.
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
    return _HOLDING_LINES[language_of(chat_text, owners_language)]


def without_signature(text: str) -> str:
    return text.partition(_BEFORE_SIGNATURE)[0]


def with_signature(text: str, owners_language: Language) -> str:
    """Sign a chat's first automatic message, unless it already says that an assistant wrote it."""
    if _INTRODUCES_ITSELF.search(text):
        return text
    language = language_of(text, owners_language)
    return f"{text}{_BEFORE_SIGNATURE}{_LANGUAGES[language][0]}"


def language_of(text: str, owners_language: Language) -> str:
    signs = {name: len(re.findall(sign, text, re.IGNORECASE)) for name, (_, sign) in _LANGUAGES.items()}
    return max(signs, key=lambda name: (signs[name], name == owners_language))
