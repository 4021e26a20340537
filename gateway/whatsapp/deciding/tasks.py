"""When each chat is decided on: the decisions in progress, which run beside the round and the listener."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Protocol

from agent.system.background import Background, TaskBody, stop_tasks
from agent.system.clock import Clock
from gateway.whatsapp.model import Chat, OrderedBy, Send, SendStep
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.outbox import Outbox

LONGEST_WAIT_SECONDS = 2.5
"""WhatsApp raises no notification while it is in front, so after this long the round looks at it again."""
MAX_WAITS = 4
"""How often a round waits for one decision. Then it ends, and gives the screen back to the owner."""
MAX_SETTLING_TIMES = 5
"""Messages that never stop delay a round or a decision for at most this many times `settle_seconds`."""
LONGEST_STAY_SECONDS = MAX_WAITS * LONGEST_WAIT_SECONDS
_CLOCK_ERROR_SECONDS = 15.0
"""A message's time comes from the phone, whose clock may be behind ours."""
_LOOK_SECONDS = 0.5
_LONGEST_SCREEN_WAIT_SECONDS = 3.0


class DecisionObserver(Protocol):
    async def decided(self, chat: Chat) -> None:
        """A decision has been stored."""

    async def delayed(self, chat: Chat) -> None:
        """More messages were read in a chat, and they have to wait for its decision in progress."""


@dataclass
class _ChatInProgress:
    """One chat, from its first new message until it has been decided on and is quiet."""

    began_at: float
    title: str = ""
    has_news: bool = False
    quiet_at: float = -math.inf
    """When the contact will have written nothing for `settle_seconds`."""
    is_burst: bool = False
    """More than one message has come, so the next turn waits until the chat is quiet."""
    turn: asyncio.Task[None] | None = None
    may_stop_turn: bool = True
    """Only a first turn is stopped for a new message, or a contact who never pauses would get no decision."""
    screen_read: asyncio.Event | None = None
    """If set, the first turn waits for it."""
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    waits: int = 0
    """How often a round's wait for it has run out."""
    is_running: bool = False


