"""Edits to the fallback chain, for which an owner may name just a provider."""

from collections.abc import Mapping, Sequence

from agent.config.model_id import parse_model_id
from agent.config.models import EngineSettings
from agent.config.providers import PROVIDERS, provider_named
from agent.config.settings import CoreSettings
from agent.system.errors import DeskhandError


def checked_model(text: str, engines: Mapping[str, EngineSettings]) -> str:
    model = parse_model_id(text)
    provider_named(model.provider, engines)
    return str(model)


def ordered(names: Sequence[str], settings: CoreSettings) -> list[str]:
    """The chain made of these models and providers. A provider keeps the models that it has there."""
    chain: list[str] = []
    for name in " ".join(names).replace(",", " ").split():
        is_provider = name in PROVIDERS or name in settings.engines
        chain += _models_of(name, settings) if is_provider else [checked_model(name, settings.engines)]
    return list(dict.fromkeys(chain))


def with_model(provider: str, name: str, settings: CoreSettings) -> list[str]:
    """The chain with this model in its provider's place, or at the end."""
    name = name.removeprefix(f"{provider}:")
    # OpenRouter's names are maker/model, and its own, such as openrouter/auto, have one slash too.
    if name.count("/") > 1:
        name = name.removeprefix(f"{provider}/")
    model = checked_model(f"{provider}:{name}", settings.engines)
    chain = settings.super_agent.model_fallback.models
    return list(
        dict.fromkeys([*(model if each.startswith(f"{provider}:") else each for each in chain), model])
    )


def _models_of(provider: str, settings: CoreSettings) -> list[str]:
    for known in (settings.super_agent.model_fallback.models, [settings.super_agent.model]):
        if models := [model for model in known if model.startswith(f"{provider}:")]:
            return models
    if default := provider_named(provider, settings.engines).default_model:
        return [f"{provider}:{default}"]
    raise DeskhandError(f"{provider} has no default model: write it as {provider}:MODEL")
