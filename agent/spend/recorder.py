"""Times each model call, prices it from the table in genai-prices, and writes it in the ledger."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime

from agent.config.model_id import ModelId
from agent.config.providers import PROVIDERS, Endpoint
from agent.engine import EngineError, Origin, Usage
from agent.spend.ledger import ModelCall, record, utc
from agent.system.clock import Clock
from agent.system.home import Home

_FREE = ("ollama", "mock")


@dataclass
class CallInProgress:
    usage: Usage | None = None
    """For the caller to fill in. Without it, the price is unknown."""
    cost_usd: float | None = None


class Recorder:
    def __init__(self, home: Home, clock: Clock) -> None:
        self._home = home
        self._clock = clock
        self._loading: asyncio.Task[object] | None = None

    @asynccontextmanager
    async def entry(
        self, origin: Origin, model: ModelId, endpoint: Endpoint
    ) -> AsyncIterator[CallInProgress]:
        started, entry = self._clock.now(), CallInProgress()
        prices_loaded = self.load_prices(endpoint)  # Load the prices while the model is answering.
        line = {"at": utc(started), "model": model.plain, **vars(origin), "error": "aborted"}
        try:
            yield entry
            line["error"] = None
            if entry.usage:
                line |= vars(entry.usage)
                await prices_loaded
                line["cost_usd"] = entry.cost_usd = cost_of(endpoint, model.name, entry.usage, utc(started))
        except EngineError as error:
            line["error"] = error.failure.value
            raise
        finally:
            line["duration_ms"] = round((self._clock.now() - started) * 1000)
            record(self._home, ModelCall.model_validate(line))

    def load_prices(self, endpoint: Endpoint) -> "asyncio.Future[object]":
        """Start loading the table, unless this endpoint cannot be in it. The result can be awaited."""
        if not _may_be_listed(endpoint):
            done: asyncio.Future[object] = asyncio.Future()
            done.set_result(None)
            return done
        if self._loading is None:
            self._loading = asyncio.create_task(
                asyncio.to_thread(importlib.import_module, "genai_prices.data")
            )
        return asyncio.shield(self._loading)


def cost_of(endpoint: Endpoint, model: str, usage: Usage, at: datetime) -> float | None:
    """In US dollars, or None if the price is not known."""
    if not _may_be_listed(endpoint):
        return 0 if endpoint.provider in _FREE else None
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    try:
        if endpoint.provider in PROVIDERS:
            seller = "google" if endpoint.provider == "gemini" else endpoint.provider
            price = genai_prices.calc_price(tokens, model, provider_id=seller, genai_request_timestamp=at)
        else:
            url = endpoint.base_url
            price = genai_prices.calc_price(tokens, model, provider_api_url=url, genai_request_timestamp=at)
    except (LookupError, ValueError):
        return None
    return float(price.total_price)


def _may_be_listed(endpoint: Endpoint) -> bool:
    """A custom endpoint is looked up by its address, and all listed addresses use https."""
    if endpoint.provider in PROVIDERS:
        return endpoint.provider not in _FREE
    return endpoint.base_url.startswith("https:")
