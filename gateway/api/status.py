"""How the daemon is, and what it is doing right now."""

from collections.abc import Awaitable, Callable
from typing import Any

from aiohttp import web

from agent.feed import Feed
from gateway.api.access import CALLER, open_to_all
from gateway.api.frames import stream_frames


class StatusRoutes:
    def __init__(self, health: Callable[[], Awaitable[dict[str, Any]]], feed: Feed) -> None:
        self._health = health
        self._feed = feed

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/health", self._report), web.get("/api/events", self._follow, allow_head=False)]

    def end_feeds(self) -> None:
        self._feed.publish({"type": "stopping"})

    @open_to_all
    async def _report(self, request: web.Request) -> web.Response:
        details = await self._health() if request[CALLER].is_owner else {}
        return web.json_response({"status": "up", **details})

    async def _follow(self, request: web.Request) -> web.StreamResponse:
        with self._feed.follow() as frames:
            frames.put_nowait({"type": "following"})
            return await stream_frames(request, frames, until=("stopping",))
