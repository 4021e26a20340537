from typing import Literal

from pydantic import Field, PositiveFloat, SecretStr

from agent.config.section import Section


class SearchSettings(Section):
    provider: Literal["", "brave", "tavily", "searxng"] = ""
    """Who answers web searches. Empty means nobody."""
    api_key: SecretStr = SecretStr("")
    """For Brave or Tavily. Empty means BRAVE_API_KEY or TAVILY_API_KEY."""
    base_url: str = ""
    """The address of your SearXNG, or of a proxy for the others."""


class WebSettings(Section):
    private_hosts: tuple[str, ...] = ()
    """Hosts on a private network that may be opened all the same, as nas.lan or 192.168.1.5:8080."""
    max_mb: PositiveFloat = 10
    """The largest answer that fetch reads, once decompressed."""
    timeout_seconds: PositiveFloat = 30
    """For one fetch, search or page load, with its redirects."""
    chromium: str = ""
    """The browser's program. Empty means the first Chromium or Chrome on PATH."""
    search: SearchSettings = Field(default_factory=SearchSettings)
