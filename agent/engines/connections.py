"""One adapter for each endpoint in use, made when it is first needed."""

import asyncio
from collections import defaultdict
from dataclasses import replace

from agent.config.model_id import ModelId
from agent.config.providers import Endpoint
from agent.engine import Completion, EngineError, Failure, Request, TextSink, estimated_usage
from agent.engines.adapter import Adapter
from agent.engines.anthropic_messages import AnthropicMessages
from agent.engines.chat_completions import ChatCompletions
from agent.engines.failures import NoSuchRoute, too_slow, unreadable
from agent.engines.ollama import Ollama
from agent.engines.openai_responses import OpenAIResponses
from agent.engines.transport import Transport
from agent.messages import AssistantMessage

_ADAPTERS: dict[str, type[Adapter]] = {
    "messages": AnthropicMessages,
    "responses": OpenAIResponses,
    "chat": ChatCompletions,
    "ollama": Ollama,
}
# Owners also point openai and ollama at proxies and local servers that have only Chat Completions.
_CHAT_PATHS = {"responses": "/chat/completions", "ollama": "/v1/chat/completions"}
_MAY_TRUNCATE = "engines.ollama.base_url has no /api/chat, so it cannot be kept from shortening long prompts."

# The answer is text and never a tool call, so the mock model cannot send a WhatsApp message.
MOCK_ANSWER = "This is the mock model's answer. Set super_agent.model to a real model."


class Connections:
    def __init__(self) -> None:
        self._adapters: dict[Endpoint, Adapter] = {}
        self._opening: defaultdict[Endpoint, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def prepare(self, endpoint: Endpoint) -> None:
        """Load what the endpoint needs, which can take seconds the first time."""
        if endpoint.api != "mock":
            await self._open(endpoint)

    async def _open(self, endpoint: Endpoint) -> Adapter:
        async with self._opening[endpoint]:
            if endpoint not in self._adapters:
                self._adapters[endpoint] = _ADAPTERS[endpoint.api](
                    await asyncio.to_thread(Transport, endpoint)
                )
        return self._adapters[endpoint]

    async def complete(
        self, endpoint: Endpoint, model: ModelId, request: Request, on_text: TextSink | None
    ) -> Completion:
        if endpoint.api == "mock":
            if on_text:
                on_text(MOCK_ANSWER)
            message = AssistantMessage(MOCK_ANSWER)
            return Completion(message, model.plain, estimated_usage(request, message))
        adapter = await self._open(endpoint)
        try:
            completion = await adapter.complete(model, request, on_text)
        except NoSuchRoute:
            if isinstance(adapter, ChatCompletions) or endpoint.api not in _CHAT_PATHS:
                raise
            adapter = ChatCompletions(adapter.transport, _CHAT_PATHS[endpoint.api])
            completion = await adapter.complete(model, request, on_text)
            self._adapters[endpoint] = adapter
        if endpoint.api == "ollama" and not isinstance(adapter, Ollama):
            return replace(completion, notes=(*completion.notes, _MAY_TRUNCATE))
        return completion

    async def check(self, endpoint: Endpoint, model: ModelId, timeout_ms: int) -> EngineError | None:
        """What is wrong with the model's provider, as far as a free request can tell."""
        if endpoint.api == "mock":
            return None
        adapter = await self._open(endpoint)
        try:
            async with asyncio.timeout(timeout_ms / 1000):
                await adapter.check(model)
        except TimeoutError:
            return too_slow(endpoint, timeout_ms)
        except (LookupError, TypeError, ValueError):
            return unreadable(endpoint)
        except EngineError as error:
            # A server that has no list of models still answered, so it counts as working.
            telling = {Failure.UNAVAILABLE, Failure.BAD_KEY, Failure.UNKNOWN_MODEL}
            if error.failure in (telling if endpoint.api == "ollama" else telling - {Failure.UNKNOWN_MODEL}):
                return error
        return None

    async def close(self) -> None:
        while self._adapters:
            await self._adapters.popitem()[1].transport.close()
