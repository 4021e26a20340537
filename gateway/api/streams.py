"""Work that a client follows as it happens, answering its approvals and questions."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from agent.events import Event, FileShared, Listener
from agent.feed import Frame
from agent.owner import Owner
from agent.system.background import background_tasks
from gateway.api.asking import StreamingOwner
from gateway.api.errors import as_api_error
from gateway.api.frames import stream_frames
from gateway.api.media import MediaRoutes
from gateway.owner.questions import OpenQuestions

Send = Callable[[Frame], None]
StreamedWork = Callable[[Owner | None, Listener, Send], Awaitable[dict[str, Any]]]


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
