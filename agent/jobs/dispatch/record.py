"""The state that is stored with a job that the dispatcher runs."""

import hashlib
import secrets
from typing import Any

from pydantic import Field

from agent.engine import ModelChoice
from agent.jobs.store import Job
from agent.messages import AttachedFile
from agent.plan.record import Plan, Record


class Dispatch(Record):
    session: str
    input_data: dict[str, Any]
    channel: str
    flow: str = Field(default_factory=lambda: secrets.token_hex(8))
    """An id shared by a dispatch and all the dispatches that its result is forwarded to."""
    trail: list[str] = Field(default_factory=list)
    """The agents that the work passed through before this one."""
    upstream_yields: dict[str, dict[str, Any]] = Field(default_factory=dict)
    attachments: tuple[AttachedFile, ...] = ()
    choice: ModelChoice = Field(default_factory=ModelChoice)
    plan: Plan | None = None
    resumes: int = 0
    answers: int | None = None
    """The id of the hand-off that this dispatch answers: its own job, or the first one in its chain."""

    @classmethod
    def of(cls, job: Job) -> "Dispatch":
        return cls.model_validate(job.state)

    def saved(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


def conversation_of(project: int, session: str, agent: str) -> str:
    """Each agent has one conversation in a session."""
    return f"{agent}-{hashlib.sha256(f'{project}/{session}'.encode()).hexdigest()[:16]}"
