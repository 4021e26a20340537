"""--project, as every command takes it."""

from pathlib import Path

import click


def project_reference(context: click.Context, parameter: click.Parameter, given: str | None) -> str | None:
    """A path is made absolute here, since the daemon does not know where the command was typed."""
    is_path = given and ("/" in given or given in (".", "..", "~"))
    return str(Path(given).expanduser().resolve()) if given and is_path else given


project_option = click.option(
    "--project", metavar="NAME|ID|PATH", callback=project_reference, help="The project to work in."
)
