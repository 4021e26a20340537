"""Starts each routine when it is due. A run is recorded before it starts, so none is ever repeated."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from agent.routines.records import Routine, Run, RunResult
from agent.routines.runner import RoutineRunner
from agent.routines.store import RoutineStore
from agent.store.database import Database
from agent.system.background import stop_tasks
from agent.system.clock import HOUR, Clock

log = logging.getLogger(__name__)

AT_ONCE = 8
"""The most turns and commands that run at once. A plain message never waits for them."""

# Timers stand still while a machine sleeps, and the owner's zone can change at any time.
_LONGEST_WAIT_SECONDS = 60
# If the clock goes back by less, recent runs are not repeated. More means the clock was wrong.
_CORRECTION_SECONDS = 3 * HOUR
# Less than a day, so that a daily routine reports each failure, even on a day of 23 hours.
_WARN_AGAIN_SECONDS = 22 * HOUR

Deliver = Callable[[Routine, RunResult, float | None], Awaitable[None]]
"""Queues a result, with the time it was due. It runs in the transaction that records the run."""


class Scheduler:
    def __init__(
        self, store: RoutineStore, runner: RoutineRunner, deliver: Deliver, database: Database, clock: Clock
    ) -> None:
        self._store = store
        self._runner = runner
        self._deliver = deliver
        self._database = database
        self._clock = clock
        self._looked_at = clock.now()
        self._working: dict[int, asyncio.Task[None]] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        for routine, run in await self._store.unfinished():
            await self._end(routine, run, RunResult("interrupted"), None)
        keeping_time = asyncio.create_task(self._schedule_forever())
        try:
            yield
        finally:
            # These runs stay recorded as running, and the next start reports them.
            await stop_tasks(keeping_time, *self._working.values())

    async def run_now(self, routine: Routine) -> Run:
        """Start it outside its schedule. Raises DeskhandError if it is running."""
        # A caller that disconnects must not leave a recorded run that never starts.
        return await asyncio.shield(self._start_unscheduled(routine))

    async def wait_for(self, run: int, seconds: float) -> None:
        if task := self._working.get(run):
            await asyncio.wait([task], timeout=seconds)

    async def _schedule_forever(self) -> None:
        while True:
            self._store.changed.clear()
            try:
                seconds = await self._start_due()
            except Exception:
                log.exception("The routines could not be looked at")
                seconds = _LONGEST_WAIT_SECONDS
            await self._clock.wait(self._store.changed, min(seconds, _LONGEST_WAIT_SECONDS))

    async def _start_due(self) -> float:
        """Return how long it is until the next one."""
        if self._clock.now() < self._looked_at - _CORRECTION_SECONDS:
            for each in await self._store.all():
                if each.repeats:
                    await self._store.move_on(each)
        self._looked_at = self._clock.now()
        await self._store.follow_owners_zone()
        while True:
            async with self._database.transaction():
                routine = await self._store.next_due_routine(only_messages=len(self._working) >= AT_ONCE)
                if routine is None or routine.next_at is None:
                    return _LONGEST_WAIT_SECONDS
                if (seconds := routine.next_at - self._clock.now()) > 0:
                    return seconds
                await self._store.move_on(routine)
                run = await self._record(routine, routine.next_at)
            self._launch(routine, run, routine.next_at)

    async def _start_unscheduled(self, routine: Routine) -> Run:
        run = await self._record(routine, None)
        self._launch(routine, run, None)
        return run

    async def _record(self, routine: Routine, due_at: float | None) -> Run:
        """A plain message is queued in the same step, so that no crash can lose or double it."""
        async with self._database.transaction():
            run = await self._store.begin(routine)
            if routine.kind == "telegram":
                await self._end(routine, run, RunResult("ok", routine.prompt), due_at)
        return run

    def _launch(self, routine: Routine, run: Run, due_at: float | None) -> None:
        if routine.kind != "telegram":
            self._working[run.id] = asyncio.create_task(self._work(routine, run, due_at))

    async def _work(self, routine: Routine, run: Run, due_at: float | None) -> None:
        try:
            result = await self._runner.do(routine, run)
            await self._database.retry_while_disk_full(partial(self._finish, routine, run, result, due_at))
        finally:
            del self._working[run.id]
            self._store.changed.set()

    async def _finish(self, routine: Routine, run: Run, result: RunResult, due_at: float | None) -> None:
        async with self._database.transaction():
            await self._end(routine, run, result, due_at)
            if routine.repeats:
                # A run that became due during this one is skipped.
                await self._store.move_on(routine)

    async def _end(self, routine: Routine, run: Run, result: RunResult, due_at: float | None) -> None:
        async with self._database.transaction():
            before = await self._store.end(run, result)
            if before and self._was_reported_lately(before, result, due_at):
                return
            await self._deliver(routine, result, due_at)
            if result.state == "failed" or (result.state == "ok" and (result.text or result.files)):
                await self._store.note_told(routine, result.is_failure)

    def _was_reported_lately(self, routine: Routine, result: RunResult, due_at: float | None) -> bool:
        """Whether this failure was reported recently. A run that was started by hand is always reported."""
        if result.state == "interrupted":
            return routine.failing
        if result.state != "failed" or due_at is None or routine.warned_at is None:
            return False
        return abs(self._clock.now() - routine.warned_at) < _WARN_AGAIN_SECONDS
