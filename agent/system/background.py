"""Background tasks. Stopping one waits until it has cleaned up."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any

TaskBody = Coroutine[Any, Any, None]


async def stop_tasks(*tasks: asyncio.Task[Any]) -> None:
    """Cancel them, and return once each has finished its clean-up."""
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks)


@asynccontextmanager
async def background_tasks(*work: TaskBody) -> AsyncIterator[None]:
    """Run the tasks while the block lasts. Unlike a TaskGroup, a failed task does not end the block."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        yield
    finally:
        await stop_tasks(*tasks)


class Background:
    """Work that nobody awaits. It is held here because the event loop keeps only weak references."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, work: TaskBody) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def stop(self) -> None:
        """Also stops whatever is started meanwhile."""
        while self._tasks:
            await stop_tasks(*self._tasks)
