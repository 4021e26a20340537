"""Approvals and questions for an API client. They are sent in its stream and answered on a route."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Annotated

from aiohttp import web
from pydantic import Field

from agent.feed import Frame
from agent.language import Sentence
from agent.owner import Approval, Consent, Question, Unanswered
from agent.reasons import why_asked
from gateway.api.bodies import Body, body_of
from gateway.api.errors import ApiError
from gateway.owner.questions import AskedIn, OpenQuestion, OpenQuestions, QuestionEnding

ANSWER_SECONDS = 30 * 60

_UNKNOWN = Sentence("This answer changed nothing: the id is unknown, or from before a restart")
_TOO_LATE = {
    QuestionEnding.ANSWERED: Sentence("it was answered already"),
    QuestionEnding.TIMED_OUT: Sentence("the time to answer ran out"),
    QuestionEnding.STOPPED: Sentence("its turn has ended"),
}


class _ConsentBody(Body):
    choice: Consent


class _Answers(Body):
    answers: list[Annotated[str, Field(max_length=10_000)]]


class AnswerRoutes:
    def __init__(self, questions: OpenQuestions) -> None:
        self._questions = questions

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/approvals", self._list),
            web.post("/api/approvals/{id}", self._choose),
            web.post("/api/questions/{id}", self._answer),
        ]

    async def _list(self, request: web.Request) -> web.Response:
        return web.json_response({"approvals": background_approvals(self._questions)})

    async def _choose(self, request: web.Request) -> web.Response:
        choice = (await body_of(request, _ConsentBody)).choice
        question = self._find(request)
        if not isinstance(question.content, Approval):
            raise ApiError(404, _UNKNOWN)
        if choice not in question.content.choices:
            raise ApiError(400, f"choice must be one of {', '.join(question.content.choices)}")
        question.answered_in_api = True
        self._questions.answer(question, [choice])
        return web.json_response({"accepted": True})

    async def _answer(self, request: web.Request) -> web.Response:
        answers = (await body_of(request, _Answers)).answers
        question = self._find(request)
        if isinstance(question.content, Approval):
            raise ApiError(404, _UNKNOWN)
        if len(answers) != len(question.content):
            raise ApiError(400, f"answers must hold one for each question: {len(question.content)}")
        self._questions.answer(question, answers)
        return web.json_response({"accepted": True})

    def _find(self, request: web.Request) -> OpenQuestion:
        id = request.match_info["id"]
        if ending := self._questions.ending_of(id):
            raise ApiError(410, Sentence("This answer changed nothing: {cause}", cause=_TOO_LATE[ending]))
        if question := self._questions.asked_in(AskedIn.API_STREAM).get(id):
            return question
        question = self._questions.asked_in(AskedIn.BACKGROUND).get(id)
        if question and isinstance(question.content, Approval):
            return question
        raise ApiError(404, _UNKNOWN)


def background_approvals(questions: OpenQuestions) -> list[Frame]:
    """The approvals that jobs and routines wait for, oldest first."""
    return [
        {**_described(approval), "id": id, "new_conversation_helps": False}
        for id, approval in questions.background_approvals().items()
    ]


def _described(approval: Approval) -> Frame:
    return {**asdict(approval), "why": why_asked(approval, "en")}


@dataclass(frozen=True)
class StreamingOwner:
    """Asks the owner through the stream of one request."""

    questions: OpenQuestions
    send: Callable[[Frame], None]

    async def approve(self, approval: Approval) -> Consent:
        [choice] = await self._ask(approval, {"type": "approval", **_described(approval)})
        return Consent(choice)

    async def ask(self, questions: Sequence[Question]) -> list[str]:
        frame = {"type": "questions", "questions": [asdict(question) for question in questions]}
        return await self._ask(tuple(questions), frame)

    async def _ask(self, content: Approval | tuple[Question, ...], frame: Frame) -> list[str]:
        question = OpenQuestion(content, AskedIn.API_STREAM)
        with self.questions.opened(question):
            self.send({**frame, "id": question.id})
            if await self.questions.wait(question, ANSWER_SECONDS):
                return question.answers
        self.send({"type": "expired", "id": question.id})
        raise Unanswered("The owner did not answer in time.")
