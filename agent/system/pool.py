"""A pool of costly resources, such as browsers. Each is opened on first use and closed when idle."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from agent.system.clock import Clock
from agent.system.errors import DeskhandError

Thing = TypeVar("Thing")
Result = TypeVar("Result")


class _Keeper(Generic[Thing]):
    """One task opens, uses and closes the resource, as libraries built on anyio require."""

    def __init__(
        self, opening: AbstractAsyncContextManager[Thing], clock: Clock, idle_seconds: float
    ) -> None:
        self.thing: Thing | None = None
        self.closing = False
        self._job: tuple[Callable[[Thing], Awaitable[Any]], asyncio.Future[Any]] | None = None
        self._wanted = asyncio.Event()
        self.task = asyncio.create_task(self._keep(opening, clock, idle_seconds))

    @property
    def idle(self) -> bool:
        return self._job is None

    async def _keep(self, opening: AbstractAsyncContextManager[Thing], clock: Clock, seconds: float) -> None:
        async with opening as thing:
            self.thing = thing
            try:
                while self._job:
                    work, result = self._job
                    try:
                        result.set_result(await work(thing))
                    except DeskhandError as error:
                        result.set_exception(error)
                    self._job = None
                    self._wanted.clear()
                    await clock.wait(self._wanted, seconds)
            finally:
                self.closing = True

    async def do(self, work: Callable[[Thing], Awaitable[Result]]) -> Result:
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


class Pool(Generic[Thing]):
    def __init__(self, clock: Clock, idle_seconds: Callable[[], float], limit: int) -> None:
        """When more than `limit` resources are open, those unused for longest are closed."""
        self._clock = clock
        self._idle_seconds = idle_seconds
        self._limit = limit
        self._queues: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        self._open: dict[Hashable, _Keeper[Thing]] = {}
        self._alive: set[_Keeper[Thing]] = set()

    def __len__(self) -> int:
        return len(self._alive)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            for keeper in self._alive:
                keeper.close()
            await asyncio.gather(*(keeper.task for keeper in self._alive), return_exceptions=True)

    def peek(self, key: Hashable) -> Thing | None:
        keeper = self._open.get(key)
        return keeper.thing if keeper and not keeper.closing else None

    async def run(
        self,
        key: Hashable,
        opening: Callable[[], AbstractAsyncContextManager[Thing]],
        work: Callable[[Thing], Awaitable[Result]],
        seconds: float,
    ) -> Result:
        """Do the work, after any other for that key.

        A DeskhandError leaves the thing open. Any other failure closes it, and so do cancellation and the
        time limit (TimeoutError), since nothing else stops work that hangs.
        """
        async with self._queues.setdefault(key, asyncio.Lock()):
            keeper = self._open.pop(key, None)
            if keeper is None or keeper.closing or keeper.task.done():
                keeper = self._start(key, opening())
            self._open[key] = keeper
            try:
                async with asyncio.timeout(seconds):
                    return await keeper.do(work)
            except TimeoutError:
                keeper.close()
                await asyncio.wait([keeper.task])
                raise
            except asyncio.CancelledError:
                keeper.close()
                raise

    def _start(self, key: Hashable, opening: AbstractAsyncContextManager[Thing]) -> _Keeper[Thing]:
        in_use = [keeper for keeper in self._open.values() if not keeper.closing]
        for unused in [keeper for keeper in in_use if keeper.idle][: max(0, len(in_use) + 1 - self._limit)]:
            unused.close()
        keeper = _Keeper(opening, self._clock, self._idle_seconds())
        self._alive.add(keeper)

        def forget(task: asyncio.Task[None]) -> None:
            self._alive.discard(keeper)
            if self._open.get(key) is keeper:
                del self._open[key]
            if not task.cancelled():
                # The caller, if any, already got the error. The next call opens the resource again.
                task.exception()

        keeper.task.add_done_callback(forget)
        return keeper
