import click

from gateway.cli.local import open_settings

_MODES = {
    "total": "Every tool runs without asking, except to write credentials.",
    "automatico": "Shell commands, writes outside a project, WhatsApp sends and credentials ask first.",
    "permiso": "Only super_agent.allowed_tools run unasked.",
}


@click.group("permission")
def command() -> None:
    """Set what tools may do without asking."""


@command.command()
def show() -> None:
    """Print the current mode."""

    mode = open_settings()().super_agent.permission_mode
    click.echo(f"{mode}: {_MODES[mode]}")


@command.command("set")
@click.argument("mode", type=click.Choice(list(_MODES), case_sensitive=False))
@click.pass_context
def set_mode(context: click.Context, mode: str) -> None:
    """Change the mode. It applies from the next tool call."""

    open_settings().update({"super_agent.permission_mode": mode})
    context.invoke(show)
