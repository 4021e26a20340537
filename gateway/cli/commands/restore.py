from pathlib import Path

import click

from agent.system.home import Home


@click.command("restore")
@click.argument("archive", type=click.Path(path_type=Path))
@click.option("--replace", is_flag=True, help="Stop the home's daemon, and set its present files aside.")
def command(archive: Path, replace: bool) -> None:
    """Unpack a backup into an empty home."""
    from gateway.backup.unpacking import restore
    from gateway.client.process import stop_daemon

    home = Home.locate()
    restored = restore(archive, home, (lambda: stop_daemon(home)) if replace else None)
    click.echo(f"Restored into {home.root}")
    for line in restored.unfinished:
        click.echo(line)
    if restored.earlier:
        click.echo(f"What was there before is in {restored.earlier}")
    click.echo("Stop any other Deskhand that has this phone or bot, then start the service or the daemon.")
