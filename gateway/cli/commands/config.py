import json
import os
from pathlib import Path

import click

from agent.system.home import Home
from gateway.cli.local import open_settings
from gateway.client.lock import holder_of
from gateway.client.terminal import read_secret, remark

# There is one config.json, so this changes nothing. It is taken so that APX's commands work as typed.
_global = click.option("--global", is_flag=True, expose_value=False, hidden=True)


def _complete_key(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from gateway.cli.reference import keys

    return [key.name for key in keys() if key.name.startswith(typed)]


@click.group("config")
@_global
def command() -> None:
    """Read and change config.json. Changes apply at once."""


@command.command()
@click.argument("key", shell_complete=_complete_key)
@_global
def get(key: str) -> None:
    """Print a key's current value. Secrets are hidden."""

    value = open_settings().get(key)
    click.echo(value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False))


@command.command()
@_global
@click.pass_context
def show(context: click.Context) -> None:
    """Print every current value. Secrets are hidden."""
    context.invoke(get, key="")


@command.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key", shell_complete=_complete_key)
@click.argument("value", default="-")
@_global
def set_value(key: str, value: str) -> None:
    """Set a key. Lists and sections are given as JSON.

    Without VALUE, it is read from standard input or a hidden prompt, as suits a secret.
    """

    open_settings().set_typed(key, read_secret(key) if value == "-" else value)
    _say_if_not_in_force(key)


@command.command()
@click.argument("key", shell_complete=_complete_key)
@_global
def unset(key: str) -> None:
    """Put a key back to its default."""

    config = open_settings()
    before = config.path.read_text(errors="replace") if config.path.exists() else ""
    # A mistyped key that stands in the file can be removed. Any other must exist.
    if f'"{key.rpartition(".")[2]}"' not in before:
        config.get(key)
    config.update({key: None})
    _say_if_not_in_force(key)


@command.command()
@click.option(
    "--into",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Replace the table at the end of this Markdown page.",
)
def reference(into: Path | None) -> None:
    """Print every key with its default, as a Markdown table."""
    from gateway.cli.reference import HEADER, table

    if into is None:
        click.echo(table(), nl=False)
    else:
        into.write_text(into.read_text(encoding="utf-8").partition(HEADER)[0] + table(), encoding="utf-8")


def _say_if_not_in_force(key: str) -> None:
    variable = f"DESKHAND_{key.upper().replace('.', '__')}"
    if variable in os.environ:
        remark(f"Saved, but {variable} is set and overrides it.", "yellow")
    elif key.partition(".")[0] in ("server", "bridge") and holder_of(Home.locate()):
        remark("Saved. It applies after `deskhand daemon restart`.", "yellow")
