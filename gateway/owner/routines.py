"""Routines as the daemon runs them, with their results sent to the owner."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Any

from agent.assistant import Assistant
from agent.jobs.store import Job
from agent.language import Text, translate
from agent.owner import Owner
from agent.projects.registry import Projects
from agent.routines.records import Routine, RunResult
from agent.routines.runner import RoutineRunner, result_of
from agent.routines.schedule import local
from agent.routines.scheduler import Scheduler
from agent.routines.store import RoutineStore
from agent.routines.tools import RoutineTools
from agent.store.database import Database
from agent.system.clock import Clock
from agent.tool import tools_of
from agent.turn import Outcome
from gateway.owner.notices import Bold, Notice, Notices, NoticeSettings, file_notice

_LATE_SECONDS = 15 * 60

_INTERRUPTED = Text(
    "Deskhand stopped while this was running. It may be half done, and I am not repeating that run."
)
_STAYS = Text("It stays on its schedule. If it keeps failing, I will tell you about once a day.")


class Routines:
    def __init__(
        self,
        database: Database,
        clock: Clock,
        config: Callable[[], NoticeSettings],
        store: RoutineStore,
        projects: Projects,
        assistant: Assistant,
        notices: Notices,
        owner: Owner,
    ) -> None:
        self.store = store
        runner = RoutineRunner(assistant, projects, owner, clock)
        self.scheduler = Scheduler(self.store, runner, self._deliver, database, clock)
        self.tools = tools_of(RoutineTools(self.store, self.scheduler, projects, self._reaches_owner))
        self._clock = clock
        self._config = config
        self._notices = notices

    def running(self) -> AbstractAsyncContextManager[None]:
        return self.scheduler.running()

    async def health(self) -> dict[str, Any]:
        failing = [routine.name for routine in await self.store.failing()]
        return {"ok": not failing, "detail": f"failing: {', '.join(failing[:10]) or 'none'}"}

    async def follow_plan(self, job: Job, outcome: Outcome) -> None:
        """Update the routine's run when its plan ends.

        The owner gets the result where they resumed the plan.
        """
        began_in = job.delegation.asked_in if job.turn_delegation.depth == 0 else None
        if began_in and (run := await self.store.left_waiting(began_in)):
            await self.store.end(run, result_of(outcome))

    def _reaches_owner(self) -> bool:
        return bool(self._config().has_bot)

    async def _deliver(self, routine: Routine, result: RunResult, due_at: float | None) -> None:
        """Post the result with no topic, so that a swipe-reply starts an ordinary turn that quotes it."""
        # Otherwise months of results would arrive on the day that a bot is set up.
        if not self._reaches_owner():
            return
        language, lines = self._config().user.language, [result.text]
        if result.is_failure:
            failed = translate(language, "It failed: {why}", why=result.text)
            lines = [_INTERRUPTED(language) if result.state == "interrupted" else failed]
            lines += [_STAYS(language)] if routine.repeats and routine.enabled else []
        # A pause has a notice of its own, with the buttons.
        if lines[0] and result.state != "paused":
            if due_at and self._clock.now() - due_at > _LATE_SECONDS:
                lines.append(
                    translate(language, "(due at {time})", time=local(due_at, self.store.owners_zone))
                )
            sign = "⚠️ " if result.is_failure else "⏰ "
            spans = (sign, Bold(routine.name), "\n" + "\n".join(lines))
            await self._notices.post(Notice(spans, outside_text=result.outside or bool(routine.outside)))
        for file in result.files:
            await self._notices.post(file_notice(file))
