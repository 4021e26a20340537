"""The decisions in progress: one at a time for a chat, all chats at once. They outlive a round."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Protocol

from agent.system.background import Background, TaskBody
from agent.system.clock import Clock
from gateway.whatsapp.model import Chat
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.outbox import Outbox

LONGEST_WAIT_SECONDS = 2.5
"""WhatsApp raises no notification while it is in front, so after this long the round looks at it again."""
MAX_WAITS = 4
"""For one decision. After that the round ends without it, and the screen goes back to its owner."""
SLOT_SECONDS = 5.0


class Slots:
    """A limit on model calls at once. A slow call gives up its slot, so that hung ones hold up no other.

    Twice the limit is the most that ever run, since a small server that is only busy would be swamped.
    """

    def __init__(self, count: int, clock: Clock) -> None:
        self._clock = clock
        self._recent = asyncio.Semaphore(count)
        self._all = asyncio.Semaphore(2 * count)

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        async with self._all:
            await self._recent.acquire()
            timer = asyncio.create_task(self._clock.wait(asyncio.Event(), SLOT_SECONDS))
            timer.add_done_callback(lambda _: self._recent.release())
            try:
                yield
            finally:
                timer.cancel()


class Observer(Protocol):
    async def decided(self, chat: Chat) -> None:
        """A decision has been stored."""

    async def delayed(self, chat: Chat) -> None:
        """More messages were read in a chat, and they have to wait for its decision in progress."""


class DecisionTasks:
    def __init__(
        self,
        chats: Chats,
        outbox: Outbox,
        consider: Callable[[Chat], Awaitable[None]],
        observer: Observer | None = None,
    ) -> None:
        self._chats = chats
        self._outbox = outbox
        self._consider = consider
        """Decides on a chat's undecided messages, marks them decided, and queues any reply."""
        self._observer = observer
        self._background = Background()
        self._running = 0
        self._deciding: set[int] = set()
        self._have_news: set[int] = set()
        self._waits: Counter[int] = Counter()
        self._error: Exception | None = None
        self.made = asyncio.Event()
        """Set each time that one ends."""
        self.idle = asyncio.Event()
        self.idle.set()

    def is_deciding(self, chat_id: int | None) -> bool:
        """Whether the chat's decision is in progress, and no wait for a decision has run out since."""
        return chat_id in self._deciding and not self._waits[chat_id]

    def start(self, chat: Chat) -> None:
        self._have_news.add(chat.id)
        if chat.id not in self._deciding:
            self._deciding.add(chat.id)
            self._spawn(self._decide(chat.id))
        elif self._observer:
            self._spawn(self._observer.delayed(chat))

    async def wait(self, clock: Clock) -> bool:
        """Wait a moment for `made`. False, at once, if no decision is worth waiting for."""
        awaited = {chat_id for chat_id in self._deciding if self._waits[chat_id] < MAX_WAITS}
        if awaited and not await clock.wait(self.made, LONGEST_WAIT_SECONDS):
            self._waits.update(awaited & self._deciding)
        return bool(awaited)

    async def wait_for_prompt_ones(self, clock: Clock) -> None:
        """So that one digest can report them all. The slow ones go on, and are reported when they end."""
        self.made.clear()
        while await self.wait(clock):
            self.made.clear()

    def raise_failure(self) -> None:
        """Raise the first error since the last call. Its chat is still undecided."""
        error, self._error = self._error, None
        if error:
            raise error

    async def abandon(self) -> None:
        await self._background.stop()
        self.idle.set()

    def _spawn(self, work: TaskBody) -> None:
        self._running += 1
        self.idle.clear()
        self._background.start(work).add_done_callback(self._note_end)

    def _note_end(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self._error = self._error or error
        self._running -= 1
        if not self._running:
            self.idle.set()

    async def _decide(self, chat_id: int) -> None:
        try:
            while chat_id in self._have_news:
                self._have_news.remove(chat_id)
                if await self._chats.undecided(chat_id):
                    chat = await self._chats.chat(chat_id)
                    await self._outbox.retire_stale(chat.phone)
                    await self._consider(chat)
                    if self._observer:
                        await self._observer.decided(chat)
                del self._waits[chat_id]
        except Exception as error:
            # Kept before `made` is set, so that the round that waited for it raises it.
            self._error = self._error or error
        finally:
            self._deciding.remove(chat_id)
            self.made.set()
