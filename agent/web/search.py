"""Web search, through the provider that the owner chose."""

import html
import os
import re
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, ValidationError
from yarl import URL

from agent.config.features import SearchSettings
from agent.system.errors import DeskhandError
from agent.web.addresses import parse_url
from agent.web.download import open_session, read_body

_RESULTS = 8
_SNIPPET_CHARS = 400
_ENDPOINTS = {
    "brave": ("https://api.search.brave.com", "res/v1/web/search"),
    "tavily": ("https://api.tavily.com", "search"),
    "searxng": ("", "search"),
}
_HIGHLIGHT = re.compile(r"</?strong>")


class _Hit(BaseModel):
    model_config = ConfigDict(defer_build=True)

    url: str | None = None
    title: str | None = None
    snippet: str | None = Field(None, validation_alias=AliasChoices("content", "description"))


class _SearchResults(BaseModel):
    model_config = ConfigDict(defer_build=True)

    hits: list[_Hit] = Field([], validation_alias=AliasChoices("results", AliasPath("web", "results")))
    answers: list[Any] = []
    """SearXNG's direct answers, such as a conversion."""
    unresponsive_engines: list[list[Any]] = []
    """The engines that failed for SearXNG, each with the reason."""
    error: Any = None


def endpoint(settings: SearchSettings) -> URL:
    """Where a query would go, or an error that says what is still to be set."""
    if not settings.provider:
        raise DeskhandError(
            "No search provider is set. The owner can run: deskhand config set web.search.provider NAME, "
            "with brave or tavily (then set web.search.api_key) or searxng (then web.search.base_url)."
        )
    base, path = _ENDPOINTS[settings.provider]
    if not (base or settings.base_url):
        raise DeskhandError("SearXNG needs its address: deskhand config set web.search.base_url URL")
    if base and not _key(settings):
        raise DeskhandError(f"{settings.provider} needs a key: deskhand config set web.search.api_key KEY")
    return parse_url((settings.base_url or base).rstrip("/").removesuffix(f"/{path}")) / path


async def search(query: str, settings: SearchSettings, max_bytes: int) -> str:
    """The owner chose the address, so it may be private. No redirect is followed: it would get the key."""
    method, options = _request(query, settings)
    async with (
        open_session({"Accept": "application/json"}) as session,
        session.request(method, endpoint(settings), allow_redirects=False, **options) as response,
    ):
        if response.status != 200:
            advice = _advice(settings, response.status)
            raise DeskhandError(f"{settings.provider} answered {response.status}. {advice}".strip())
        body = await read_body(response, max_bytes)
    try:
        answer = _SearchResults.model_validate_json(body)
    except ValidationError:
        raise DeskhandError(f"{settings.provider} did not answer with search results.") from None
    hits = [hit for hit in answer.hits if hit.url][:_RESULTS]
    entries = [
        *(
            _plain(str(each.get("answer", each) if isinstance(each, dict) else each))
            for each in answer.answers
        ),
        *(f"{_plain(hit.title)}\n{hit.url}\n{_plain(hit.snippet)}".strip() for hit in hits),
    ]
    if not entries and answer.unresponsive_engines:
        failed = _plain("; ".join(": ".join(map(str, each)) for each in answer.unresponsive_engines))
        raise DeskhandError(
            f"The search failed, because SearXNG's engines did not answer ({failed}). "
            "Try later, or enable other engines in its settings.yml."
        )
    if not entries and answer.error:
        raise DeskhandError(f"The search failed. {settings.provider} said: {_plain(str(answer.error))}")
    return "\n\n".join(entries) or "No results."


def _key(settings: SearchSettings) -> str:
    return (
        settings.api_key.get_secret_value() or os.environ.get(f"{settings.provider.upper()}_API_KEY", "")
    ).strip()


def _request(query: str, settings: SearchSettings) -> tuple[str, dict[str, Any]]:
    match settings.provider:
        case "brave":
            headers = {"X-Subscription-Token": _key(settings)}
            return "GET", {"headers": headers, "params": {"q": query, "count": _RESULTS}}
        case "tavily":
            headers = {"Authorization": f"Bearer {_key(settings)}"}
            return "POST", {"headers": headers, "json": {"query": query, "max_results": _RESULTS}}
        case _:
            return "GET", {"params": {"q": query, "format": "json"}}


def _advice(settings: SearchSettings, status: int) -> str:
    if status == 429:
        return "Its rate limit or quota is used up."
    if settings.provider == "searxng":
        return (
            "Add json to search.formats in its settings.yml."
            if status == 403
            else "Check web.search.base_url."
        )
    return "Check web.search.api_key and its plan." if 400 <= status < 500 else ""


def _plain(text: str | None) -> str:
    return " ".join(html.unescape(_HIGHLIGHT.sub("", text or "")).split())[:_SNIPPET_CHARS]
