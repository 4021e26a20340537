"""Vectors from any engine that has OpenAI's embeddings endpoint."""

import asyncio
import math
from collections.abc import Callable, Sequence
from contextlib import suppress

from agent.config.model_id import parse_model_id
from agent.config.providers import Endpoint, endpoint_of
from agent.config.settings import CoreSettings
from agent.engine import EngineError, Failure, Origin, Usage
from agent.engines.failures import unreadable
from agent.engines.transport import Transport
from agent.spend.recorder import Recorder
from agent.system.errors import DeskhandError

# Only the owner's own notes and chats are embedded, so no limit on unwatched work applies.
_ORIGIN = Origin("memory", watched=True)
# Any model takes a text of this many letters.
_SHORT_ENOUGH = 64
_TEST_TEXT = "Good morning"


class Embedder:
    def __init__(self, settings: Callable[[], CoreSettings], recorder: Recorder) -> None:
        self._recorder = recorder
        self._settings = settings
        self._transports: dict[Endpoint, asyncio.Task[Transport]] = {}

    async def connect(self, model: str) -> Transport:
        endpoint = endpoint_of(parse_model_id(model).provider, self._settings().engines)
        if endpoint.api in ("messages", "mock"):
            raise DeskhandError(f"{endpoint.provider} has no embedding models: change memory.embeddings")
        if endpoint not in self._transports:
            self._transports[endpoint] = asyncio.create_task(asyncio.to_thread(Transport, endpoint))
        # Keep loading the SDK even if the turn that asked for it stops waiting.
        return await asyncio.shield(self._transports[endpoint])

    async def embed(self, model: str, texts: Sequence[str]) -> list[list[float]]:
        """One vector of length 1 for each text. Raises DeskhandError."""
        try:
            return await self._ask(model, texts)
        except EngineError as error:
            # Some take only 256 tokens, and refuse the whole batch for one text that has more.
            if error.failure is Failure.OVERFLOW and (longest := max(map(len, texts))) > _SHORT_ENOUGH:
                return await self.embed(model, [text[: longest // 2] for text in texts])
            if error.failure in (Failure.BAD_REQUEST, Failure.OVERFLOW):
                raise DeskhandError(f"{model} refused to embed a text: check memory.embeddings") from None
            raise

    async def embed_or_skip(self, model: str, texts: Sequence[str]) -> list[list[float]]:
        """Like `embed`, but a text that fails twice while other texts work gets an empty vector."""
        for _ in range(2):
            try:
                return await self.embed(model, texts)
            except DeskhandError as error:
                if isinstance(error, EngineError) and error.failure is Failure.RATE_LIMITED:
                    raise
            await self.embed(model, [_TEST_TEXT])
            if len(texts) > 1:
                return [vector for text in texts for vector in await self.embed_or_skip(model, [text])]
        return [[]]

    async def _ask(self, model: str, texts: Sequence[str]) -> list[list[float]]:
        transport = await self.connect(model)
        path = "/v1/embeddings" if transport.endpoint.api == "ollama" else "/embeddings"
        model_id = parse_model_id(model)
        async with self._recorder.entry(_ORIGIN, model_id, transport.endpoint) as entry:
            try:
                answer = await transport.post(path, {"model": model_id.name, "input": texts})
                if tokens := (answer.get("usage") or {}).get("prompt_tokens"):
                    entry.usage = Usage(int(tokens))
                items = sorted(answer["data"], key=lambda item: item.get("index") or 0)
                return [_unit(item["embedding"]) for item, _ in zip(items, texts, strict=True)]
            except (AttributeError, LookupError, TypeError, ValueError):
                raise unreadable(transport.endpoint) from None

    async def close(self) -> None:
        while self._transports:
            with suppress(EngineError):  # It could not be made.
                await (await self._transports.popitem()[1]).close()


def _unit(vector: Sequence[float]) -> list[float]:
    length = math.hypot(*vector) or 1
    return [part / length for part in vector]
