"""NDJSON responses: one JSON object a line, sent as it happens."""

import asyncio
import json
from collections.abc import Collection
from contextlib import suppress

from aiohttp import web

from agent.feed import Frame

# Proxies drop a connection that stays silent, commonly after a minute.
_PING_SECONDS = 20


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
