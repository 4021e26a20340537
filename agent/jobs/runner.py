"""The job runner: it starts, recovers, cancels and stops the jobs of every kind.

There are three kinds, all kept in `store.py`:

- `handoff`: a message from one agent to another (`handoffs.py`).
- `runtime`: a hand-off to an external coding program (`runtimes.py`).
- `dispatch`: an agent's turn that has a plan, yields or forwarding rules (`dispatch/`).

A hand-off to such an agent is still one job: the dispatch is kept in the hand-off's state. Each agent
that the result is forwarded to gets a `dispatch` job of its own.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from agent.jobs.dispatch.dispatcher import Dispatcher
from agent.jobs.handoffs import Handoffs
from agent.jobs.store import Job, JobStore
from agent.system.background import Background


@dataclass(frozen=True)
class JobRunner:
    store: JobStore
    handoffs: Handoffs
    dispatcher: Dispatcher
    background: Background
    """Holds the tasks of all jobs that nobody waits for."""

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """At shutdown, jobs stay recorded as running. The next start pauses them or reports them as lost."""
        await self.handoffs.resume()
        try:
            yield
        finally:
            self.store.prepare_to_stop()
            await self.background.stop()

    async def cancel(self, job: Job) -> bool:
        """Cancel a job of any kind, and no other in its conversation. Return whether it was still open."""
        if job.kind == "dispatch":
            return await self.dispatcher.cancel(job)
        if self.handoffs.abort(job.id):
            return True
        # A paused hand-off has no turn to stop. It ends when the dispatches that it waits for end.
        return any([await self.dispatcher.cancel(each) for each in await self.store.answering(job.id)])

    async def health(self) -> dict[str, Any]:
        return {"ok": True, "detail": f"jobs running: {len(await self.store.matching('running'))}"}
