import click

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.cli.local import open_settings
from gateway.client.tokens import ONLY_PHONE, Tokens

_renew = click.option("--renew", is_flag=True, help="Replace it. The old one stops working at once.")


@click.group("token")
def command() -> None:
    """Print a token for the API."""


@command.command()
@_renew
def owner(renew: bool) -> None:
    """Print the token that opens the whole API. Do not put it on a phone."""
    click.echo(Tokens(Home.locate().create()).owner(renew))


@command.command()
@click.argument("phone", required=False)
@_renew
def bridge(phone: str | None, renew: bool) -> None:
    """Print a token that can only post alerts for one phone."""

    home = Home.locate().create()
    phones = list(open_settings()().phones)
    if not phone and len(phones) <= 1:
        # One that was made before the phone had a name is still its token.
        phone = ONLY_PHONE if not phones or ONLY_PHONE in Tokens(home).bridges() else phones[0]
    elif not phone or (phones and phone not in (*phones, *Tokens(home).bridges())):
        raise DeskhandError(f"Name one of the phones: {', '.join(phones)}")
    click.echo(Tokens(home).bridge(phone, renew))
