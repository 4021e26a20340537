from typing import Any

import click

from gateway.cli.local import project_option
from gateway.cli.turn import background_option, follow, handoff_body, show_ending


@click.command("run")
@click.argument("to", metavar="RUNTIME")
@click.argument("prompt", nargs=-1)
@background_option
@project_option
def command(prompt: tuple[str, ...], **fields: Any) -> None:
    """Hand work to a coding program: claude-code, codex, or one from your settings."""
    show_ending(follow("/api/run", handoff_body(prompt, **fields)))
