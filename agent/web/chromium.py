"""One conversation's Chromium, with an empty profile. The only module that imports Playwright."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Error, Locator, Page, async_playwright
from yarl import URL

from agent.system.errors import DeskhandError
from agent.system.processes import plain_environment
from agent.turn import Taint
from agent.web.addresses import Addresses, may_follow, parse_url
from agent.web.outline import Element, PageOutline
from agent.web.proxy import guarded_proxy

_FLAGS = (
    # All traffic must use the proxy, so the browser's own DNS look-ups and UDP are turned off.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    # Otherwise Google is sent the outline of every form that is seen.
    "--autofill-server-url=about:blank",
)
_ELEMENT_MS = 8000
_SETTLE_SECONDS = 3
_QUIET_SECONDS = 0.15
_MAX_BLOCKED = 5


class BlockedRequests:
    """What was blocked since the page was last read. Only a few are kept, as a page can cause many."""

    def __init__(self) -> None:
        self._lines: list[str] = []

    def add(self, line: str, first: bool = False) -> None:
        if line not in self._lines:
            self._lines.insert(0 if first else len(self._lines), line)
            del self._lines[_MAX_BLOCKED:]

    def take(self) -> list[str]:
        lines, self._lines = self._lines, []
        return [f"[{line}]" for line in lines]


class Chromium:
    def __init__(self, context: BrowserContext, devtools: CDPSession, remarks: BlockedRequests) -> None:
        self.outline = PageOutline()
        self._context = context
        self._devtools = devtools
        self._remarks = remarks
        self._taint = Taint(outside_text=True)
        self._loading = 0
        devtools.on("Fetch.requestPaused", self._judge_navigation)
        context.on("request", lambda _: self._count(1))
        context.on("requestfinished", lambda _: self._count(-1))
        context.on("requestfailed", lambda _: self._count(-1))

    async def open(self, url: URL, taint: Taint) -> str:
        for old in self._context.pages:
            await old.close()
        self.outline.elements = {}
        self._loading = 0
        page = await self._context.new_page()
        self._taint = Taint(taint.outside_text, self._taint.hosts | taint.hosts)
        try:
            async with self._explained():
                response = await page.goto(str(url), wait_until="domcontentloaded")
        finally:
            # From here on the page decides where to go, and a page is outside text.
            self._taint.outside_text = True
            taint.hosts |= self._taint.hosts
        if response and not response.ok:
            self._remarks.add(f"HTTP {response.status}", first=True)
        return await self.read()

    async def read(self) -> str:
        async with self._explained():
            await self._settle()
            page = self._page
            text = self.outline.read(page.url, await page.aria_snapshot_json(mode="ai"))
            return "\n".join([page.url, await page.title(), *self._remarks.take(), "", text])

    async def click(self, element: Element) -> str:
        async with self._explained():
            await self._locate(element).click(timeout=_ELEMENT_MS)
        return await self.read()

    async def type(self, element: Element, text: str, enter: bool) -> str:
        async with self._explained():
            field = self._locate(element)
            if await field.evaluate("field => field.tagName", timeout=_ELEMENT_MS) == "SELECT":
                await field.select_option(text, timeout=_ELEMENT_MS)
            else:
                await field.fill(text, timeout=_ELEMENT_MS)
            if enter:
                await field.press("Enter", timeout=_ELEMENT_MS)
        return await self.read()

    async def screenshot(self, full_page: bool) -> bytes:
        async with self._explained():
            return await self._page.screenshot(full_page=full_page)

    @property
    def _page(self) -> Page:
        """The newest tab that shows something: a link may have opened one."""
        for page in reversed(self._context.pages):
            if page.url.startswith("http"):
                return page
        raise DeskhandError("\n".join(["No page is open. Use browser_open.", *self._remarks.take()]))

    def _locate(self, element: Element) -> Locator:
        if self._page.url != element.page:
            raise DeskhandError("Nothing was done: the page has changed. Use browser_read.")
        return self._page.locator(f"aria-ref={element.ref}")

    def _count(self, change: int) -> None:
        self._loading = max(0, self._loading + change)

    async def _settle(self) -> None:
        """Wait for the requests that an action started. Some pages never stop, so there is a time limit."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_SETTLE_SECONDS):
                await asyncio.sleep(_QUIET_SECONDS)
                while self._loading:
                    await asyncio.sleep(_QUIET_SECONDS)

    @asynccontextmanager
    async def _explained(self) -> AsyncIterator[None]:
        try:
            yield
        except Error as error:
            if not (self._context.browser and self._context.browser.is_connected()):
                raise ConnectionError("Chromium is no longer running") from None
            raise DeskhandError(
                "\n".join([error.message.partition("\n")[0], *self._remarks.take()])
            ) from None

    async def _judge_navigation(self, event: dict[str, Any]) -> None:
        """Block a tab that is going to a new host. Playwright's own routes do not see redirects."""
        request = {"requestId": event["requestId"]}
        with suppress(Error):  # The tab was closed meanwhile.
            targets = (await self._devtools.send("Target.getTargets"))["targetInfos"]
            is_tab = any(each["type"] == "page" and each["targetId"] == event["frameId"] for each in targets)
            if is_tab and (objection := self._reason_to_block(event["request"]["url"])):
                self._remarks.add(objection, first=True)
                await self._devtools.send("Fetch.failRequest", request | {"errorReason": "Aborted"})
            else:
                await self._devtools.send("Fetch.continueRequest", request)

    def _reason_to_block(self, address: str) -> str | None:
        try:
            url = parse_url(address)
        except DeskhandError as error:
            return str(error)
        return (
            None if may_follow(url, self._taint) else f"It leads to a new host. To go on, browser_open {url}"
        )


@asynccontextmanager
async def launch(program: str, addresses: Addresses, seconds: float) -> AsyncIterator[Chromium]:
    remarks = BlockedRequests()
    environment = {name: value for name, value in plain_environment().items() if "proxy" not in name.lower()}
    async with guarded_proxy(addresses, remarks.add) as proxy, async_playwright() as playwright:
        try:
            browser = await playwright.chromium.launch(
                executable_path=program,
                args=_FLAGS,
                env={**environment},
                # Playwright turns the sandbox off unless told. Chromium cannot have it as root.
                chromium_sandbox=os.geteuid() != 0,
            )
        except Error as error:
            raise DeskhandError(f"{program} did not start: {' '.join(error.message.split())[:500]}") from None
        async with browser:
            context = await browser.new_context(
                proxy={"server": proxy, "bypass": "<-loopback>"},
                accept_downloads=False,
                service_workers="block",
            )
            context.set_default_timeout(seconds * 1000)
            devtools = await browser.new_browser_cdp_session()
            chromium = Chromium(context, devtools, remarks)
            await devtools.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})
            yield chromium
