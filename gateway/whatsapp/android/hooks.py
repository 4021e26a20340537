"""What a round asks and tells the rest of Deskhand while it has the screen."""

from typing import Protocol

from gateway.phone.notifications import Notification
from gateway.whatsapp.android.app import App
from gateway.whatsapp.android.camera import BubbleCamera
from gateway.whatsapp.model import Chat, ListedChat, OpenFailure


class RoundHooks(Protocol):
    async def may_open(self, row: ListedChat, notification: Notification | None) -> bool:
        """Whether an unread chat may be opened, and so marked read. May be asked several times."""

    async def awaits_owner(self, row: ListedChat) -> bool:
        """Whether a chat whose row changed without a badge should be read, in case the owner has answered."""

    async def report_lost_badge(self, row: ListedChat) -> None:
        """A chat that is to stay closed may have come up in a round that broke off."""

    async def report_unopened(self, title: str, cause: OpenFailure, *, has_badge: bool) -> None:
        """A chat could not be opened or read, so the owner has to look at it."""

    async def note_read_only(self, chat: Chat, notice: str, *, had_box: bool) -> None:
        """A chat shows this notice in place of its box. Called before the chat is decided on."""

    async def to_look_at(self) -> list[Chat]:
        """The chats to read even with no badge, because some messages are known only from a notification."""

    def camera(self, app: App) -> BubbleCamera:
        """Photographs the pictures that one spell on the screen comes across."""
