import json
from pathlib import Path

import click

from agent.system.home import Home
from gateway.cli import phone_link
from gateway.client.terminal import read_secret, remark

_adb_server = click.option(
    "--adb-server", metavar="HOST:PORT", help="The adb server, if it is not this machine's."
)


@click.group("phone")
def command() -> None:
    """Choose a phone, and see it as Deskhand does."""


command.add_command(phone_link.link)
command.add_command(phone_link.unlink)


@command.command()
@click.argument("serial", required=False)
@click.option("--name", help="What to call it. The first is main. This phone takes over a name in use.")
@click.option("--app", type=click.Choice(["personal", "business"]), help="Which WhatsApp, if it has both.")
@_adb_server
def add(serial: str | None, name: str | None, app: str | None, adb_server: str | None) -> None:
    """Add a phone, so that Deskhand looks after its WhatsApp.

    SERIAL is the name that `adb devices` shows, or host:port for wireless adb. With one phone attached, leave
    it out.
    """
    import asyncio

    from gateway.settings import open_config
    from gateway.setup.add_phone import ACCOUNT_RISK, add_phone

    home = Home.locate()
    name, phone = asyncio.run(add_phone(home, serial, name=name, adb_server=adb_server, app=app))
    click.echo(f"Added {name}: {phone.package} on {phone.serial}. The daemon uses it whenever it runs.")
    remark(ACCOUNT_RISK)
    remark(f"The mode is {open_config(home)().whatsapp.mode}. To change it: deskhand whatsapp mode")
    if not (phone.pin or phone.link):
        remark(
            "A locked phone cannot reply. If you carry it: deskhand phone link ADDRESS. "
            f"If it stays on a desk and has a PIN: deskhand config set phones.{name}.pin"
        )


@command.command()
@click.argument("address")
@_adb_server
def pair(address: str, adb_server: str | None) -> None:
    """Pair with a phone for wireless adb.

    ADDRESS and the code, which is asked for, are under Wireless debugging > Pair device with pairing code.
    """
    from gateway.settings import open_config
    from gateway.setup import add_phone as adding
    from gateway.setup.add_phone import ADB_REPLACED, use_adb_that_pairs

    open_config(Home.locate().create())  # Its .env may name the adb.
    if adb_server is None and use_adb_that_pairs():
        remark(ADB_REPLACED)
    adding.pair(adb_server, address, read_secret("Pairing code"))
    click.echo("Paired. Now run `deskhand phone add HOST:PORT`, with the address under Wireless debugging.")


@command.command()
@click.argument("file", default="screen.xml", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--phone", "name", help="Which phone, if there are several.")
def capture(file: Path, name: str | None) -> None:
    """Save the screen for a bug report, with personal text replaced. Nothing is tapped."""
    import asyncio

    from agent.system.errors import DeskhandError
    from agent.system.files import write_private
    from gateway.whatsapp.android.screens.export import without_personal_text
    from gateway.whatsapp.android.screens.read import read_own_ids

    if file.exists():
        raise DeskhandError(f"{file} exists: name another file")
    home = Home.locate()
    ids = read_own_ids(home)
    write_private(file, without_personal_text(asyncio.run(_screen_of(home, name)), ids))
    click.echo(f"Saved {file}. `deskhand phone inspect` shows what is read in it.")


@command.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print everything that was read, as JSON.")
def inspect(file: Path, as_json: bool) -> None:
    """Show what Deskhand reads in a saved screen dump, or in the output of `dumpsys notification`."""
    from gateway.phone import saved
    from gateway.phone.notifications import read_notifications
    from gateway.whatsapp.android.screens import export
    from gateway.whatsapp.android.screens.read import read_own_ids, read_screen

    text = saved.read_dump_file(file)
    if saved.holds_notifications(text):
        notifications = read_notifications(text)
        fields, plain = saved.notifications_as_json(notifications), saved.notifications_as_text(notifications)
    else:
        screen = read_screen(text, read_own_ids(Home.locate()))
        fields, plain = export.as_json(screen), export.as_text(screen)
    click.echo(json.dumps(fields, ensure_ascii=False, indent=2) if as_json else plain)


async def _screen_of(home: Home, name: str | None) -> str:
    from agent.store.database import Database
    from agent.system.clock import Clock
    from gateway.phone.phones import Phones
    from gateway.phone.settings import phone_named
    from gateway.settings import open_config

    settings = open_config(home)().phones
    name = phone_named(settings, name)
    async with Database.open(home.database) as database, Phones.open(database, Clock()) as phones:
        return await (await phones.device(name, settings[name])).dump_untouched()
