"""Every rule about whether a chat is opened, a model is asked, and a reply may go."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from agent.system.clock import DAY, HOUR
from gateway.phone.notifications import Notification
from gateway.text.words import stems_in, words_in
from gateway.whatsapp.deciding.guard import GuardViolation, flaw_in
from gateway.whatsapp.deciding.notes import repeats_note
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
STAND_BACK_SECONDS = 30 * 60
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


@dataclass(frozen=True)
class QuestionAndReply:
    heard: str
    """The contact's messages."""
    reply: str


LOOP_RULES = (NoReplyReason.REPETITION, NoReplyReason.CHAT_CAP)
"""They stop a chat: the contact gets one holding line, and the owner a card that holds the chat."""


@dataclass(frozen=True, kw_only=True)
class Situation:
    """All that the rules know of a chat in which a contact has written."""

    chat: Chat
    waiting: Sequence[ChatMessage]
    """The contact's messages that this decision is about."""
    mode: Mode
    age: float | None
    """Seconds since the last of them. None if it is from some earlier day."""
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
    """Those of the last 24 hours, since the owner last answered."""
    may_be_greeting: bool = False
    """What is taken for the owner's last message may have been sent by WhatsApp Business itself."""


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
        NoReplyReason.WATCHING: not situation.mode.opens_chats,
        NoReplyReason.UNINVITED: situation.chat.uninvited,
        NoReplyReason.OWNER_ACTIVE: since_owner is not None and since_owner < STAND_BACK_SECONDS,
    }
    if situation.hold:
        applies[situation.hold] = True
    applies |= {
        NoReplyReason.TOO_OLD: age is None or age > DAY,
        NoReplyReason.NO_QUESTION: asks_nothing(situation),
        NoReplyReason.ATTACHMENT: bool(unread_by_model(situation.waiting))
        and not any(_has_words(message) for message in situation.waiting),
    }
    rule = _first(applies)
    stands_back = rule in (NoReplyReason.OWNER_ANSWERED, NoReplyReason.OWNER_ACTIVE)
    return NoReplyReason.MAYBE_GREETING if stands_back and situation.may_be_greeting else rule


def reason_to_withhold(
    situation: Situation, text: str, facts: str, note: str = "", said: str = ""
) -> NoReplyReason | None:
    """Why the model's reply or holding line may not go by itself. `said` is what the chat holds already."""
    flaw = flaw_in(text, facts)
    heard = "\n".join(message.text for message in situation.waiting)
    is_auto = situation.mode is Mode.AUTO
    applies = {
        NoReplyReason.REPETITION: is_auto and goes_in_circles(situation.exchanges, heard, text),
        NoReplyReason.CHAT_CAP: is_auto
        and (
            situation.sent_this_hour >= MAX_IN_A_CHAT_AN_HOUR
            or situation.sent_this_day >= MAX_IN_A_CHAT_A_DAY
        ),
        NoReplyReason.NOTE: flaw is not GuardViolation.LENGTH
        and repeats_note(text, note, f"{facts}\n{said}"),
        **({NoReplyReason(flaw): True} if flaw else {}),
    }
    return reason_to_send_nothing(situation, applies)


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
    """Only emoji and stickers or, while the owner is being asked, an ok or a thanks."""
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


def seconds_into_day(label: str | None) -> int | None:
    """The time of day that a row or a bubble shows. None for a day's name or a date."""
    found = _TIME_OF_DAY.search(label or "")
    if not found or int(found[1]) > 23 or int(found[2]) > 59:
        return None
    hour = int(found[1])
    if half := _HALF_OF_DAY.search(found.string):
        hour = hour % 12 + (12 if half[1].lower() == "p" else 0)
    return hour * 3600 + int(found[2]) * 60


def row_written_at(row: ListedChat, notification: Notification | None, zone: tzinfo) -> float | None:
    """When the row's last message came. None if all that is known is that it was before today."""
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
    """When a message was written, going by a later one's bubble, so that no time zone comes into it."""
    times = seconds_into_day(message.time), seconds_into_day(later.time)
    if times[0] is None or times[1] is None or later.position < message.position:
        return message.seen_at
    gap = times[1] - times[0]
    if gap < 0 or (message.earlier_day and not later.earlier_day):
        gap += DAY
    return min(written_at(later) - gap, message.seen_at)


MAX_ANSWERS_TO_THE_SAME = 3
MAX_EQUAL_REPLIES = 4
_MAX_SHORT_IN_A_ROW = 5
_SHORT_WORDS = 2
_SHARED_WORDS = 0.8
_LOOKED_BACK = 9
_WORD_WITH_A_FIGURE = re.compile(r"(?<![\w-])[\w-]*\d[\w-]*", re.ASCII)


def goes_in_circles(earlier: Sequence[QuestionAndReply], heard: str, reply: str) -> bool:
    """`earlier` is what was answered automatically, oldest first. `reply` would answer `heard`."""
    earlier = earlier[-_LOOKED_BACK:]
    same_heard = [_is_nearly_same(each.heard, heard) for each in earlier]
    same_reply = [words_in(each.reply) == words_in(reply) for each in earlier]
    return _is_too_often(heard, same_heard, MAX_ANSWERS_TO_THE_SAME) or _is_too_often(
        reply, same_reply, MAX_EQUAL_REPLIES
    )


def _is_too_often(text: str, same: list[bool], most: int) -> bool:
    # People say "yes" many times in one talk, so a short text counts only with nothing else in between.
    if len(text.split()) <= _SHORT_WORDS and len(text) < 20:
        return sum(same[-_MAX_SHORT_IN_A_ROW:]) == _MAX_SHORT_IN_A_ROW
    return sum(same) >= most


def _is_nearly_same(one: str, other: str) -> bool:
    """Ticket numbers and other figures do not count, unless they are all that there is."""
    bare = [_WORD_WITH_A_FIGURE.sub("", text) for text in (one, other)]
    words = [words_in(text) for text in bare]
    if not any(words):
        return one == other
    first, second = (set(stems_in(text)) for text in bare)
    shared = len(first & second)
    return words[0] == words[1] or (shared > _SHORT_WORDS and shared >= _SHARED_WORDS * len(first | second))
