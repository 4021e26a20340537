"""The WhatsApp tools for other assistants. A call takes the same path, through the same gate, as our own."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from aiohttp import web

from agent.calls import CallRunner
from agent.channels import CHANNELS
from agent.engine import Origin
from agent.feed import Frame
from agent.messages import ToolCall
from agent.owner import Owner
from agent.system.background import Background, stop_tasks
from agent.system.errors import DeskhandError
from agent.tool import Effect, Intent, Output, Tool, as_written, changes_something
from agent.transcript import Transcript
from agent.turn import Context, Taint, Turn
from gateway.api.bodies import Body, body_of
from gateway.api.streams import stream_frames
from gateway.whatsapp.tools.reading import OTHER_ASSISTANT

_CHANNEL = replace(CHANNELS["routine"], name=OTHER_ASSISTANT)
# Another assistant's calls of one step arrive side by side, as separate requests.
_ALREADY_RUNNING = "Not run a second time: the same call is under way, and its result will say what happened."
_ALREADY_APPROVED = (
    "Not sent a second time: the owner approved this message after an earlier call, which you stopped "
    "waiting for. Its result: {}"
)
_UNKNOWN = "The call was interrupted. A send may still go: check before repeating it."
_REMEMBERED_SECONDS = 900


class _Call(Body):
    name: str
    arguments: dict[str, Any] | None = None


class _AbandonedSends:
    """Approved sends whose client left before the result. It does not know of them, and may call again."""

    def __init__(self, running: Background) -> None:
        self._running = running
        self._sends: dict[tuple[object, ...], asyncio.Future[Output]] = {}

    def guarded(self, tool: Tool) -> Tool:
        if tool.effect is not Effect.SEND_WHATSAPP:
            return tool
        return replace(tool, intend=partial(self._intend, tool), run=partial(self._run, tool))

    async def _intend(self, tool: Tool, context: Context, /, **arguments: Any) -> Intent:
        intent = await tool.intend(context, **arguments) if tool.intend else Intent()
        earlier = self._sends.get(intent.duplicate_key)
        if earlier is None or (earlier.done() and earlier.result().is_error):
            return intent
        return Intent(effect=Effect.STEER, subject=earlier)

    async def _run(self, tool: Tool, context: Context, /, **arguments: Any) -> Output:
        if isinstance(earlier := context.intent.subject, asyncio.Future):
            output: Output = await asyncio.shield(earlier)
            return replace(output, text=_ALREADY_APPROVED.format(output.text))
        loop = asyncio.get_running_loop()
        result: asyncio.Future[Output] = loop.create_future()

        async def send() -> None:
            output: str | Output = Output(_UNKNOWN, is_error=True)
            try:
                output = await tool.run(context, **arguments)
            except DeskhandError as error:
                output = Output(str(error), is_error=True)
            finally:
                result.set_result(Output(output) if isinstance(output, str) else output)

        self._running.start(send())
        try:
            return await asyncio.shield(result)
        except asyncio.CancelledError:
            if key := context.intent.duplicate_key:
                self._sends[key] = result
                loop.call_later(_REMEMBERED_SECONDS, self._sends.pop, key, None)
            raise


class WhatsAppToolRoutes:
    def __init__(self, tools: Mapping[str, Tool], calls: CallRunner, owner: Owner) -> None:
        self._calls = calls
        self._owner = owner
        self._running = Background()
        abandoned = _AbandonedSends(self._running)
        self._tools = {name: abandoned.guarded(tool) for name, tool in tools.items()}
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
