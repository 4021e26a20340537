"""What model calls cost, by day, model, channel and agent."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from aiohttp import web

from agent.config.file import ConfigFile
from agent.spend.ledger import calls_on, day_file, utc
from agent.spend.report import Sum
from agent.spend.status import pause_lines
from agent.system.clock import Clock
from agent.system.files import version_of
from agent.system.home import Home
from gateway.api.bodies import whole_number
from gateway.api.errors import ApiError
from gateway.settings import Settings

MAX_DAYS = 366

_Figures = dict[str, float]
_Key = tuple[str, str, str | None]
"""Model, channel and agent."""
_DaysSums = dict[_Key, _Figures]


@dataclass(frozen=True)
class UsageRoutes:
    home: Home
    config: ConfigFile[Settings]
    clock: Clock
    _read: dict[date, tuple[object, _DaysSums]] = field(default_factory=dict, init=False)

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/usage", self._report)]

    async def _report(self, request: web.Request) -> web.Response:
        days = whole_number(request.query.get("days", "30"), digits=3)
        if days is None or not 1 <= days <= MAX_DAYS:
            raise ApiError(400, f"days must be from 1 to {MAX_DAYS}")
        report = await asyncio.to_thread(self._add_up, days)
        return web.json_response(report | {"pauses": await pause_lines(self.home, self.config(), self.clock)})

    def _add_up(self, days: int) -> dict[str, Any]:
        today, total = utc(self.clock.now()).date(), _nothing()
        by_day = {today - timedelta(ago): _nothing() for ago in reversed(range(days))}
        groups = {name: defaultdict[str | None, _Figures](_nothing) for name in ("model", "channel", "agent")}
        for day, days_sum in by_day.items():
            for key, figures in self._sums_of(day).items():
                named = (sums[name] for sums, name in zip(groups.values(), key, strict=True))
                for each in (total, days_sum, *named):
                    each.update({name: each[name] + figure for name, figure in figures.items()})
        return {
            "total": total,
            "days": [{"name": day.isoformat(), **each} for day, each in by_day.items()],
            **{
                f"{group}s": [{"name": name, **each} for name, each in sums.items()]
                for group, sums in groups.items()
            },
        }

    def _sums_of(self, day: date) -> _DaysSums:
        """The console asks again and again, and only today's file changes."""
        version = version_of(day_file(self.home, day))
        if day not in self._read or self._read[day][0] != version:
            sums = defaultdict[_Key, Sum](Sum)
            for call in calls_on(self.home, day):
                sums[call.model, call.channel, call.agent].add(call)
            self._read[day] = version, {key: _figures(each) for key, each in sums.items()}
        return self._read[day][1]


def _nothing() -> _Figures:
    return _figures(Sum())


def _figures(each: Sum) -> _Figures:
    return {
        "calls": each.calls,
        "failed": each.failed,
        "unpriced": each.unpriced,
        "input_tokens": each.input,
        "cached_tokens": each.cached,
        "output_tokens": each.output,
        "cost_usd": sum(each.costs),
    }
