"""What happens during a turn. Interfaces only listen to these; `dataclasses.asdict` gives their JSON."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class TextDelta:
    """A preview of the answer. The final answer is in the turn's outcome."""

    text: str
    type: Literal["text_delta"] = "text_delta"


@dataclass(frozen=True)
class ToolStarted:
    id: str
    tool: str
    args: Any
    type: Literal["tool_started"] = "tool_started"


@dataclass(frozen=True)
class ToolFinished:
    id: str
    tool: str
    args: Any
    result: str
    is_error: bool
    type: Literal["tool_finished"] = "tool_finished"


@dataclass(frozen=True)
class FileShared:
    """A file for the owner, already checked and archived in media/."""

    path: str
    name: str
    media_type: str
    caption: str = ""
    type: Literal["file_shared"] = "file_shared"


@dataclass(frozen=True)
class Noted:
    text: str
    type: Literal["note"] = "note"


@dataclass(frozen=True)
class RuntimeOutput:
    """A line from an external coding program."""

    runtime: str
    text: str
    type: Literal["runtime_output"] = "runtime_output"


@dataclass(frozen=True)
class StuckDetected:
    tool: str
    closing: bool
    type: Literal["stuck_detected"] = "stuck_detected"


@dataclass(frozen=True)
class JudgeVerdict:
    score: float
    passed: bool
    reasoning: str
    missing: tuple[str, ...]
    type: Literal["judge_verdict"] = "judge_verdict"


@dataclass(frozen=True)
class JudgeBudgetExhausted:
    type: Literal["judge_budget_exhausted"] = "judge_budget_exhausted"


Event = (
    TextDelta
    | ToolStarted
    | ToolFinished
    | FileShared
    | Noted
    | RuntimeOutput
    | StuckDetected
    | JudgeVerdict
    | JudgeBudgetExhausted
)
Listener = Callable[[Event], None]
