"""The stored routines and their runs. The daemon and the command line both write here."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from zoneinfo import ZoneInfo

from agent.config.model_id import parse_model_id
from agent.config.settings import CoreSettings
from agent.projects.registry import Projects
from agent.routines.records import Routine, RoutineDraft, Run, RunResult
from agent.routines.schedule import next_due, settled, zone_named
from agent.store.conversations import new_conversation_id
from agent.store.database import Database, Parameters
from agent.store.words import folded
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.text import storable

MIGRATIONS = Path(__file__).with_name("migrations")
MAX_ROUTINES = 5000
MAX_PROMPT_CHARS = 20_000
KEPT_RUNS = 50

_IDLE = "id NOT IN (SELECT routine FROM routine_runs WHERE state = 'running')"
_OVER = f"enabled AND next_at IS NULL AND {_IDLE}"
_OLD_RUNS = f"FROM routine_runs WHERE routine = ? ORDER BY id DESC LIMIT -1 OFFSET {KEPT_RUNS}"


class RoutineStore:
    def __init__(
        self, database: Database, clock: Clock, settings: Callable[[], CoreSettings], projects: Projects
    ) -> None:
        self.changed = asyncio.Event()
        self._database = database
        self._clock = clock
        self._settings = settings
        self._projects = projects

    @property
    def owners_zone(self) -> ZoneInfo:
        return self._settings().user.zone

    def zone_of(self, draft: RoutineDraft) -> ZoneInfo:
        return zone_named(draft.timezone) if draft.timezone else self.owners_zone

    def checked(self, draft: RoutineDraft) -> RoutineDraft:
        """The draft as it would be stored. Raises DeskhandError."""
        name = " ".join(draft.name.split())
        if not 0 < len(name) <= 80 or not name.isprintable():
            raise DeskhandError("A routine's name must have 1 to 80 printable characters")
        prompt = storable(draft.prompt.strip())
        if not 0 < len(prompt) <= MAX_PROMPT_CHARS or "\0" in prompt:
            raise DeskhandError(
                f"A routine's prompt must have 1 to {MAX_PROMPT_CHARS:,} characters, and no NUL"
            )
        if (draft.kind == "exec_agent") != bool(draft.agent):
            raise DeskhandError("The kind exec_agent needs an agent, and no other kind takes one")
        if draft.model and draft.kind in ("shell", "telegram"):
            raise DeskhandError(f"A {draft.kind} routine uses no model")
        if not (draft.model or draft.model_fallback):
            raise DeskhandError("--no-model-fallback needs --model")
        project = self._projects.find(draft.project)
        return replace(
            draft,
            name=name,
            prompt=prompt,
            schedule=settled(draft.schedule, self._clock.now(), self.zone_of(draft)),
            agent=self._projects.agent(project, draft.agent).name if draft.agent else None,
            model=str(parse_model_id(draft.model)) if draft.model else None,
        )

    async def migrate(self) -> None:
        await self._database.migrate("routines", MIGRATIONS)

    async def add(self, draft: RoutineDraft) -> Routine:
        """Store a checked draft. It may reuse the name of a routine that has finished."""
        now, zone = self._clock.now(), self.zone_of(draft)
        # If its time passed while the owner was approving it, it is due at once.
        next_at = next_due(draft.schedule, now, zone, now) or now
        row = vars(draft) | {"spelling": folded(draft.name), "created_at": now, "next_at": next_at}
        row["reckoned_in"] = str(zone)
        async with self._database.transaction():
            await self._database.run(
                f"DELETE FROM routines WHERE spelling = :spelling AND {_OVER}",
                row,
            )
            if await self._where("spelling = :spelling", row):
                raise DeskhandError(f"There is already a routine {draft.name}: remove it or use another name")
            if await self._where(f"next_at IS NOT NULL LIMIT 1 OFFSET {MAX_ROUTINES - 1}"):
                raise DeskhandError(f"The limit of {MAX_ROUTINES:,} routines is reached: remove some")
            names = ", ".join(row)
            await self._database.run(f"INSERT INTO routines ({names}) VALUES (:{', :'.join(row)})", row)
        self.changed.set()
        return await self.named(draft.name)

    async def named(self, name: str) -> Routine:
        spelling = folded(" ".join(name.split())) if name.isprintable() else ""
        for routine in await self._where("spelling = ?", [spelling]):
            return routine
        raise DeskhandError(f"There is no routine {name[:80]!r}")

    async def all(self) -> list[Routine]:
        return await self._where("true ORDER BY next_at IS NULL, next_at, id DESC")

    async def enable(self, routine: Routine, enabled: bool) -> Routine:
        """Runs that were due while it was disabled are skipped."""
        if enabled != routine.enabled:
            next_at = self._next(routine) if enabled else None
            if enabled and next_at is None:
                raise DeskhandError(f"The time of {routine.name} is in the past: add it again with a new one")
            await self._database.run(
                "UPDATE routines SET enabled = ?, next_at = ?, reckoned_in = ? WHERE id = ?",
                [enabled, next_at, str(self.zone_of(routine)), routine.id],
            )
            self.changed.set()
        return await self.named(routine.name)

    async def remove(self, routine: Routine) -> None:
        await self._database.run("DELETE FROM routines WHERE id = ?", [routine.id])

    async def history(self, routine: Routine, limit: int = KEPT_RUNS) -> list[Run]:
        return await self._runs("routine = ? ORDER BY id DESC LIMIT ?", [routine.id, limit])

    async def histories(self, routines: Sequence[Routine], limit: int) -> dict[int, list[Run]]:
        """Each routine's latest runs, newest first, by the routine's id."""
        found: dict[int, list[Run]] = {routine.id: [] for routine in routines}
        latest = "SELECT id FROM routine_runs WHERE routine = value ORDER BY id DESC LIMIT ?"
        for run in await self._runs(
            f"id IN (SELECT run.id FROM json_each(?) CROSS JOIN routine_runs run ON run.id IN ({latest}))"
            " ORDER BY id DESC",
            [json.dumps(list(found)), limit],
        ):
            found[run.routine].append(run)
        return found

    async def run_numbered(self, id: int) -> Run | None:
        return next(iter(await self._runs("id = ?", [id])), None)

    async def left_waiting(self, conversation: str) -> Run | None:
        """The run in this conversation, if its plan or a restart paused it."""
        runs = await self._runs("conversation = ? AND state IN ('paused', 'interrupted')", [conversation])
        return next(iter(runs), None)

    async def unfinished(self) -> list[tuple[Routine, Run]]:
        runs = await self._runs("state = 'running'")
        return [(routine, run) for run in runs for routine in await self._where("id = ?", [run.routine])]

    async def failing(self) -> list[Routine]:
        return await self._where("failing AND next_at IS NOT NULL")

    async def next_due_routine(self, only_messages: bool) -> Routine | None:
        """The routine that is due soonest, of those that are not running."""
        found = await self._where(
            f"next_at IS NOT NULL AND {_IDLE} AND (kind = 'telegram' OR NOT ?) ORDER BY next_at LIMIT 1",
            [only_messages],
        )
        return found[0] if found else None

    async def follow_owners_zone(self) -> None:
        """Move the cron routines to the zone that the owner is in now. One that is already due stays due."""
        stale = await self._where(
            "timezone IS NULL AND reckoned_in != ? AND next_at > ?",
            [str(self.owners_zone), self._clock.now()],
        )
        for routine in stale:
            await self.move_on(routine)

    async def move_on(self, routine: Routine) -> None:
        """Schedule the next run after now. Missed runs are skipped."""
        await self._database.run(
            "UPDATE routines SET next_at = ?, reckoned_in = ? WHERE id = ? AND enabled",
            [self._next(routine), str(self.zone_of(routine)), routine.id],
        )

    async def begin(self, routine: Routine) -> Run:
        row = await self._database.one(
            "INSERT OR IGNORE INTO routine_runs (routine, conversation, started_at)"
            " SELECT id, ?, ? FROM routines WHERE id = ? RETURNING *",
            [new_conversation_id(), self._clock.now(), routine.id],
        )
        if row is None:
            raise DeskhandError(f"{routine.name} is running already")
        return Run(**row)

    async def end(self, run: Run, result: RunResult) -> Routine | None:
        """Record the result. Return the routine as it was before, or None if it has been removed."""
        async with self._database.transaction():
            routine = next(iter(await self._where("id = ?", [run.routine])), None)
            if routine is None:
                return None
            await self._database.run(
                "UPDATE routine_runs SET state = ?, result = ?, outside = ? WHERE id = ?",
                [result.state, result.text, result.outside, run.id],
            )
            await self._database.run(
                "UPDATE routines SET failing = ? WHERE id = ?", [result.is_failure, routine.id]
            )
            for table, column in (("conversations", "conversation"), ("routine_runs", "id")):
                await self._database.run(
                    f"DELETE FROM {table} WHERE id IN (SELECT {column} {_OLD_RUNS})", [routine.id]
                )
        return routine

    async def note_told(self, routine: Routine, of_failure: bool) -> None:
        warned_at = self._clock.now() if of_failure else None
        await self._database.run("UPDATE routines SET warned_at = ? WHERE id = ?", [warned_at, routine.id])

    def _next(self, routine: Routine) -> float | None:
        return next_due(routine.schedule, self._clock.now(), self.zone_of(routine), routine.created_at)

    async def _where(self, condition: str, parameters: Parameters = ()) -> list[Routine]:
        rows = await self._database.all(f"SELECT * FROM routines WHERE {condition}", parameters)
        return [Routine(**row) for row in rows]

    async def _runs(self, condition: str, parameters: Parameters = ()) -> list[Run]:
        rows = await self._database.all(f"SELECT * FROM routine_runs WHERE {condition}", parameters)
        return [Run(**row) for row in rows]
