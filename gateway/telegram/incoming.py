"""A message or a press, with only what Deskhand uses of it."""

from collections.abc import Awaitable, Callable
from typing import Literal

from pydantic import BaseModel, ConfigDict

Transcribe = Callable[[bytes, str | None], Awaitable[str]]
"""Writes out a voice note, given its language where that is known. A DeskhandError is shown to the owner."""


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


class Incoming(_StoredModel):
    bot: int
    id: int
    user: int
    """This is also the chat's id, because only private chats are accepted."""
    text: str = ""
    forwarded: bool = False
    quote: QuotedMessage | None = None
    upload: Upload | None = None
    album: str | None = None
    press: str | None = None
    """The id that a press is answered by."""
    button: str | None = None

    def belongs_with(self, first: "Incoming") -> bool:
        """Telegram sends a comment ahead of the forwards that it is about. A swipe-reply stands alone."""
        return (self.forwarded and not first.quote) or (self.album is not None and self.album == first.album)
