"""The base class of the protocol adapters: the steps that all protocols share."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from agent.config.model_id import ModelId
from agent.engine import Completion, Request, TextSink, Usage, estimated_usage
from agent.engines.attachments import attachments_in, leave_out
from agent.engines.failures import unreadable
from agent.engines.history import portable
from agent.engines.transport import Transport

Built = TypeVar("Built")


class Adapter(ABC):
    listing_path = "/models"

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.endpoint = transport.endpoint

    async def complete(self, model: ModelId, request: Request, on_text: TextSink | None) -> Completion:
        model = replace(model, effort=model.effort or self.endpoint.settings.reasoning_effort)
        messages, notes = portable(request, self.author(model)), []
        if request.choice.temperature is not None and not self.takes_temperature(model):
            request = replace(request, choice=replace(request.choice, temperature=None))
            notes.append(f"{model.plain} takes no temperature, so none was sent.")
        if not self.takes_pdfs() and not all(each.is_image for each in attachments_in(messages)):
            messages = leave_out(messages, lambda attachment: not attachment.is_image)
            notes.append(f"{model.plain} cannot read PDFs, so it was only told that there is one.")
        try:
            completion = await self.ask(model, replace(request, messages=messages), on_text)
        except (LookupError, TypeError, ValueError, AttributeError):
            raise unreadable(self.endpoint) from None
        # If the server reports no usage, estimate it, so that the turn's token limit still applies.
        usage = (
            completion.usage if completion.usage != Usage() else estimated_usage(request, completion.message)
        )
        return replace(completion, usage=usage, notes=(*notes, *completion.notes))

    @abstractmethod
    async def ask(self, model: ModelId, request: Request, on_text: TextSink | None) -> Completion:
        """Send one request. Any `Replay` that is still in it came from this model."""

    async def check(self, model: ModelId) -> None:
        """Make a request that costs nothing. Raises EngineError if the provider is not working."""
        await self.transport.get(self.listing_path, model.name)

    def takes_temperature(self, model: ModelId) -> bool:
        return True

    def takes_pdfs(self) -> bool:
        return True

    def author(self, model: ModelId) -> str:
        """A key for the model and account. Signatures and encrypted reasoning are valid only for both."""
        return f"{model.plain} {type(self).__name__} {self.endpoint.account}"


async def built(build: Callable[[ModelId, Request], Built], model: ModelId, request: Request) -> Built:
    """Build a request's body, in a thread if that means reading files."""
    if attachments_in(request.messages):
        return await asyncio.to_thread(build, model, request)
    return build(model, request)
