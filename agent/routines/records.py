"""A routine, and one run of it."""

from dataclasses import dataclass, field
from typing import Literal

from agent.events import FileShared

Kind = Literal["super_agent", "exec_agent", "shell", "telegram"]
State = Literal["running", "paused", "ok", "failed", "interrupted", "stopped"]


@dataclass(frozen=True)
class Draft:
    """What whoever makes a routine says about it."""

    name: str
    kind: Kind
    schedule: str
    prompt: str
    """The order, the command or the message, as the kind has it."""
    project: int
    agent: str | None
    model: str | None
    timezone: str | None
    outside: bool
    model_fallback: bool = field(default=True, kw_only=True)
    """Whether other models may stand in for its own."""


@dataclass(frozen=True)
class Routine(Draft):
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
