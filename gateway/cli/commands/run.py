from typing import Any

import click

from gateway.cli.errand import background_option, errand_body, follow, show_ending
from gateway.cli.project_option import project_option


@click.command("run")
@click.argument("to", metavar="RUNTIME")
@click.argument("prompt", nargs=-1)
@background_option
@project_option
def command(prompt: tuple[str, ...], **fields: Any) -> None:
    """Hand work to a coding program: claude-code, codex, or one from your settings."""
    show_ending(follow("/api/run", errand_body(prompt, **fields)))
