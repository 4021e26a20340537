"""What is kept of chats, their messages and our sends. Each field is a column of the same name."""

from dataclasses import dataclass, field
from enum import StrEnum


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
class Message:
    id: int
    """Only grows, in the order in which we learned of the words."""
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
    """News, to be decided on: unread when we came, or written by the owner since we last read the chat."""
    seen_at: float
    written_at: float | None
    """Known only when a notification carried the message."""
    earlier_day: bool = False
    """When it was read, a day's divider stood below it."""
    folded: str | None = None
    place: int | None = None
    """Set once the contact has edited or deleted it since we read it: the id that it first had."""
    edited: bool = False
    forwarded: bool = False

    @property
    def position(self) -> int:
        """Only grows, in the order of the chat."""
        return self.place or self.id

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


class Step(StrEnum):
    """How far a send has got. Each is recorded before it is taken."""

    WAITING = "waiting"
    TYPING = "typing"
    TAPPING = "tapping"
    DONE = "done"


class Hindrance(StrEnum):
    """Why a chat could not be read."""

    NO_RESPONSE = "no_response"
    DIALOG = "dialog"
    """Closing it did not lead to the chat."""
    UNKNOWN_SCREEN = "unknown_screen"
    UNREADABLE = "unreadable"
    """The chat opened, and its messages could not be read."""


class Obstacle(StrEnum):
    """Why a send failed."""

    NOT_FOUND = "not_found"
    NOT_OPENED = "not_opened"
    AMBIGUOUS = "ambiguous"
    READ_ONLY = "read_only"
    OWNER_DRAFT = "owner_draft"
    NOT_TYPED = "not_typed"
    NOT_TAKEN = "not_taken"
    """Send was tapped, and the text stayed in the box."""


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
    """The last message that its author had seen. Anyone else's newer one supersedes it."""
    state: SendState
    step: Step
    obstacle: Obstacle | None
    message_id: int | None
    """Its bubble."""
    queued_at: float
    expires_at: float
    changed_at: float
