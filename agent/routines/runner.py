"""What each kind of routine does when its time comes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent.assistant import Assistant, TurnRequest
from agent.channels import CHANNELS
from agent.engine import ModelChoice
from agent.owner import Approval, Consent, Owner, Question
from agent.projects.registry import Projects
from agent.routines.records import Routine, Run, RunResult
from agent.system.clock import HOUR, Clock
from agent.system.errors import DeskhandError
from agent.system.processes import in_shell, plain_environment, run_program
from agent.turn import Ending, Outcome

log = logging.getLogger(__name__)

SHELL_SECONDS = HOUR
_OUTPUT_CHARS = 3500
_NOTHING = "NOTHING"
"""What the channel's prompt tells a model to answer when it has nothing to report."""


@dataclass(frozen=True)
class _AskedByRoutine:
    """Adds the routine's name to each approval, because the owner is not expecting the question."""

    owner: Owner
    name: str

    async def approve(self, approval: Approval) -> Consent:
        summary = f"For the routine {self.name}:\n{approval.summary}"
        return await self.owner.approve(replace(approval, summary=summary))

    async def ask(self, questions: Sequence[Question]) -> list[str]:
        return await self.owner.ask(questions)


class RoutineRunner:
    def __init__(self, assistant: Assistant, projects: Projects, owner: Owner, clock: Clock) -> None:
        self._assistant = assistant
        self._projects = projects
        self._owner = owner
        self._clock = clock

    async def do(self, routine: Routine, run: Run) -> RunResult:
        try:
            return await (self._command(routine) if routine.kind == "shell" else self._turn(routine, run))
        except (DeskhandError, OSError) as error:
            return RunResult("failed", str(error))
        except Exception as error:
            log.exception("The routine numbered %d failed", routine.id)
            return RunResult("failed", f"{type(error).__name__}: see `deskhand daemon logs`")

    async def _command(self, routine: Routine) -> RunResult:
        argv = in_shell(routine.prompt)
        folder = self._projects.find(routine.project).folder
        finished = await run_program(argv, folder, plain_environment(), self._clock, SHELL_SECONDS)
        output = finished.output.strip()
        if len(output) > _OUTPUT_CHARS:
            output = f"[…]\n{output[-_OUTPUT_CHARS:]}"
        # A command's output counts as outside text, because it often comes from a web page.
        if finished.code == 0:
            return RunResult("ok", output, outside=bool(output))
        ending = f"Exit code {finished.code}" if finished.code else f"Stopped after {SHELL_SECONDS} s"
        return RunResult("failed", f"{ending}\n{output}".strip(), outside=bool(output))

    async def _turn(self, routine: Routine, run: Run) -> RunResult:
        request = TurnRequest(
            routine.prompt,
            CHANNELS["routine"],
            run.conversation,
            routine.project,
            routine.agent,
            ModelChoice(preferred=routine.model, fallback=bool(routine.model_fallback)),
            outside_text=bool(routine.outside),
            owner=_AskedByRoutine(self._owner, routine.name),
        )
        outcome, error = await self._assistant.try_answer(request)
        if isinstance(error, DeskhandError):
            return RunResult("failed", str(error), tuple(outcome.files))
        if error:
            raise error
        return result_of(outcome)


def result_of(outcome: Outcome) -> RunResult:
    plans_status = outcome.result and outcome.result["_status"]
    if outcome.ending is Ending.ABORTED:
        return RunResult("stopped")
    files, outside = tuple(outcome.files), outcome.outside_text
    if plans_status == "paused":
        return RunResult("paused", outcome.text, files, outside)
    sends = [each for each in outcome.trace if each.tool == "whatsapp_send"]
    if sends and (unsent := sends[-1]).is_error:
        # The model's own account may say that all is well.
        return RunResult("failed", f"WhatsApp: {unsent.result}\n{outcome.text}".strip(), files, outside)
    if outcome.ending.is_whole:
        text = "" if outcome.text.rpartition("\n\n")[2].strip(".* ") == _NOTHING else outcome.text
        return RunResult("ok", text, files, outside)
    text = "\n".join([*outcome.notes, outcome.text]).strip()
    return RunResult("stopped" if plans_status == "cancelled" else "failed", text, files, outside)
