"""Routes that run an agent for its declared outputs (yields), and resume or cancel that run."""

from dataclasses import replace
from typing import Any

from aiohttp import web
from pydantic import ConfigDict, Field, JsonValue

from agent.assistant import TurnRequest
from agent.jobs.dispatch.record import Dispatch
from agent.jobs.runner import JobRunner
from agent.jobs.store import Job
from agent.projects.agents import Agent
from agent.projects.registry import Projects
from agent.store.conversations import new_conversation_id
from gateway.api.bodies import Body, body_of
from gateway.api.chat import ChatRoutes
from gateway.api.errors import ApiError, or_not_found

_DISPATCH = "/api/projects/{project}/agents/{agent}/dispatch"
_PLAN = r"/api/plans/{id:\d{1,18}}"


class _Delivery(Body):
    model_config = ConfigDict(validate_by_name=True)

    stream: bool = False
    deltas: bool = True
    can_answer: bool = False


class _DispatchBody(_Delivery):
    input_data: dict[str, JsonValue]
    session_id: str | None = Field(None, min_length=1, max_length=200)


class _Resume(_Delivery):
    message: str = ""


class _Session(Body):
    model_config = ConfigDict(validate_by_name=True)

    session_id: str


class _ResumeInSession(_Resume, _Session):
    pass


class DispatchRoutes:
    def __init__(self, jobs: JobRunner, projects: Projects, chat: ChatRoutes) -> None:
        self._jobs = jobs
        self._dispatcher = jobs.dispatcher
        self._projects = projects
        self._chat = chat

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post(_DISPATCH, self._dispatch),
            web.post(f"{_DISPATCH}/resume", self._resume_in_session),
            web.post(f"{_DISPATCH}/cancel", self._cancel_in_session),
            web.get("/api/plans", self._list),
            web.post(f"{_PLAN}/resume", self._resume),
            web.post(f"{_PLAN}/cancel", self._cancel),
        ]

    async def _dispatch(self, request: web.Request) -> web.StreamResponse:
        project, agent = self._addressed(request)
        body = await body_of(request, _DispatchBody)
        turn_request = self._dispatcher.request(
            project, agent, body.input_data, body.session_id or new_conversation_id()
        )
        return await self._answer(request, turn_request, body)

    async def _resume_in_session(self, request: web.Request) -> web.StreamResponse:
        body = await body_of(request, _ResumeInSession)
        paused = [job for job in await self._in_session(request, body) if job.is_resumable]
        if len(paused) != 1:
            ids = ", ".join(str(job.id) for job in paused)
            several = f"Several jobs are paused in that session ({ids}): resume one at /api/plans/ID/resume"
            raise ApiError(409, several if paused else "That agent has nothing paused in that session")
        return await self._answer(request, self._dispatcher.resumption(paused[0], body.message), body)

    async def _cancel_in_session(self, request: web.Request) -> web.Response:
        jobs = await self._in_session(request, await body_of(request, _Session))
        return web.json_response(
            {"cancelled": [job.id for job in jobs if await self._dispatcher.cancel(job)]}
        )

    async def _list(self, request: web.Request) -> web.Response:
        return web.json_response({"plans": [job.described() for job in await self._jobs.store.dispatches()]})

    async def _resume(self, request: web.Request) -> web.StreamResponse:
        job, body = await self._numbered(request), await body_of(request, _Resume)
        if job.status != "paused":
            raise ApiError(409, f"Plan {job.id} is not paused: it is {job.status}")
        if not job.is_resumable:
            raise ApiError(409, f"Job {job.id} waits for another plan: see `deskhand plan list`")
        return await self._answer(request, self._dispatcher.resumption(job, body.message), body)

    async def _cancel(self, request: web.Request) -> web.Response:
        job = await self._numbered(request)
        if not await (self._dispatcher.cancel(job) if job.has_open_dispatch else self._jobs.cancel(job)):
            raise ApiError(409, f"Plan {job.id} has ended already: it is {job.status}")
        return web.json_response({"cancelled": [job.id]})

    async def _answer(
        self, request: web.Request, turn_request: TurnRequest, body: _Delivery
    ) -> web.StreamResponse:
        turn_request = replace(turn_request, watched=True)
        if body.stream:
            return await self._chat.stream(request, turn_request, body.can_answer, body.deltas)
        answer: dict[str, Any] = await self._chat.answer(turn_request)
        return web.json_response(answer["result"] or {"_status": "cancelled", "_status_reason": ["stopped"]})

    def _addressed(self, request: web.Request) -> tuple[int, Agent]:
        with or_not_found():
            project = self._projects.find(request.match_info["project"])
            return project.id, self._projects.agent(project, request.match_info["agent"])

    async def _numbered(self, request: web.Request) -> Job:
        with or_not_found():
            return await self._dispatcher.find(int(request.match_info["id"]))

    async def _in_session(self, request: web.Request, body: _Session) -> list[Job]:
        """The agent's own open jobs, and those that its result has been passed on to."""
        project, agent = self._addressed(request)
        return [
            job
            for job in await self._jobs.store.dispatches(project)
            if (each := Dispatch.of(job)).session == body.session_id
            and agent.name in (job.recipient, *each.trail)
        ]
