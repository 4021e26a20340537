"""What model calls cost, by day, model, channel and agent."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from aiohttp import web

from agent.clock import Clock
from agent.config.file import ConfigFile
from agent.home import Home
from agent.spend.ledger import calls_on, utc
from agent.spend.report import Sum, pause_lines
from gateway.api.bodies import whole_number
from gateway.api.errors import ApiError
from gateway.settings import Settings

MAX_DAYS = 366


@dataclass(frozen=True)
class UsageRoutes:
    home: Home
    config: ConfigFile[Settings]
    clock: Clock

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/usage", self._report)]

    async def _report(self, request: web.Request) -> web.Response:
        days = whole_number(request.query.get("days", "30"), digits=3)
        if days is None or not 1 <= days <= MAX_DAYS:
            raise ApiError(400, f"days must be from 1 to {MAX_DAYS}")
        report = await asyncio.to_thread(self._add_up, days)
        return web.json_response(report | {"pauses": await pause_lines(self.home, self.config(), self.clock)})

    def _add_up(self, days: int) -> dict[str, Any]:
        today, total = utc(self.clock.now()).date(), Sum()
        by_day = {today - timedelta(ago): Sum() for ago in reversed(range(days))}
        groups = {name: defaultdict[str, Sum](Sum) for name in ("model", "channel", "agent")}
        for day, days_sum in by_day.items():
            for call in calls_on(self.home, day):
                for each in (total, days_sum, *(sums[getattr(call, name)] for name, sums in groups.items())):
                    each.add(call)
        return {
            "total": _figures(total),
            "days": [{"name": day.isoformat(), **_figures(each)} for day, each in by_day.items()],
            **{
                f"{group}s": [{"name": name, **_figures(each)} for name, each in sums.items()]
                for group, sums in groups.items()
            },
        }


def _figures(each: Sum) -> dict[str, float]:
    return {
        "calls": each.calls,
        "failed": each.failed,
        "unpriced": each.unpriced,
        "input_tokens": each.input,
        "cached_tokens": each.cached,
        "output_tokens": each.output,
        "cost_usd": sum(each.costs),
    }
