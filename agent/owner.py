"""The two things that a turn may ask the owner for: an approval, and answers to questions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, Protocol

from agent.system.errors import DeskhandError


class Consent(StrEnum):
    ONCE = "once"
    THIS_TURN = "turn"
    NO = "no"


@dataclass(frozen=True)
class Source:
    """Where outside text came from, such as a page and its address."""

    kind: str
    name: str


@dataclass(frozen=True)
class Approval:
    tool: str
    summary: str
    """Exactly what will run. Show all of it, as literal text."""
    reason: str
    """The name of a reasons.Reason."""
    choices: tuple[Consent, ...]
    source: Source | None = field(default=None, kw_only=True)
    """Set if outside text is the reason, and its source is known."""
    new_conversation_helps: bool = field(default=False, kw_only=True)
    """The same call would run unasked in a new conversation."""


@dataclass(frozen=True)
class Question:
    question: str
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class NamedApproval(Approval):
    key: str
    """See `Intent.key`."""


@dataclass(frozen=True)
class NamedQuestion(Question):
    key: str = ""


class Unanswered(DeskhandError):
    """The owner could not be reached, or let the time run out."""


class Owner(Protocol):
    async def approve(self, approval: Approval) -> Consent:
        """Wait for the owner's choice, or raise Unanswered."""

    async def ask(self, questions: Sequence[Question]) -> list[str]:
        """Wait for one answer to each question, or raise Unanswered."""


Awaited = Literal["approval", "answer"]


@dataclass
class AwaitedOwner:
    """Asks the owner, and remembers meanwhile what the turn waits for."""

    owner: Owner
    awaited: list[Awaited] = field(default_factory=list)

    async def approve(self, approval: Approval) -> Consent:
        with self._waiting_for("approval"):
            return await self.owner.approve(approval)

    async def ask(self, questions: Sequence[Question]) -> list[str]:
        with self._waiting_for("answer"):
            return await self.owner.ask(questions)

    @contextmanager
    def _waiting_for(self, what: Awaited) -> Iterator[None]:
        self.awaited.append(what)
        try:
            yield
        finally:
            self.awaited.remove(what)
