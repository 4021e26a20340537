"""`deskhand simulate`: a virtual phone to point a daemon at."""

from typing import TYPE_CHECKING

import click

from agent.language import Language
from agent.system.errors import DeskhandError
from gateway.simulator.makes import MAKES

if TYPE_CHECKING:
    from gateway.simulator.phone import VirtualPhone

PORT = click.IntRange(0, 65535)


@click.command()
@click.option("--adb-port", type=PORT, default=7437, show_default=True, help="Port of its adb server.")
@click.option("--control-port", type=PORT, default=7438, show_default=True, help="Port of its control API.")
@click.option(
    "--language", type=click.Choice(["en", "es", "pt"]), default="en", help="Language of its screens."
)
@click.option("--business", is_flag=True, help="Run WhatsApp Business in place of WhatsApp.")
@click.option(
    "--make", type=click.Choice(list(MAKES)), default="stock", help="Behave as this make of phone does."
)
@click.option("--link-port", type=PORT, help="Also run KDE Connect, on this port. 0 picks a free one.")
def command(
    adb_port: int, control_port: int, language: Language, business: bool, make: str, link_port: int | None
) -> None:
    """Run a virtual phone until interrupted."""
    import asyncio
    from contextlib import suppress

    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(_serve(adb_port, control_port, language, business, make, link_port))
    except OSError as error:
        raise DeskhandError(f"cannot listen: {error.strerror}") from error


async def _serve(
    adb_port: int, control_port: int, language: Language, business: bool, make: str, link_port: int | None
) -> None:
    import asyncio

    from tzlocal import get_localzone_name

    from gateway.simulator.adb.server import AdbServer
    from gateway.simulator.chats import BUSINESS, WHATSAPP
    from gateway.simulator.control import serve_control
    from gateway.simulator.phone import VirtualPhone

    package = BUSINESS if business else WHATSAPP
    timezone = get_localzone_name() or "UTC"
    phone = VirtualPhone(language=language, packages=(package,), timezone=timezone, make=make)
    async with AdbServer(phone, port=adb_port) as adb, serve_control(phone, control_port) as control:
        click.echo(f"Virtual phone: serial {phone.serial}, package {package}, adb server {adb.address}")
        click.echo(f"Control API: {control}")
        click.echo(f"""Write to it: curl {control}/receive -d '{{"chat": "Ana", "text": "hi"}}'""")
        click.echo(f"Use it as a desk phone: deskhand setup --adb-server {adb.address}")
        await (asyncio.Event().wait() if link_port is None else _serve_link(phone, link_port))


async def _serve_link(phone: "VirtualPhone", port: int) -> None:
    import asyncio

    from gateway.simulator.kdeconnect import KdeConnect

    def accept(code: str) -> bool:
        click.echo(f"The phone shows the pairing code {code}, and accepts.")
        return True

    async with KdeConnect(phone, port) as app:
        app.owner_accepts = accept
        click.echo(f"KDE Connect: port {app.port}. Pair with it: deskhand phone link {app.address}")
        await asyncio.Event().wait()
