import json
from pathlib import Path

import click


@click.group("phone")
def command() -> None:
    """See the phone as Deskhand does."""


@command.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print everything that was read, as JSON.")
def inspect(file: Path, as_json: bool) -> None:
    """Show what Deskhand reads in a saved screen dump.

    To save one: adb exec-out uiautomator dump /dev/tty > screen.xml
    """
    from agent.files import read_owner_file
    from gateway.whatsapp.screens import report
    from gateway.whatsapp.screens.dump import MAX_DUMP_CHARACTERS
    from gateway.whatsapp.screens.read import read_screen

    screen = read_screen(read_owner_file(file, MAX_DUMP_CHARACTERS))
    if as_json:
        click.echo(json.dumps(report.as_json(screen), ensure_ascii=False, indent=2))
    else:
        click.echo(report.as_text(screen))
