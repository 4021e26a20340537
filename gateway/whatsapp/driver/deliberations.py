"""The decisions in flight: one at a time for a chat, all chats at once, alongside the phone's work."""

import asyncio
from typing import Protocol

from agent.background import stop_tasks
from gateway.phone.notifications import Notification
from gateway.whatsapp.driver.app import App
from gateway.whatsapp.ledger import Ledger
from gateway.whatsapp.media.hook import Camera
from gateway.whatsapp.outbox import Outbox
from gateway.whatsapp.records import Chat, Hindrance, ListedChat


class Desk(Protocol):
    async def may_open(self, row: ListedChat, notification: Notification | None) -> bool:
        """Whether an unread chat may be opened, and so marked read. May be asked several times."""

    async def consider(self, chat: Chat) -> None:
        """Decide on the chat's undecided messages, mark them decided, and queue any reply."""

    async def awaits_owner(self, row: ListedChat) -> bool:
        """Whether a chat whose row changed without a badge should be read, in case the owner has answered."""

    async def own_up(self, row: ListedChat) -> None:
        """A chat that is to stay closed may have come up in a round that broke off."""

    async def report_unopened(self, title: str, cause: Hindrance, *, has_badge: bool) -> None:
        """A chat could not be opened or read, so the owner has to look at it."""

    async def note_read_only(self, chat: Chat, notice: str, *, had_box: bool) -> None:
        """A chat shows this notice in place of its box. Called before the chat is decided on."""

    def camera(self, app: App) -> Camera:
        """Photographs the pictures that one spell on the screen comes across."""


class Deliberations:
    def __init__(self, ledger: Ledger, outbox: Outbox, desk: Desk) -> None:
        self._ledger = ledger
        self._outbox = outbox
        self._desk = desk
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._have_news: set[int] = set()
        self._errors: list[Exception] = []
        self.made = asyncio.Event()
        """Set each time that one ends."""

    @property
    def in_flight(self) -> bool:
        return bool(self._tasks)

    def is_deciding(self, chat_id: int | None) -> bool:
        return chat_id in self._tasks

    def start(self, chat: Chat) -> None:
        self._have_news.add(chat.id)
        if chat.id not in self._tasks:
            self._tasks[chat.id] = asyncio.create_task(self._decide(chat.id))

    async def finish(self) -> None:
        """Wait for them all, and raise what the first to fail raised."""
        await asyncio.gather(*self._tasks.values())
        if self._errors:
            raise self._errors[0]

    async def abandon(self) -> None:
        await stop_tasks(*self._tasks.values())

    async def _decide(self, chat_id: int) -> None:
        try:
            while chat_id in self._have_news:
                self._have_news.remove(chat_id)
                if await self._ledger.undecided(chat_id):
                    chat = await self._ledger.chat(chat_id)
                    await self._outbox.retire_stale(chat.phone)
                    await self._desk.consider(chat)
        except Exception as error:
            self._errors.append(error)
        finally:
            del self._tasks[chat_id]
            self.made.set()
