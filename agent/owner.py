"""The two things that a turn may ask the owner for: an approval, and answers to questions."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from agent.system.errors import DeskhandError


class Consent(StrEnum):
    ONCE = "once"
    THIS_TURN = "turn"
    NO = "no"


@dataclass(frozen=True)
class Approval:
    tool: str
    summary: str
    """Exactly what will run. Show all of it, as literal text."""
    reason: str
    """The name of a gate.Reason."""
    choices: tuple[Consent, ...]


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
