"""Makes a history that several models had a hand in acceptable to the next one."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from uuid import uuid4

from pydantic_core import from_json

from agent.messages import AssistantMessage, Message, ToolCall, ToolResult, UserMessage

_ID_THAT_ALL_TAKE = re.compile(r"[A-Za-z0-9_-]{1,40}")


def portable(messages: Sequence[Message], author: str) -> list[Message]:
    """Without other authors' replays, with unique call ids, and with arguments that are JSON objects."""
    # A client's history may open with the assistant's greeting, which strict providers turn down.
    opens_with_answer = any(isinstance(message, AssistantMessage) for message in messages[:1])
    result: list[Message] = [UserMessage("(The conversation begins.)")] if opens_with_answer else []
    taken: set[str] = set()
    renamed: dict[str, str] = {}
    for position, message in enumerate(messages):
        if isinstance(message, AssistantMessage):
            replay = message.replay if message.replay and message.replay.model == author else None
            renamed, is_fit = {}, replay is message.replay
            for index, call in enumerate(message.calls):
                if not replay and (call.id in taken or not _ID_THAT_ALL_TAKE.fullmatch(call.id)):
                    renamed[call.id] = f"call_{position}_{index}"
                taken.add(renamed.get(call.id, call.id))
                is_fit &= _as_object(call.arguments) == call.arguments
            # Most are left as they are: this runs over the whole history at each step.
            if renamed or not is_fit:
                calls = tuple(
                    ToolCall(renamed.get(call.id, call.id), call.name, _as_object(call.arguments))
                    for call in message.calls
                )
                message = AssistantMessage(message.text, calls, replay)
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
