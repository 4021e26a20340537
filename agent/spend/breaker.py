"""The limits on work that nobody watches: calls in an hour, and money in a day."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from datetime import date, datetime, timedelta

from agent.config.settings import CoreSettings
from agent.engine import EngineError, Failure
from agent.language import Text
from agent.spend.ledger import calls_on, utc
from agent.spend.pauses import EVERYTHING, pauses_file
from agent.system.clock import DAY, HOUR, Clock
from agent.system.home import Home

Notify = Callable[[str, str], Awaitable[None]]
"""Sends the owner one line. The first argument is a key that prevents duplicate notices."""


_ALL_PAUSED = Text(
    "Background work and WhatsApp replies reached the hourly limit of model calls, and are paused "
    "until {time}."
)
_PROJECT_PAUSED = Text(
    "Background work in project {project} reached its hourly limit of model calls, and is paused "
    "until {time}."
)
_CAP_REACHED = Text(
    "Background work and WhatsApp replies reached the daily cap of US${cap:g}, and are paused until {time}."
)
_HOW_TO_RESUME = Text("{news} Messages still reach you. To go on now: deskhand usage resume")


class Breaker:
    def __init__(self, home: Home, settings: Callable[[], CoreSettings], clock: Clock) -> None:
        self._home = home
        self._settings = settings
        self._clock = clock
        self._pauses = pauses_file(home)
        self._reading = asyncio.Lock()
        self._counted_since: float | None = None
        self._started: deque[tuple[float, str]] = deque()
        """The time and project of each unwatched call in the last hour, running ones included."""
        self._spent: dict[date, float] = {}

    async def admit(self, project: int, notify: Notify) -> None:
        """Count an unwatched call that is about to start, or raise EngineError."""
        await self._catch_up()
        # Nothing is awaited between reading and raising the count, so parallel calls cannot exceed it.
        notice, key = self._reason_to_pause(str(project))
        if not notice:
            self._started.append((self._clock.now(), str(project)))
            return
        line = _HOW_TO_RESUME(self._settings().user.language, news=notice)
        if key:
            await notify(key, line)
        raise EngineError(Failure.PAUSED, line)

    def charge(self, started: float, usd: float) -> None:
        day = utc(started).date()
        self._spent[day] = self._spent.get(day, 0) + usd

    async def counts(self) -> tuple[dict[str, int], float]:
        """Calls in the last hour for each scope, and dollars today."""
        await self._catch_up()
        scopes = [EVERYTHING, *sorted({project for _, project in self._started})]
        return {scope: len(self._calls_in(scope)) for scope in scopes}, self._spent_today()

    async def pauses_in_force(self) -> list[str]:
        await self._catch_up()
        if not self._settings().super_agent.spend_breaker.enabled:
            return []
        return list(filter(None, [self._cap_notice(), *map(self._pause_notice, self._pauses().hourly)]))

    def _reason_to_pause(self, project: str) -> tuple[str | None, str | None]:
        """Why a call may not start. The first time, also a key for the notice to the owner."""
        limits, now = self._settings().super_agent.spend_breaker, self._clock.now()
        if not limits.enabled:
            return None, None
        if notice := self._cap_notice():
            key = f"spend-cap:{utc(now).date()}:{limits.usd_per_day}:{self._counted_since}"
            if self._pauses().cap_announced == key:
                return notice, None
            self._pauses.update({"cap_announced": key})
            return notice, key
        if notice := self._pause_notice(EVERYTHING) or self._pause_notice(project):
            return notice, None
        for scope, ceiling in ((EVERYTHING, limits.calls_per_hour), (project, limits.project_calls_per_hour)):
            calls = self._calls_in(scope)
            if len(calls) >= ceiling:
                # Pause until the hourly count has room, or the next call would start another pause.
                until = max(now + limits.pause_min * 60, calls[-ceiling] + HOUR)
                self._pauses.update({("hourly", scope): until})
                return self._pause_notice(scope), f"spend-breaker:{scope}:{until}:{self._counted_since}"
        return None, None

    def _cap_notice(self) -> str | None:
        settings = self._settings()
        cap = settings.super_agent.spend_breaker.usd_per_day
        if not cap or self._spent_today() < cap:
            return None
        midnight = (self._clock.now() // DAY + 1) * DAY
        return _CAP_REACHED(settings.user.language, cap=cap, time=owners_time(midnight, settings))

    def _pause_notice(self, scope: str) -> str | None:
        until, settings = self._pauses().hourly.get(scope, 0), self._settings()
        if until <= self._clock.now():
            return None
        phrase = _ALL_PAUSED if scope == EVERYTHING else _PROJECT_PAUSED
        return phrase(settings.user.language, project=scope, time=owners_time(until, settings))

    def _calls_in(self, scope: str) -> list[float]:
        return [at for at, project in self._started if scope in (EVERYTHING, project)]

    def _spent_today(self) -> float:
        return self._spent.get(utc(self._clock.now()).date(), 0)

    async def _catch_up(self) -> None:
        """Count from the ledger after a start or a resume, and forget what is over an hour old."""
        async with self._reading:
            since = self._pauses().resumed_at
            if since != self._counted_since:
                self._started, self._spent = await asyncio.to_thread(self._read_ledger, since)
                self._counted_since = since
        while self._started and self._started[0][0] <= self._clock.now() - HOUR:
            self._started.popleft()

    def _read_ledger(self, since: float) -> tuple[deque[tuple[float, str]], dict[date, float]]:
        now = utc(self._clock.now())
        started, spent = [], dict.fromkeys({(now - timedelta(hours=1)).date(), now.date()}, 0.0)
        for day in spent:
            for call in calls_on(self._home, day):
                if not call.watched and call.at > utc(since):
                    started.append((call.at.timestamp(), str(call.project)))
                    spent[day] += call.cost_usd or 0
        return deque(sorted(started)), spent


def owners_time(timestamp: float, settings: CoreSettings) -> str:
    return f"{datetime.fromtimestamp(timestamp, settings.user.zone):%H:%M}"
