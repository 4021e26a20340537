"""Work that a client follows as it happens, answering its approvals and questions."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from agent.events import Event, FileShared, Listener
from agent.feed import Frame
from agent.owner import Owner
from agent.system.background import background_tasks
from gateway.api.asking import StreamingOwner
from gateway.api.errors import as_api_error
from gateway.api.media import MediaRoutes
from gateway.owner.questions import OpenQuestions

Send = Callable[[Frame], None]
StreamedWork = Callable[[Owner | None, Listener, Send], Awaitable[dict[str, Any]]]

# Proxies drop a connection that stays silent, commonly after a minute.
_PING_SECONDS = 20


@dataclass(frozen=True)
class Streams:
    questions: OpenQuestions
    media: MediaRoutes

    async def run(
        self, request: web.Request, first: Frame, can_answer: bool, work: StreamedWork
    ) -> web.StreamResponse:
        """A client that hangs up stops the work."""
        frames: asyncio.Queue[Frame] = asyncio.Queue()
        send = frames.put_nowait

        def relay(event: Event) -> None:
            send(self.media.describe(event) if isinstance(event, FileShared) else vars(event))

        async def work_and_close() -> None:
            try:
                result = await work(StreamingOwner(self.questions, send) if can_answer else None, relay, send)
            except Exception as error:
                failure = as_api_error(error)
                send({"type": "error", "error": str(failure), "status": failure.status})
            else:
                send({"type": "final", "result": result})

        send(first)
        async with background_tasks(work_and_close()):
            return await stream_frames(request, frames, until=("final", "error"))


async def stream_frames(
    request: web.Request, frames: asyncio.Queue[Frame], until: Collection[str]
) -> web.StreamResponse:
    """Send frames up to the first of a type in `until`, or until the client leaves."""
    response = web.StreamResponse(
        headers={
            "Content-Type": "application/x-ndjson",
            "Cache-Control": "no-store",
            "X-Accel-Buffering": "no",
        }
    )
    with suppress(ConnectionError):
        await response.prepare(request)
        while True:
            frame = await _next(frames)
            await response.write(json.dumps(frame).encode() + b"\n")
            if frame["type"] in until:
                break
    return response


async def _next(frames: asyncio.Queue[Frame]) -> Frame:
    try:
        async with asyncio.timeout(_PING_SECONDS):
            return await frames.get()
    except TimeoutError:
        return {"type": "ping"}
