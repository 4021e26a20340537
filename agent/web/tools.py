"""The fetch and search tools, and the check for addresses that the model made up."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from typing import Annotated

import aiohttp
from pydantic import Field
from yarl import URL

from agent.channels import CHANNELS
from agent.config.features import WebSettings
from agent.messages import AssistantMessage, ToolResult, UserMessage
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context, Taint, Turn
from agent.web import search
from agent.web.addresses import Addresses, parse_url, site_of
from agent.web.download import download, readable


async def to_open(_: object, context: Context, url: str) -> Intent:
    """No DNS look-up is made here, because a look-up alone can leak data in the host's name."""
    address = parse_url(url)
    made_up = not was_given(context.turn, url, str(address))
    doubt = "\nThe model wrote this address itself: check what it gives away."
    summary = f"Open {address}{doubt * (made_up and context.turn.taint.outside_text)}"
    return Intent(summary, host=site_of(address), made_up=made_up, subject=address)


class WebTools:
    def __init__(self, home: Home, settings: Callable[[], WebSettings], addresses: Addresses) -> None:
        self._home = home
        self._settings = settings
        self._addresses = addresses

    @tool(Effect.OPEN_HOST, to_open)
    async def fetch(self, context: Context, url: str) -> Output:
        """Read a web page or API as text. Images and PDFs are saved."""
        return await self._in_time(self._fetch(context.intent.subject, context.turn.taint))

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

    async def _fetch(self, url: URL, taint: Taint) -> Output:
        found = await download(url, self._addresses, taint, self._max_bytes)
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


_SHOWING_PAGES = {"fetch", "search", "browser_open", "browser_read", "browser_click", "browser_type"}
_SCHEME_OR_LAST_SLASH = re.compile(r"^https?://|/$")


def was_given(turn: Turn, *spellings: str) -> bool:
    """Whether this exact address is in the owner's words or on a page that the turn has seen."""
    bare = {_SCHEME_OR_LAST_SLASH.sub("", spelling.strip()) for spelling in spellings}
    # A search provider may repeat the query among its results.
    if any(spelling in query for query in _queries(turn) for spelling in bare):
        return False
    return any(spelling in text for text in _given(turn) for spelling in bare)


def _queries(turn: Turn) -> Iterator[str]:
    for message in turn.transcript.messages:
        if isinstance(message, AssistantMessage):
            yield from (call.arguments for call in message.calls if call.name == "search")


def _given(turn: Turn) -> Iterator[str]:
    # A model writes the requests of sub-agents, plan steps and hand-offs. An error may quote the call.
    from_owner = turn.channel.by_request and turn.channel == CHANNELS.get(turn.channel.name)
    from_owner &= not turn.delegation.outside  # Passed on by an agent that had read outside text.
    for message in turn.transcript.messages:
        match message:
            case UserMessage(internal=False) if from_owner:
                yield message.text
            case ToolResult(is_error=False) if message.name in _SHOWING_PAGES:
                yield message.text
