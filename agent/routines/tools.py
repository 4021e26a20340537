from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from agent.projects.registry import Projects
from agent.routines.records import NO_TELEGRAM, Kind, Routine, RoutineDraft, routine_line, run_line
from agent.routines.schedule import spelled
from agent.routines.scheduler import Scheduler
from agent.routines.store import RoutineStore
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context

_SHOWN_RUNS = 10

Action = Literal["run", "enable", "disable", "remove"]


@dataclass(frozen=True)
class RoutineTools:
    store: RoutineStore
    scheduler: Scheduler
    projects: Projects
    reaches_owner: Callable[[], bool]

    async def _to_add(
        self, context: Context, name: str, schedule: str, prompt: str, kind: Kind, **given: str | None
    ) -> Intent:
        origin, agent = context.turn.origin, given["agent"] or None
        kind = "exec_agent" if agent and kind == "super_agent" else kind
        if origin.agent and kind in ("super_agent", "exec_agent"):
            # Run it as this agent. Otherwise an agent could use a routine to get tools that it lacks.
            kind, agent = "exec_agent", origin.agent
        outside, zone = context.turn.taint.outside_text, given["timezone"] or None
        draft = RoutineDraft(name, kind, schedule, prompt, origin.project, agent, None, zone, outside)
        intent = self._to_schedule("Schedule", self.store.checked(draft))
        return replace(intent, only_reminds=kind == "telegram")

    @tool(Effect.WRITE_RECORD, _to_add)
    async def add_routine(
        self,
        context: Context,
        name: str,
        schedule: str,
        prompt: str,
        kind: Kind = "super_agent",
        agent: str | None = None,
        timezone: str | None = None,
    ) -> str:
        """Schedule a reminder or a job. Its result goes to the owner's Telegram.

        Args:
            schedule: A cron line, every:2h, once:30m (from now) or once:YYYY-MM-DD HH:MM.
            prompt: The order to carry out; for kind telegram, the message; for shell, the command.
            timezone: Only if it is not the owner's.
        """
        line = self._line(await self.store.add(context.intent.subject))
        return f"Scheduled: {line}" + ("" if self.reaches_owner() else f"\n{NO_TELEGRAM}")

    @tool(Effect.READ)
    async def list_routines(self, context: Context, name: str = "") -> Output:
        """List the routines or, by its name, show one in full with its latest runs."""
        if not name:
            routines = [routine for routine in await self.store.all() if not routine.is_over]
            text = "\n".join(map(self._line, routines)) or "No routines."
            return Output(text, outside_text=any(routine.outside for routine in routines))
        routine = await self.store.named(name)
        runs = await self.store.history(routine, _SHOWN_RUNS)
        lines = [
            self._line(routine),
            routine.prompt,
            *(run_line(run, self.store.owners_zone) for run in runs),
        ]
        return Output(
            "\n".join(lines), outside_text=bool(routine.outside) or any(run.outside for run in runs)
        )

    async def _to_change(self, context: Context, name: str, action: Action) -> Intent:
        routine = await self.store.named(name)
        if action in ("disable", "remove"):
            return Intent(f"{action.title()} the routine {routine.name}", subject=routine)
        return self._to_schedule(action.title(), routine)

    @tool(Effect.WRITE_RECORD, _to_change)
    async def change_routine(self, context: Context, name: str, action: Action) -> str:
        """Run a routine now, or enable, disable or remove it."""
        routine: Routine = context.intent.subject
        if action == "run":
            await self.scheduler.run_now(routine)
            return "Started. Its result goes to the owner by itself."
        if action == "remove":
            await self.store.remove(routine)
            return "Removed."
        await self.store.enable(routine, action == "enable")
        return f"{action.title()}d."

    def _to_schedule(self, verb: str, draft: RoutineDraft) -> Intent:
        """A command is approved once, when it is scheduled, because nobody is asked when it runs."""
        zone = self.store.zone_of(draft)
        about = f"{verb} the routine {draft.name} ({spelled(draft.schedule, zone)}, {zone})"
        if draft.kind == "shell":
            summary = f"{about}. In {self.projects.find(draft.project).folder}, it runs:\n{draft.prompt}"
            return Intent(
                summary, Effect.RUN_PROGRAM, command=draft.prompt, judged_as="run_shell", subject=draft
            )
        does = "It sends you" if draft.kind == "telegram" else f"It tells {draft.agent or 'the assistant'}"
        return Intent(f"{about}. {does}:\n{draft.prompt}", subject=draft)

    def _line(self, routine: Routine) -> str:
        return routine_line(routine, self.store.zone_of(routine))
