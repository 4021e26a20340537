"""Looking at routines and their runs, and switching one on or off."""

from dataclasses import asdict, dataclass
from typing import Any

from aiohttp import web

from agent.routines.book import Book
from agent.routines.records import Routine
from gateway.api.bodies import Body, parse_body, read_body

_SHOWN_RUNS = 5


class _Switch(Body):
    name: str
    enabled: bool


@dataclass(frozen=True)
class RoutineList:
    book: Book

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/routines", self._list), web.patch("/api/routines", self._switch)]

    async def _list(self, request: web.Request) -> web.Response:
        return web.json_response({"routines": [await self._shown(each) for each in await self.book.all()]})

    async def _switch(self, request: web.Request) -> web.Response:
        body = parse_body(await read_body(request), _Switch)
        routine = await self.book.enable(await self.book.named(body.name), body.enabled)
        return web.json_response(await self._shown(routine))

    async def _shown(self, routine: Routine) -> dict[str, Any]:
        fields = ("name", "kind", "schedule", "prompt", "project", "agent", "model", "next_at")
        return {
            **{field: getattr(routine, field) for field in fields},
            "enabled": bool(routine.enabled),
            "runs": [asdict(run) for run in await self.book.history(routine, _SHOWN_RUNS)],
        }
