"""Every rule about whether a chat is opened, a model is asked, and a reply may go."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from agent.system.clock import DAY, HOUR
from gateway.whatsapp.deciding.guard import Flaw, flaw_in
from gateway.whatsapp.deciding.loops import Exchange, goes_in_circles
from gateway.whatsapp.deciding.notes import repeats_note
from gateway.whatsapp.records import Chat, ChatKind, Message, OrderedBy, Send

BACKLOG_SECONDS = HOUR
STAND_BACK_SECONDS = 30 * 60
MOST_IN_A_CHAT_AN_HOUR = 12
MOST_IN_A_CHAT_A_DAY = 20

_ACKNOWLEDGEMENT = re.compile(
    r"(?:(?:ok(?:ay|ey|i)?|k|thanks?|thank you|thx|ty|great|cool|perfect[oa]?|perfeito|got it|vale|dale|listo"
    r"|genial|de acuerdo|(?:muchas |mil )?gracias|(?:muito )?obrigad[oa]|obg|valeu|beleza|blz|t[aá] bom) ?)+"
)
# The text of any other kind, such as a missed call, is WhatsApp's and not the contact's.
_KINDS_WITH_WORDS = ("text", "image", "video", "document")
_SAYS_RESTRICTED = re.compile(
    r"restri|restrei|eingeschränkt|limitat|beperkt|dibatasi|kısıtl|огранич|تقييد|مقيد|प्रतिबंध", re.IGNORECASE
)


class Mode(StrEnum):
    AUTO = "auto"
    DRAFT = "draft"
    WATCH = "watch"
    NEVER = "never"

    @property
    def opens_chats(self) -> bool:
        return self in (Mode.AUTO, Mode.DRAFT)


class Rule(StrEnum):
    """Why no automatic reply went. The guard's flaws are among them, under the same names."""

    WATCHING = "watching"
    UNINVITED = "uninvited"
    GROUP = "group"
    OWNER_ANSWERED = "owner_answered"
    OWNER_ACTIVE = "owner_active"
    MAYBE_GREETING = "maybe_greeting"
    OWNER_HANDLING = "owner_handling"
    WANTS_PERSON = "wants_person"
    TOO_OLD = "too_old"
    ATTACHMENT = "attachment"
    NO_QUESTION = "no_question"
    TOO_MUCH = "too_much"
    NO_MODEL = "no_model"
    NO_DECISION = "no_decision"
    READ_ONLY = "read_only"
    RESTRICTED = "restricted"
    NOT_DIRECT = "not_direct"
    DRAFT = "draft"
    IN_A_ROW = "in_a_row"
    """Only in rows that 0.1.0 stored."""
    REPETITION = "repetition"
    CHAT_CAP = "chat_cap"
    HOURLY_CAP = "hourly_cap"
    NOT_SENT = "not_sent"
    EMPTY = "empty"
    MARKUP = "markup"
    LENGTH = "length"
    ADDRESS = "address"
    FIGURE = "figure"
    NOTE = "note"


LOOP_RULES = (Rule.REPETITION, Rule.CHAT_CAP)
"""They stop a chat: the contact gets one holding line, and the owner a card that holds the chat."""


@dataclass(frozen=True, kw_only=True)
class Situation:
    """All that the rules know of a chat in which a contact has written."""

    chat: Chat
    waiting: Sequence[Message]
    """The contact's messages that this decision is about."""
    mode: Mode
    age: float | None
    """Seconds since the last of them. None if it is from some earlier day."""
    owner_answered: bool
    seconds_since_owner: float | None
    owner_was_asked: bool
    hold: Rule | None
    """Why an open card keeps the assistant out of the chat."""
    restricted: bool
    replies_left_this_hour: int
    """On the whole phone."""
    sent_this_hour: int = 0
    sent_this_day: int = 0
    """Automatic messages in this chat, in the last 24 hours."""
    exchanges: Sequence[Exchange] = ()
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


def reason_to_only_report(situation: Situation) -> Rule | None:
    """Why the messages go to the owner without a model being asked. The first that applies is given."""
    since_owner, age = situation.seconds_since_owner, situation.age
    applies = {
        Rule.GROUP: situation.chat.kind is ChatKind.GROUP,
        Rule.OWNER_ANSWERED: situation.owner_answered,
        Rule.WATCHING: not situation.mode.opens_chats,
        Rule.UNINVITED: situation.chat.uninvited,
        Rule.OWNER_ACTIVE: since_owner is not None and since_owner < STAND_BACK_SECONDS,
    }
    if situation.hold:
        applies[situation.hold] = True
    applies |= {
        Rule.TOO_OLD: age is None or age > DAY,
        Rule.NO_QUESTION: asks_nothing(situation),
        Rule.ATTACHMENT: bool(unread_by_model(situation.waiting))
        and not any(_has_words(message) for message in situation.waiting),
    }
    rule = _first(applies)
    stands_back = rule in (Rule.OWNER_ANSWERED, Rule.OWNER_ACTIVE)
    return Rule.MAYBE_GREETING if stands_back and situation.may_be_greeting else rule


def reason_to_withhold(
    situation: Situation, text: str, facts: str, note: str = "", said: str = ""
) -> Rule | None:
    """Why the model's reply or holding line may not go by itself. `said` is what the chat holds already."""
    flaw = flaw_in(text, facts)
    heard = "\n".join(message.text for message in situation.waiting)
    is_auto = situation.mode is Mode.AUTO
    applies = {
        Rule.REPETITION: is_auto and goes_in_circles(situation.exchanges, heard, text),
        Rule.CHAT_CAP: is_auto
        and (
            situation.sent_this_hour >= MOST_IN_A_CHAT_AN_HOUR
            or situation.sent_this_day >= MOST_IN_A_CHAT_A_DAY
        ),
        Rule.NOTE: flaw is not Flaw.LENGTH and repeats_note(text, note, f"{facts}\n{said}"),
        **({Rule(flaw): True} if flaw else {}),
    }
    return reason_to_send_nothing(situation, applies)


def reason_to_send_nothing(situation: Situation, about_text: dict[Rule, bool] | None = None) -> Rule | None:
    """Why no automatic message may go, even one that code wrote."""
    applies = {
        Rule.READ_ONLY: situation.chat.read_only,
        Rule.RESTRICTED: situation.restricted,
        Rule.NOT_DIRECT: situation.chat.kind is not ChatKind.DIRECT,
        **(about_text or {}),
        Rule.DRAFT: situation.mode is Mode.DRAFT,
        Rule.HOURLY_CAP: situation.replies_left_this_hour <= 0,
    }
    return reason_to_only_report(situation) or _first(applies)


def unread_by_model(messages: Sequence[Message]) -> list[Message]:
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


def _has_words(message: Message) -> bool:
    return message.kind in _KINDS_WITH_WORDS and bool(re.search(r"[\w?？؟]", message.text))


def _first(applies: dict[Rule, bool]) -> Rule | None:
    return next((rule for rule, holds in applies.items() if holds), None)
