"""A model that follows a script, for the demo and for tests. It is as strict as a real provider."""

import asyncio
import inspect
import json
from collections.abc import Awaitable, Callable, Iterable, Sequence

from agent.engine import Completion, EngineError, Failure, Request, TextSink, Usage, estimated_usage
from agent.engines.history import new_call_id
from agent.messages import AssistantMessage, Message, ToolCall, ToolResult

ScriptedAnswer = str | ToolCall | Sequence[ToolCall] | AssistantMessage | Completion | Exception
"""Prose, one call, parallel calls, a whole message or completion, or an error to raise."""

Script = Iterable[ScriptedAnswer] | Callable[[Request], ScriptedAnswer | Awaitable[ScriptedAnswer]]


def call(tool: str, /, **arguments: object) -> ToolCall:
    return ToolCall(new_call_id(), tool, json.dumps(arguments, ensure_ascii=False))


class ScriptedEngine:
    def __init__(self, script: Script, delay: float = 0) -> None:
        self.requests: list[Request] = []
        self.usage = Usage()
        """The total so far."""
        self.delay = delay
        self.follow(script)

    def follow(self, script: Script) -> None:
        """Answer from this script from now on."""
        self._script = script if callable(script) else iter(script)

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        self.requests.append(request)
        if flaw := history_flaw(request.messages):
            raise EngineError(Failure.BAD_REQUEST, flaw)
        await asyncio.sleep(self.delay)
        completion = _as_completion(await self._next(request), request)
        self.usage += completion.usage
        if on_text:
            text = completion.message.text
            for start in range(0, len(text), 16):
                on_text(text[start : start + 16])
        return completion

    async def _next(self, request: Request) -> ScriptedAnswer:
        if not callable(self._script):
            return next(self._script, EngineError(Failure.BAD_REQUEST, "The script has no more answers"))
        answer = self._script(request)
        return await answer if inspect.isawaitable(answer) else answer


def history_flaw(messages: Sequence[Message]) -> str | None:
    """Why a strict provider would turn this history down."""
    if not messages or messages[0].role != "user":
        return "The history must start with a user message"
    if isinstance(messages[-1], AssistantMessage):
        return "The history must not end with an assistant message"
    open_calls: set[str] = set()
    for message in messages:
        if isinstance(message, ToolResult):
            if message.call_id not in open_calls:
                return f"The result for {message.call_id} follows no such call"
            open_calls.remove(message.call_id)
        elif open_calls:
            break
        elif isinstance(message, AssistantMessage):
            if not message.text.strip() and not message.calls:
                return "An assistant message is empty"
            open_calls = {made.id for made in message.calls}
            if len(open_calls) < len(message.calls):
                return "Two calls share one id"
    return f"The call {min(open_calls)} has no result" if open_calls else None


def _as_completion(answer: ScriptedAnswer, request: Request) -> Completion:
    match answer:
        case Exception():
            raise answer
        case Completion():
            return answer
        case AssistantMessage():
            message = answer
        case str():
            message = AssistantMessage(answer)
        case ToolCall():
            message = AssistantMessage(calls=(answer,))
        case _:
            message = AssistantMessage(calls=tuple(answer))
    return Completion(message, "mock:scripted", estimated_usage(request, message))
