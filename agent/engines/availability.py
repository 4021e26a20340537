"""Which models are worth trying first. Real calls keep this current, so a healthy model is checked once."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field

from agent.clock import Clock
from agent.engines.base import EngineError, Failure
from agent.engines.connections import Connections
from agent.engines.model_id import ModelId
from agent.engines.providers import Endpoint

_FIRST_REST_SECONDS = 60
_LONGEST_REST_SECONDS = 900


@dataclass
class _Standing:
    up: bool = False
    error: EngineError | None = None
    rest_seconds: float = 0
    rests_until: float = 0
    checking: asyncio.Lock = field(default_factory=asyncio.Lock)


class Availability:
    def __init__(self, connections: Connections, clock: Clock) -> None:
        self._connections = connections
        self._clock = clock
        # The endpoint is in the key, so that a new key or address gets a fresh start.
        self._standings: defaultdict[tuple[Endpoint, str], _Standing] = defaultdict(_Standing)

    async def trouble(self, endpoint: Endpoint, model: ModelId, timeout_ms: int) -> EngineError | None:
        """Why the model should be passed over for now. Checks it if nothing current is known."""
        standing = self._standings[endpoint, model.name]
        async with standing.checking:
            if not standing.up and self._clock.now() >= standing.rests_until:
                if error := await self._connections.check(endpoint, model, timeout_ms):
                    self.failed(endpoint, model, error)
                else:
                    standing.up, standing.error = True, None
        return standing.error

    def last_failure(self, endpoint: Endpoint, model: ModelId) -> EngineError | None:
        standing = self._standings.get((endpoint, model.name))
        return standing.error if standing else None

    def answered(self, endpoint: Endpoint, model: ModelId) -> None:
        self._standings[endpoint, model.name] = _Standing(up=True)

    def failed(self, endpoint: Endpoint, model: ModelId, error: EngineError) -> None:
        standing, now = self._standings[endpoint, model.name], self._clock.now()
        # A copy, since the traceback would keep the whole request in memory.
        standing.up, standing.error = False, EngineError(error.failure, str(error))
        if now >= standing.rests_until:
            standing.rest_seconds = min(
                standing.rest_seconds * 2 or _FIRST_REST_SECONDS, _LONGEST_REST_SECONDS
            )
            told = error.retry_after if error.failure is Failure.RATE_LIMITED else None
            standing.rests_until = now + min(told or standing.rest_seconds, _LONGEST_REST_SECONDS)
