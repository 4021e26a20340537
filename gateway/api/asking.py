"""Approvals and questions for a streaming client: asked in its stream, answered on a route."""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Annotated

from aiohttp import web
from pydantic import Field

from agent.feed import Frame
from agent.owner import Approval, Consent, Question, Unanswered
from agent.system.clock import Clock
from gateway.api.bodies import Body, body_of
from gateway.api.errors import ApiError

ANSWER_SECONDS = 30 * 60
_REMEMBERED = 1000


class _Choice(Body):
    choice: Consent


class _Answers(Body):
    answers: list[Annotated[str, Field(max_length=10_000)]]


@dataclass
class _Ask:
    frame: Frame
    answers: list[str] = field(default_factory=list)
    answered: asyncio.Event = field(default_factory=asyncio.Event)


class Asks:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._open: dict[str, _Ask] = {}
        self._closed: dict[str, str] = {}
        """Why each of the latest can no longer be answered."""

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/api/approvals/{id}", self._choose), web.post("/api/questions/{id}", self._answer)]

    async def put(self, frame: Frame, send: Callable[[Frame], None]) -> list[str]:
        """Send the frame and wait for its answers."""
        ask_id, ask = secrets.token_hex(8), _Ask(frame)
        self._open[ask_id] = ask
        send({**frame, "id": ask_id})
        try:
            await self._clock.wait(ask.answered, ANSWER_SECONDS)
            if not ask.answered.is_set():
                self._close(ask_id, "the time to answer ran out")
                send({"type": "expired", "id": ask_id})
                raise Unanswered("The owner did not answer in time.")
            return ask.answers
        finally:
            self._close(ask_id, "its turn has ended")

    async def _choose(self, request: web.Request) -> web.Response:
        choice = (await body_of(request, _Choice)).choice
        ask = self._waiting(request, "approval")
        if choice not in ask.frame["choices"]:
            raise ApiError(400, f"choice must be one of {', '.join(ask.frame['choices'])}")
        return self._settle(request, ask, [choice])

    async def _answer(self, request: web.Request) -> web.Response:
        answers = (await body_of(request, _Answers)).answers
        ask = self._waiting(request, "questions")
        if len(answers) != len(ask.frame["questions"]):
            raise ApiError(400, f"answers must hold one for each question: {len(ask.frame['questions'])}")
        return self._settle(request, ask, answers)

    def _waiting(self, request: web.Request, kind: str) -> _Ask:
        ask_id = request.match_info["id"]
        if ask_id in self._closed:
            raise ApiError(410, f"This answer changed nothing: {self._closed[ask_id]}")
        ask = self._open.get(ask_id)
        if ask is None or ask.frame["type"] != kind:
            raise ApiError(404, "This answer changed nothing: the id is unknown, or from before a restart")
        return ask

    def _settle(self, request: web.Request, ask: _Ask, answers: list[str]) -> web.Response:
        ask.answers = answers
        ask.answered.set()
        self._close(request.match_info["id"], "it was answered already")
        return web.json_response({"accepted": True})

    def _close(self, ask_id: str, why: str) -> None:
        if self._open.pop(ask_id, None):
            self._closed[ask_id] = why
            if len(self._closed) > _REMEMBERED:
                del self._closed[next(iter(self._closed))]


@dataclass(frozen=True)
class StreamingOwner:
    """The owner, at the far end of one stream."""

    asks: Asks
    send: Callable[[Frame], None]

    async def approve(self, approval: Approval) -> Consent:
        [choice] = await self.asks.put({"type": "approval", **asdict(approval)}, self.send)
        return Consent(choice)

    async def ask(self, questions: Sequence[Question]) -> list[str]:
        frame = {"type": "questions", "questions": [asdict(question) for question in questions]}
        return await self.asks.put(frame, self.send)
