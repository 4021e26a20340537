"""A routine and its runs, with their text form for the model and the terminal."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from agent.events import FileShared
from agent.routines.schedule import local
from agent.system.text import brief

Kind = Literal["super_agent", "exec_agent", "shell", "telegram"]
State = Literal["running", "paused", "ok", "failed", "interrupted", "stopped"]


@dataclass(frozen=True)
class RoutineDraft:
    """The fields that are given when a routine is created."""

    name: str
    kind: Kind
    schedule: str
    prompt: str
    """The prompt, the command or the message, depending on the kind."""
    project: int
    agent: str | None
    model: str | None
    timezone: str | None
    outside: bool
    model_fallback: bool = field(default=True, kw_only=True)
    """Whether fallback models may replace the routine's own model."""


@dataclass(frozen=True)
class Routine(RoutineDraft):
    id: int
    spelling: str
    created_at: float
    enabled: bool
    next_at: float | None
    reckoned_in: str
    failing: bool
    warned_at: float | None

    @property
    def repeats(self) -> bool:
        return not self.schedule.startswith("once:")

    @property
    def is_over(self) -> bool:
        return bool(self.enabled) and self.next_at is None


@dataclass(frozen=True)
class Run:
    id: int
    routine: int
    conversation: str
    started_at: float
    state: State
    result: str
    outside: bool


@dataclass(frozen=True)
class RunResult:
    state: State
    text: str = ""
    files: tuple[FileShared, ...] = ()
    outside: bool = False
    """The text may repeat somebody else's words."""

    @property
    def is_failure(self) -> bool:
        return self.state in ("failed", "interrupted")


NO_TELEGRAM = "Telegram is not set up, so results are only kept in the routine's history."


def routine_line(routine: Routine, zone: ZoneInfo) -> str:
    when = "over" if routine.is_over else "disabled"
    if routine.next_at:
        when = (
            f"next {datetime.fromtimestamp(routine.next_at, zone):%a} {local(routine.next_at, zone)} {zone}"
        )
    kind = {"super_agent": "assistant", "exec_agent": f"agent {routine.agent}"}.get(
        routine.kind, routine.kind
    )
    facts = [kind, routine.schedule if routine.repeats else "once", when, *["failing"] * routine.failing]
    return f"{routine.name} ({', '.join(facts)}): {brief(routine.prompt, 120)}"


def run_line(run: Run, zone: ZoneInfo) -> str:
    return f"{local(run.started_at, zone)} {run.state}" + (run.result and f": {brief(run.result, 300)}")
