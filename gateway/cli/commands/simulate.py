"""`deskhand simulate`: a virtual phone to point a daemon at."""

import click

from agent.language import Language
from agent.system.errors import DeskhandError
from gateway.simulator.makes import MAKES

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
def command(adb_port: int, control_port: int, language: Language, business: bool, make: str) -> None:
    """Run a virtual phone until interrupted."""
    import asyncio
    from contextlib import suppress

    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(_serve(adb_port, control_port, language, business, make))
    except OSError as error:
        raise DeskhandError(f"cannot listen: {error.strerror}") from error


async def _serve(adb_port: int, control_port: int, language: Language, business: bool, make: str) -> None:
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
        await asyncio.Event().wait()
