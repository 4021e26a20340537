"""Converts a history written by several models into one that the next model accepts."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar
from uuid import uuid4

from pydantic_core import from_json

from agent.engine import Request
from agent.messages import AssistantMessage, Message, ToolCall, ToolResult, UserMessage

Part = TypeVar("Part")

_ID_THAT_ALL_TAKE = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]|^[^A-Za-z_]")
_MAX_NAME_LENGTH = 64


def converted(
    request: Request, key: object, convert: Callable[[Sequence[Message]], list[Part]]
) -> list[Part]:
    """The history in another form. Each step sends all of it again, so only the new steps are converted."""
    return _extended(request, key, lambda done, new: done + convert(new))


def portable(request: Request, author: str) -> list[Message]:
    """The history without other models' replays, and with ids, names and arguments that all accept."""
    return _extended(request, author, lambda done, new: _made_portable(done, new, author))


def _extended(
    request: Request, key: object, extend: Callable[[list[Part], Sequence[Message]], list[Part]]
) -> list[Part]:
    messages = tuple(request.messages)
    seen, done = request.scratch.get(key, ((), []))
    new = messages[len(seen) :]
    # Messages are merged and moved within a step, so conversion can only continue at a step's start.
    if not new or new[0].role != "assistant" or messages[: len(seen)] != seen:
        done, new = [], messages
    done = extend(done, new)
    request.scratch[key] = messages, done
    return done


def _made_portable(done: list[Message], new: Sequence[Message], author: str) -> list[Message]:
    result = list(done)
    # A client's history may open with the assistant's greeting, which strict providers turn down.
    if not done and new and new[0].role == "assistant":
        result.append(UserMessage("(The conversation begins.)"))
    taken = {call.id for message in done if message.role == "assistant" for call in message.calls}
    renamed: dict[str, str] = {}
    for message in new:
        if isinstance(message, AssistantMessage):
            replay = message.replay if message.replay and message.replay.model == author else None
            renamed, calls = {}, []
            for index, call in enumerate(message.calls):
                if not replay and (call.id in taken or not _ID_THAT_ALL_TAKE.fullmatch(call.id)):
                    renamed[call.id] = f"call_{len(result)}_{index}"
                call_id = renamed.get(call.id, call.id)
                calls.append(ToolCall(call_id, _valid_name(call.name), _as_object(call.arguments)))
                taken.add(calls[-1].id)
            message = AssistantMessage(message.text, tuple(calls), replay)
        elif isinstance(message, ToolResult):
            call_id = renamed.get(message.call_id, message.call_id)
            message = replace(message, call_id=call_id, name=_valid_name(message.name))
        result.append(message)
    return result


def _valid_name(name: str) -> str:
    """Models make up names such as `multi_tool_use.parallel`, and providers refuse a history with one."""
    return _NOT_IN_A_NAME.sub("_", name or "")[:_MAX_NAME_LENGTH] or "unnamed"


def read_call(call_id: object, name: object, arguments: object) -> ToolCall:
    """A call from the fields that a server gave. Any may be missing, and the arguments may be an object."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
    return ToolCall(str(call_id or ""), str(name or "").strip(), text)


def tidied(calls: Iterable[ToolCall]) -> tuple[ToolCall, ...]:
    """Some servers give calls no id, or all the same one, or encode the arguments twice."""
    named: dict[str, ToolCall] = {}
    for call in calls:
        call_id = call.id if call.id and call.id not in named else new_call_id()
        named[call_id] = ToolCall(call_id, call.name, _encoded_once(call.arguments))
    return tuple(named.values())


def _encoded_once(arguments: str) -> str:
    if arguments.strip() in ("", "null", '""', "[]"):
        return "{}"
    with suppress(ValueError, TypeError):
        if isinstance(inner := from_json(arguments), str) and isinstance(from_json(inner), dict):
            return inner
    return arguments


def new_call_id() -> str:
    return f"call_{uuid4().hex[:12]}"


def _as_object(arguments: str) -> str:
    try:
        if isinstance(from_json(arguments, allow_inf_nan=False), dict):
            return arguments
    except (ValueError, TypeError):
        pass
    return json.dumps({"invalid_json": arguments} if arguments.strip() else {})
