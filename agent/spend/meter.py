"""Every model call passes through here, to be allowed, timed, priced and recorded."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from agent.config.model_id import ModelId
from agent.config.providers import Endpoint
from agent.config.settings import CoreSettings
from agent.engine import EngineError, Failure, Origin
from agent.language import Text
from agent.spend.breaker import Breaker, Notify, owners_time
from agent.spend.pauses import pauses_file
from agent.spend.recorder import CallInProgress, Recorder
from agent.system.clock import DAY, Clock
from agent.system.home import Home

_PLAN_SPENT = Text(
    "The plan behind {model} is spent. It is skipped until {time}, and routines that depend on it stop. "
    "After adding credit: deskhand usage resume"
)
_TELL_AGAIN_SECONDS = DAY


class Meter:
    def __init__(
        self, home: Home, settings: Callable[[], CoreSettings], clock: Clock, notify: Notify
    ) -> None:
        self.breaker = Breaker(home, settings, clock)
        self.recorder = Recorder(home, clock)
        self._settings = settings
        self._clock = clock
        self._notify = notify
        self._pauses = pauses_file(home)

    @asynccontextmanager
    async def counting(
        self, origin: Origin, model: ModelId, endpoint: Endpoint
    ) -> AsyncIterator[CallInProgress]:
        """Wrap one model call. Raises EngineError if unwatched work is paused."""
        if not origin.watched:
            await self.breaker.admit(origin.project, self._notify)
        started = self._clock.now()
        async with self.recorder.entry(origin, model, endpoint) as entry:
            yield entry
        if not origin.watched:
            self.breaker.charge(started, entry.cost_usd or 0)
        cooled = self._pauses().spent.get(model.plain)
        if cooled and cooled.until <= started:
            self._pauses.update({("spent", model.plain): None})

    def refuse_if_spent(self, model: ModelId, endpoint: Endpoint) -> None:
        cooled = self._pauses().spent.get(model.plain)
        if cooled and cooled.account == endpoint.account and cooled.until > self._clock.now():
            raise EngineError(Failure.SPENT, spent_line(model.plain, cooled.until, self._settings()))

    async def cool_down(self, model: ModelId, endpoint: Endpoint) -> None:
        """Skip a model whose quota is used up. The owner is told once, not after every retry."""
        now, earlier, settings = self._clock.now(), self._pauses().spent.get(model.plain), self._settings()
        until = now + settings.super_agent.quota_cooldown_min * 60
        self._pauses.update({("spent", model.plain): {"until": until, "account": endpoint.account}})
        if not earlier or earlier.account != endpoint.account or now - earlier.until > _TELL_AGAIN_SECONDS:
            await self._notify(f"plan-spent:{model.plain}:{until}", spent_line(model.plain, until, settings))


def spent_line(model: str, until: float, settings: CoreSettings) -> str:
    return _PLAN_SPENT(settings.user.language, model=model, time=owners_time(until, settings))
