"""The base class of the protocol adapters: the steps that all protocols share."""

import asyncio
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from agent.config.model_id import ModelId
from agent.engine import Completion, Request, TextSink, Usage, estimated_usage
from agent.engines.attachments import attachments_in, leave_out
from agent.engines.failures import unreadable
from agent.engines.history import portable, tidied
from agent.engines.quirks import NEXT_EFFORT, Adjustable, Quirk
from agent.engines.transport import Transport

Built = TypeVar("Built")


class Adapter(ABC):
    listing_path = "/models"

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.endpoint = transport.endpoint
        self.quirks: defaultdict[str, set[Quirk]] = defaultdict(set)
        """What each model's refusals have shown, by the model's name."""
        self._refused_efforts: set[ModelId] = set()

    async def complete(self, model: ModelId, request: Request, on_text: TextSink | None) -> Completion:
        """Ask the model. If it refuses the form of the request, change the form and ask again."""
        wanted = model.effort or self.endpoint.settings.reasoning_effort
        model, limited = replace(model, effort=wanted), False
        while True:
            while model.effort and model in self._refused_efforts:
                model = replace(model, effort=NEXT_EFFORT.get(model.effort))
            try:
                completion = await self._attempt(model, request, on_text)
                break
            except Adjustable as refusal:
                if refusal.output_tokens and not limited:
                    choice = replace(request.choice, max_tokens=refusal.output_tokens)
                    request, limited = replace(request, choice=choice), True
                elif refusal.quirk is Quirk.OTHER_EFFORT:
                    if not model.effort:
                        raise
                    self._refused_efforts.add(model)
                elif refusal.quirk and refusal.quirk not in self.quirks[model.name]:
                    self.quirks[model.name].add(refusal.quirk)
                else:
                    raise
        if model.effort == wanted:
            return completion
        note = (
            f"{model.plain} does not take the effort {wanted}, so {model.effort} was sent."
            if model.effort
            else f"{model.plain} takes no effort, so none was sent."
        )
        return replace(completion, notes=(note, *completion.notes))

    async def _attempt(self, model: ModelId, request: Request, on_text: TextSink | None) -> Completion:
        messages, notes = portable(request, self.author(model)), []
        takes_temperature = (
            self.takes_temperature(model) and Quirk.NO_TEMPERATURE not in self.quirks[model.name]
        )
        if request.choice.temperature is not None and not takes_temperature:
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
        message = replace(completion.message, calls=tidied(completion.message.calls))
        return replace(completion, message=message, usage=usage, notes=(*notes, *completion.notes))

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
