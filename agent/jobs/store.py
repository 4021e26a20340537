"""The store for jobs of every kind, with their text form for a model."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

from agent.feed import Feed
from agent.store.database import Database, Row
from agent.system.clock import Clock
from agent.system.text import brief, ends
from agent.turn import Delegation

Kind = Literal["handoff", "runtime", "dispatch"]
Status = Literal["running", "paused", "done", "failed", "timed_out", "cancelled", "lost"]
Owed = Literal["wake", "report"]

OPEN: tuple[Status, ...] = ("running", "paused")
OWNER = "owner"
"""The owner's name as the sender of a job."""

_RESTARTED = "Deskhand stopped while this was running."


@dataclass(frozen=True)
class JobSpec:
    """What a job is to do."""

    kind: Kind
    project: int
    sender: str
    recipient: str
    message: str
    conversation: str
    """The conversation in which its turn runs. Aborting that conversation stops the job."""
    delegation: Delegation = field(default_factory=Delegation)
    """The limits of the sender."""
    background: bool = False
    state: Mapping[str, Any] = field(default_factory=dict)
    """JSON that belongs to the kind of job, such as a plan's finished steps."""
    owed: Owed | None = None
    """What to do when it ends, unless a caller takes the answer: "wake" the sender, or only "report"."""

    @property
    def turn_text(self) -> str:
        """The message as its recipient reads it."""
        is_handoff = self.kind != "dispatch"
        return addressed(self.sender, self.recipient, self.message) if is_handoff else self.message


@dataclass(frozen=True, kw_only=True)
class Job(JobSpec):
    id: int
    status: Status
    result: str
    outside: bool
    """Its message, state or result may repeat outside text."""
    started_at: float
    ended_at: float | None

    @property
    def depth(self) -> int:
        return self.delegation.depth + 1

    @property
    def turn_delegation(self) -> Delegation:
        """The limits of the recipient's turn."""
        return self.delegation if self.kind == "dispatch" else self.delegation.handed_on(self.id)

    @property
    def has_open_dispatch(self) -> bool:
        """Its recipient's plan or turn is running or paused, under the dispatcher."""
        return self.status in OPEN and "flow" in self.state and not self.state.get("dispatch_ended")

    @property
    def is_resumable(self) -> bool:
        """A hand-off that is paused only because it waits for another job is not."""
        return self.status == "paused" and self.has_open_dispatch

    @property
    def is_reported(self) -> bool:
        """Whether the owner is told how it ends."""
        return bool(self.delegation.asked_in) or self.sender == OWNER

    def described(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "kind": self.kind,
            "status": self.status,
            "partial": self.status == "done" and self.state.get("partial", False),
            "resumable": self.is_resumable,
            "project_id": self.project,
            "from": self.sender,
            "to": self.recipient,
            "message": self.message,
            "result": self.result,
            "background": self.background,
            "depth": self.depth,
            "parent": self.delegation.job,
            "conversation": self.conversation,
            "asked_in": self.delegation.asked_in,
            "plan": self.state.get("plan"),
            "started_at": self.started_at,
            "ended_at": self.ended_at,
        }


