"""Alerts from a phone's bridge. They are stored and acknowledged, and never start a turn."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Collection, Mapping

from aiohttp import web

from agent.system.clock import Clock
from gateway.api.access import CALLER, open_to_bridges
from gateway.api.bodies import read_body
from gateway.api.errors import ApiError
from gateway.client.tokens import ONLY_PHONE
from gateway.rate import Rate
from gateway.whatsapp.settings import MAX_ALERT_BYTES

CHAT_PATH = "/api/projects/{project}/super-agent/chat"
MAX_ALERTS_A_MINUTE = 1200

Store = Callable[[str | None, bytes, str, Mapping[str, str]], Awaitable[None]]
"""Takes the phone (None if none was named), the body, its content type and the query."""

_AS_JSON = re.compile(rb'"channel"\s*:\s*"\s*whatsapp\s*"', re.IGNORECASE)
_AS_FORM = re.compile(rb"(?:^|&)channel=whatsapp\s*(?:&|$)", re.IGNORECASE)


def names_whatsapp(request: web.Request, body: bytes) -> bool:
    """Looks at the bytes, not at what they parse to.

    A bridge pastes a contact's words into its template unescaped. They may break the JSON, or add a
    second `channel` that a parser would prefer, which would start a turn with a stranger's message.
    """
    in_query = any(channel.lower() == "whatsapp" for channel in request.query.getall("channel", ()))
    return in_query or bool(_AS_JSON.search(body) or _AS_FORM.search(body))


class Alerts:
    def __init__(self, store: Store, phones: Callable[[], Collection[str]], clock: Clock) -> None:
        self._rate = Rate(MAX_ALERTS_A_MINUTE, 60, clock)
        self._store = store
        self._phones = phones

    def routes(self) -> list[web.RouteDef]:
        """The only routes that the bridge's port serves."""
        return [web.post(CHAT_PATH, self.receive), web.get(CHAT_PATH, self.receive, allow_head=False)]

    @open_to_bridges
    async def receive(self, request: web.Request) -> web.Response:
        return await self.accept(request, await read_body(request, MAX_ALERT_BYTES))

    async def accept(self, request: web.Request, body: bytes) -> web.Response:
        caller = request[CALLER]
        phone = request.query.get("phone") if caller.phone is None else self._configured(caller.phone)
        content_type = request.headers.get("Content-Type", "")
        # An alert past a limit still wakes the phone's worker, and so does one whose bridge has hung up.
        is_in_rate = self._rate.allows()
        kept = body if is_in_rate and len(body) <= MAX_ALERT_BYTES else b""
        query = dict(request.query) if is_in_rate else {}
        await asyncio.shield(self._store(phone, kept, content_type, query))
        # Some bridges send the contact whatever they get back. An empty list tells them to keep quiet.
        return web.json_response({"accepted": True, "replies": []}, status=202)

    def _configured(self, phone: str) -> str:
        """A token remains after its phone is removed. It must not then be accepted for the other phones."""
        phones = self._phones()
        if phone in phones or not phones:
            return phone
        if phone == ONLY_PHONE and len(phones) == 1:
            return next(iter(phones))
        raise ApiError(403, f"This token is for the phone {phone!r}, which is not configured")
