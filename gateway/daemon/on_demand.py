"""Loading WhatsApp and the phone only once they are used, and what takes their place until then.

They are more than half of Deskhand's code, so a daemon without them starts much sooner.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, NoReturn

from aiohttp import web

from agent.store.database import Database
from agent.store.failure import StorageFailure
from agent.system.background import background_tasks, stop_tasks
from agent.system.errors import DeskhandError
from agent.tool import Effect, Signature, Tool
from gateway.phone.settings import NO_PHONE_SET
from gateway.privacy.copies import has_whatsapp_tables
from gateway.settings import Settings

log = logging.getLogger(__name__)

# This is real time, even under a test's clock, because it waits for a person's command.
_LOOK_SECONDS = 2

_PATHS = ("/api/{rest:whatsapp.*|doctor}", "/console/{rest:.*}")
_TOOLS = (
    *("phone_screen", "phone_open", "phone_tap", "phone_type", "phone_swipe", "phone_key"),
    *("phone_screenshot", "phone_notifications", "phone_battery"),
    *("whatsapp_chats", "whatsapp_waiting", "whatsapp_read", "whatsapp_search", "whatsapp_send"),
    *("whatsapp_round", "whatsapp_set", "whatsapp_withdraw", "whatsapp_draft", "whatsapp_dismiss"),
    *("whatsapp_open_backlog", "desk_list", "change_facts", "set_price", "publish_file", "unpublish_file"),
    *("order_change", "booking_setup", "booking_change", "whatsapp_card", "staff_change"),
)


class WhatsAppLoader:
    def __init__(
        self,
        start: Callable[[AsyncExitStack], Awaitable[Iterable[web.RouteDef]]],
        config: Callable[[], Settings],
        database: Database,
    ) -> None:
        """`start` builds the parts, runs them on the stack, and returns their routes."""
        self.is_loaded = False
        self._start = start
        self._config = config
        self._database = database
        self._router = web.UrlDispatcher()
        self._parts = AsyncExitStack()
        self._loading: asyncio.Task[None] | None = None
        self._is_stopped = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._parts:
            try:
                if not await self.load_if_used():
                    log.warning(NO_PHONE_SET)
                async with background_tasks(self._watch()):
                    yield
            finally:
                self._is_stopped = True
                if self._loading:
                    await stop_tasks(self._loading)

    async def load(self) -> None:
        if self.is_loaded:
            return
        if self._is_stopped:
            raise DeskhandError("The daemon is stopping")
        if not self._loading or self._loading.done():
            self._loading = asyncio.create_task(self._load())
        # A client that hangs up must not leave the parts half started.
        await asyncio.shield(self._loading)

    async def load_if_used(self) -> bool:
        """Return whether they are loaded. Every command that stores something for them makes their tables."""
        if not self.is_loaded and (self._is_set_up() or await has_whatsapp_tables(self._database)):
            await self.load()
        return self.is_loaded

    async def follow_settings(self) -> None:
        """Called before each request, so that a turn right after `phone add` has the phone's tools."""
        if not self.is_loaded and self._is_set_up():
            await self._try_to_load()

    def routes(self) -> list[web.RouteDef]:
        """For the owner only. aiohttp cannot add routes while it serves, so theirs are in a second router."""
        return [web.route("*", path, self._pass_on) for path in _PATHS]

    def loaded_routes(self) -> Iterable[web.AbstractRoute]:
        return self._router.routes()

    async def _pass_on(self, request: web.Request) -> web.StreamResponse:
        await self.load()
        found = await self._router.resolve(request)
        request.match_info.update(found)
        return await found.handler(request)

    def _is_set_up(self) -> bool:
        settings = self._config()
        return bool(settings.phones or settings.has_bot or settings.bridge.listen)

    async def _load(self) -> None:
        async with AsyncExitStack() as stack:
            self._router.add_routes(await self._start(stack))
            await self._parts.enter_async_context(stack.pop_all())
        self.is_loaded = True

    async def _watch(self) -> None:
        while not self.is_loaded:
            await asyncio.sleep(_LOOK_SECONDS)
            await self._try_to_load()

    async def _try_to_load(self) -> None:
        """The health report shows a failure, and the rest of the daemon goes on."""
        try:
            await self.load_if_used()
        except StorageFailure as error:
            log.debug("WhatsApp must wait for the database: %s", error)
        except Exception:
            log.exception("WhatsApp could not start")


def unloaded_health(settings: Settings) -> dict[str, Any]:
    """What `WhatsApp.health` gives with no phone and nothing stored."""
    return {
        "ok": True,
        "mode": settings.whatsapp.mode,
        "paused": settings.whatsapp.paused,
        "pending": 0,
        "troubles": [{"phone": "", "subject": "setup", "detail": NO_PHONE_SET}],
        "phones": {},
    }


def unloaded_tools() -> dict[str, Tool]:
    """Skills, agents and settings may name these tools. No model is offered them."""
    signature = _NeedsPhone(_refuse)
    return {name: Tool(name, Effect.READ, signature, _refuse, check_setup=_refuse) for name in _TOOLS}


class _NeedsPhone(Signature):
    def validate(self, arguments: Mapping[str, Any]) -> NoReturn:
        _refuse()


def _refuse() -> NoReturn:
    raise DeskhandError(NO_PHONE_SET)