class JobStore:
    def __init__(self, database: Database, clock: Clock, feed: Feed) -> None:
        self._database = database
        self._clock = clock
        self._feed = feed
        self.is_stopping = False

    async def migrate(self) -> None:
        await self._database.migrate("team", Path(__file__).with_name("migrations"))
        await self._database.migrate("dispatch", Path(__file__).parent / "dispatch" / "migrations")

    async def recover(self) -> list[Job]:
        """Call once, at start. What can be resumed is paused, and the rest is lost.

        Returns the hand-offs that it paused.
        """
        for job in await self.matching("running"):
            if job.has_open_dispatch and job.state["answers"] and not job.state["plan"]:
                # Without a plan it cannot be resumed, so it is lost and its sender is told at once.
                await self.move(job.id, "lost", _RESTARTED)
            elif job.kind == "dispatch":
                await self.move(job.id, "paused", _RESTARTED)
        paused = []
        for job in await self.matching(*OPEN):
            if job.kind == "dispatch":
                continue
            if plans := await self.answering(job.id):
                why = f"{_RESTARTED} To go on: deskhand plan resume {plans[0].id}"
                paused.append(await self.move(job.id, "paused", why))
            else:
                await self.move(job.id, "lost", _RESTARTED)
        return list(filter(None, paused))

    def prepare_to_stop(self) -> None:
        """From now on an abandoned job stays recorded as running, so that the next start recovers it."""
        self.is_stopping = True

    async def abandon(self, id: int) -> None:
        """Cancel the job, because the turn that waited for it was stopped."""
        if not self.is_stopping:
            await self.owe(id, None)
            await self.move(id, "cancelled", "stopped")

    async def dispatches(self, project: int | None = None) -> list[Job]:
        """The jobs that have an open dispatch."""
        return [job for job in await self.matching(*OPEN, project=project) if job.has_open_dispatch]

    async def answering(self, handoff: int) -> list[Job]:
        """The jobs whose dispatch has yet to give the hand-off its answer. It may be one of them itself."""
        return [job for job in await self.dispatches() if job.state["answers"] == handoff]

    async def end_dispatch(self, job: Job, status: Status, result: str, outside: bool = False) -> None:
        """A hand-off stays open, because its answer may come from a later job. `Handoffs` ends it."""
        if job.kind == "dispatch" or status == "paused":
            await self.move(job.id, status, result, outside)
        else:
            write = partial(self.checkpoint, job.id, {"dispatch_ended": True}, outside)
            await self._database.retry_while_disk_full(write)

    async def open(self, spec: JobSpec) -> Job:
        values = vars(spec) | {
            "mandate": json.dumps(asdict(spec.delegation)),
            "state": json.dumps(spec.state),
            "outside": spec.delegation.outside,
            "started_at": self._clock.now(),
        }
        del values["delegation"]  # Its column is named `mandate`.
        [row] = await self._database.all(
            f"INSERT INTO jobs ({', '.join(values)}) VALUES (:{', :'.join(values)}) RETURNING *", values
        )
        return self._announced(row)

    async def get(self, id: int) -> Job | None:
        # As text, because SQLite takes no integer past 64 bits.
        row = await self._database.one("SELECT * FROM jobs WHERE id = ?", [str(id)])
        return _job(row) if row else None

    async def matching(
        self, *statuses: Status, project: int | None = None, sender: str | None = None, limit: int = -1
    ) -> list[Job]:
        """Newest first. With no status, any."""
        among = f"AND status IN ({', '.join('?' * len(statuses))})" if statuses else ""
        rows = await self._database.all(
            "SELECT * FROM jobs WHERE project = coalesce(?, project)"
            f" AND sender = coalesce(?, sender) COLLATE NOCASE {among} ORDER BY id DESC LIMIT ?",
            [project, sender, *statuses, limit],
        )
        return list(map(_job, rows))

    async def checkpoint(self, id: int, changes: Mapping[str, Any], outside: bool = False) -> None:
        """Set these keys of the job's state, and keep the others."""
        async with self._database.transaction():
            if job := await self.get(id):
                await self._database.run(
                    "UPDATE jobs SET state = ?, outside = outside OR ? WHERE id = ?",
                    [json.dumps({**job.state, **changes}), outside, id],
                )

    async def move(self, id: int, status: Status, result: str = "", outside: bool = False) -> Job | None:
        """Set the status. Return None if the job has ended or has it already, so only one resume wins."""
        write = partial(
            self._database.one,
            "UPDATE jobs SET status = :status, result = :result, outside = outside OR :outside,"
            " ended_at = :at WHERE id = :id AND ended_at IS NULL AND status != :status RETURNING *",
            {
                "id": id,
                "status": status,
                "result": result,
                "outside": outside,
                "at": None if status in OPEN else self._clock.now(),
            },
        )
        # Keep trying to record an end. Otherwise the sender would wait until the next restart.
        row = await (write() if status in OPEN else self._database.retry_while_disk_full(write))
        return self._announced(row) if row else None

    async def owing(self) -> list[Job]:
        rows = await self._database.all("SELECT * FROM jobs WHERE owed IS NOT NULL AND ended_at IS NOT NULL")
        return list(map(_job, rows))

    async def owe(self, id: int, owed: Owed | None) -> None:
        await self._database.run("UPDATE jobs SET owed = ? WHERE id = ?", [owed, id])

    def _announced(self, row: Row) -> Job:
        job = _job(row)
        self._feed.publish({"type": "background_job", "job": job.described()})
        return job


def _job(row: Row) -> Job:
    decoded = {
        "delegation": Delegation(**json.loads(row["mandate"])),
        "state": json.loads(row["state"]),
        "background": bool(row["background"]),
        "outside": bool(row["outside"]),
    }
    return Job(**{key: value for key, value in dict(row).items() if key != "mandate"} | decoded)


_RECAP_CHARS = 2000
_RESULT_CHARS = 16_000

_NO_ANSWER = {
    "failed": "failed",
    "timed_out": "ran past its time and was cut off",
    "cancelled": "was stopped on purpose, so do not start it again",
    "lost": "was lost to a restart and cannot be recovered",
}


def addressed(sender: str, recipient: str, message: str) -> str:
    return f"[{sender} to {recipient}] {message}"


def outcome_text(job: Job) -> str:
    """The result of a job that has ended or paused, as text for a model."""
    if job.status == "done":
        return job.result
    if job.status == "paused":
        return f"{job.result}\nJob {job.id} waits for the owner. You will be woken when it ends."
    return (
        f"Job {job.id} for {job.recipient} gave no answer: it {_NO_ANSWER[job.status]}. "
        f"It may be half done. Do not report it as done.\n{job.result}"
    ).strip()


def shortened(result: str) -> str:
    return ends(result, _RESULT_CHARS, "\n[…]\n")


def wake_up(job: Job) -> str:
    read_by = (
        "goes to your owner, so give them the result in it" if job.delegation.asked_in else "is only filed"
    )
    return (
        f"{addressed(job.recipient, job.sender, shortened(outcome_text(job)))}\n\n"
        f"That ends job {job.id}, in which you asked: {brief(job.message, _RECAP_CHARS)}\n"
        f"{job.recipient} is waiting for nothing, so do not answer it. Act on this if you need to. "
        f"What you write now is your own note, which {read_by}."
    )


def job_line(job: Job, now: float, doing: str = "") -> str:
    minutes, seconds = divmod(round((job.ended_at or now) - job.started_at), 60)
    line = f"Job {job.id}, {job.sender} to {job.recipient}: {job.status}, {minutes} min {seconds} s."
    return f"{line} Asked: {brief(job.message, 200)}" + (f"\nLatest step: {doing}" if doing else "")
