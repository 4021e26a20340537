"""The owner's turns over HTTP, blocking or streamed."""

import re
from dataclasses import asdict, replace
from typing import Annotated, Any, Literal

from aiohttp import web
from pydantic import AfterValidator, Field, PositiveInt

from agent.assistant import Assistant, TurnRequest, TurnResult
from agent.channels import requested_channel
from agent.engine import ModelChoice
from agent.events import Listener
from agent.messages import AssistantMessage, UserMessage
from agent.owner import Owner
from agent.projects.registry import Projects
from agent.store.conversations import new_conversation_id
from gateway.api.access import CALLER, count_request, open_to_bridges
from gateway.api.alerts import CHAT_PATH, Alerts, names_whatsapp
from gateway.api.bodies import Body, DelegatedBody, Text, parse_body, read_body
from gateway.api.errors import or_not_found
from gateway.api.streams import Send, Streams

MAX_PREVIOUS_MESSAGES = 2000


def _usable_id(text: str) -> str:
    if not re.fullmatch(r"\w[\w.:-]{0,99}", text):
        raise ValueError("must be up to 100 letters, digits and _.:- with no spaces")
    return text


class _Earlier(Body):
    role: Literal["user", "assistant"]
    content: Text


class ChatBody(DelegatedBody):
    prompt: Text
    channel: str | None = None
    conversation: Annotated[str, AfterValidator(_usable_id)] | None = None
    agent: str | None = None
    model: str | None = None
    max_iters: int | None = Field(None, ge=0, le=10_000)
    max_tokens: PositiveInt | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    previous_messages: list[_Earlier] | None = Field(None, max_length=MAX_PREVIOUS_MESSAGES)
    can_answer: bool = False
    deltas: bool = True


class ChatRoutes:
    def __init__(self, assistant: Assistant, projects: Projects, alerts: Alerts, streams: Streams) -> None:
        self._assistant = assistant
        self._projects = projects
        self._alerts = alerts
        self._streams = streams
        self._running_in: list[str] = []

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post(CHAT_PATH, self._receive),
            web.get(CHAT_PATH, self._receive, allow_head=False),
            web.post(f"{CHAT_PATH}/stream", self._receive, name="stream"),
        ]

    def abort_all(self) -> None:
        """Stop the turns that these routes started, so that their clients get an answer before shutdown."""
        for conversation in set(self._running_in):
            self._assistant.abort(conversation)

    @open_to_bridges
    async def _receive(self, request: web.Request) -> web.StreamResponse:
        if not request[CALLER].is_owner:
            return await self._alerts.receive(request)
        raw = await read_body(request)
        if names_whatsapp(request, raw):
            return await self._alerts.accept(request, raw)
        count_request(request)
        if request.method != "POST":
            raise web.HTTPMethodNotAllowed(request.method, ["POST"])
        body = parse_body(raw, ChatBody)
        turn_request = self._turn_request(body, request.match_info["project"])
        if request.match_info.route.name == "stream":
            return await self.stream(request, turn_request, body.can_answer, body.deltas)
        return web.json_response(await self.answer(turn_request))

    def _turn_request(self, body: ChatBody, project: str) -> TurnRequest:
        with or_not_found():
            found = self._projects.find(project)
            if body.agent and project == "0":
                found = self._projects.default_for(body.agent)
        return TurnRequest(
            body.prompt,
            requested_channel(body.channel or "api"),
            body.conversation or new_conversation_id(),
            found.id,
            body.agent,
            ModelChoice(
                only=(body.model,) if body.model else (),
                temperature=body.temperature,
                max_tokens=body.max_tokens,
            ),
            body.max_iters,
            [
                UserMessage(said.content) if said.role == "user" else AssistantMessage(said.content)
                for said in body.previous_messages or ()
            ],
            delegation=body.for_a_turn(),
        )

    async def answer(self, turn_request: TurnRequest) -> dict[str, Any]:
        self._running_in.append(turn_request.conversation)
        try:
            return self._result(await self._assistant.answer(turn_request))
        finally:
            self._running_in.remove(turn_request.conversation)

    async def stream(
        self, request: web.Request, turn_request: TurnRequest, can_answer: bool, deltas: bool
    ) -> web.StreamResponse:
        async def work(owner: Owner | None, listener: Listener, _: Send) -> dict[str, Any]:
            return await self.answer(replace(turn_request, owner=owner, listener=listener, stream=deltas))

        started = {"type": "started", "conversation": turn_request.conversation}
        return await self._streams.run(request, started, can_answer, work)

    def _result(self, answer: TurnResult) -> dict[str, Any]:
        outcome = answer.outcome
        return {
            "text": outcome.text,
            "name": answer.name,
            "model": outcome.model,
            "conversation": answer.conversation,
            "ending": outcome.ending,
            "result": outcome.result,
            "usage": asdict(outcome.usage),
            "trace": [
                {key: value for key, value in vars(call).items() if key != "type"} for call in outcome.trace
            ],
            "files": [self._streams.media.describe(file) for file in outcome.files],
            "notes": outcome.notes,
            "judge": [asdict(verdict) for verdict in outcome.verdicts],
        }
