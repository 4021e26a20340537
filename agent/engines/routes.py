"""Which models a request may run on, in order."""

from collections.abc import Iterable
from dataclasses import dataclass

from agent.config.model_id import ModelId, parse_model_id
from agent.config.models import ModelSettings, RoutingCondition
from agent.engine import EngineError, Failure, Origin, Request, message_chars
from agent.messages import UserMessage

ASSISTANTS_TURN = Request(Origin("cli", watched=True), "", ())
"""A sample of an ordinary turn, used to ask which models it would run on."""


@dataclass(frozen=True)
class Route:
    models: tuple[ModelId, ...]
    passes_spent: bool
    """Whether to try the next model when one has used up its quota."""


def route_for(request: Request, settings: ModelSettings) -> Route:
    choice, origin = request.choice, request.origin
    if choice.only:
        return Route(_distinct(choice.only), passes_spent=True)
    if choice.preferred and choice.preferred != "inherit":
        ruled, own, falls_back = "", choice.preferred, choice.fallback
    else:
        ruled = _ruled_model(request, settings)
        own, falls_back = settings.self_model if origin.agent is None else "", settings.self_model_fallback
    models = _distinct([ruled, own, *(_chain(settings) if falls_back or not own else ())])
    if not models:
        raise EngineError(Failure.NOT_CONFIGURED, "No model is set: run `deskhand setup model`")
    # A WhatsApp round counts too: a contact is waiting, the call is small, and spend limits apply.
    someone_waits = origin.watched or origin.channel == "whatsapp"
    return Route(models, passes_spent=someone_waits or bool(own))


def models_named_in(settings: ModelSettings) -> tuple[ModelId, ...]:
    ruled = (rule.model for rule in settings.routing.rules)
    return _distinct([settings.self_model, settings.model, *settings.model_fallback.models, *ruled])


def _chain(settings: ModelSettings) -> list[str]:
    fallback = settings.model_fallback
    return [model for model in (settings.model, *(fallback.models if fallback.enabled else ())) if model]


def _distinct(names: Iterable[str]) -> tuple[ModelId, ...]:
    models: dict[str, ModelId] = {}
    for model in map(parse_model_id, filter(None, names)):
        models.setdefault(model.plain, model)
    return tuple(models.values())


def _ruled_model(request: Request, settings: ModelSettings) -> str:
    """Rules see the conversation as it was when the turn began, so all its steps use the same model."""
    if not settings.routing.enabled:
        return ""
    for end in range(len(request.messages), 0, -1):
        prompt = request.messages[end - 1]
        if isinstance(prompt, UserMessage) and not prompt.internal:
            context = sum(map(message_chars, request.messages[:end]))
            rules = settings.routing.rules
            return next(
                (r.model for r in rules if _holds(r.when, prompt, context, request.origin.channel)), ""
            )
    return ""


def _holds(when: RoutingCondition, prompt: UserMessage, context_chars: int, channel: str) -> bool:
    has_image = any(attachment.is_image for attachment in prompt.attachments)
    return (
        when.has_image in (None, has_image)
        and len(prompt.text) >= when.min_prompt_chars
        and (when.max_prompt_chars is None or len(prompt.text) <= when.max_prompt_chars)
        and context_chars >= when.min_context_chars
        and (not when.channels or channel in when.channels)
        and (not when.keywords or any(word.casefold() in prompt.text.casefold() for word in when.keywords))
    )
