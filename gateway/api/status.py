"""Routes for the daemon's health and live events, and for the doctor's checks of a phone."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from aiohttp import web

from agent.feed import Feed
from agent.system.home import Home
from gateway.api.access import CALLER, open_to_all
from gateway.api.bodies import Body, body_of
from gateway.api.errors import ApiError
from gateway.api.streams import stream_frames

if TYPE_CHECKING:
    from gateway.phone.phones import Phones
    from gateway.whatsapp.service import WhatsApp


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


class _Asked(Body):
    phone: str
    send_test: bool = False
    now: bool = False
    number: str = ""
    link_test: str = ""


class DoctorRoutes:
    def __init__(self, home: Home, phones: "Phones", whatsapp: "WhatsApp") -> None:
        self._home = home
        self._phones = phones
        self._whatsapp = whatsapp

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/api/doctor", self._examine)]

    async def _examine(self, request: web.Request) -> web.Response:
        from gateway.doctor.link import try_reply
        from gateway.doctor.phone import Examination, examine_phone

        asked, whatsapp = await body_of(request, _Asked), self._whatsapp
        examination = Examination(asked.phone, asked.send_test, asked.now, asked.number)
        if not (settings := whatsapp.config().phones.get(examination.phone)):
            raise ApiError(404, f"There is no phone {examination.phone!r}")
        language = whatsapp.config().user.language
        if asked.link_test:
            findings = await try_reply(whatsapp, asked.phone, asked.link_test)
            return web.json_response([asdict(each.said(language)) for each in findings])
        try:
            findings = await examine_phone(examination, settings, self._home, self._phones, whatsapp.store)
        finally:
            # WhatsApp raised no alerts while it was in front.
            whatsapp.wake(examination.phone)
        return web.json_response([asdict(each.said(language)) for each in findings])
