"""Choosing a model. Nothing is saved until it has answered."""

import asyncio
import os
from typing import Any

from agent.config.model_id import parse_model_id
from agent.config.models import EngineSettings
from agent.config.providers import PROVIDERS
from agent.engine import Failure
from agent.language import Text, translate
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.doctor.services import MODEL_REMEDIES, check_model
from gateway.settings import open_config
from gateway.setup.dialogue import KEEPS, SKIP, Dialogue

_EXAMPLES = Text("""\
Name it as provider:model. It must be able to call tools. For example:
  anthropic:claude-sonnet-5-6   groq:openai/gpt-oss-120b   ollama:qwen3:8b
Also openai, gemini and openrouter, or local:NAME for a server that speaks Chat Completions.""")


def choose_model(dialogue: Dialogue, home: Home) -> None:
    dialogue.say(_EXAMPLES)
    earlier: dict[str, str] = {}
    dialogue.insist(lambda: _try_model(dialogue, home, earlier))


def _try_model(dialogue: Dialogue, home: Home, earlier: dict[str, str]) -> None:
    """`earlier` holds the last attempt's model and its address, to save typing them again."""
    config = open_config(home)
    settings = config()
    typed = dialogue.ask("model", Text("Model, or skip"), next(iter(earlier), settings.super_agent.model))
    if typed.lower() in ("", SKIP):
        dialogue.say(Text("Skipped. Later: deskhand setup model"))
        return
    model = parse_model_id(typed)
    saved = settings.engines.get(model.provider) or EngineSettings()
    changes = _ask_access(dialogue, model.provider, saved, earlier.get(typed, ""))
    earlier.clear()
    earlier[typed] = changes.get("base_url", "")
    try:
        engine = EngineSettings(**{**dict(saved), **changes})
    except ValueError:
        raise DeskhandError(
            translate(dialogue.language, "The address must be one such as http://localhost:8080/v1")
        ) from None
    trial = settings.model_copy(update={"engines": {**settings.engines, model.provider: engine}})
    dialogue.say(Text("Testing the model…"))
    finding = asyncio.run(check_model(home, trial, str(model)))
    if finding.status == "fail":
        is_key = finding.remedy == MODEL_REMEDIES[Failure.BAD_KEY]
        raise DeskhandError(
            translate(
                dialogue.language, "{provider} rejected that key: copy it again", provider=model.provider
            )
            if is_key
            else finding.detail
        )
    access: dict[Any, str] = {("engines", model.provider, key): value for key, value in changes.items()}
    config.update({**access, "super_agent.model": str(model)})
    dialogue.done(finding.detail)


def _ask_access(dialogue: Dialogue, name: str, saved: EngineSettings, address: str) -> dict[str, str]:
    provider, changes = PROVIDERS.get(name), {}
    if provider is None or name == "ollama" or "base_url" in dialogue.flags:
        usual = address or saved.base_url or (provider.base_url if provider else "")
        changes["base_url"] = dialogue.ask("base_url", Text("Its server's address"), usual)
    if provider is None or provider.key_variable or "api_key" in dialogue.flags:
        variable = provider.key_variable if provider else None
        # A key from the environment is saved too: a service does not inherit this shell.
        known = saved.api_key.get_secret_value() if saved.api_key else os.environ.get(variable or "", "")
        hint = KEEPS if known else Text("hidden") if provider else Text("Enter for none")
        question = translate(dialogue.language, "API key ({hint})", hint=hint(dialogue.language))
        changes["api_key"] = dialogue.ask("api_key", question, known, secret=True)
    return {key: value for key, value in changes.items() if value}
