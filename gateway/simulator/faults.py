"""What a test can slow down or break, and the gate that every device call passes."""

import inspect
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from agent.clock import Clock

CallKind = Literal["shell", "rpc", "sync", "reverse"]
LOG_LENGTH = 10_000


@dataclass
class Latency:
    call: float = 0
    screen: float = 0


@dataclass
class Faults:
    swallow_text: bool = False
    stuck_pending: bool = False
    empty_hierarchy: bool = False
    no_jid_route: bool = False
    u2_outlives_stream: bool = False
    refuses_input: bool = False
    """As Xiaomi's phones do until a second debugging switch is on."""
    renamed_ids: dict[str, str] = field(default_factory=dict)
    stale_reads: int = 0
    """How many reads each screen change lasts: a transition that needs no clock."""


class Mishap(Exception):
    """Raised by a hook to spoil the call that it runs beside."""


class LinkDropped(Mishap):
    """Every stream to the phone closes."""


class ServerError(Mishap):
    """An RPC is answered with HTTP 500; any other call just loses its stream."""


class Hang(Mishap):
    """No answer comes until the caller gives up."""


class Unsupported(Exception):
    """Something that the virtual phone does not know. It fails, and is listed in `phone.errors`."""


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
        self.log: deque[Call] = deque(maxlen=LOG_LENGTH)
        self.before: list[Hook] = []
        self.after: list[Hook] = []

    def fail(self, number: int, mishap: type[Mishap], *, after: bool = False) -> None:
        """Spoil the call with this number, before or after it takes effect."""

        def spoil(call: Call) -> None:
            if call.number == number:
                raise mishap

        (self.after if after else self.before).append(spoil)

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
