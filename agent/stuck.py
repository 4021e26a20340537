"""Detects a model that repeats itself. It compares the content of calls, not their ids."""

import json
from collections.abc import Sequence

from agent.config.settings import StuckDetection
from agent.events import ToolFinished


def stuck_on(trace: Sequence[ToolFinished], settings: StuckDetection) -> str | None:
    """The tool whose latest calls repeat themselves, if there is one."""
    if not settings.enabled:
        return None
    failures = trace[-settings.error_repeat :]
    if (
        len(failures) == settings.error_repeat
        and all(call.is_error for call in failures)
        and _alike(failures)
    ):
        return trace[-1].tool
    repeats = trace[-settings.action_repeat :]
    same_result = len({call.result for call in repeats}) == 1
    if len(repeats) == settings.action_repeat and same_result and _alike(repeats):
        return trace[-1].tool
    return None


def _alike(calls: Sequence[ToolFinished]) -> bool:
    return len({(call.tool, json.dumps(call.args, sort_keys=True)) for call in calls}) == 1
