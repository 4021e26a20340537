"""The doctor's look at a phone, made by the daemon so that it takes its turn between rounds."""

from dataclasses import asdict

from aiohttp import web

from agent.system.home import Home
from gateway.api.bodies import Body, body_of
from gateway.api.errors import ApiError
from gateway.phone.phones import Phones
from gateway.whatsapp.service import WhatsApp


class _Asked(Body):
    phone: str
    send_test: bool = False
    now: bool = False


class DoctorRoutes:
    def __init__(self, home: Home, phones: Phones, whatsapp: WhatsApp) -> None:
        self._home = home
        self._phones = phones
        self._whatsapp = whatsapp

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/api/doctor", self._examine)]

    async def _examine(self, request: web.Request) -> web.Response:
        from gateway.doctor.phone import Examination, examine_phone

        asked, whatsapp = await body_of(request, _Asked), self._whatsapp
        examination = Examination(**dict(asked))
        if examination.phone not in whatsapp.store.config().phones:
            raise ApiError(404, f"There is no phone {examination.phone!r}")
        try:
            findings = await examine_phone(examination, self._home, self._phones, whatsapp.store)
        finally:
            # WhatsApp raised no alerts while it was in front.
            whatsapp.wake(examination.phone)
        return web.json_response([asdict(each) for each in findings])
