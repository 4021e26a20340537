import time
from pathlib import Path

import click

from agent.system.home import Home


@click.command("backup")
@click.argument("place", default=".", type=click.Path(), metavar="[FILE|FOLDER]")
def command(place: str) -> None:
    """Write the whole home to one archive. The daemon may be running.

    The archive holds your keys and messages, unencrypted. Its path is printed.
    """
    from gateway.backup.packing import pack

    target = Path(place)
    if target.is_dir() or place.endswith("/"):
        target /= time.strftime("deskhand-%Y%m%d-%H%M%S.tar.gz")
    pack(Home.locate(), target)
    click.echo(target)
