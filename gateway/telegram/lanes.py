"""Jobs that run side by side, except that those in one lane keep their order."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable


class Lanes:
    def __init__(self, tasks: asyncio.TaskGroup) -> None:
        self._tasks = tasks
        self._last: dict[Hashable, asyncio.Task[None]] = {}

    def add(self, lane: Hashable, job: Callable[[], Awaitable[None]]) -> None:
        self._last[lane] = self._tasks.create_task(self._run(lane, job, self._last.get(lane)))

    async def _run(
        self, lane: Hashable, job: Callable[[], Awaitable[None]], ahead: asyncio.Task[None] | None
    ) -> None:
        try:
            if ahead:
                await asyncio.wait([ahead])
            await job()
        finally:
            if self._last.get(lane) is asyncio.current_task():
                del self._last[lane]
