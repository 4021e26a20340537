"""What a screen shows. Texts are raw, invisible marks included; None means absent or not knowable."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from gateway.phone.dump import Bounds


@dataclass(frozen=True)
class TextNode:
    """A text and the selector that finds it again: its full id and its place among nodes of that id."""

    resource_id: str
    instance: int
    text: str
    bounds: Bounds


@dataclass(frozen=True)
class Viewport:
    """The part of a list that no toolbar covers."""

    bounds: Bounds
    scrollable: bool


@dataclass(frozen=True, kw_only=True)
class Row:
    title: str | None
    # None when the badge's place is off screen. A badge with no digits counts as 1.
    unread: int | None
    marked_unread: bool
    preview: str | None
    preview_sender: str | None
    time: str | None
    has_tick: bool | None
    muted: bool | None
    pinned: bool | None
    # A hint only: groups have no dependable marker in the list.
    group: Literal[True] | None
    # The heading above a search result.
    section: str | None
    archived: bool
    # Its title or the badge's place is off screen.
    clipped: bool
    clipped_top: bool
    clipped_bottom: bool
    bounds: Bounds
    # Where a tap opens the chat: clear of the photo, the toolbar and floating buttons.
    tap: Bounds | None


Direction = Literal["in", "out"]
Kind = Literal[
    "text",
    "image",
    "video",
    "voice",
    "document",
    "sticker",
    "poll",
    "location",
    "contact",
    "view_once",
    "call",
    "deleted",
    "unknown",
]


@dataclass(frozen=True)
class Quote:
    sender: str | None
    text: str | None


@dataclass(frozen=True, kw_only=True)
class Bubble:
    direction: Direction
    # In a group, carried down a run of bubbles. In a direct chat, the title.
    sender: str | None
    # This very bubble shows a group member's name.
    names_sender: bool
    kind: Kind
    # The words or the caption; for an unknown kind, whatever text the row shows.
    text: str | None
    time: str | None
    day: str | None
    # The tick's description, in the phone's language.
    status: str | None
    # None for an incoming bubble, or when the tick is off screen.
    delivery: Literal["pending", "sent"] | None
    quoted: Quote | None
    reactions: tuple[str, ...]
    duration: str | None
    filename: str | None
    # A poll's options, or a place's address.
    details: tuple[str, ...] = ()
    forwarded: bool
    edited: bool
    # Set when the text is cut short.
    read_more: Bounds | None
    read_more_label: str | None = None
    clipped_top: bool
    clipped_bottom: bool
    bounds: Bounds

    @property
    def seconds(self) -> int | None:
        parts = (self.duration or "").replace(".", ":").split(":")
        if len(parts) not in (2, 3) or not all(part.isdecimal() and len(part) < 4 for part in parts):
            return None
        return sum(int(part) * int(60**place) for place, part in enumerate(reversed(parts)))


@dataclass(frozen=True)
class UnreadDivider:
    count: int | None
    before_index: int


@dataclass(frozen=True)
class Filter:
    label: str
    count: int | None
    # None in versions whose chips do not state it.
    selected: bool | None
    bounds: Bounds
    # There, the label's view may be marked. It is only a hint, but choosing the first chip does no harm.
    highlighted: bool = False


@dataclass(frozen=True)
class Tab:
    bounds: Bounds
    selected: bool
    # The number on the tab, where the dump gives it.
    unread: int | None


@dataclass(frozen=True, kw_only=True)
class _Screen:
    package: str
    texts: tuple[TextNode, ...]


@dataclass(frozen=True, kw_only=True)
class ChatList(_Screen):
    screen: ClassVar[str] = "chatlist"
    rows: tuple[Row, ...]
    viewport: Viewport | None
    chats_tab: Tab | None
    search_bar: Bounds | None
    archived_count: int | None
    filters: tuple[Filter, ...]


@dataclass(frozen=True, kw_only=True)
class Search(_Screen):
    screen: ClassVar[str] = "search"
    query: str
    rows: tuple[Row, ...]
    viewport: Viewport | None
    search_input: Bounds
    back: Bounds | None


@dataclass(frozen=True, kw_only=True)
class ChatScreen(_Screen):
    screen: ClassVar[str] = "conversation"
    title: str
    subtitle: str | None
    # A group's marks are on screen. False does not prove a direct chat.
    group: bool
    messages: tuple[Bubble, ...]
    unread_divider: UnreadDivider | None
    date_dividers: tuple[str, ...]
    system_notices: tuple[str, ...]
    read_only_notice: str | None
    unknown_sender: bool
    draft: str | None
    compose_box: Bounds | None
    send_button: Bounds | None
    back: Bounds | None
    scroll_to_bottom: Bounds | None
    viewport: Viewport


@dataclass(frozen=True, kw_only=True)
class Lock(_Screen):
    screen: ClassVar[str] = "lock"
    pin_entry: Bounds | None


@dataclass(frozen=True, kw_only=True)
class Dialog(_Screen):
    screen: ClassVar[str] = "dialog"
    title: str | None
    message: str | None
    # Id to label. No button is known to be harmless, so none comes with bounds.
    buttons: dict[str, str]


BlockerReason = Literal[
    "update_required", "not_registered", "backup_setup", "age_check", "app_lock", "disappearing_notice"
]


@dataclass(frozen=True, kw_only=True)
class Blocker(_Screen):
    screen: ClassVar[str] = "blocker"
    reason: BlockerReason
    marker: str
    # A button that is known to be harmless.
    dismiss: Bounds | None

    @property
    def needs_human(self) -> bool:
        return self.dismiss is None


@dataclass(frozen=True, kw_only=True)
class Other(_Screen):
    screen: ClassVar[str] = "other"
    # "unrecognised" is a WhatsApp screen that no id explains; "foreign" is another app's.
    what: Literal["tab", "picker", "menu", "shade", "foreign", "unrecognised"]
    chats_tab: Tab | None = None


Screen = ChatList | Search | ChatScreen | Lock | Dialog | Blocker | Other
