"""Routines and runs as lines, for the model and for the terminal."""

from datetime import datetime
from zoneinfo import ZoneInfo

from agent.routines.records import Routine, Run
from agent.routines.schedule import local
from agent.text import brief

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
