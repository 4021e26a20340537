"""Reading jobs, and the owner's ways to start one: a message, a runtime, a task's comment."""

from dataclasses import dataclass, replace
from typing import Any, get_args

from aiohttp import web

from agent.assistant import Assistant
from agent.events import Listener
from agent.gate import admit_runtime
from agent.jobs.handoffs import Caller, HandoffRequest
from agent.jobs.peers import Peer, Peers
from agent.jobs.runner import JobRunner
from agent.jobs.runtimes import Runtimes
from agent.jobs.store import OPEN, OWNER, Job, Status
from agent.owner import Owner
from agent.projects.registry import Projects
from agent.team.comments import Comments
from gateway.api.bodies import DelegatedBody, body_of, whole_number
from gateway.api.errors import ApiError
from gateway.api.streams import Send, Streams

MAX_LISTED = 500


class _Comment(DelegatedBody):
    text: str


class _Run(_Comment):
    to: str
    project: str | int | None = None
    background: bool = False
    can_answer: bool = False


class _Send(_Run):
    sender: str
    deliver: bool = False
    followup: bool = False


@dataclass(frozen=True)
class JobRoutes:
    jobs: JobRunner
    assistant: Assistant
    projects: Projects
    peers: Peers
    runtimes: Runtimes
    comments: Comments
    owner: Owner
    streams: Streams

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/jobs", self._list),
            web.get("/api/jobs/{id}", self._read),
            web.post("/api/send", self._send),
            web.post("/api/run", self._run),
            web.post(r"/api/tasks/{id:\d{1,18}}/comments", self._comment),
        ]

    async def _list(self, request: web.Request) -> web.Response:
        query = request.query
        statuses = [status for status in get_args(Status) if query.get("status", status) == status]
        if not statuses:
            raise ApiError(400, f"status must be one of {', '.join(get_args(Status))}")
        if query.get("open", "0") not in ("0", "1", "true", "false"):
            raise ApiError(400, "open must be 1 or 0")
        if query.get("open") in ("1", "true"):
            statuses = [status for status in statuses if status in OPEN]
        project = self.projects.find(query["project_id"]).id if "project_id" in query else None
        sender = query.get("from")
        jobs = (
            await self.jobs.store.matching(*statuses, project=project, sender=sender, limit=MAX_LISTED)
            if statuses
            else []
        )
        return web.json_response({"jobs": [self._shown(job) for job in jobs]})

    async def _read(self, request: web.Request) -> web.Response:
        given = request.match_info["id"]
        id = whole_number(given)
        job = await self.jobs.store.get(id) if id else None
        if job is None:
            raise ApiError(404, f"There is no job {given[:40]}")
        return web.json_response(self._shown(job))

    def _shown(self, job: Job) -> dict[str, Any]:
        is_running = job.status == "running"
        return job.described() | {
            "waits_for": self.assistant.waits_for(job.conversation) if is_running else None,
            "stopping": is_running and self.jobs.dispatcher.is_stopping(job),
        }

    async def _send(self, request: web.Request) -> web.StreamResponse:
        body = await body_of(request, _Send)
        if body.project is None:
            sender = self.peers.anywhere(body.sender)
        else:
            sender = self.peers.find(self.projects.find(body.project), body.sender)
        if sender.kind == "agent" or body.project is not None:
            peer = self.peers.find(sender.project, body.to)
        else:
            peer = self.peers.anywhere(body.to)
        agent = self.projects.agent(sender.project, sender.name) if sender.kind == "agent" else None
        delegation = self.assistant.delegation_of(sender.project, agent, body.given())
        delegation = replace(delegation, outside=delegation.outside or sender.kind == "runtime")
        handoff = HandoffRequest(
            sender.name, peer, body.text, delegation, body.followup, wake=sender.kind != "runtime"
        )
        if body.deliver or body.background:
            return await self._start(request, handoff, body)
        await self.jobs.handoffs.file(handoff)
        return web.json_response({"conversation": handoff.thread})

    async def _run(self, request: web.Request) -> web.StreamResponse:
        body = await body_of(request, _Run)
        peer = Peer("runtime", self.runtimes.named(body.to), self.projects.find(body.project))
        return await self._start(request, HandoffRequest(OWNER, peer, body.text, body.given()), body)

    async def _start(self, request: web.Request, handoff: HandoffRequest, body: _Run) -> web.StreamResponse:
        handoffs = self.jobs.handoffs
        if handoff.peer.kind == "runtime":
            admit_runtime(handoff.delegation, handoff.peer.name)

        async def work(owner: Owner | None, listener: Listener, _: Send) -> dict[str, Any]:
            # An agent must not wait for another from inside its own thread, even through a shell command.
            if body.background or handoff.delegation.job:
                return (await handoffs.leave_running(handoff)).described()
            caller = Caller(owner or self.owner, body.can_answer, listener)
            return (await handoffs.wait_for(handoff, caller)).described()

        return await self.streams.run(request, {"type": "started"}, body.can_answer, work)

    async def _comment(self, request: web.Request) -> web.Response:
        body, id = await body_of(request, _Comment), int(request.match_info["id"])
        comments = self.comments
        peers = await comments.mentioned(id, OWNER, body.text)
        return web.json_response({"text": await comments.add(id, OWNER, body.text, body.given(), peers)})
