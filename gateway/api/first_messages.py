"""The console's first message to a number, or to a chat that no round has read. Others go through cards."""

from hashlib import sha256

from aiohttp import web
from pydantic import Field

from agent.language import Text
from agent.system.errors import DeskhandError
from gateway.api.bodies import Body, body_of
from gateway.api.errors import or_not_found
from gateway.whatsapp.business.orders import RESTRICTED
from gateway.whatsapp.model import Send
from gateway.whatsapp.reports.wording import status_of_send
from gateway.whatsapp.service import WhatsApp
from gateway.whatsapp.tools.sending import Recipient, find_recipients

_UNCLEAR = Text("That name may mean another chat. Search for their number instead.")


class _Message(Body):
    to: str = Field(min_length=1, max_length=200)
    phone: str
    text: str
    id: str = Field(min_length=1, max_length=100)
    """The same message with the same id is sent once."""


class FirstMessageRoutes:
    def __init__(self, whatsapp: WhatsApp) -> None:
        self._store = whatsapp.store
        self._config = whatsapp.config
        self._wake = whatsapp.wake

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/console/recipient", self._recipient),
            web.post("/console/sends", self._send),
            web.get(r"/console/sends/{id:\d{1,18}}", self._status),
        ]

    async def _find(self, to: str, phone: str) -> Recipient:
        settings = self._config()
        first, *others = await find_recipients(self._store.database, settings.phones, to, phone)
        if others or first.is_guess or not first.address:
            raise DeskhandError(_UNCLEAR(settings.user.language))
        return first

    async def _recipient(self, request: web.Request) -> web.Response:
        phones = [phone] if (phone := request.query.get("phone")) else list(self._config().phones)
        to = await self._find(request.query.get("to", ""), next(iter(phones), ""))
        title = to.entry.title if to.entry else to.address
        return web.json_response({"title": title, "address": to.address, "phones": phones})

    async def _send(self, request: web.Request) -> web.Response:
        store, body = self._store, await body_of(request, _Message)
        key = f"console:{sha256(body.model_dump_json().encode()).hexdigest()}"
        async with store.transaction():
            to = await self._find(body.to, body.phone)
            if await store.incidents.is_restricted(to.phone):
                raise DeskhandError(RESTRICTED(self._config().user.language))
            send = await store.outbox.queue_for_recipient(to.phone, to.address or "", body.text, key=key)
        self._wake(to.phone)
        return self._shown(send)

    async def _status(self, request: web.Request) -> web.Response:
        with or_not_found():
            return self._shown(await self._store.outbox.get(int(request.match_info["id"])))

    def _shown(self, send: Send) -> web.Response:
        return web.json_response(
            {"id": send.id, "status": status_of_send(send, self._config().user.language)}
        )
