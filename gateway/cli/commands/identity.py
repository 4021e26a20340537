import click

from gateway.cli.local import open_identity, open_settings
from gateway.client.terminal import printable

_LABELS = {
    "agent_name": "Agent name",
    "owner_name": "Owner",
    "personality": "Personality",
    "owner_context": "Context",
}


@click.group("identity")
def command() -> None:
    """Set who the assistant and its owner are. Changes apply at once."""


@command.command()
def show() -> None:
    """Print the identity."""

    identity = open_identity()
    rows = {label: identity.get(field) for field, label in _LABELS.items()}
    rows |= {"Language": open_settings()().user.language, "File": identity.path}
    for label, value in rows.items():
        click.echo(printable(f"{label:<12}: {value}").rstrip())


@command.command("set")
@click.argument("field", type=click.Choice(list(_LABELS)))
@click.argument("value", nargs=-1, required=True)
def set_field(field: str, value: tuple[str, ...]) -> None:
    """Change one field."""
    open_identity().update({field: " ".join(value)})


@command.command()
@click.pass_context
def wizard(context: click.Context) -> None:
    """Go through every field. Enter keeps what is there."""

    from agent.language import LANGUAGES
    from agent.system.errors import DeskhandError

    identity, config = open_identity(), open_settings()
    for field, label in _LABELS.items():
        while True:
            current = printable(identity.get(field))
            value = click.prompt(label, default=current, show_default=bool(current))
            try:
                identity.update({field: value})
                break
            except DeskhandError as error:
                click.echo(error, err=True)
    choices = click.Choice(LANGUAGES, case_sensitive=False)
    config.update({"user.language": click.prompt("Language", config().user.language, type=choices)})
    context.invoke(show)
