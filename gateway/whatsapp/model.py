"""The records of chats, messages, sends, their terms and the owner's rules.

A record's fields are columns of the same name.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from functools import cache
from typing import Literal

from pydantic import TypeAdapter

from agent.language import Language
from gateway.phone.failure import PhoneFailure
from gateway.phone.notifications import Notification
from gateway.shop.money import Bill, Line
from gateway.shop.records import Item
from gateway.whatsapp.comparing import is_called, is_number_of, is_spelled, jids_differ, may_be_titled


class ChatKind(StrEnum):
    DIRECT = "direct"
    """Proved to be one person, by a jid or by a whole first bubble that names no sender."""
    GROUP = "group"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Chat:
    id: int
    phone: str
    title: str
    jid: str | None
    kind: ChatKind
    read_only: bool
    """It had no box to type in: an admins-only group, or a restricted account."""
    decided_through: int
    """The id of the last message that has been decided on."""
    uninvited: bool = False
    """It was last read only because it opened by itself: it is muted, backlog or not recognised."""


class Author(StrEnum):
    CONTACT = "contact"
    OWNER = "owner"
    """An outgoing bubble that did not come from our outbox."""
    DESKHAND = "deskhand"


@dataclass(frozen=True)
class ChatMessage:
    id: int
    """A message that was stored or edited later has a higher id."""
    chat_id: int
    author: Author
    kind: str
    """As the screen reader names it: text, voice, photo and so on."""
    text: str
    """The words or the caption. Empty when there are none."""
    detail: str | None
    """A voice note's length, a document's name, a place's address or a poll's options."""
    sender: str | None
    """Who wrote it, in a group."""
    quoted: str | None
    time: str | None
    """As the bubble shows it."""
    fresh: bool
    """It needs a decision: it was unread, or the owner wrote it since we last read the chat."""
    seen_at: float
    written_at: float | None
    """Known only when a notification carried the message."""
    earlier_day: bool = False
    """When it was read, the chat showed a date divider below it."""
    folded: str | None = None
    place: int | None = None
    """Set once the contact has edited or deleted it since we read it: the id that it first had."""
    edited: bool = False
    forwarded: bool = False

    @property
    def position(self) -> int:
        """A message that is lower in the chat has a higher position."""
        return self.place or self.id

    def is_answered_by(self, answer: "ChatMessage") -> bool:
        """Whether the answer came after it. A message may be found late, above one that is stored already."""
        return answer.position > (self.id if self.edited else self.position)

    @property
    def words(self) -> str:
        """The text, unless it is only WhatsApp's notice of a deletion."""
        return "" if self.kind == "deleted" else self.text

    @property
    def marks(self) -> tuple[str, ...]:
        return tuple(name for name in ("forwarded", "edited") if getattr(self, name))


@dataclass(frozen=True)
class ListedChat:
    """A row of the chat list, with emoji as dots. Two are equal when the row has not changed."""

    title: str
    preview: str
    time: str
    unread: int
    muted: bool = field(compare=False)
    seen_at: float = field(compare=False)
    """When the row was first seen in this state."""


@dataclass(frozen=True)
class Visit:
    """The intent to open a chat, with what its row showed. It has a chat once the messages are stored."""

    id: int
    title: str
    preview: str
    time: str
    unread: int
    jid: str | None
    chat_id: int | None
    missed: bool = False
    """Another chat came up. This one may still have been open for a moment."""
    was_left: bool = False
    """It counts as missed, but this chat did open. It was left unread, to look at the list first."""


class OrderedBy(StrEnum):
    ASSISTANT = "assistant"
    OWNER = "owner"


class SendState(StrEnum):
    QUEUED = "queued"
    SENT = "sent"
    PENDING = "pending"
    """The bubble is in the chat, but the phone has not passed it on yet."""
    FAILED = "failed"
    """Certainly not sent."""
    UNKNOWN = "unknown"
    """Send may have been tapped, and no bubble has been seen."""
    SUPERSEDED = "superseded"
    EXPIRED = "expired"


class SendStep(StrEnum):
    """How far a send has got. Each is recorded before it is taken."""

    WAITING = "waiting"
    TYPING = "typing"
    TAPPING = "tapping"
    REPLYING = "replying"
    """The link's only step: its packet may have been written, and the reply has not come back yet."""
    DONE = "done"


class SendRoute(StrEnum):
    SCREEN = "screen"
    LINK = "link"


class OpenFailure(StrEnum):
    """Why a chat could not be read."""

    NO_RESPONSE = "no_response"
    DIALOG = "dialog"
    """Closing it did not lead to the chat."""
    UNKNOWN_SCREEN = "unknown_screen"
    UNREADABLE = "unreadable"
    """The chat opened, and its messages could not be read."""
    NOT_FOUND = "not_found"


