"""Routines over HTTP: looking at them, switching one on or off, and running one now."""

import json
from typing import Any

from aiohttp import web

from agent.language import Sentence
from agent.routines.records import Routine
from agent.routines.scheduler import Scheduler
from agent.routines.store import RoutineStore
from gateway.api.bodies import Body, body_of
from gateway.api.errors import ApiError

_WAIT_SECONDS = 20
_SHOWN_RUNS = 5
_LISTED_AT_ONCE = 50


class _Named(Body):
    name: str


class _Switch(_Named):
    enabled: bool


class RoutineRoutes:
    def __init__(self, store: RoutineStore, scheduler: Scheduler) -> None:
        self._store = store
        self._scheduler = scheduler

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/routines", self._list),
            web.patch("/api/routines", self._switch),
            web.post("/api/routines/reload", self._reload),
            web.post("/api/routines/runs", self._start),
            web.get(r"/api/routines/runs/{id:\d{1,18}}", self._follow),
        ]

    async def _list(self, request: web.Request) -> web.Response:
        """Encode the routines a few at a time. A thousand at once, with their runs, would delay alerts."""
        routines, listed = await self._store.all(), list[str]()
        for start in range(0, len(routines), _LISTED_AT_ONCE):
            listed += map(json.dumps, await self._shown(routines[start : start + _LISTED_AT_ONCE]))
        return web.json_response(text=f'{{"routines": [{", ".join(listed)}]}}')

    async def _switch(self, request: web.Request) -> web.Response:
        body = await body_of(request, _Switch)
        routine = await self._store.enable(await self._store.named(body.name), body.enabled)
        [shown] = await self._shown([routine])
        return web.json_response(shown)

    async def _reload(self, request: web.Request) -> web.Response:
        self._store.changed.set()
        return web.json_response({})

    async def _start(self, request: web.Request) -> web.Response:
        routine = await self._store.named((await body_of(request, _Named)).name)
        return web.json_response({"id": (await self._scheduler.run_now(routine)).id}, status=202)

    async def _follow(self, request: web.Request) -> web.Response:
        """Answers when the run ends, or after a while with the state `running`."""
        id = int(request.match_info["id"])
        await self._scheduler.wait_for(id, _WAIT_SECONDS)
        run = await self._store.run_numbered(id)
        if run is None:
            raise ApiError(404, Sentence("There is no run {id}: its routine may have been removed", id=id))
        return web.json_response({"id": id, "state": run.state, "result": run.result})

    async def _shown(self, routines: list[Routine]) -> list[dict[str, Any]]:
        fields = ("name", "kind", "schedule", "prompt", "project", "agent", "model", "next_at")
        runs = await self._store.histories(routines, _SHOWN_RUNS)
        return [
            {
                **{field: getattr(routine, field) for field in fields},
                "zone": str(self._store.zone_of(routine)),
                "enabled": bool(routine.enabled),
                "runs": [vars(run) for run in runs[routine.id]],
            }
            for routine in routines
        ]
