"""A stand-in for Telegram's Bot API on loopback. It has the real limits, and tests can make it fail."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import web

from agent.system.clock import Clock
from gateway.simulator.loopback import serving
from gateway.simulator.telegram.chat import BOT, BotChat, BotState
from gateway.simulator.telegram.limits import UPLOAD_BYTES, BotApiRefusal, Json, too_many_requests
from gateway.simulator.telegram.methods import BotApiMethods, Form

OWNER_ID = 1001
_CONFLICT = (
    "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"
)


class TelegramStandIn:
    def __init__(self, clock: Clock) -> None:
        self.token = f"{BOT['id']}:stand-in-token-that-opens-nothing-real"
        self.base_url = ""
        self.calls: Counter[str] = Counter()
        self._traffic = BotState(clock)
        self._chats: dict[int, BotChat] = {}
        self._methods = BotApiMethods(self._traffic, self._chats)
        self._failures: defaultdict[str, deque[BotApiRefusal]] = defaultdict(deque)
        self._lost_answers: Counter[str] = Counter()
        self._down = self._conflict = False
        self._poller = object()
        self._allowed_updates: list[str] = []
        self.menus = self._methods.menus
        self.until = self._traffic.until
        """Wait for a condition, which is tried again whenever anything happens here."""
        self.owner = self.chat(OWNER_ID, "Sam")

    @classmethod
    @asynccontextmanager
    async def serve(cls, clock: Clock | None = None) -> AsyncIterator["TelegramStandIn"]:
        stand_in = cls(clock or Clock())
        app = web.Application(client_max_size=2 * UPLOAD_BYTES)
        app.router.add_post("/bot{token}/{method}", stand_in._handle)
        app.router.add_get("/file/bot{token}/{kind}/{file}", stand_in._download)
        async with serving(app) as url:
            stand_in.base_url = f"{url}/bot"
            try:
                yield stand_in
            finally:
                stand_in.down = True

    def settings(self) -> Json:
        """The `telegram` section that points a paired Deskhand here."""
        return {"token": self.token, "owner_id": OWNER_ID, "base_url": self.base_url}

    def chat(self, user_id: int, name: str = "Someone", *, group_id: int | None = None) -> BotChat:
        """Open a user's chat with the bot, or with a group.

        The bot cannot write to a chat until it is open.
        """
        return self._chats.setdefault(group_id or user_id, BotChat(self._traffic, user_id, name, group_id))

    @property
    def unconfirmed(self) -> list[Json]:
        return self._traffic.updates

    @property
    def down(self) -> bool:
        """Every request gets a 502."""
        return self._down

    @down.setter
    def down(self, value: bool) -> None:
        self._down = value
        self._traffic.announce()

    @property
    def conflict(self) -> bool:
        """Another program is polling with the same token."""
        return self._conflict

    @conflict.setter
    def conflict(self, value: bool) -> None:
        self._conflict = value
        self._traffic.announce()

    def fail_next(
        self, method: str, status: int, description: str = "Failed", *, retry_after: int = 1
    ) -> None:
        refusal = too_many_requests(retry_after) if status == 429 else BotApiRefusal(status, description)
        self._failures[method].append(refusal)

    def lose_next_answer(self, method: str) -> None:
        """Carry out the call, then drop the connection."""
        self._lost_answers[method] += 1

    async def _handle(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]
        form = await request.json() if request.content_type == "application/json" else await request.post()
        self.calls[method] += 1
        try:
            self._admit(request)
            result = await self._call(method, form)
        except BotApiRefusal as refusal:
            return web.json_response(refusal.body, status=refusal.status)
        finally:
            self._traffic.announce()
        if self._lost_answers[method] and request.transport:
            self._lost_answers[method] -= 1
            request.transport.abort()
        return web.json_response({"ok": True, "result": result})

    def _admit(self, request: web.Request) -> None:
        if self._down:
            raise BotApiRefusal(502, "Bad Gateway")
        if request.match_info["token"] != self.token:
            raise BotApiRefusal(401, "Unauthorized")

    async def _call(self, method: str, form: Form) -> object:
        if self._failures[method]:
            raise self._failures[method].popleft()
        if method == "getUpdates":
            return await self._poll(form)
        if method not in self._methods.by_name:
            raise BotApiRefusal(404, "Not Found")
        return self._methods.by_name[method](form)

    async def _poll(self, form: Form) -> list[Json]:
        updates = self._traffic.updates
        self._poller = this_poller = object()
        if "allowed_updates" in form:
            self._allowed_updates = json.loads(form["allowed_updates"])
        updates[:] = [update for update in updates if update["update_id"] >= int(form.get("offset", 0))]
        self._traffic.announce()

        def displaced() -> bool:
            return self._conflict or self._poller is not this_poller

        def wanted() -> list[Json]:
            kinds = self._allowed_updates
            return [update for update in updates if not kinds or update.keys() & kinds]

        with suppress(TimeoutError):
            await self.until(lambda: wanted() or displaced() or self._down, float(form.get("timeout", 0)))
        if self._down:
            raise BotApiRefusal(502, "Bad Gateway")
        if displaced():
            raise BotApiRefusal(409, _CONFLICT)
        return wanted()[: int(form.get("limit", 100))]

    async def _download(self, request: web.Request) -> web.Response:
        try:
            self._admit(request)
        except BotApiRefusal as refusal:
            return web.json_response(refusal.body, status=refusal.status)
        return web.Response(body=self._traffic.files[request.match_info["file"]].content)
