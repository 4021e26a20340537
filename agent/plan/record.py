"""The state of a plan. It is saved in the job after every change, so it can continue after a restart."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

PASS_SCORE = 0.7
"""The score that passes a check."""

Status = Literal["completed", "partial", "cancelled", "paused", "errored", "synthesis_only"]
StepStatus = Literal["pending", "running", "passed", "below_bar", "unverified", "errored", "skipped"]

COST_CEILING = "cost_ceiling_hit"
WALL_CLOCK = "wall_clock_hit"
ITERATION_CAP = "iteration_cap_hit"
CANCELLED = "cancelled on request"


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Change(Record):
    """A tool call with a side effect."""

    tool: str
    arguments: str
    state: Literal["unknown", "done", "failed"] = "unknown"
    result: str = ""
    hands_off: bool = False
    """It gave work to another agent, which may have sent any message."""
    precedes_pause: bool = False
    """The step paused for the owner after this call, so later calls are new work and not retries."""


class PlanStep(Record):
    name: str
    task: str
    depends_on: list[str]
    status: StepStatus = "pending"
    result: str = ""
    """The best answer so far."""
    score: float | None = None
    error: str = ""
    attempts: int = 0
    rounds: int = 0
    critiques: list[str] = Field(default_factory=list)
    changes: list[Change] = Field(default_factory=list)

    @property
    def has_result(self) -> bool:
        return self.status in ("passed", "below_bar", "unverified")


class Plan(Record):
    goal: str = ""
    steps: list[PlanStep] = Field(default_factory=list)
    changes: list[Change] = Field(default_factory=list)
    """The side effects of the planning phase."""
    pauses: list[str] = Field(default_factory=list)
    """Why it paused, and what it was told on resuming."""
    shortfalls: list[str] = Field(default_factory=list)
    iterations: int = 0
    tokens: int = 0
    seconds: float = 0

    def fell_short(self, reason: str) -> None:
        if reason not in self.shortfalls:
            self.shortfalls.append(reason)

    @property
    def reasons(self) -> list[str]:
        """Why it is not simply completed."""
        failed = ("below_bar", "unverified", "errored", "skipped")
        of_steps = (f"step_{step.status}" for step in self.steps if step.status in failed)
        return [*self.shortfalls, *dict.fromkeys(of_steps)]

    def summary(self) -> dict[str, Any]:
        hidden = {"__all__": {"changes", "rounds"}}
        return self.model_dump(exclude={"steps": hidden, "changes": True, "pauses": True, "shortfalls": True})
