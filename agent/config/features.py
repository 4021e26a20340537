"""The sections of config.json for memory, the web, MCP, runtimes and transcription."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveFloat, SecretStr

from agent.config.models import ModelName
from agent.config.section import Section


def _engine_and_model(text: str) -> str:
    if text and not all(text.partition(":")):
        raise ValueError("must be engine:model, such as ollama:embeddinggemma")
    return text


class MemorySettings(Section):
    budget_tokens: int = Field(600, ge=0, le=20_000)
    """The most that recalled notes and exchanges add to one message. 0 recalls nothing."""
    embeddings: Annotated[str, AfterValidator(_engine_and_model)] = ""
    """An embedding model, as engine:model, to recall by meaning too. Empty recalls by words alone."""
    embeddings_seconds: PositiveFloat = 1
    """How long a turn waits for that model before it goes on with words alone."""
    compact_at_tokens: int = Field(24_000, ge=1000, le=40_000)
    """The size at which a conversation's older turns are replaced by a summary."""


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


class McpSettings(Section):
    timeout_seconds: PositiveFloat = 120
    """How long an MCP server may take to start and answer one call, before it is ended."""
    idle_seconds: PositiveFloat = 600
    """How long an unused MCP server is kept running."""


PROMPT = "{prompt}"


def _prompt_stands_alone(command: tuple[str, ...]) -> tuple[str, ...]:
    if PROMPT in command[:1] or any(PROMPT in word and word != PROMPT for word in command):
        raise ValueError(f"must have {PROMPT} as a whole argument, or leave it out to use standard input")
    return command


class RuntimeSettings(Section):
    command: Annotated[tuple[str, ...], AfterValidator(_prompt_stands_alone)] = ()
    """The program and its arguments. One may be `{prompt}`; otherwise the prompt goes to standard input."""
    env: tuple[str, ...] = ()
    """The names of further environment variables that it is given, such as its key."""


class TranscriptionSettings(Section):
    model: ModelName = ""
    """What writes out voice notes, such as groq:whisper-large-v3 or faster-whisper:small. Empty means off."""
