"""A clock that a test moves, so that a day passes in seconds."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

from agent.store.database import wait_for_databases
from agent.system.clock import Clock

MONDAY_MORNING = 1_799_056_800.0  # 4 January 2027, 10:00 UTC
# Enough turns of the event loop for a woken task to reach its next wait, unless it does real I/O.
SETTLING_TURNS = 20
# In real time, for a task that uses the database without a break.
_LONGEST_SETTLING_SECONDS = 2


@dataclass(eq=False)
class _Waiter:
    due: float
    woken: asyncio.Event


class VirtualClock(Clock):
    """It moves only when advanced. With a `pace`, it also runs that many seconds per real second."""

    def __init__(self, start: float = MONDAY_MORNING, pace: float = 0) -> None:
        self._pace = pace
        self._origin = start - time.monotonic() * pace
        self._waiters: list[_Waiter] = []

    def now(self) -> float:
        return self._origin + time.monotonic() * self._pace

    @property
    def next_due(self) -> float | None:
        """When the earliest waiter wakes, if anyone is waiting."""
        return min((waiter.due for waiter in self._waiters), default=None)

    async def wait(self, event: asyncio.Event, seconds: float) -> bool:
        if event.is_set() or seconds <= 0:
            await asyncio.sleep(0)
            return event.is_set()
        waiter = _Waiter(self.now() + seconds, asyncio.Event())
        self._waiters.append(waiter)
        signalled = asyncio.ensure_future(event.wait())
        signalled.add_done_callback(lambda _: waiter.woken.set())
        try:
            while not signalled.done() and (left := waiter.due - self.now()) > 0:
                waiter.woken.clear()
                if self._pace:
                    await super().wait(waiter.woken, left / self._pace)
                else:
                    await waiter.woken.wait()
            return signalled.done() or event.is_set()
        finally:
            signalled.cancel()
            self._waiters.remove(waiter)

    async def advance(self, seconds: float) -> None:
        """Move the time forward. Stop whenever a waiting task is due, and let it run."""
        end = self.now() + seconds
        await self._settle()
        while (due := self.next_due) is not None and due <= end:
            await self._move_to(due)
        await self._move_to(end)

    async def _move_to(self, moment: float) -> None:
        self._origin = max(self._origin, moment - time.monotonic() * self._pace)
        for waiter in self._waiters:
            # A running clock's waiters hold real timers, which the jump has outdated.
            if self._pace or waiter.due <= moment:
                waiter.woken.set()
        await self._settle()

    async def _settle(self) -> None:
        calm_turns = 0
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_SETTLING_SECONDS):
                while calm_turns < SETTLING_TURNS:
                    await asyncio.sleep(0)
                    calm_turns = 0 if await wait_for_databases() else calm_turns + 1
