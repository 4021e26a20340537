"""How a dispatch came out: as data for a program, and in words for a person or another agent."""

from dataclasses import dataclass, field
from typing import Any

from agent.plan.record import COST_CEILING, ITERATION_CAP, WALL_CLOCK, Status
from agent.plan.yields import Yields, as_text

_WORDS = {
    COST_CEILING: "its tokens ran out (super_agent.cost_ceiling)",
    WALL_CLOCK: "its time ran out (super_agent.wall_clock)",
    ITERATION_CAP: "it used all of its attempts and checks",
    "plan_capped": "steps past the tenth were left out",
    "step_below_bar": "a step did not pass its check",
    "step_unverified": "a step could not be checked",
    "step_errored": "a step failed",
    "step_skipped": "a step was skipped after a failed one",
    "goal_not_met": "the answer did not pass the goal check",
}


@dataclass
class Result:
    job: int
    status: Status
    reasons: list[str] = field(default_factory=list)
    yields: Yields = field(default_factory=dict)
    """Empty unless all the yields are present and valid."""
    envelope: dict[str, Any] = field(default_factory=dict)
    fallback_text: str = ""
    """The text to show when there are no yields."""

    @property
    def is_whole(self) -> bool:
        return self.status in ("completed", "synthesis_only")

    @property
    def is_usable(self) -> bool:
        """Whether there is something to pass on."""
        return bool(self.yields) and (self.is_whole or self.status == "partial")

    def fail(self, reason: str) -> None:
        self.fallback_text = as_text(self.yields) or self.fallback_text
        self.status, self.yields, self.reasons = "errored", {}, [reason, *self.reasons]

    def fall_short(self, *reasons: str) -> None:
        self.status = "partial" if self.is_whole else self.status
        self.reasons += reasons

    def as_data(self) -> dict[str, Any]:
        own = {"_status": self.status, "_status_reason": self.reasons, "_job": self.job}
        return self.yields | self.envelope | own

    @property
    def why(self) -> str:
        return "; ".join(_WORDS.get(reason, reason) for reason in self.reasons)

    @property
    def text(self) -> str:
        """The result as text. It includes the status, because an agent or a routine reads only this."""
        closing = "" if self.is_whole else f"[{self.status.capitalize()}: {self.why}]"
        if self.status == "paused":
            closing += f"\nTo go on: deskhand plan resume {self.job}"
        return "\n\n".join(filter(None, (as_text(self.yields) or self.fallback_text, closing)))
