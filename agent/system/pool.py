"""A pool of costly resources, such as browsers. Each is opened on first use and closed when idle."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from agent.system.clock import Clock
from agent.system.errors import DeskhandError

Resource = TypeVar("Resource")
Result = TypeVar("Result")


class _Slot(Generic[Resource]):
    """One task opens, uses and closes the resource, as libraries built on anyio require."""

    def __init__(
        self, opening: AbstractAsyncContextManager[Resource], clock: Clock, idle_seconds: float
    ) -> None:
        self.resource: Resource | None = None
        self.closing = False
        self._job: tuple[Callable[[Resource], Awaitable[Any]], asyncio.Future[Any]] | None = None
        self._wanted = asyncio.Event()
        self.task = asyncio.create_task(self._keep(opening, clock, idle_seconds))

    @property
    def idle(self) -> bool:
        return self._job is None

    async def _keep(
        self, opening: AbstractAsyncContextManager[Resource], clock: Clock, seconds: float
    ) -> None:
        async with opening as resource:
            self.resource = resource
            try:
                while self._job:
                    work, result = self._job
                    try:
                        result.set_result(await work(resource))
                    except DeskhandError as error:
                        result.set_exception(error)
                    self._job = None
                    self._wanted.clear()
                    await clock.wait(self._wanted, seconds)
            finally:
                self.closing = True

    async def do(self, work: Callable[[Resource], Awaitable[Result]]) -> Result:
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._job = work, result
        self._wanted.set()
        await asyncio.wait((result, self.task), return_when=asyncio.FIRST_COMPLETED)
        if result.done():
            return result.result()
        if not self.task.cancelled():
            self.task.result()
        raise DeskhandError("It was closed before it answered.")

    def close(self) -> None:
        # A second cancellation would cut the clean-up short, and leave a process behind.
        if not self.closing:
            self.closing = True
            self.task.cancel()


class Pool(Generic[Resource]):
    def __init__(self, clock: Clock, idle_seconds: Callable[[], float], limit: int) -> None:
        """When more than `limit` resources are open, those unused for longest are closed."""
        self._clock = clock
        self._idle_seconds = idle_seconds
        self._limit = limit
        self._queues: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        self._open: dict[Hashable, _Slot[Resource]] = {}
        self._alive: set[_Slot[Resource]] = set()

    def __len__(self) -> int:
        return len(self._alive)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            for slot in self._alive:
                slot.close()
            await asyncio.gather(*(slot.task for slot in self._alive), return_exceptions=True)

    def peek(self, key: Hashable) -> Resource | None:
        slot = self._open.get(key)
        return slot.resource if slot and not slot.closing else None

    async def run(
        self,
        key: Hashable,
        opening: Callable[[], AbstractAsyncContextManager[Resource]],
        work: Callable[[Resource], Awaitable[Result]],
        seconds: float,
    ) -> Result:
        """Do the work, after any other for that key.

        A DeskhandError leaves the resource open. Any other failure closes it, as do cancellation and the
        time limit (TimeoutError), since nothing else stops work that hangs.
        """
        async with self._queues.setdefault(key, asyncio.Lock()):
            slot = self._open.pop(key, None)
            if slot is None or slot.closing or slot.task.done():
                slot = self._start(key, opening())
            self._open[key] = slot
            try:
                async with asyncio.timeout(seconds):
                    return await slot.do(work)
            except TimeoutError:
                slot.close()
                await asyncio.wait([slot.task])
                raise
            except asyncio.CancelledError:
                slot.close()
                raise

    def _start(self, key: Hashable, opening: AbstractAsyncContextManager[Resource]) -> _Slot[Resource]:
        in_use = [slot for slot in self._open.values() if not slot.closing]
        for unused in [slot for slot in in_use if slot.idle][: max(0, len(in_use) + 1 - self._limit)]:
            unused.close()
        slot = _Slot(opening, self._clock, self._idle_seconds())
        self._alive.add(slot)

        def forget(task: asyncio.Task[None]) -> None:
            self._alive.discard(slot)
            if self._open.get(key) is slot:
                del self._open[key]
            if not task.cancelled():
                # The caller, if any, already got the error. The next call opens the resource again.
                task.exception()

        slot.task.add_done_callback(forget)
        return slot
