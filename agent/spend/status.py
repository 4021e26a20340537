"""Current spending and its limits, as text for the terminal and for Telegram."""

import asyncio

from agent.config.settings import CoreSettings
from agent.spend.breaker import Breaker
from agent.spend.ledger import utc
from agent.spend.meter import spent_line
from agent.spend.pauses import EVERYTHING, pauses_file
from agent.spend.report import day_summary, dollars
from agent.system.clock import Clock
from agent.system.home import Home


async def usage_text(home: Home, settings: CoreSettings, clock: Clock) -> str:
    """Today's summary, and any pause."""
    summary = await asyncio.to_thread(day_summary, home, utc(clock.now()).date(), settings.user.language)
    return "\n\n".join([summary, *await pause_lines(home, settings, clock)])


async def pause_lines(home: Home, settings: CoreSettings, clock: Clock) -> list[str]:
    cooling = [
        (model, each.until) for model, each in pauses_file(home)().spent.items() if each.until > clock.now()
    ]
    paused = await Breaker(home, lambda: settings, clock).pauses_in_force()
    return paused + [spent_line(model, until, settings) for model, until in cooling]


async def breaker_text(home: Home, settings: CoreSettings, clock: Clock) -> str:
    limits = settings.super_agent.spend_breaker
    calls, spent = await Breaker(home, lambda: settings, clock).counts()
    cap = f"of {dollars(limits.usd_per_day)}" if limits.usd_per_day else "(no cap)"
    lines = [
        f"Spend breaker: {'on' if limits.enabled else 'off'}",
        f"Unwatched calls in the last hour: {calls.pop(EVERYTHING)} of {limits.calls_per_hour}",
        *(f"  project {project}: {n} of {limits.project_calls_per_hour}" for project, n in calls.items()),
        f"Unwatched spend today (UTC): {dollars(spent)} {cap}",
    ]
    return "\n".join(lines + (await pause_lines(home, settings, clock) or ["Nothing is paused."]))
