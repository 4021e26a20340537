"""Routes for rooms. To stop the replies to a message, abort the room's conversation."""

from contextlib import aclosing
from dataclasses import asdict
from typing import Any

from aiohttp import web

from agent.events import Listener
from agent.owner import Owner
from agent.projects.registry import Projects
from agent.team.rooms import Room, Rooms
from gateway.api.bodies import Body, DelegatedBody, Text, body_of
from gateway.api.errors import ApiError
from gateway.api.streams import Send, Streams


class _NewRoom(Body):
    name: str
    members: list[str]
    project: str | int | None = None


class _Line(DelegatedBody):
    prompt: Text
    can_answer: bool = False


class RoomRoutes:
    def __init__(self, rooms: Rooms, projects: Projects, streams: Streams) -> None:
        self._rooms = rooms
        self._projects = projects
        self._streams = streams

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/rooms", self._list),
            web.post("/api/rooms", self._create),
            web.get("/api/rooms/{name}", self._read),
            web.delete("/api/rooms/{name}", self._remove),
            web.post("/api/rooms/{name}/stream", self._say),
        ]

    async def _list(self, request: web.Request) -> web.Response:
        return web.json_response({"rooms": [asdict(room) for room in await self._rooms.all()]})

    async def _create(self, request: web.Request) -> web.Response:
        body = await body_of(request, _NewRoom)
        room = await self._rooms.create(self._projects.find(body.project), body.name, body.members)
        return web.json_response(asdict(room), status=201)

    async def _read(self, request: web.Request) -> web.Response:
        room = await self._find(request)
        lines = [{"name": name, "text": text} for name, text in await self._rooms.lines(room)]
        return web.json_response({**asdict(room), "lines": lines})

    async def _remove(self, request: web.Request) -> web.Response:
        await self._rooms.remove(await self._find(request))
        return web.json_response({"deleted": True})

    async def _say(self, request: web.Request) -> web.StreamResponse:
        room, line = await self._find(request), await body_of(request, _Line)

        async def work(owner: Owner | None, listener: Listener, send: Send) -> dict[str, Any]:
            said = []
            async with aclosing(
                self._rooms.say(room, line.prompt, line.for_a_turn(), owner, listener)
            ) as replies:
                async for reply in replies:
                    outcome = reply.outcome
                    shown = {"name": reply.name, "text": outcome.text, "ending": outcome.ending}
                    said.append(
                        shown | {"notes": outcome.notes, "error": reply.error, "usage": asdict(outcome.usage)}
                    )
                    send({"type": "reply", **said[-1]})
            return {"replies": said}

        first = {"type": "started", "conversation": room.conversation}
        return await self._streams.run(request, first, line.can_answer, work)

    async def _find(self, request: web.Request) -> Room:
        room = await self._rooms.find(request.match_info["name"])
        if room is None:
            raise ApiError(404, f"There is no room {request.match_info['name'][:80]!r}")
        return room