@dataclass
class DecisionTasks:
    """The decisions in progress: one at a time in a chat, and all chats at once. They outlive a round.

    The turn for a chat's first new message starts at once, while the chat settles and the phone opens it.
    """

    chats: Chats
    outbox: Outbox
    consider: Callable[[Chat], Awaitable[None]]
    """Decides on a chat's undecided messages, marks them decided, and queues any reply."""
    clock: Clock
    observer: DecisionObserver | None = None
    settle_seconds: Callable[[], float] = lambda: 0

    def __post_init__(self) -> None:
        self._background = Background()
        self._running = 0
        self._in_progress: dict[int, _ChatInProgress] = {}
        self._burst_until: dict[int, float] = {}
        self._error: Exception | None = None
        self.made = asyncio.Event()
        """Set each time that a decision ends."""
        self.idle = asyncio.Event()
        self.idle.set()

    def is_deciding(self, chat_id: int) -> bool:
        """Whether the chat's decision is in progress, and no wait for a decision has run out since."""
        state = self._in_progress.get(chat_id)
        return state is not None and state.is_running and not state.waits

    @property
    def titles_in_turn(self) -> list[str]:
        """The chats that are being decided on right now, and so are not waiting for the screen."""
        return [each.title for each in self._in_progress.values() if each.turn]

    async def ready_sends(self, phone: str) -> list[Send]:
        """The unfinished sends, except automatic ones to a contact who may still be writing."""
        return [send for send in await self.outbox.unfinished(phone) if not self._must_wait(send)]

    def _must_wait(self, send: Send) -> bool:
        state = self._in_progress.get(send.chat_id or 0)
        is_automatic = send.ordered_by is OrderedBy.ASSISTANT and send.step is SendStep.WAITING
        return is_automatic and state is not None and state.is_running and self._is_settling(state)

    def _state_of(self, chat_id: int) -> _ChatInProgress:
        return self._in_progress.setdefault(chat_id, _ChatInProgress(self.clock.steady()))

    def _is_worth_watching(self, state: _ChatInProgress) -> bool:
        """The rest of a burst arrives in the open chat, where only a look finds it."""
        return self._is_settling(state) and state.quiet_at <= state.began_at + LONGEST_STAY_SECONDS

    def _is_settling(self, state: _ChatInProgress) -> bool:
        return self.clock.steady() < state.quiet_at

    # The next two are called inside the transaction that stores the news. So the turn is not inside its own.

    def note_message(self, chat_id: int, written_at: float | None = None) -> None:
        state = self._state_of(chat_id)
        # The look just before a send may find the rest of a burst.
        state.is_burst |= state.is_running or self.clock.steady() < self._burst_until.pop(chat_id, 0)
        age = self.clock.now() - written_at - _CLOCK_ERROR_SECONDS if written_at else 0
        state.quiet_at = self.clock.steady() - max(age, 0) + self.settle_seconds()
        if state.turn and state.may_stop_turn:
            state.may_stop_turn = False
            self._stop_turn(state)

    def note_read(self, chat_id: int, *, has_surprise: bool) -> None:
        if state := self._in_progress.get(chat_id):
            if state.screen_read:
                state.screen_read.set()
            if has_surprise:
                self._stop_turn(state)

    def _stop_turn(self, state: _ChatInProgress) -> None:
        if state.turn:
            state.has_news = True
            state.turn.cancel()

    def start(self, chat: Chat, *, after_screen: bool = False) -> None:
        """With `after_screen`, a round is about to read the chat, and will find more than is on record."""
        state = self._state_of(chat.id)
        state.has_news, state.title = True, chat.title
        state.changed.set()
        if not state.is_running:
            state.is_running, state.screen_read = True, asyncio.Event() if after_screen else None
            self._spawn(self._decide(chat.id, state))
        elif self.observer:
            self._spawn(self.observer.delayed(chat))

    def stop_waiting_for_screen(self) -> None:
        for state in self._in_progress.values():
            if state.screen_read:
                state.screen_read.set()

    def stop_waiting_for(self, chat_id: int) -> None:
        """The chat's decision is known to be slow, so the round goes on without it."""
        if state := self._in_progress.get(chat_id):
            state.waits = MAX_WAITS
            self.made.set()

    async def wait(self, clock: Clock) -> bool:
        """Wait a moment for `made`. False, at once, if no decision is worth waiting for."""
        self.stop_waiting_for_screen()
        awaited = [each for each in self._in_progress.values() if each.is_running and each.waits < MAX_WAITS]
        if not awaited:
            return False
        is_brief = any(map(self._is_worth_watching, awaited))
        if not await clock.wait(self.made, _LOOK_SECONDS if is_brief else LONGEST_WAIT_SECONDS):
            for each in awaited:
                each.waits += not is_brief
        return True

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

    async def _decide(self, chat_id: int, state: _ChatInProgress) -> None:
        try:
            while state.has_news:
                chat = await self._decide_until_quiet(chat_id, state)
                if chat and self.observer:
                    # The round may send the reply now, while the owner is being told.
                    self.made.set()
                    await self.observer.decided(chat)
        except Exception as error:
            # Store the error before `made` is set, so that the waiting round raises it.
            self._error = self._error or error
        finally:
            del self._in_progress[chat_id]
            self._burst_until[chat_id] = self.clock.steady() + self.settle_seconds()
            self.made.set()

    async def _decide_until_quiet(self, chat_id: int, state: _ChatInProgress) -> Chat | None:
        """Return the chat, unless it had nothing to decide on."""
        decided, latest = None, self.clock.steady() + self.settle_seconds() * MAX_SETTLING_TIMES
        while state.has_news:
            await self._wait_to_begin(chat_id, state, latest)
            state.has_news = False
            if await self.chats.undecided(chat_id) and (chat := await self.chats.find(chat_id)):
                await self.outbox.retire_stale(chat.phone)
                decided = chat if await self._take_turn(chat, state) else decided
            state.waits = 0
            if decided and self.clock.steady() >= latest and state.has_news:
                break
            while not state.has_news and self._is_settling(state):
                await self._wait_for_change(state, state.quiet_at)
        return decided and await self.chats.find(chat_id)

    async def _wait_to_begin(self, chat_id: int, state: _ChatInProgress, latest: float) -> None:
        if state.screen_read and not state.screen_read.is_set():
            if self.observer and (chat := await self.chats.find(chat_id)):
                await self.observer.delayed(chat)
            await self.clock.wait(state.screen_read, _LONGEST_SCREEN_WAIT_SECONDS)
        state.screen_read = None
        while state.is_burst and self.clock.steady() < (until := min(state.quiet_at, latest)):
            await self._wait_for_change(state, until)

    async def _wait_for_change(self, state: _ChatInProgress, until: float) -> None:
        state.changed.clear()
        await self.clock.wait(state.changed, until - self.clock.steady())

    async def _take_turn(self, chat: Chat, state: _ChatInProgress) -> bool:
        """False if it was stopped, and left the chat undecided."""

        async def consider() -> None:
            await self.consider(chat)

        turn = state.turn = asyncio.create_task(consider())
        try:
            await asyncio.wait([turn])
        finally:
            state.turn = None
            if not turn.done():
                await stop_tasks(turn)
        if turn.cancelled():
            # It may have been stopped just after it had stored its decision.
            return not await self.chats.undecided(chat.id)
        turn.result()
        return True
