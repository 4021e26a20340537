"""Times and prices a call to a provider, and writes its line in the ledger however it ends."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from agent.config.model_id import ModelId
from agent.config.providers import Endpoint
from agent.engine import EngineError, Origin, Usage
from agent.spend.ledger import ModelCall, record, utc
from agent.spend.prices import Prices, cost_of
from agent.system.clock import Clock
from agent.system.home import Home


@dataclass
class CallInProgress:
    usage: Usage | None = None
    """For the caller to fill in. Without it, the price is unknown."""
    cost_usd: float | None = None


class Recorder:
    def __init__(self, home: Home, clock: Clock) -> None:
        self.prices = Prices()
        self._home = home
        self._clock = clock

    @asynccontextmanager
    async def entry(
        self, origin: Origin, model: ModelId, endpoint: Endpoint
    ) -> AsyncIterator[CallInProgress]:
        started, entry = self._clock.now(), CallInProgress()
        prices_loaded = self.prices.load_for(endpoint)  # Load the prices while the model is answering.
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
