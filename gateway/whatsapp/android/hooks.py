"""What a round asks and tells the rest of Deskhand while it has the screen."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Protocol

from gateway.phone.notifications import Notification
from gateway.whatsapp.android.app import App
from gateway.whatsapp.android.camera import BubbleCamera
from gateway.whatsapp.deciding.modes import Modes
from gateway.whatsapp.model import Chat, ListedChat, OpenFailure
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.notified import NotifiedChats
from gateway.whatsapp.store.waiting import Waiting


class OwnerWarnings(Protocol):
    async def post_lost_badge(self, title: str) -> None: ...

    async def post_unopened(self, title: str, cause: OpenFailure, *, has_badge: bool) -> None: ...

    async def post_gone(self, title: str) -> None: ...


@dataclass(frozen=True)
class RoundHooks:
    phone: str
    modes: Modes
    chats: Chats
    warnings: OwnerWarnings

    async def may_open(self, row: ListedChat, notification: Notification | None) -> bool:
        """Whether an unread chat may be opened, and so marked read. May be asked several times."""
        return await self.modes.may_open(self.phone, row, notification)

    async def awaits_owner(self, row: ListedChat) -> bool:
        """Whether a chat whose row changed without a badge should be read, in case the owner has answered."""
        return await self.modes.awaits_owner(self.phone, row)

    async def report_lost_badge(self, row: ListedChat) -> None:
        """A chat that is to stay closed may have come up in a round that broke off."""
        await self.warnings.post_lost_badge(row.title)

    async def report_unopened(self, title: str, cause: OpenFailure, *, has_badge: bool) -> None:
        """A chat could not be opened or read, so the owner has to look at it."""
        await self.warnings.post_unopened(title, cause, has_badge=has_badge)

    async def note_read_only(self, chat: Chat, notice: str, *, had_box: bool) -> None:
        """A chat shows this notice in place of its box. Called before the chat is decided on."""
        await self.modes.note_read_only(chat, notice, had_box=had_box)

    async def to_look_at(self, among: Container[int] | None = None) -> list[Chat]:
        """The chats to read even with no badge, because some messages are known only from a notification."""
        chats = await NotifiedChats(self.chats).to_look_at(self.phone)
        # A search may open a namesake on the way, so no chat with the title may be closed.
        return [
            chat
            for chat in chats
            if (among is None or chat.id in among)
            and (await self.modes.mode_in(chat)).opens_chats
            and (await self.modes.mode_of(self.phone, chat.title)).opens_chats
        ]

    async def waiting_unread(self) -> list[Waiting]:
        """Those who wait in a chat that a round may open, and that the screen has never shown."""
        return [
            each
            for each in await self.modes.waiting.all()
            if each.phone == self.phone
            and not any(message.time for message in each.messages)
            and not any(preview.missed or preview.state == "new" for preview in each.previews)
            and not (each.chat and await self.chats.shown(each.chat.id, 1))
            and (await self.modes.mode_of(self.phone, each.title)).opens_chats
        ]

    async def report_gone(self, entry: Waiting) -> None:
        """No chat on the phone has this title any more, so nobody can be answered under it."""
        async with self.chats.database.transaction():
            await self.modes.waiting.dismiss(entry, entry.id)
            await self.warnings.post_gone(entry.title)

    def camera(self, app: App) -> BubbleCamera:
        """Photographs the pictures that one spell on the screen comes across."""
        return BubbleCamera(app, self.chats)
