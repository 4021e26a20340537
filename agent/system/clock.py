"""The one source of time, passed in so that a test can run a day in seconds."""

import asyncio
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

from agent.system.background import stop_tasks

_Result = TypeVar("_Result")

HOUR = 3600
DAY = 24 * HOUR


class Clock:
    _latest = _set_back = 0.0

    def now(self) -> float:
        """Seconds since the epoch."""
        return time.time()

    def steady(self) -> float:
        """For timers kept in memory. Like `now`, but it never goes back when the machine's clock does."""
        now = self.now()
        self._set_back += max(0.0, self._latest - now)
        self._latest = now
        return now + self._set_back

    async def wait(self, event: asyncio.Event, seconds: float) -> bool:
        """Wait until the event is set or the time has passed. Say whether it was set."""
        try:
            async with asyncio.timeout(seconds):
                await event.wait()
        except TimeoutError:
            return False
        return True

    async def sleep(self, seconds: float) -> None:
        await self.wait(asyncio.Event(), seconds)

    async def within(self, seconds: float, work: Coroutine[Any, Any, _Result]) -> _Result:
        """The work's result. If the time passes first, it is cancelled and TimeoutError is raised."""
        ended, task = asyncio.Event(), asyncio.create_task(work)
        task.add_done_callback(lambda _: ended.set())
        try:
            await self.wait(ended, seconds)
            if not task.done():
                raise TimeoutError
            return task.result()
        finally:
            if not task.done():
                await stop_tasks(task)
