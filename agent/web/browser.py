"""The browser's tools. Each conversation has its own Chromium, so none sees another's page or cookies."""

import asyncio
import importlib
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from agent.config.features import WebSettings
from agent.media import save_media
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.system.pool import Pool
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context
from agent.web.addresses import Addresses
from agent.web.outline import Element
from agent.web.tools import to_open

if TYPE_CHECKING:
    from agent.web.chromium import Chromium

IDLE_SECONDS = 900
"""Longer than an owner takes over an approval."""

_MAX_BROWSERS = 3
_START_SECONDS = 30
_PROGRAMS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def find_chromium(setting: str) -> str:
    if find_spec("playwright") is None:
        raise DeskhandError("The browser needs Playwright: install Deskhand with its extra, as '.[browser]'.")
    for name in (str(Path(setting).expanduser()),) if setting else _PROGRAMS:
        if program := shutil.which(name):
            return program
    if setting:
        raise DeskhandError(f"web.chromium is {setting}, which is not a program.")
    raise DeskhandError("Chromium was not found. Install it, or run: deskhand config set web.chromium PATH")


class BrowserTools:
    def __init__(
        self, home: Home, clock: Clock, settings: Callable[[], WebSettings], addresses: Addresses
    ) -> None:
        self.browsers: Pool[Chromium] = Pool(clock, lambda: IDLE_SECONDS, _MAX_BROWSERS)
        self._home = home
        self._settings = settings
        self._addresses = addresses

    @tool(Effect.OPEN_HOST, to_open)
    async def browser_open(self, context: Context, url: str) -> Output:
        """Open a page in a real browser, and read it."""
        find_chromium(self._settings().chromium)
        return await self._use(context, lambda it: it.open(context.intent.subject, context.turn.taint))

    @tool(Effect.READ)
    async def browser_read(self, context: Context) -> Output:
        """Read the open page again."""
        self._opened(context)
        return await self._use(context, lambda it: it.read())

    # A click or a keystroke can send anything to anybody. These intents name no host, so to the gate each
    # is a new host. So the gate asks when the conversation has outside text, as any open page is.

    async def _to_click(self, context: Context, number: int) -> Intent:
        element = self._element(context, number)
        return Intent(f"On {element.page}\nclick {element.label[:400]}", subject=element)

    @tool(Effect.OPEN_HOST, _to_click)
    async def browser_click(self, context: Context, number: int) -> Output:
        """Click a numbered element, and read the page."""
        self._opened(context)
        return await self._use(context, lambda it: it.click(context.intent.subject))

    async def _to_type(self, context: Context, number: int, text: str, enter: bool) -> Intent:
        element = self._element(context, number)
        action = "type, then press Enter" if enter else "type"
        return Intent(f"On {element.page}\nin {element.label[:400]}\n{action}:\n{text}", subject=element)

    @tool(Effect.OPEN_HOST, _to_type)
    async def browser_type(self, context: Context, number: int, text: str, enter: bool = False) -> Output:
        """Replace a field's text or choose an option, and read the page."""
        self._opened(context)
        return await self._use(context, lambda it: it.type(context.intent.subject, text, enter))

    @tool(Effect.READ)
    async def browser_screenshot(self, context: Context, full_page: bool = False) -> Output:
        """Save a picture of the open page, for send_file or read_file."""
        self._opened(context)

        async def take(chromium: "Chromium") -> str:
            picture = await chromium.screenshot(full_page)
            return f"Saved as {await asyncio.to_thread(save_media, self._home, 'page', picture)}"

        return await self._use(context, take)

    def _opened(self, context: Context) -> "Chromium":
        chromium = self.browsers.peek(context.turn.conversation)
        if chromium is None:
            raise DeskhandError("No page is open: the browser closes when idle. Use browser_open.")
        return chromium

    def _element(self, context: Context, number: int) -> Element:
        element = self._opened(context).outline.elements.get(number)
        if element is None:
            raise DeskhandError(f"The page has no element {number} now. Use browser_read.")
        return element

    @asynccontextmanager
    async def _launch(self) -> AsyncIterator["Chromium"]:
        settings = self._settings()
        await asyncio.to_thread(importlib.import_module, "agent.web.chromium")
        from agent.web.chromium import launch

        async with launch(find_chromium(settings.chromium), self._addresses, settings.timeout_seconds) as it:
            yield it

    async def _use(self, context: Context, work: Callable[["Chromium"], Awaitable[str]]) -> Output:
        seconds = _START_SECONDS + self._settings().timeout_seconds
        try:
            text = await self.browsers.run(context.turn.conversation, self._launch, work, seconds)
        except (TimeoutError, ConnectionError):
            raise DeskhandError("The browser stopped answering, and was closed.") from None
        except DeskhandError as error:
            return Output(str(error), is_error=True, outside_text=True)
        return Output(text, outside_text=True)
