"""A message or a press, with only what Deskhand uses of it."""

from collections.abc import Awaitable, Callable, Sequence
from itertools import pairwise
from typing import Literal

from pydantic import BaseModel, ConfigDict

Transcribe = Callable[[bytes, str | None], Awaitable[str]]
"""Writes out a voice note, given its language where that is known. A DeskhandError is shown to the owner."""

_MAX_TEXT_UNITS = 4096
# Apps cut a long text at a line's end or a space, and look for one as far back as half of the limit.
_LEAST_PART_UNITS = 2000
_PARTS_SECONDS = 5


class _StoredModel(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Upload(_StoredModel):
    kind: Literal["photo", "document", "voice"]
    id: str
    name: str
    media_type: str


class QuotedMessage(_StoredModel):
    """The message that a swipe-reply answers."""

    message: int | None
    """None if it is in another chat."""
    text: str
    own: bool = False
    """The sender wrote it themselves."""
    button: str | None = None
    """The data of one of its buttons."""
    uploads: tuple[Upload, ...] = ()


class Incoming(_StoredModel):
    bot: int
    id: int
    user: int
    """This is also the chat's id, because only private chats are accepted."""
    name: str = ""
    username: str = ""
    """The sender's, and only on /start."""
    text: str = ""
    date: int = 0
    shared: str = ""
    """A location, contact, poll or the like, described for the model."""
    unreadable: str = ""
    """Names what it holds that cannot be read."""
    edited: bool = False
    """It only says that an earlier message was edited."""
    forwarded: bool = False
    author: str = ""
    """Who wrote a forward, and when."""
    quote: QuotedMessage | None = None
    upload: Upload | None = None
    more_uploads: tuple[Upload, ...] = ()
    album: str | None = None
    press: str | None = None
    """The id that a press is answered by."""
    button: str | None = None

    @property
    def uploads(self) -> tuple[Upload, ...]:
        return (self.upload, *self.more_uploads) if self.upload else ()

    @property
    def may_go_on(self) -> bool:
        """It is long enough to be a part of a text that Telegram split."""
        return not (self.forwarded or self.upload) and _units(self.text) >= _LEAST_PART_UNITS

    def continues(self, before: "Incoming") -> bool:
        is_soon = self.date - before.date <= _PARTS_SECONDS
        is_text = bool(self.text) and not (self.forwarded or self.upload)
        return before.may_go_on and is_text and is_soon and self.quote in (None, before.quote)

    def belongs_with(self, first: "Incoming") -> bool:
        """Telegram sends a comment ahead of the forwards that it is about. A swipe-reply stands alone."""
        return (self.forwarded and not first.quote) or (self.album is not None and self.album == first.album)


def rejoined(messages: Sequence[Incoming]) -> list[Incoming]:
    """The messages, with the parts of each split text as one message."""
    whole = list(messages[:1])
    for before, message in pairwise(messages):
        if message.continues(before):
            # A full part was cut where it ended. After a shorter one, a space or a line's end was dropped.
            gap = "" if _units(before.text) == _MAX_TEXT_UNITS else "\n"
            shared = "\n".join(filter(None, [whole[-1].shared, message.shared]))
            whole[-1] = whole[-1].model_copy(
                update={"text": whole[-1].text + gap + message.text, "shared": shared}
            )
        else:
            whole.append(message)
    return whole


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
