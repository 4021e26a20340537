"""Requests that a model refuses, but takes in another form.

Models and servers change too often for a list of what each one takes. So the refusal itself is read, and the
request is sent again in the form that it asks for.
"""

import hashlib
import re
from collections.abc import Collection
from enum import Enum
from typing import Any

from agent.engine import EngineError

_MIN_OUTPUT_TOKENS = 512
_STATED_LIMIT = re.compile(
    r"(?:can only afford|max_tokens: \d+ >|tokens\W+must be less than or \w+ to"
    r"|supports at most(?= \d+ completion)|valid range of max_tokens is \[1,)\W+(\d+)"
)
_SHARED_WINDOW = re.compile(
    r"context length is (\d+) .*requested (?:about )?(\d+) .*?(\d+) in the (?:output|completion)"
)
_ROOM_LEFT = re.compile(r"is too large: \d+\..*\(\d+ > (\d+) - (\d+)\)")
_SHORT_ID = re.compile(r"[A-Za-z0-9]{9}")


class Quirk(Enum):
    """Each value matches the refusals that show the quirk. The first match counts."""

    NEEDS_REASONING = r"reasoning_content.{0,60}(passed back|missing)|missing .?reasoning_content"
    OTHER_EFFORT = (
        r"(\b|_)effort\b|thinking.level|support thinking|think value|reasoning is mandatory"
        r"|parameter: 'reasoning'|level \S+ not supported"
    )
    NO_TEMPERATURE = r"\btemperature\b"
    NO_STREAM_OPTIONS = r"stream_options"
    NEW_LIMIT_NAME = r"use .?max_completion_tokens"
    SHORT_IDS = r"tool call ids? (was|should be)"
    ALTERNATING_ROLES = r"role 'user' after role 'tool'|roles must alternate"


NEXT_EFFORT = {"max": "xhigh", "xhigh": "high", "none": "minimal", "minimal": "low"}
"""What to try when an effort is refused. After any other effort, none is sent."""


class Adjustable(EngineError):
    """A refusal that names a quirk, or the number of output tokens that would be accepted."""

    def __init__(self, error: EngineError, quirk: Quirk | None, output_tokens: int | None) -> None:
        super().__init__(error.failure, str(error), error.retry_after)
        self.quirk = quirk
        self.output_tokens = output_tokens


def quirk_in(wording: str) -> Quirk | None:
    return next((quirk for quirk in Quirk if re.search(quirk.value, wording, re.I)), None)


def output_tokens_in(wording: str) -> int | None:
    """The output limit that the credit or the model allows, if it is enough for an answer."""
    stated, shared = _STATED_LIMIT.search(wording), _SHARED_WINDOW.search(wording)
    room = 0
    if stated:
        room = int(stated[1])
    elif shared:
        context, requested, output = map(int, shared.groups())
        room = context - (requested - output)
    elif left := _ROOM_LEFT.search(wording):
        room = int(left[1]) - int(left[2])
    return room if room >= _MIN_OUTPUT_TOKENS else None


def adjusted(body: dict[str, Any], quirks: Collection[Quirk]) -> dict[str, Any]:
    """A Chat Completions request, in the form that a server with these quirks takes."""
    if not quirks:
        return body
    body, turns = dict(body), list[dict[str, Any]]()
    if Quirk.NO_STREAM_OPTIONS in quirks:
        body.pop("stream_options", None)
    if Quirk.NEW_LIMIT_NAME in quirks and "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")
    for turn in body["messages"]:
        if Quirk.ALTERNATING_ROLES in quirks and turn["role"] == "user":
            if turns and turns[-1]["role"] in ("tool", "user"):
                turns.append({"role": "assistant", "content": "(Continuing.)"})
        elif Quirk.NEEDS_REASONING in quirks and turn["role"] == "assistant":
            turn = {"reasoning_content": " "} | turn
        turns.append(_with_short_ids(turn) if Quirk.SHORT_IDS in quirks else turn)
    return body | {"messages": turns}


def _with_short_ids(turn: dict[str, Any]) -> dict[str, Any]:
    """Mistral's models take only ids of nine letters and digits."""

    def short(call_id: str) -> str:
        return call_id if _SHORT_ID.fullmatch(call_id) else hashlib.sha256(call_id.encode()).hexdigest()[:9]

    if "tool_call_id" in turn:
        return turn | {"tool_call_id": short(turn["tool_call_id"])}
    if "tool_calls" in turn:
        return turn | {"tool_calls": [call | {"id": short(call["id"])} for call in turn["tool_calls"]]}
    return turn
