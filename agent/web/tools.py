"""fetch and search."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated

import aiohttp
from pydantic import Field
from yarl import URL

from agent.errors import DeskhandError
from agent.home import Home
from agent.tools.tool import Context, Effect, Intent, Output, tool
from agent.turn import Exposure
from agent.web import search
from agent.web.addresses import Addresses, parse_url, site_of
from agent.web.download import download
from agent.web.links import was_given
from agent.web.readable import readable
from agent.web.settings import WebSettings


async def to_open(_: object, context: Context, url: str) -> Intent:
    """Looks nothing up: a name that is only resolved has already carried its letters out."""
    address = parse_url(url)
    made_up = not was_given(context.turn, url, str(address))
    doubt = "\nThe model wrote this address itself: check what it gives away."
    summary = f"Open {address}{doubt * (made_up and context.turn.exposure.outside_text)}"
    return Intent(summary, host=site_of(address), made_up=made_up, subject=address)


class WebTools:
    def __init__(self, home: Home, settings: Callable[[], WebSettings], addresses: Addresses) -> None:
        self._home = home
        self._settings = settings
        self._addresses = addresses

    @tool(Effect.OPEN_HOST, to_open)
    async def fetch(self, context: Context, url: str) -> Output:
        """Read a web page or API as text. Images and PDFs are saved."""
        return await self._in_time(self._fetch(context.intent.subject, context.turn.exposure))

    async def _to_search(self, context: Context, query: str) -> Intent:
        site = site_of(search.endpoint(self._settings().search))
        return Intent(f"Search {site} for: {query}", host=site)

    @tool(Effect.OPEN_HOST, _to_search)
    async def search(
        self, context: Context, query: Annotated[str, Field(min_length=1, max_length=400)]
    ) -> Output:
        """Search the web."""
        return await self._in_time(self._search(query))

    @property
    def _max_bytes(self) -> int:
        return int(self._settings().max_mb * 2**20)

    async def _fetch(self, url: URL, exposure: Exposure) -> Output:
        found = await download(url, self._addresses, exposure, self._max_bytes)
        text = await readable(found, self._home, self._settings().timeout_seconds)
        status = "" if found.status == 200 else f" (HTTP {found.status})"
        return Output(f"{found.url}{status}\n{text}", is_error=found.status >= 400, outside_text=True)

    async def _search(self, query: str) -> Output:
        return Output(await search.search(query, self._settings().search, self._max_bytes), outside_text=True)

    async def _in_time(self, work: Awaitable[Output]) -> Output:
        """A failure can quote a header or an address that the server chose, so it is outside text too."""
        seconds = self._settings().timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                return await work
        except TimeoutError:
            raise DeskhandError(f"No full answer in {seconds:g} s (web.timeout_seconds).") from None
        except DeskhandError as error:
            problem = str(error)
        except (aiohttp.ClientError, ValueError) as error:
            problem = f"The request failed: {' '.join(str(error).split())[:300] or type(error).__name__}"
        return Output(problem, is_error=True, outside_text=True)
