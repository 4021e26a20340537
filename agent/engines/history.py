"""Converts a history written by several models into one that the next model accepts."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar
from uuid import uuid4

from pydantic_core import from_json

from agent.engine import Request
from agent.messages import AssistantMessage, Message, ToolCall, ToolResult, UserMessage

Part = TypeVar("Part")

_ID_THAT_ALL_TAKE = re.compile(r"[A-Za-z0-9_-]{1,40}")


def converted(
    request: Request, key: object, convert: Callable[[Sequence[Message]], list[Part]]
) -> list[Part]:
    """The history in another form. Each step sends all of it again, so only the new steps are converted."""
    return _extended(request, key, lambda done, new: done + convert(new))


def portable(request: Request, author: str) -> list[Message]:
    """The history without other models' replays, with unique call ids and JSON objects as arguments."""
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
                calls.append(ToolCall(renamed.get(call.id, call.id), call.name, _as_object(call.arguments)))
                taken.add(calls[-1].id)
            message = AssistantMessage(message.text, tuple(calls), replay)
        elif isinstance(message, ToolResult) and message.call_id in renamed:
            message = replace(message, call_id=renamed[message.call_id])
        result.append(message)
    return result


def with_own_ids(calls: Iterable[ToolCall]) -> tuple[ToolCall, ...]:
    """Some servers give calls no id, or all the same one."""
    named: dict[str, ToolCall] = {}
    for call in calls:
        if not call.id or call.id in named:
            call = replace(call, id=new_call_id())
        named[call.id] = call
    return tuple(named.values())


def new_call_id() -> str:
    return f"call_{uuid4().hex[:12]}"


def _as_object(arguments: str) -> str:
    try:
        if isinstance(from_json(arguments, allow_inf_nan=False), dict):
            return arguments
    except (ValueError, TypeError):
        pass
    return json.dumps({"invalid_json": arguments} if arguments.strip() else {})
