"""The HTTP API through which a person or a test plays the contacts and the owner."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from agent.system.errors import DeskhandError
from gateway.simulator.chats import Kind
from gateway.simulator.faults import Latency
from gateway.simulator.loopback import serving
from gateway.simulator.phone import VirtualPhone
from gateway.simulator.screens.picture import screenshot


class ControlBody(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Written(ControlBody):
    chat: str = Field(min_length=1)
    text: str


class Received(Written):
    kind: Kind = "text"
    sender: str | None = None
    seconds: int = Field(default=0, ge=0, le=3600)
    quote: str | None = None
    forwarded: bool = False
    details: list[str] = Field(default=[], max_length=12)
    disappearing: bool = False


class Edited(Written):
    old: str


class Renamed(ControlBody):
    chat: str = Field(min_length=1)
    title: str = Field(min_length=1)


class Switches(ControlBody):
    locked: bool | None = None
    offline: bool | None = None
    screen_on: bool | None = None
    in_call: bool | None = None
    latency: Latency | None = None


class Control:
    def __init__(self, phone: VirtualPhone) -> None:
        self._phone = phone

    def acting(self, schema: type[ControlBody], act: Callable[..., object]) -> Handler:
        """A route that calls `act` with the body's fields, and answers with the new state."""

        async def handle(request: web.Request) -> web.Response:
            act(**schema.model_validate_json(await request.read()).model_dump())
            return await self.state(request)

        return handle

    async def set(self, request: web.Request) -> web.Response:
        switches, phone = Switches.model_validate_json(await request.read()), self._phone
        if switches.screen_on is not None:
            phone.wake() if switches.screen_on else phone.sleep()
        if switches.locked is not None:
            phone.lock() if switches.locked else phone.remove_lock()
        if switches.offline is not None:
            phone.link = "offline" if switches.offline else "device"
        if switches.in_call is not None:
            phone.in_call = switches.in_call
        if switches.latency is not None:
            phone.latency.call, phone.latency.screen = switches.latency.call, switches.latency.screen
        return await self.state(request)

    async def state(self, request: web.Request) -> web.Response:
        return web.json_response(self._phone.state())

    async def hierarchy(self, request: web.Request) -> web.Response:
        return web.Response(text=self._phone.dump(), content_type="application/xml")

    async def picture(self, request: web.Request) -> web.Response:
        return web.Response(body=screenshot(self._phone.lit_windows(), "PNG"), content_type="image/png")


@web.middleware
async def _name_bad_input(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "body"
        return web.json_response({"error": f"{where}: {first['msg']}"}, status=400)
    except DeskhandError as error:
        return web.json_response({"error": str(error)}, status=400)


@asynccontextmanager
async def serve_control(phone: VirtualPhone, port: int = 0) -> AsyncIterator[str]:
    """Serve on loopback, and give the address."""
    control, app = Control(phone), web.Application(middlewares=[_name_bad_input])
    app.add_routes(
        [
            web.post("/receive", control.acting(Received, phone.whatsapp.receive)),
            web.post("/edit", control.acting(Edited, phone.whatsapp.edit)),
            web.post("/rename", control.acting(Renamed, phone.whatsapp.rename)),
            web.post("/write", control.acting(Written, phone.whatsapp.owner_writes)),
            web.post("/set", control.set),
            web.get("/state", control.state),
            web.get("/screen.xml", control.hierarchy),
            web.get("/screen.png", control.picture),
        ]
    )
    async with serving(app, port) as url:
        yield url
