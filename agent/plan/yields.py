"""Parses an answer into the yields that an agent declares."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pydantic_core import from_json

from agent.engine import Engine, Request, TextSink
from agent.events import TextDelta
from agent.messages import AssistantMessage, UserMessage
from agent.projects.agents import RESPONSE, YieldType
from agent.system.errors import DeskhandError
from agent.turn import Outcome, Turn

Yields = dict[str, Any]

_TYPES: dict[YieldType, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int,),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


class InvalidOutput(DeskhandError):
    pass


class YieldSchema:
    def __init__(self, turn: Turn) -> None:
        self.declared: Mapping[str, YieldType] = turn.agent.yields if turn.agent else {}
        self._turn = turn

    @property
    def instruction(self) -> str:
        """Text to add at the end of a system prompt."""
        fields = ", ".join(f'"{name}": {kind}' for name, kind in self.declared.items())
        return fields and f"\n\nYour final answer is one JSON object and nothing else: {{{fields}}}"

    def checked(self, given: object) -> Yields:
        """Keep only the declared yields, so that a model or function cannot set fields such as `_status`."""
        if not isinstance(given, dict):
            raise InvalidOutput("it is not a JSON object")
        if not self.declared:
            return {name: value for name, value in given.items() if not name.startswith("_")}
        wrong = [
            f"{name} must be of type {kind}"
            for name, kind in self.declared.items()
            if type(given.get(name)) not in _TYPES[kind]
        ]
        if wrong:
            raise InvalidOutput("; ".join(wrong))
        return {name: given[name] for name in self.declared}

    def read(self, text: str) -> Yields:
        if not text.strip():
            raise InvalidOutput("it is empty")
        if not self.declared:
            return {RESPONSE: text.strip()}
        try:
            given = from_json(text[text.find("{") : text.rfind("}") + 1], allow_inf_nan=False)
        except ValueError:
            raise InvalidOutput("it is not valid JSON") from None
        return self.checked(given)

    async def ask(self, engine: Engine, request: Request, outcome: Outcome) -> Yields:
        """Ask for the yields, with one retry if they are invalid. Raises InvalidOutput or EngineError."""
        text = await self._complete(engine, request, outcome, self.preview())
        try:
            return self.read(text)
        except InvalidOutput as fault:
            answer = [AssistantMessage(text)] if text.strip() else []
            again = UserMessage(f"That answer cannot be used: {fault}. Write it again.")
        request = replace(request, messages=[*request.messages, *answer, again])
        return self.read(await self._complete(engine, request, outcome, None))

    async def _complete(
        self, engine: Engine, request: Request, outcome: Outcome, sink: TextSink | None
    ) -> str:
        completion = await engine.complete(request, sink)
        outcome.usage += completion.usage
        outcome.model = completion.model
        if completion.stop != "done":
            raise InvalidOutput(f"it was {completion.stop.replace('_', ' ')}")
        return completion.message.text

    def preview(self) -> TextSink | None:
        """A sink for the streamed answer. It forwards only the part that is meant for a person."""
        turn, listener = self._turn, self._turn.listener
        if not turn.stream or not listener:
            return None
        if not self.declared:
            return lambda text: listener(TextDelta(text))
        name = turn.agent.stream_yield if turn.agent else None
        return _YieldStream(name, listener).add if name else None


class _YieldStream:
    def __init__(self, name: str, send: Callable[[TextDelta], None]) -> None:
        self._name = name
        self._send = send
        self._written = ""
        self._sent = 0

    def add(self, text: str) -> None:
        self._written += text
        _, brace, rest = self._written.partition("{")
        try:
            value = from_json(brace + rest, allow_partial="trailing-strings").get(self._name)
        except ValueError:
            return
        if isinstance(value, str) and len(value) > self._sent:
            self._send(TextDelta(value[self._sent :]))
            self._sent = len(value)


def as_text(yields: Yields) -> str:
    if list(yields) == [RESPONSE]:
        return str(yields[RESPONSE])
    return json.dumps(yields, ensure_ascii=False) if yields else ""
