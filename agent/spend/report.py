"""What a day's calls cost, as text for the terminal and for Telegram."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, time

from agent.language import Language, Phrase
from agent.spend.ledger import ModelCall, calls_on
from agent.system.home import Home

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


def dollars(amount: float) -> str:
    return f"US${amount:.4f}" if 0 < amount < 1 else f"US${amount:.2f}"