class SendFailure(StrEnum):
    """Why a send failed."""

    NOT_FOUND = "not_found"
    NOT_OPENED = "not_opened"
    AMBIGUOUS = "ambiguous"
    NAME_NEEDS_ADB = "name_needs_adb"
    READ_ONLY = "read_only"
    OWNER_DRAFT = "owner_draft"
    NOT_TYPED = "not_typed"
    NOT_TAKEN = "not_taken"
    """Send was tapped, and the text stayed in the box."""
    FILES_UNTESTED = "files_untested"
    NO_JID = "no_jid"
    FILE_NOT_TAKEN = "file_not_taken"
    """Android or WhatsApp did not accept the pushed file."""
    FILE_SCREEN = "file_screen"
    WRONG_RECIPIENT = "wrong_recipient"
    OUTDATED = "outdated"
    """A price, an order or a booking in it changed while it waited."""
    WITHDRAWN = "withdrawn"
    """The owner took it back."""
    ALREADY_READ = "already_read"
    """The owner has read what it answers."""
    NEWER_MESSAGE = "newer_message"


@dataclass(frozen=True)
class Send:
    id: int
    key: str
    phone: str
    chat_id: int | None
    """Unset for a send to a recipient, until that chat has been opened."""
    recipient: str | None
    """The number or exact name that the owner gave."""
    text: str
    ordered_by: OrderedBy
    after_message: int | None
    """The last message that its author had seen. A newer one from anyone else supersedes the send."""
    state: SendState
    step: SendStep
    obstacle: SendFailure | None
    message_id: int | None
    """The stored message, once its bubble has been seen."""
    queued_at: float
    expires_at: float
    changed_at: float
    route: SendRoute | None = None
    """Unset until it is first tried. It is never tried by the other route."""
    handle: str | None = None
    """The notification's reply handle, for a send by the link."""
    file_name: str | None = None
    file_type: str | None = None
    file_sent: bool = False
    """The file went with no caption, so the text follows it as a message."""

    @property
    def is_file_due(self) -> bool:
        return self.file_name is not None and not self.file_sent


@dataclass(frozen=True)
class QuotedItem:
    id: str
    name: str
    price: Decimal
    quantity: Decimal = Decimal(1)


def quoted_in(bill: Bill) -> tuple[QuotedItem, ...]:
    return tuple(QuotedItem(each.item.id, each.item.name, each.price, each.quantity) for each in bill.lines)


def bill_of(items: Sequence[QuotedItem], currency: str) -> Bill:
    lines = tuple(
        Line.of(Item(each.name, each.price, id=each.id), each.quantity, each.price) for each in items
    )
    return Bill(lines, sum((line.amount for line in lines), Decimal(0)), currency)


@dataclass(frozen=True)
class BookingStep:
    action: Literal["confirm", "cancel", "tell", "remind"]
    """`confirm` names a hold. It and `cancel` are done when the words are queued, and then become `tell`."""
    id: int
    version: int


@dataclass(frozen=True)
class Terms:
    """The prices, order or booking that a message's words depend on, checked again before they go."""

    language: Language = "en"
    """The contact's."""
    currency: str = ""
    billed: tuple[QuotedItem, ...] = ()
    """The lines that code wrote."""
    has_total: bool = True
    words: str = ""
    """The model's words above those lines."""
    mentioned: tuple[QuotedItem, ...] = ()
    """The rows whose price is in the model's words."""
    prose: tuple[str, ...] = ()
    """The published lines that have an amount which is in the model's words."""
    accepts_order: int | None = None
    changes_order: int | None = None
    booking: BookingStep | None = None
    file: str = ""
    """The name of the published file that goes with the words."""

    @property
    def has_prices(self) -> bool:
        return bool(self.billed or self.mentioned or self.prose)

    @property
    def does_more_than_answer(self) -> bool:
        """Sending the words also settles an order or a booking, or sends a file."""
        return bool(self.accepts_order or self.changes_order or self.booking or self.file)

    @property
    def text(self) -> str:
        """The words, with the lines below them."""
        bill = bill_of(self.billed, self.currency)
        lines = bill.written(self.language, self.has_total) if self.billed else ""
        return f"{self.words}\n\n{lines}".strip()

    def stored(self) -> str | None:
        """None if there is nothing to check."""
        if self.has_prices or self.does_more_than_answer:
            return _terms_adapter().dump_json(self, exclude_defaults=True).decode()
        return None


NO_TERMS = Terms()


@cache
def _terms_adapter() -> TypeAdapter[Terms]:
    return TypeAdapter(Terms)


def terms_from(stored: str | None) -> Terms:
    return _terms_adapter().validate_json(stored) if stored else NO_TERMS


