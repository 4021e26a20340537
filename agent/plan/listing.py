"""A plan's steps as a list for a person to read."""

from collections.abc import Mapping
from typing import Any

from agent.system.text import brief

PLANNING_TOOL = "todowrite"
_MARKS = {
    "running": "▶️",
    "passed": "✅",
    "below_bar": "⚠️",
    "unverified": "❔",
    "errored": "❌",
    "skipped": "⏭",
}
_MAX_STEPS = 10


def step_list(plan: Any) -> str:
    """`plan` is a plan's summary, or the planning tool's arguments. It is empty if they hold no steps."""
    steps = plan.get("steps") if isinstance(plan, Mapping) else None
    if not steps or not isinstance(steps, list) or not all(isinstance(step, Mapping) for step in steps):
        return ""
    lines = [f"📋 {brief(str(plan.get('goal', '')), 200)}"]
    for number, step in enumerate(steps[:_MAX_STEPS], 1):
        words = brief(f"{step.get('name', '')}: {step.get('task', '')}", 160)
        lines.append(" ".join(filter(None, (f"{number}.", _MARKS.get(str(step.get("status"))), words))))
    return "\n".join(lines)
