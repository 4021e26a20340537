"""The approvals and questions that wait for the owner's answer, wherever they are shown."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto

from agent.owner import Approval, Question
from agent.system.clock import Clock

_MAX_ENDINGS_KEPT = 1000
_WATCHED_SECONDS = 60

QUESTION_TOPIC = "request"


def notice_key(question_id: str) -> str:
    return f"{QUESTION_TOPIC}:{question_id}"


class AskedIn(Enum):
    API_STREAM = auto()
    TELEGRAM_CHAT = auto()
    BACKGROUND = auto()
    """A job or a routine asks. These are shown on Telegram, and the approvals also in the console."""


class QuestionEnding(Enum):
    ANSWERED = auto()
    TIMED_OUT = auto()
    STOPPED = auto()


@dataclass
class OpenQuestion:
    content: Approval | tuple[Question, ...]
    asked_in: AskedIn
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    answers: list[str] = field(default_factory=list)
    """One answer for each question. For an approval, the value of the chosen Consent."""
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    answered_in_api: bool = False
    """The answer did not come from Telegram, so a notice there still has to be closed."""


class OpenQuestions:
    """Each question ends once: it is answered, its time runs out, or the work that asked it stops."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._open: dict[str, OpenQuestion] = {}
        self._endings: dict[str, QuestionEnding] = {}
        self._listed_at = float("-inf")

    @property
    def console_is_open(self) -> bool:
        """A console or another client has just listed the background approvals, so it can answer one."""
        return self._clock.now() - self._listed_at < _WATCHED_SECONDS

    def background_approvals(self) -> dict[str, Approval]:
        self._listed_at = self._clock.now()
        waiting = self.asked_in(AskedIn.BACKGROUND).items()
        return {id: each.content for id, each in waiting if isinstance(each.content, Approval)}

    def asked_in(self, *places: AskedIn) -> dict[str, OpenQuestion]:
        """The open questions of these places, by id, oldest first."""
        return {id: question for id, question in self._open.items() if question.asked_in in places}

    def ending_of(self, id: str) -> QuestionEnding | None:
        """How a recent question ended."""
        return self._endings.get(id)

    @contextmanager
    def opened(self, question: OpenQuestion) -> Iterator[None]:
        """Enter this before showing the question, so that even a quick answer finds it."""
        self._open[question.id] = question
        try:
            yield
        finally:
            self._end(question, QuestionEnding.STOPPED)

    async def wait(self, question: OpenQuestion, seconds: float) -> bool:
        """Return whether the owner answered in time."""
        await self._clock.wait(question.answered, seconds)
        self._end(question, QuestionEnding.TIMED_OUT)
        return question.answered.is_set()

    def answer(self, question: OpenQuestion, answers: list[str]) -> None:
        question.answers = answers
        question.answered.set()
        self._end(question, QuestionEnding.ANSWERED)

    def _end(self, question: OpenQuestion, ending: QuestionEnding) -> None:
        """Only the first ending counts."""
        if self._open.pop(question.id, None):
            self._endings[question.id] = ending
            if len(self._endings) > _MAX_ENDINGS_KEPT:
                del self._endings[next(iter(self._endings))]
