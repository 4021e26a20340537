"""When each chat is decided on: the decisions in progress, which run beside the round and the listener."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Protocol

from agent.system.background import Background, TaskBody
from agent.system.clock import Clock
from gateway.whatsapp.model import Chat
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.outbox import Outbox

LONGEST_WAIT_SECONDS = 2.5
"""WhatsApp raises no notification while it is in front, so after this long the round looks at it again."""
MAX_WAITS = 4
"""How often a round waits for one decision. Then it ends, and gives the screen back to the owner."""


class DecisionObserver(Protocol):
    async def decided(self, chat: Chat) -> None:
        """A decision has been stored."""

    async def delayed(self, chat: Chat) -> None:
        """More messages were read in a chat, and they have to wait for its decision in progress."""


class DecisionTasks:
    """The decisions in progress: one at a time in a chat, and all chats at once. They outlive a round."""

    def __init__(
        self,
        chats: Chats,
        outbox: Outbox,
        consider: Callable[[Chat], Awaitable[None]],
        observer: DecisionObserver | None = None,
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
        """Set each time that a decision ends."""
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
        """Wait for quick decisions, so that one digest has them all. Slow ones are reported later."""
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
            # Store the error before `made` is set, so that the waiting round raises it.
            self._error = self._error or error
        finally:
            self._deciding.remove(chat_id)
            self.made.set()
