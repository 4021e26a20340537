"""The known model providers, with the address and protocol of each."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from agent.config.models import EngineSettings
from agent.engine import EngineError, Failure

Api = Literal["messages", "responses", "chat", "ollama", "mock"]


@dataclass(frozen=True)
class Provider:
    api: Api
    base_url: str = ""
    key_variable: str | None = None
    """None where no key is needed."""
    default_model: str | None = None


PROVIDERS = {
    "anthropic": Provider("messages", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "openai": Provider("responses", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "gemini": Provider("chat", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "groq": Provider("chat", "https://api.groq.com/openai/v1", "GROQ_API_KEY", "openai/gpt-oss-120b"),
    "openrouter": Provider(
        "chat", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "meta-llama/llama-3.3-70b-instruct"
    ),
    "ollama": Provider("ollama", "http://localhost:11434", default_model="llama3.2:3b"),
    "mock": Provider("mock", default_model="mock"),
}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    api: Api
    base_url: str
    key: str = field(repr=False)
    key_source: Literal["config", "env"] | None
    settings: EngineSettings

    @property
    def account(self) -> str:
        """A hash of the address and the key. It changes with them and reveals neither."""
        return hashlib.sha256(f"{self.base_url} {self.key}".encode()).hexdigest()[:8]

    @property
    def is_hosted(self) -> bool:
        return self.provider in PROVIDERS and PROVIDERS[self.provider].key_variable is not None

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc.rpartition("@")[2]


def provider_named(name: str, engines: Mapping[str, EngineSettings]) -> Provider:
    if name in PROVIDERS:
        return PROVIDERS[name]
    if name in engines and engines[name].base_url:
        return Provider("chat")
    known = ", ".join([*PROVIDERS, *(n for n in engines if n not in PROVIDERS and engines[n].base_url)])
    raise EngineError(
        Failure.NOT_CONFIGURED,
        f"Unknown provider {name!r}: use one of {known}, or set engines.{name}.base_url",
    )


def endpoint_of(name: str, engines: Mapping[str, EngineSettings]) -> Endpoint:
    provider = provider_named(name, engines)
    settings = engines.get(name) or EngineSettings()
    saved = settings.api_key.get_secret_value().strip() if settings.api_key else ""
    key = saved or os.environ.get(provider.key_variable or "", "").strip()
    if provider.key_variable and not key:
        raise EngineError(
            Failure.NOT_CONFIGURED,
            f"No key for {name}: run `deskhand model key {name}` or set {provider.key_variable}",
        )
    if not (key.isascii() and key.isprintable()):
        raise EngineError(
            Failure.BAD_KEY, f"The key for {name} has a stray character: run `deskhand model key {name}`"
        )
    base_url = (settings.base_url or provider.base_url).rstrip("/").removesuffix("/chat/completions")
    if provider.api in ("messages", "ollama"):
        base_url = base_url.removesuffix("/v1")
    return Endpoint(
        name, provider.api, base_url, key, "config" if saved else "env" if key else None, settings
    )


def keys_in_environment() -> list[str]:
    found = (os.environ.get(provider.key_variable or "", "").strip() for provider in PROVIDERS.values())
    return [key for key in found if key]
