"""What a day's calls cost, as text for the terminal and for Telegram."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, time

from agent.language import Language, Text, translate
from agent.spend.ledger import ModelCall, calls_on
from agent.system.home import Home

_NO_CALLS = Text("No calls.")
_ONE_CALL = Text("1 call")
_CALLS = Text("{n} calls")
_HEADINGS = {
    "model": Text("By model"),
    "channel": Text("By channel"),
    "agent": Text("By agent"),
}


@dataclass
class Sum:
    calls: int = 0
    failed: int = 0
    unpriced: int = 0
    input: int = 0
    cached: int = 0
    output: int = 0
    costs: list[float] = field(default_factory=list)

    def add(self, call: ModelCall) -> None:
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
            dollars(sum(self.costs)) if self.costs else "",
            translate(language, "{n} with no known price", n=self.unpriced) if self.unpriced else "",
            translate(language, "{n} failed", n=self.failed) if self.failed else "",
            translate(
                language,
                "{input} tokens in ({cached} cached), {output} out",
                input=self.input,
                cached=self.cached,
                output=self.output,
            ),
        ]
        return " · ".join(filter(None, parts))


def day_summary(home: Home, day: date, language: Language, since: time = time.min) -> str:
    total = Sum()
    groups: dict[str, defaultdict[str, Sum]] = {name: defaultdict(Sum) for name in _HEADINGS}
    for call in calls_on(home, day):
        if call.at.time() >= since:
            total.add(call)
            for name, sums in groups.items():
                sums[getattr(call, name) or translate(language, "assistant")].add(call)
    title = translate(
        language, "Model use on {day} (UTC)", day=f"{day}, {since:%H:%M}–24:00" if since != time.min else day
    )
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


def dollars(amount: float) -> str:
    return f"US${amount:.4f}" if 0 < amount < 1 else f"US${amount:.2f}"
