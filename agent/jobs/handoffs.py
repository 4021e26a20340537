"""Hands work to an agent or a runtime, enforces the limits, and records how the job ends."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from agent.assistant import MAX_REQUEST_CHARS, Assistant, TurnRequest
from agent.channels import CHANNELS
from agent.config.settings import CoreSettings
from agent.engine import Usage
from agent.events import Event, Listener, RuntimeOutput, ToolStarted
from agent.identity import ASSISTANT
from agent.jobs.peers import Peer, agent_named
from agent.jobs.runtimes import Runtimes
from agent.jobs.store import OPEN, OWNER, Job, JobSpec, JobStore, Status, job_line
from agent.jobs.wakeups import Wakeups
from agent.owner import Owner
from agent.store.conversations import Authorship
from agent.system.background import Background, stop_tasks
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.text import brief
from agent.turn import Delegation, Ending, Outcome, Taint

log = logging.getLogger(__name__)

MAX_OPEN_JOBS = 3
MAX_DEPTH = 3
MAX_MESSAGE_CHARS = MAX_REQUEST_CHARS // 2
UNANSWERED: dict[str, Status] = {"paused": "paused", "cancelled": "cancelled", "errored": "failed"}
"""Maps the `_status` of a result that has no answer to the job's status."""


@dataclass(frozen=True)
class HandoffRequest:
    sender: str
    peer: Peer
    message: str
    delegation: Delegation = field(default_factory=Delegation)
    followup: bool = False
    wake: bool = True
    task: int | None = None
    """The task that gets the answer as a comment."""

    @property
    def thread(self) -> str:
        return ":".join(["a2a", str(self.peer.project.id), *sorted([self.sender, self.peer.name])])


