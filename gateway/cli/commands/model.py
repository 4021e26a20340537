from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.cli.local import open_router, open_settings
from gateway.client.terminal import read_secret

if TYPE_CHECKING:
    from agent.config.file import ConfigFile
    from agent.config.model_id import ModelId
    from agent.engine import EngineError
    from gateway.settings import Settings


@click.group("model")
def command() -> None:
    """Choose models, and see which of them are up."""


@command.command()
def status() -> None:
    """Check each provider, and show the order and the model in use. Costs nothing."""
    from agent.engines.routes import ASSISTANTS_TURN, models_named_in, route_for

    config = open_settings()
    settings = config().super_agent
    route = route_for(ASSISTANTS_TURN, settings).models
    problems = _check(list(dict.fromkeys([*route, *models_named_in(settings)])), config)
    rows = {
        "primary": settings.model or "none",
        "own": settings.self_model,
        "fallback": "on" if settings.model_fallback.enabled else "off",
        "order": " → ".join(settings.model_fallback.models) or "none",
        "active": next((str(model) for model in route if not problems[model]), "none"),
    }
    click.echo("".join(f"{label + ':':10}{value}\n" for label, value in rows.items() if value))
    width = max(len(str(model)) for model in problems)
    for model, problem in problems.items():
        state = f"down  {problem}" if problem else f"up    key:{_key_source(model, config)}"
        click.echo(f"{'✗' if problem else '✓'} {model!s:{width}}  {state}")


@command.command()
def test() -> None:
    """Print the model that the router would pick now."""
    from agent.engines.routes import ASSISTANTS_TURN, route_for

    config = open_settings()
    problems = _check(route_for(ASSISTANTS_TURN, config().super_agent).models, config)
    if all(problems.values()):
        raise DeskhandError(". ".join(dict.fromkeys(map(str, problems.values()))))
    click.echo(next(model for model, problem in problems.items() if not problem))


@command.command()
@click.argument("names", nargs=-1, required=True, metavar="PROVIDER|MODEL...")
def order(names: tuple[str, ...]) -> None:
    """Set the fallback chain."""
    from agent.engines.chain import ordered

    config = open_settings()
    _save_chain(config, ordered(names, config()))


@command.command("set")
@click.argument("provider", metavar="[PROVIDER]")
@click.argument("model", required=False, metavar="MODEL")
def set_model(provider: str, model: str | None) -> None:
    """Set a provider's model in the fallback chain or, given only a model id, the primary model."""
    from agent.engines.chain import checked_model, with_model

    config = open_settings()
    if model:
        _save_chain(config, with_model(provider, model, config()))
    else:
        primary = checked_model(provider, config().engines)
        config.update({"super_agent.model": primary})
        click.echo(f"primary: {primary}")


@command.command("key")
@click.argument("provider")
@click.argument("key", default="-")
def save_key(provider: str, key: str) -> None:
    """Save a provider's key. Without KEY, it is read from standard input or a hidden prompt."""
    from agent.config.providers import PROVIDERS

    config = open_settings()
    if provider not in PROVIDERS and provider not in config().engines:
        # Do not repeat the value in the error: it may be the key, typed in the provider's place.
        raise DeskhandError(
            f"Unknown provider: use one of {', '.join(PROVIDERS)}, or set engines.NAME.base_url"
        )
    key = (read_secret(f"Key for {provider}") if key == "-" else key).strip()
    if not key:
        raise DeskhandError("The key is empty, so nothing was saved")
    config.update({("engines", provider, "api_key"): key})
    click.echo(f"Saved engines.{provider}.api_key in {config.path}")


@command.command()
def enable() -> None:
    """Use the fallback chain when the primary model fails."""
    open_settings().update({"super_agent.model_fallback.enabled": True})
    click.echo("fallback: on")


@command.command()
def disable() -> None:
    """Use the primary model only."""
    open_settings().update({"super_agent.model_fallback.enabled": False})
    click.echo("fallback: off")


def _save_chain(config: "ConfigFile[Settings]", chain: list[str]) -> None:
    config.update({"super_agent.model_fallback.models": chain})
    click.echo(f"order: {' → '.join(chain)}")


def _key_source(model: "ModelId", config: "ConfigFile[Settings]") -> str:
    from agent.config.providers import endpoint_of

    return endpoint_of(model.provider, config().engines).key_source or "none"


def _check(
    models: Sequence["ModelId"], config: "ConfigFile[Settings]"
) -> dict["ModelId", "EngineError | None"]:
    import asyncio

    async def check_all() -> dict["ModelId", "EngineError | None"]:
        # Check one at a time, because loading one SDK would use up another provider's timeout.
        async with open_router(Home.locate(), config) as router:
            return {model: await router.check(model) for model in models}

    return asyncio.run(check_all())
