"""What the calls cost, as text for the terminal and for Telegram."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, time

from agent.clock import Clock
from agent.config.settings import CoreSettings
from agent.home import Home
from agent.language import Language, Phrase
from agent.spend.breaker import Breaker
from agent.spend.ledger import Call, calls_on, utc
from agent.spend.meter import spent_line
from agent.spend.pauses import EVERYTHING, pauses_file

_TITLE = Phrase("Model use on {day} (UTC)", "Uso de modelos el {day} (UTC)", "Uso de modelos em {day} (UTC)")
_NO_CALLS = Phrase("No calls.", "Ninguna llamada.", "Nenhuma chamada.")
_ONE_CALL = Phrase("1 call", "1 llamada", "1 chamada")
_CALLS = Phrase("{n} calls", "{n} llamadas", "{n} chamadas")
_FAILED = Phrase("{n} failed", "{n} con error", "{n} com erro")
_UNPRICED = Phrase("{n} with no known price", "{n} sin precio conocido", "{n} sem preço conhecido")
_TOKENS = Phrase(
    "{input} tokens in ({cached} cached), {output} out",
    "{input} tokens de entrada ({cached} en caché), {output} de salida",
    "{input} tokens de entrada ({cached} em cache), {output} de saída",
)
_HEADINGS = {
    "model": Phrase("By model", "Por modelo", "Por modelo"),
    "channel": Phrase("By channel", "Por canal", "Por canal"),
    "agent": Phrase("By agent", "Por agente", "Por agente"),
}
_ASSISTANT = Phrase("assistant", "asistente", "assistente")


@dataclass
class Sum:
    calls: int = 0
    failed: int = 0
    unpriced: int = 0
    input: int = 0
    cached: int = 0
    output: int = 0
    costs: list[float] = field(default_factory=list)

    def add(self, call: Call) -> None:
        self.calls += 1
        self.input += call.input_tokens
        self.cached += call.cached_tokens
        self.output += call.output_tokens
        if call.error:
            self.failed += 1
        elif call.cost_usd is None:
            self.unpriced += 1
        else:
            self.costs.append(call.cost_usd)

    def text(self, language: Language) -> str:
        parts = [
            (_ONE_CALL if self.calls == 1 else _CALLS)(language, n=self.calls),
            _dollars(sum(self.costs)) if self.costs else "",
            _UNPRICED(language, n=self.unpriced) if self.unpriced else "",
            _FAILED(language, n=self.failed) if self.failed else "",
            _TOKENS(language, input=self.input, cached=self.cached, output=self.output),
        ]
        return " · ".join(filter(None, parts))


def day_summary(home: Home, day: date, language: Language, since: time = time.min) -> str:
    total = Sum()
    groups: dict[str, defaultdict[str, Sum]] = {name: defaultdict(Sum) for name in _HEADINGS}
    for call in calls_on(home, day):
        if call.at.time() >= since:
            total.add(call)
            for name, sums in groups.items():
                sums[getattr(call, name) or _ASSISTANT(language)].add(call)
    title = _TITLE(language, day=f"{day}, {since:%H:%M}–24:00" if since != time.min else day)
    if not total.calls:
        return f"{title}\n{_NO_CALLS(language)}"
    lines = [title, total.text(language)]
    for name, sums in groups.items():
        dearest_first = sorted(sums.items(), key=lambda row: (-sum(row[1].costs), -row[1].calls))
        lines += [
            "",
            _HEADINGS[name](language),
            *(f"  {key}: {each.text(language)}" for key, each in dearest_first),
        ]
    return "\n".join(lines)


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
    cap = f"of {_dollars(limits.usd_per_day)}" if limits.usd_per_day else "(no cap)"
    lines = [
        f"Spend breaker: {'on' if limits.enabled else 'off'}",
        f"Unwatched calls in the last hour: {calls.pop(EVERYTHING)} of {limits.calls_per_hour}",
        *(f"  project {project}: {n} of {limits.project_calls_per_hour}" for project, n in calls.items()),
        f"Unwatched spend today (UTC): {_dollars(spent)} {cap}",
    ]
    return "\n".join(lines + (await pause_lines(home, settings, clock) or ["Nothing is paused."]))


def _dollars(amount: float) -> str:
    return f"US${amount:.4f}" if 0 < amount < 1 else f"US${amount:.2f}"
