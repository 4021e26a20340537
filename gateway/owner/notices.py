"""How anything in the gateway reaches the owner, without knowing that Telegram carries it."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from agent.config.settings import User
from agent.events import FileShared
from agent.language import Text

USE_A_BUTTON = Text("This needs one of its buttons. For anything else, write a new message.")


@dataclass(frozen=True)
class Bold:
    text: str


@dataclass(frozen=True)
class Code:
    """Shown as it is, and copied with a tap."""

    text: str


Span = str | Bold | Code
"""Every span is literal text. Nothing in it is ever read as markup."""


def plain_text(spans: Iterable[Span]) -> str:
    return "".join(span if isinstance(span, str) else span.text for span in spans)


@dataclass(frozen=True)
class Button:
    label: str
    action: str


@dataclass(frozen=True)
class Topic:
    """What a notice is about, so that a press or a reply finds its way back. Outlives restarts."""

    kind: str
    id: str


@dataclass(frozen=True)
class Notice:
    spans: tuple[Span, ...]
    key: str | None = None
    """Posting a key again does nothing, so a caller that crashed can simply repeat itself."""
    topic: Topic | None = None
    buttons: tuple[tuple[Button, ...], ...] = ()
    file: Path | None = None
    photo: bytes | None = None
    """A small JPEG that is to leave no file behind. It is kept only until it is delivered."""
    quiet: bool = False
    """Arrives without a sound."""
    outside_text: bool = True
    """It may hold somebody else's words, so a reply that quotes it marks the conversation."""
    about: tuple[str, ...] = ()
    """The ids of the chats that it shows. Staff get it only while all of those are shared with them."""


def file_notice(file: FileShared, key: str | None = None) -> Notice:
    return Notice((file.caption,), key, file=Path(file.path))


@dataclass(frozen=True)
class Press:
    topic: Topic
    action: str


@dataclass(frozen=True)
class Reply:
    topic: Topic
    text: str


Responder = Callable[[Press | Reply], Awaitable[str | None]]
"""Handles the owner's response to a notice. It may return a short line to show them."""


@dataclass(frozen=True)
class Command:
    """A command that the owner can send as /NAME. No model is involved."""

    name: str
    description: Text
    run: Callable[[str], Awaitable[Notice | None]]
    """Takes the text after the name. A DeskhandError is shown to the owner."""
    run_on_file: Callable[[str, bytes, str], Awaitable[Notice]] | None = None
    """Takes a file's name, its bytes and the text after the name, when it is a caption or a reply."""
    hold_spreadsheet: Callable[[str, bytes], Awaitable[Notice | None]] | None = None
    """Is shown each spreadsheet that the owner sends. If it returns a notice, no model gets the message."""
    is_listed: Callable[[], bool] = lambda: True
    """Whether /help and the menu show it."""


class NoticeSettings(Protocol):
    """The settings that reports read. The whole schema imports the messengers, which import this module."""

    @property
    def user(self) -> User: ...

    @property
    def has_bot(self) -> bool: ...


class Notices(Protocol):
    async def post(self, notice: Notice) -> None:
        """Queue the notice durably. It only writes to the database, so it joins the caller's transaction."""

    async def revise(self, key: str, notice: Notice) -> None:
        """Queue new text and buttons for the notice that was posted under this key."""

    def on_response(self, kind: str, responder: Responder) -> None:
        """Send the owner's presses and replies on topics of this kind to the responder."""
