"""The path that every tool call takes: look up, validate, pass the gate, run, clip."""

import asyncio
import json
import logging
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from pydantic_core import from_json

from agent.config.settings import CoreSettings
from agent.engine import ToolSchema
from agent.events import ToolFinished, ToolStarted
from agent.gate import RISKS, Gate
from agent.messages import ToolCall, ToolResult
from agent.reasons import source_of_call
from agent.system.errors import DeskhandError
from agent.system.files import write_private
from agent.system.home import Home
from agent.system.text import storable
from agent.tool import Effect, Intent, Output, Tool, as_written, changes_something
from agent.turn import Context, Turn

log = logging.getLogger(__name__)

MAX_RESULT_CHARS = 16_000
_RISK_FIELD = "security_risk"
_REPEATED = (
    "Not run a second time: you made this same call a moment ago, in the same step, and its result stands. "
    "Call again only if it really has to happen twice."
)


class CallRunner:
    def __init__(self, home: Home, settings: Callable[[], CoreSettings]) -> None:
        self._home = home
        self._settings = settings
        self._gate = Gate(home, settings)

    def schemas(self, turn: Turn) -> list[ToolSchema]:
        schemas = [tool.signature.schema for tool in _offered(turn)]
        if self._settings().super_agent.security_risk.enabled and turn.channel.is_owners:
            return [_with_risk_field(schema) for schema in schemas]
        return schemas

    async def run(self, turn: Turn, calls: Sequence[ToolCall]) -> Output | None:
        """Run the calls and record their results. Return the output that ends the turn, if one does."""
        last_word = None
        made: set[object] = set()
        for batch in _batches(turn, calls):
            outputs = await asyncio.gather(*(self._run_one(turn, call, made) for call in batch))
            await turn.transcript.append(
                *(
                    ToolResult(call.id, call.name, output.text, output.is_error, output.attachments)
                    for call, output in zip(batch, outputs, strict=True)
                )
            )
            last_word = last_word or next((output for output in outputs if output.ends_turn), None)
        return last_word

    async def _run_one(self, turn: Turn, call: ToolCall, made: set[object]) -> Output:
        arguments = _parsed(call.arguments)
        turn.emit(ToolStarted(call.id, call.name, arguments))
        try:
            output = await self._execute(turn, call, arguments, made)
            if output.outside_text:
                turn.taint.mark(source_of_call(call.name, arguments))
            output = await self._clipped(turn, output)
        except (DeskhandError, OSError) as error:
            output = Output(str(error) or type(error).__name__, is_error=True)
        except Exception as error:
            # A fault in one tool is no reason to lose the turn.
            log.exception("The tool %s failed", call.name)
            output = Output(f"{call.name} failed: {type(error).__name__}: {error}", is_error=True)
        turn.emit(ToolFinished(call.id, call.name, arguments, output.text, output.is_error))
        return output

    async def _execute(self, turn: Turn, call: ToolCall, given: Any, made: set[object]) -> Output:
        """`made` holds this step's side effects so far, because models sometimes write a call twice."""
        tool = turn.tools.get(call.name)
        if tool is None:
            names = ", ".join(each.name for each in _offered(turn))
            raise DeskhandError(f"There is no tool {call.name!r}. You have: {names or 'none'}.")
        if not isinstance(given, dict):
            raise DeskhandError("Bad arguments. They must be one valid JSON object.")
        given = dict(given)
        grade = str(given.pop(_RISK_FIELD, "")).upper()
        arguments = tool.signature.validate(given)
        intent = await tool.intend(Context(turn), **arguments) if tool.intend else Intent()
        if changes_something(tool, intent) or intent.duplicate_key:
            marks = {(tool.name, mark) for mark in (as_written(arguments), intent.duplicate_key) if mark}
            if marks & made:
                raise DeskhandError(_REPEATED)
            # Recorded before the gate, so that the owner is not asked again about a refused call.
            made |= marks
        if not intent.summary:
            intent = replace(intent, summary=json.dumps(given, ensure_ascii=False))
        risk = next((risk for risk in RISKS if risk == grade), None)
        intent = await self._gate.admit(turn, tool, intent, risk)
        output = await tool.run(Context(turn, intent), **arguments)
        return Output(output) if isinstance(output, str) else output

    async def _clipped(self, turn: Turn, output: Output) -> Output:
        text = storable(output.text)
        if len(text) <= MAX_RESULT_CHARS:
            return replace(output, text=text)
        folder = self._home.outside_results if turn.taint.outside_text else self._home.results
        path = folder / f"{uuid.uuid4().hex[:12]}.txt"
        await asyncio.to_thread(write_private, path, text)
        head, tail = text[: MAX_RESULT_CHARS * 3 // 4], text[-MAX_RESULT_CHARS // 5 :]
        return replace(output, text=f"{head}\n[Clipped. All {len(text):,} characters are in {path}]\n{tail}")


def _offered(turn: Turn) -> list[Tool]:
    return [tool for tool in turn.tools.values() if not tool.missing_setup]


def _batches(turn: Turn, calls: Sequence[ToolCall]) -> Iterator[list[ToolCall]]:
    """Consecutive reads run together. Every other call runs alone, in the model's order."""

    def only_reads(call: ToolCall) -> bool:
        return call.name in turn.tools and turn.tools[call.name].effect is Effect.READ

    for together, group in groupby(calls, only_reads):
        run = list(group)
        yield from [run] if together else [[call] for call in run]


def _parsed(arguments: str) -> Any:
    """The parsed arguments, or their text if they are not JSON. An empty string means no arguments."""
    try:
        # Unlike `json`, this refuses a lone surrogate (half an emoji), which cannot be stored.
        return from_json(arguments or "{}")
    except (ValueError, TypeError):
        return arguments


def _with_risk_field(schema: ToolSchema) -> ToolSchema:
    grade = {"type": "string", "enum": list(RISKS), "description": "HIGH if destructive or outward"}
    parameters = schema.parameters | {
        "properties": schema.parameters.get("properties", {}) | {_RISK_FIELD: grade},
        "required": [*schema.parameters.get("required", ()), _RISK_FIELD],
    }
    return replace(schema, parameters=parameters)