@dataclass
class Caller:
    """What a job shares with the caller that waits for it."""

    owner: Owner | None
    watched: bool = False
    listener: Listener | None = None
    taint: Taint = field(default_factory=Taint)
    usage: Usage = field(default_factory=Usage)
    """The tokens that the job used."""
    doing: str = ""
    over: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when the work has ended, or to stop it."""


def check_depth(delegation: Delegation) -> None:
    if delegation.depth >= MAX_DEPTH:
        raise DeskhandError(
            f"Not sent: this work has been handed on {MAX_DEPTH} times, which is the limit. "
            "Do it yourself, or answer with what you have."
        )


class AlreadyRunning(DeskhandError):
    def __init__(self, job: Job) -> None:
        super().__init__(
            f"Not sent: {job.recipient} is still working on job {job.id}. A followup goes through."
        )
        self.job = job


@dataclass
class Handoffs:
    jobs: JobStore
    assistant: Assistant
    runtimes: Runtimes
    wakeups: Wakeups
    owner: Owner
    settings: Callable[[], CoreSettings]
    clock: Clock
    background: Background

    def __post_init__(self) -> None:
        self._opening = asyncio.Lock()
        self._callers: dict[int, Caller] = {}

    async def wait_for(self, handoff: HandoffRequest, caller: Caller) -> Job:
        """Run the job and return it once it has ended or paused. Cancelling the wait stops the job."""
        opening = asyncio.create_task(self._open(handoff, background=False))
        try:
            job = await self._work(await asyncio.shield(opening), caller)
            if job.status != "paused":
                await self.jobs.owe(job.id, None)
            return job
        except asyncio.CancelledError:
            await asyncio.wait([opening])
            if not opening.exception():
                await self.jobs.abandon(opening.result().id)
            raise

    async def leave_running(self, handoff: HandoffRequest) -> Job:
        async def start() -> Job:
            job = await self._open(handoff, background=True)
            self._finish_in_background(job)
            return job

        # An abort must not leave a recorded job that never starts.
        return await asyncio.shield(start())

    async def file(self, handoff: HandoffRequest) -> None:
        """Leave the message in the thread, for the peer's next turn there."""
        await self.assistant.file(self._request(self._as_spec(handoff, background=False)))

    async def conclude(self, id: int, outcome: Outcome, outside: bool) -> None:
        """End a hand-off whose paused plan has ended, unless it still waits for a plan."""
        job = await self.jobs.get(id)
        if job is None or (job.status == "running" and id in self._callers):
            return
        if not await self.jobs.answering(id):
            if ended := await self._end(job, outcome, outside):
                self._finish_in_background(ended)
        elif not self.jobs.is_stopping:
            await self.jobs.move(id, "paused", outcome.text, outside)

    def abort(self, id: int) -> bool:
        """Stop this job and no other in its thread. Say whether it was running."""
        if caller := self._callers.get(id):
            caller.over.set()
        return caller is not None

    async def resume(self) -> None:
        """Recover the jobs after a restart, and send the wake-ups and reports that are still due."""
        async with self._opening:
            for job in (*await self.jobs.recover(), *await self.jobs.owing()):
                self._finish_in_background(job)

    def progress(self, job: Job) -> tuple[str, bool]:
        """A line on the job, and whether that may hold outside text."""
        caller = self._callers.get(job.id) or Caller(None)
        return job_line(job, self.clock.now(), caller.doing), job.outside or caller.taint.outside_text

    async def _open(self, handoff: HandoffRequest, background: bool) -> Job:
        work = self._as_spec(handoff, background)
        if handoff.peer.kind == "runtime":
            self.runtimes.installed(work.recipient, handoff.peer.project.folder)
        async with self._opening:
            if work.sender != OWNER:
                await self._check_open_jobs(work, handoff.followup)
            check_depth(work.delegation)
            return await self.jobs.open(work)

    def _as_spec(self, handoff: HandoffRequest, background: bool) -> JobSpec:
        sender, peer = handoff.sender, handoff.peer
        if not handoff.message.strip() or len(handoff.message) > MAX_MESSAGE_CHARS:
            raise DeskhandError(f"A message must have 1 to {MAX_MESSAGE_CHARS:,} characters")
        if sender == peer.name:
            raise DeskhandError("An agent cannot hand work to itself")
        return JobSpec(
            "runtime" if peer.kind == "runtime" else "handoff",
            peer.project.id,
            sender,
            peer.name,
            handoff.message,
            # The owner's hand-offs are independent. Each gets its own thread, so they run in parallel.
            f"{handoff.thread}:{secrets.token_hex(3)}" if sender == OWNER else handoff.thread,
            handoff.delegation,
            background,
            {"task": handoff.task},
            "wake" if handoff.wake and sender != OWNER else "report",
        )

    async def _check_open_jobs(self, work: JobSpec, followup: bool) -> None:
        project = None if work.sender == ASSISTANT else work.project
        running = await self.jobs.matching(*OPEN, project=project, sender=work.sender)
        running = [job for job in running if job.kind != "dispatch"]
        for job in running:
            if job.conversation == work.conversation and not followup:
                raise AlreadyRunning(job)
        if len(running) >= MAX_OPEN_JOBS:
            listed = ", ".join(f"{job.id} for {job.recipient}" for job in running)
            raise DeskhandError(
                f"Not sent: the limit is {MAX_OPEN_JOBS} open jobs, and these are running: {listed}. "
                "Hand this on when one has ended, or do it yourself."
            )

    def _finish_in_background(self, job: Job) -> None:
        async def work_and_report() -> None:
            try:
                ended = await self._work(job, Caller(self.owner)) if job.status == "running" else job
                await self.wakeups.settle(ended)
            except Exception:
                log.exception("Job %d could not be seen to its end", job.id)

        self.background.start(work_and_report())

    async def _work(self, job: Job, caller: Caller) -> Job:
        self._callers[job.id] = caller
        minutes = self.settings().super_agent.job_minutes
        status: Status = "timed_out"
        result = f"The limit is {minutes:g} minutes."
        try:
            if outcome := await self._answer(job, caller, minutes * 60):
                caller.usage = outcome.usage
                return await self._end(job, outcome, caller.taint.outside_text) or job
        except (DeskhandError, OSError) as error:
            status, result = "failed", str(error)
        except Exception as error:
            log.exception("Job %d failed", job.id)
            status, result = "failed", f"{type(error).__name__}: see `deskhand daemon logs`"
        finally:
            del self._callers[job.id]
        return await self.jobs.move(job.id, status, result, caller.taint.outside_text) or job

    async def _end(self, job: Job, outcome: Outcome, outside: bool) -> Job | None:
        status, result = _ending_of(outcome)
        is_partial = status == "done" and not outcome.ending.is_whole
        if outcome.files or is_partial:
            files = [*job.state.get("files", ()), *map(vars, outcome.files)]
            await self.jobs.checkpoint(job.id, {"files": files, "partial": is_partial})
        if status == "paused" and outcome.result and outcome.result["_job"] == job.id:
            # The dispatcher has stored this pause, and the owner may have answered it already.
            return replace(job, status=status, result=result, outside=job.outside or outside)
        if status == "paused" and not await self.jobs.answering(job.id):
            status, result = (
                "failed",
                "Its plan was resumed or cancelled before this job had heard of the pause.",
            )
        return await self.jobs.move(job.id, status, result, outside)

    async def _answer(self, job: Job, caller: Caller, seconds: float) -> Outcome | None:
        """None if the time ran out."""

        def listen(event: Event) -> None:
            if isinstance(event, ToolStarted | RuntimeOutput):
                caller.doing = brief(event.tool if isinstance(event, ToolStarted) else event.text, 200)
            if caller.listener:
                caller.listener(event)

        request = replace(
            self._request(job),
            delegation=job.turn_delegation,
            taint=caller.taint,
            owner=caller.owner,
            watched=caller.watched,
            listener=listen,
        )
        turn = asyncio.create_task(self.assistant.answer(request))
        turn.add_done_callback(lambda _: caller.over.set())
        try:
            in_time = await self.clock.wait(caller.over, seconds)
        finally:
            await stop_tasks(turn)
        if turn.cancelled():
            return Outcome(ending=Ending.ABORTED) if in_time else None
        return turn.result().outcome

    def _request(self, work: JobSpec) -> TurnRequest:
        request = TurnRequest(
            work.turn_text, CHANNELS["a2a"], work.conversation, work.project, delegation=work.delegation
        )
        if work.kind == "runtime":
            run = partial(self.runtimes.work, work.recipient, work.message)
            return replace(request, authorship=Authorship(work.recipient), work=run)
        return replace(request, agent=agent_named(work.recipient))


def _ending_of(outcome: Outcome) -> tuple[Status, str]:
    if outcome.ending is Ending.ABORTED:
        return "cancelled", ""
    if outcome.result and (status := UNANSWERED.get(outcome.result["_status"])):
        return status, outcome.text
    if outcome.ending.is_whole:
        return "done", outcome.text
    answered = outcome.text and outcome.ending is not Ending.REFUSED
    return "done" if answered else "failed", "\n".join([outcome.text, *outcome.notes]).strip()