class Mode(StrEnum):
    AUTO = "auto"
    DRAFT = "draft"
    WATCH = "watch"
    NEVER = "never"

    @property
    def opens_chats(self) -> bool:
        return self in (Mode.AUTO, Mode.DRAFT)


_BY_STRICTNESS = (Mode.AUTO, Mode.DRAFT, Mode.WATCH, Mode.NEVER)


@dataclass(frozen=True)
class ChatRule:
    title: str
    """Its chat's title or, while it waits for a chat, the name that the owner typed."""
    mode: Mode | None = None
    note: str = ""
    chat_id: int | None = None
    unused_note: str = ""
    """It was set on a name that several chats have, and the owner has not said which is meant."""
    id: int | None = None
    phone: str | None = None
    jid: str | None = None
    likely_jid: str | None = None
    unopened: bool = False
    presence: Literal["listed", "missing"] | None = None
    other_titles: tuple[str, ...] = ()
    """Titles that the chat may have been renamed to."""
    private: bool = False
    """It is kept from staff."""

    @property
    def is_set(self) -> bool:
        return bool(self.mode or self.note or self.unused_note or self.private)

    @property
    def keeps_closed(self) -> bool:
        return self.mode is not None and not self.mode.opens_chats

    def waits_for(self, title: str, jid: str | None) -> bool:
        return self.chat_id is None and (is_spelled(self.title, title) or is_number_of(self.title, jid))

    def may_cover(self, title: str, jid: str | None) -> bool:
        """Whether a chat with this title, and this jid if one is known, may be the rule's."""
        if jid and jid in (self.jid, self.likely_jid):
            return True
        if jids_differ(jid, self.jid):
            return False
        if is_number_of(self.title, jid) or is_number_of(title, self.jid or self.likely_jid):
            return True
        if self.chat_id is None:
            return is_called(self.title, title)
        return any(may_be_titled(title, each) for each in (self.title, *self.other_titles))


def strictest(modes: Iterable[Mode]) -> Mode:
    return max(modes, key=_BY_STRICTNESS.index)


@dataclass(frozen=True)
class PossibleTitle:
    """A new title that a chat may have been renamed to."""

    chat_id: int
    title: str
    state: Literal["checking", "held", "told", "notified"]
    """While `checking`, the chat's own row is being looked for. If that is gone, the title is `held` under
    the chat's mode, and then the owner is `told`. A `notified` one came with the chat's jid."""
    matches: bool = False
    """Its row, its number or its likely jid is the chat's, so it is a rename if the old title is gone."""
    remind_at: float | None = None

    @property
    def needs_owner(self) -> bool:
        return self.state in ("held", "told")

    def is_due_for_asking(self, now: float) -> bool:
        return self.state == "held" or (
            self.needs_owner and self.remind_at is not None and self.remind_at <= now
        )


class NoReplyReason(StrEnum):
    """Why no automatic reply went."""

    WATCHING = "watching"
    PAUSED = "paused"
    QUIET_HOURS = "quiet_hours"
    UNINVITED = "uninvited"
    GROUP = "group"
    OWNER_ANSWERED = "owner_answered"
    OWNER_ACTIVE = "owner_active"
    MAYBE_GREETING = "maybe_greeting"
    OWNER_HANDLING = "owner_handling"
    WANTS_PERSON = "wants_person"
    TOO_OLD = "too_old"
    ATTACHMENT = "attachment"
    TRANSCRIPT = "transcript"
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
    MAYBE_ANSWERED = "maybe_answered"
    EARLIER_DAY = "earlier_day"
    EMPTY = "empty"
    MARKUP = "markup"
    LENGTH = "length"
    ADDRESS = "address"
    FIGURE = "figure"
    NOTE = "note"
    ITEM = "item"
    PRICE_CHANGED = "price_changed"
    PAYMENT = "payment"
    UNCONFIRMED = "unconfirmed"
    BOOKING = "booking"


@dataclass
class RoundReport:
    failure: PhoneFailure | None = None
    notifications: tuple[Notification, ...] = ()
    """As they were before any chat was opened. They can be read on a locked or busy phone too."""
    left_closed: tuple[ListedChat, ...] = ()
    """The unread rows that may not be opened."""
    opened_chats: bool = False
    more: bool = False
    """The round stopped at one of its limits, and another should follow."""
    renamed: str | None = None
    """A control that has lost its known id, or "screen" if the round ended on one with no known ids."""
    left_typed: tuple[str, str] | None = None
    """The title and text of a send that the owner interrupted. The text may be in another chat's box."""
    unopened: tuple[Notification, ...] = ()
    """Notifications with no text that were still there after the round. Their chats were not opened."""
    began_at: float | None = None
    """None if there was no round, only a look at the notifications."""


def is_wordless(notification: Notification) -> bool:
    return notification.jid is not None and not notification.messages
