"""Tracks which models are working. Real calls update this, so turns check a healthy model only once."""

import asyncio
from collections import defaultdict
from collections.abc import Coroutine
from dataclasses import dataclass, field

from agent.config.model_id import ModelId
from agent.config.providers import Endpoint
from agent.engine import Completion, EngineError, Failure
from agent.engines.connections import Connections
from agent.engines.failures import Unreachable, too_slow
from agent.system.background import Background, stop_tasks
from agent.system.clock import Clock

_FIRST_REST_SECONDS = 60
_LONGEST_REST_SECONDS = 900
_CHECK_TIMEOUT_MS = 10_000
_CHECKS_A_TIMEOUT = 10
_REST_PER_WASTED_SECOND = 3

_REPORT_TIMEOUT_MS = 5000
_HOSTED_FRESH_SECONDS = 120
_LOCAL_FRESH_SECONDS = 30
_PROBLEM_FRESH_SECONDS = 10
# A provider can pass its check while calls fail. A report shows such a failure for this long.
_PASSING_FAILURE_SECONDS = 60
_PASSING = (Failure.UNAVAILABLE, Failure.RATE_LIMITED)


@dataclass
class _ModelHealth:
    up: bool = False
    error: EngineError | None = None
    rest_seconds: float = 0
    rests_until: float = 0
    checking: asyncio.Lock = field(default_factory=asyncio.Lock)
    failed_at: float = 0
    check_shows_error: bool = False
    """The error is of a kind that a free check sees, so a check that passes ends it."""
    found: EngineError | None = None
    """What the latest check for a report found."""
    fresh_until: float = 0
    key_may_not_check: bool = False
    """A restricted key can make calls, though it may not list models."""
    reporting: asyncio.Lock = field(default_factory=asyncio.Lock)


class Availability:
    def __init__(self, connections: Connections, clock: Clock) -> None:
        self._connections = connections
        self._clock = clock
        self._checks = Background()
        # The endpoint is in the key, so that a new key or address gets a fresh start.
        self._health: defaultdict[tuple[Endpoint, str], _ModelHealth] = defaultdict(_ModelHealth)

    async def reason_to_skip(self, endpoint: Endpoint, model: ModelId, timeout_ms: int) -> EngineError | None:
        """Why the model should be skipped for now. If its state is unknown, it is checked first."""
        health = self._health[endpoint, model.name]
        async with health.checking:
            if not health.up and self._clock.now() >= health.rests_until:
                await self._connections.prepare(endpoint)
                check = self._checks.start(self._check(endpoint, model, max(timeout_ms, _CHECK_TIMEOUT_MS)))
                # A late answer is kept for the next turn, so a slow connection does not count as an outage.
                if not (await asyncio.wait([check], timeout=timeout_ms / 1000))[0]:
                    self.failed(endpoint, model, too_slow(endpoint, timeout_ms))
        return health.error

    async def problem(self, endpoint: Endpoint, model: ModelId) -> EngineError | None:
        """What is wrong now, for a health report. It makes a free check, unless recent news is at hand."""
        health = self._health[endpoint, model.name]
        async with health.reporting:
            if self._clock.now() >= health.fresh_until:
                await self._check_for_report(endpoint, model, health)
        error, is_old = health.error, self._clock.now() - health.failed_at >= _PASSING_FAILURE_SECONDS
        return health.found or (None if error and error.failure in _PASSING and is_old else error)

    async def _check_for_report(self, endpoint: Endpoint, model: ModelId, health: _ModelHealth) -> None:
        found = await self._connections.check(endpoint, model, _REPORT_TIMEOUT_MS)
        if found and found.failure is Failure.BAD_KEY and health.key_may_not_check:
            found = None
        if not found and (health.found or health.check_shows_error):
            health.error, health.check_shows_error, health.rests_until = None, False, 0
        health.found = found and EngineError(found.failure, str(found))
        is_waiting = found or health.check_shows_error
        health.fresh_until = self._clock.now() + (
            _PROBLEM_FRESH_SECONDS if is_waiting else _fresh_for(endpoint)
        )

    async def unless_down(
        self, exchange: Coroutine[None, None, Completion], endpoint: Endpoint, model: ModelId
    ) -> Completion:
        """Await a call, but give up if a check finds the provider down. A silent model may be thinking."""
        # A local server can be too busy with the answer to pass a check.
        if not endpoint.is_hosted:
            return await exchange
        call = asyncio.create_task(exchange)
        watch = asyncio.create_task(self._until_down(endpoint, model))
        try:
            await asyncio.wait([call, watch], return_when=asyncio.FIRST_COMPLETED)
            if call.done():
                return call.result()
            raise watch.result()
        finally:
            await stop_tasks(call, watch)

    async def _until_down(self, endpoint: Endpoint, model: ModelId) -> EngineError:
        while True:
            # This waits in real time, like the request's own timeout.
            await asyncio.sleep(endpoint.settings.timeout_seconds / _CHECKS_A_TIMEOUT)
            error = await self._connections.check(endpoint, model, _CHECK_TIMEOUT_MS)
            if error and error.failure is Failure.UNAVAILABLE:
                line = f"{endpoint.provider} went down in the middle of a call: try again later"
                return EngineError(Failure.UNAVAILABLE, line)

    async def close(self) -> None:
        await self._checks.stop()

    async def _check(self, endpoint: Endpoint, model: ModelId, timeout_ms: int) -> None:
        if error := await self._connections.check(endpoint, model, timeout_ms):
            self.failed(endpoint, model, error)
        else:
            health = self._health[endpoint, model.name]
            health.up, health.error, health.rests_until = True, None, 0

    def last_failure(self, endpoint: Endpoint, model: ModelId) -> EngineError | None:
        health = self._health.get((endpoint, model.name))
        return health.error if health else None

    def answered(self, endpoint: Endpoint, model: ModelId) -> None:
        health = self._health[endpoint, model.name]
        health.up, health.error, health.rest_seconds, health.rests_until = True, None, 0, 0
        health.key_may_not_check |= bool(health.found and health.found.failure is Failure.BAD_KEY)
        health.found, health.fresh_until = None, self._clock.now() + _fresh_for(endpoint)

    def failed(self, endpoint: Endpoint, model: ModelId, error: EngineError, wasted: float = 0) -> None:
        """`wasted` is how many seconds the failure took. A provider that hangs is costly to retry."""
        health, now = self._health[endpoint, model.name], self._clock.now()
        # A copy, since the traceback would keep the whole request in memory.
        health.up, health.error = False, EngineError(error.failure, str(error))
        health.failed_at, health.fresh_until = now, 0
        is_not_pulled = endpoint.api == "ollama" and error.failure is Failure.UNKNOWN_MODEL
        health.check_shows_error = isinstance(error, Unreachable) or is_not_pulled
        if now >= health.rests_until:
            health.rest_seconds = min(
                max(health.rest_seconds * 2, _FIRST_REST_SECONDS, wasted * _REST_PER_WASTED_SECOND),
                _LONGEST_REST_SECONDS,
            )
            told = error.retry_after if error.failure is Failure.RATE_LIMITED else None
            health.rests_until = now + min(told or health.rest_seconds, _LONGEST_REST_SECONDS)


def _fresh_for(endpoint: Endpoint) -> int:
    return _HOSTED_FRESH_SECONDS if endpoint.is_hosted else _LOCAL_FRESH_SECONDS
