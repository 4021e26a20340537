import sys
import time
from typing import TYPE_CHECKING

import click

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.cli.local import open_settings, with_store

if TYPE_CHECKING:
    from gateway.telegram.pairing import Role


@click.group("telegram")
def command() -> None:
    """Choose who may talk to the bot."""


@command.command()
def pair() -> None:
    """Print a one-time link. Whoever opens it becomes the owner."""
    from agent.system.clock import Clock
    from gateway.telegram.pairing import Invitations

    code = _invite("owner", "It makes whoever opens it the owner, so show it to nobody.")
    if sys.stdout.isatty():
        invitations = Invitations(Home.locate(), Clock())
        click.echo("Waiting…", err=True)
        while invitations.is_open("owner", code):
            time.sleep(0.2)
        if not invitations.was_used("owner", code):
            raise DeskhandError("The link expired unused: run this again for a new one")
        click.echo(f"Paired with user {open_settings()().telegram.owner_id}.", err=True)


@command.command()
def invite() -> None:
    """Print a one-time link for a guest, who can chat but has no tools, memory or WhatsApp."""
    _invite("guest", "It lets one guest chat with the assistant, at your cost.")


@command.command()
@click.argument(
    "words", nargs=-1, metavar="[invite | phones ID PHONE... | remove ID | private CHAT | share CHAT]"
)
def staff(words: tuple[str, ...]) -> None:
    """Show or change who answers chats with you, and which chats stay private."""
    if words == ("invite",):
        _invite("staff", "You then confirm that person on Telegram.")
        return
    from gateway.owner.notices import plain_text
    from gateway.staff.people import StaffList
    from gateway.whatsapp.store.store import WhatsAppStore

    async def change(store: WhatsAppStore) -> str:
        return plain_text((await StaffList(store, open_settings()).change(" ".join(words))).spans)

    click.echo(with_store(change))


@command.command()
def guests() -> None:
    """List the guests' user ids."""
    for guest in open_settings()().telegram.guests:
        click.echo(guest)


@command.command()
@click.argument("user", type=int)
def remove(user: int) -> None:
    """Stop listening to a guest."""
    config = open_settings()
    before = config().telegram.guests
    if user not in before:
        raise DeskhandError(f"{user} is not a guest: `deskhand telegram guests` lists them")
    config.update({"telegram.guests": [guest for guest in before if guest != user]})


def _invite(role: "Role", warning: str) -> str:
    import asyncio

    from agent.system.clock import Clock
    from gateway.client.process import start_daemon
    from gateway.client.terminal import read_secret
    from gateway.doctor.services import bot_username
    from gateway.telegram.pairing import VALID_MINUTES, Invitations

    home, config = Home.locate(), open_settings()
    if is_new := not config().telegram.token:
        config.update({"telegram.token": read_secret("The bot's token, from @BotFather")})
    try:
        username = asyncio.run(bot_username(config().telegram))
    except DeskhandError:
        # If a mistyped token were kept, this command would never ask for it again.
        if is_new:
            config.update({"telegram.token": None})
        raise
    start_daemon(home)
    code = Invitations(home, Clock()).create(role)
    minutes = VALID_MINUTES[role]
    within = f"{minutes} minutes" if minutes < 120 else f"{minutes // 60} hours"
    click.echo(f"Open this in Telegram within {within} and press Start. {warning}", err=True)
    click.echo(f"https://t.me/{username}?start={code}")
    return code
