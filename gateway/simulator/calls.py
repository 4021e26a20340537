"""Counts, delays and breaks the calls to the virtual phone."""

import inspect
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Literal

from agent.system.clock import Clock
from gateway.simulator.faults import InjectedFault, Latency

CallKind = Literal["shell", "rpc", "sync", "reverse"]
LOG_LENGTH = 10_000


@dataclass(frozen=True)
class Call:
    number: int
    kind: CallKind
    name: str
    params: Any = None


Hook = Callable[[Call], object]


class Calls:
    """Counts round trips, delays them and runs the hooks around each."""

    def __init__(self, clock: Clock, latency: Latency) -> None:
        self._clock = clock
        self._latency = latency
        self.count = 0
        self.searches = 0
        """How often the automation server has gone through the screen to find a node."""
        self.log: deque[Call] = deque(maxlen=LOG_LENGTH)
        self.before: list[Hook] = []
        self.after: list[Hook] = []

    def fail(self, number: int, fault: type[InjectedFault], *, after: bool = False) -> None:
        """Make the call with this number fail, before or after it takes effect."""

        def raise_fault(call: Call) -> None:
            if call.number == number:
                raise fault

        (self.after if after else self.before).append(raise_fault)

    @asynccontextmanager
    async def one(self, kind: CallKind, name: str, params: object = None) -> AsyncIterator[None]:
        self.count += 1
        call = Call(self.count, kind, name, params)
        self.log.append(call)
        if self._latency.call:
            await self._clock.sleep(self._latency.call)
        await _run(self.before, call)
        yield
        await _run(self.after, call)


async def _run(hooks: list[Hook], call: Call) -> None:
    for hook in list(hooks):
        if inspect.isawaitable(result := hook(call)):
            await result
