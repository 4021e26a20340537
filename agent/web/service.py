"""The web's tools as one object, for the daemon to wire."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from agent.config.features import WebSettings
from agent.system.clock import Clock
from agent.system.home import Home
from agent.tool import tools_of
from agent.web import search
from agent.web.addresses import Addresses, Resolver, look_up
from agent.web.browser import BrowserTools, find_chromium
from agent.web.tools import WebTools


class Web:
    def __init__(
        self, home: Home, clock: Clock, settings: Callable[[], WebSettings], resolver: Resolver = look_up
    ) -> None:
        addresses = Addresses(settings, resolver)
        self._browser = BrowserTools(home, clock, settings, addresses)
        self.tools = tools_of(WebTools(home, settings, addresses))
        self.tools["search"] = replace(
            self.tools["search"], check_setup=lambda: search.endpoint(settings().search)
        )
        for name, tool in tools_of(self._browser).items():
            self.tools[name] = replace(tool, check_setup=lambda: find_chromium(settings().chromium))

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._browser.browsers.running()

    async def health(self) -> dict[str, object]:
        return {"ok": True, "browsers": len(self._browser.browsers)}
