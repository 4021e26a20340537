"""The WhatsApp tools for other assistants. A call takes the same path, through the same gate, as our own."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from aiohttp import web

from agent.calls import CallRunner
from agent.channels import CHANNELS
from agent.engine import Origin
from agent.feed import Frame
from agent.messages import ToolCall
from agent.owner import Owner
from agent.system.background import Background, stop_tasks
from agent.tool import Intent, Tool, as_written, changes_something
from agent.transcript import Transcript
from agent.turn import Taint, Turn
from gateway.api.bodies import Body, body_of
from gateway.api.streams import stream_frames
from gateway.whatsapp.tools.reading import OTHER_ASSISTANT

_CHANNEL = replace(CHANNELS["routine"], name=OTHER_ASSISTANT)
# Another assistant's calls of one step arrive side by side, as separate requests.
_ALREADY_RUNNING = "Not run a second time: the same call is under way, and its result will say what happened."


class _Call(Body):
    name: str
    arguments: dict[str, Any] | None = None


class WhatsAppToolRoutes:
    def __init__(self, tools: Mapping[str, Tool], calls: CallRunner, owner: Owner) -> None:
        self._tools = tools
        self._calls = calls
        self._owner = owner
        self._running = Background()
        self._running_changes: set[str] = set()

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/whatsapp/tools", self._list), web.post("/api/whatsapp/tools", self._call)]

    def abort_all(self) -> None:
        self._running.cancel()

    async def _list(self, request: web.Request) -> web.Response:
        return web.json_response({"tools": [asdict(tool.signature.schema) for tool in self._tools.values()]})

    async def _call(self, request: web.Request) -> web.StreamResponse:
        """A stream, since an approval may take long. A client that leaves withdraws it."""
        body = await body_of(request, _Call)
        turn = Turn(
            _CHANNEL,
            Origin(_CHANNEL.name, _CHANNEL.watched),
            "",
            Transcript(),
            dict(self._tools),
            owner=self._owner,
            # There is no knowing what the other assistant has read.
            taint=Taint(outside_text=True),
        )
        frames: asyncio.Queue[Frame] = asyncio.Queue()

        tool, mark = self._tools.get(body.name), as_written(body.model_dump())
        if mark in self._running_changes:
            frames.put_nowait({"type": "result", "text": _ALREADY_RUNNING, "is_error": True})
            return await stream_frames(request, frames, until=("result",))
        if tool and changes_something(tool, Intent()):
            self._running_changes.add(mark)

        async def work() -> None:
            text, is_error = "The daemon stopped. A send may still go: check before repeating it.", True
            try:
                await self._calls.run(turn, [ToolCall("call", body.name, json.dumps(body.arguments or {}))])
                [finished] = turn.outcome.trace
                text, is_error = finished.result, finished.is_error
            finally:
                frames.put_nowait({"type": "result", "text": text, "is_error": is_error})

        task = self._running.start(work())
        try:
            return await stream_frames(request, frames, until=("result",))
        finally:
            self._running_changes.discard(mark)
            await stop_tasks(task)
