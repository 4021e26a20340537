import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.client.terminal import remark

if TYPE_CHECKING:
    from gateway.daemon.unit import Unit

_system = click.option("--system", is_flag=True, help="A system unit, not your account's own. Needs root.")


@click.group("service")
def command() -> None:
    """Keep the daemon running with systemd."""


@command.command()
@_system
@click.option("--start/--no-start", default=True, help="Whether to enable and start it as well.")
@click.option("--print", "only_print", is_flag=True, help="Print the unit, and change nothing.")
def install(system: bool, start: bool, only_print: bool) -> None:
    """Write the unit, check it, and start it now and at every boot."""
    from gateway.client.process import stop_daemon
    from gateway.daemon.unit import NAME

    unit = _unit(system)
    if not unit.home.root.is_dir():
        raise DeskhandError(f"There is no home at {unit.home.root}: run `deskhand setup` first")
    if names := ", ".join(unit.proxies_left_out()):
        remark(
            f"A unit must not hold a password, so it lacks {names}. Add it to {unit.home.dotenv}", "yellow"
        )
    if only_print:
        click.echo(unit.text(), nl=False)
        return
    unit.refuse_anothers()
    unit.verify()
    unit.write()
    click.echo(f"Wrote {unit.path}")
    _mention_unsaved_keys(unit.home)
    if not start:
        return
    # First, so that a machine where systemd is not running keeps the daemon that it has.
    unit.control("daemon-reload")
    unit.control("enable", NAME)
    stop_daemon(unit.home)
    unit.control("restart", NAME)
    click.echo(f"Running. Its log: {' '.join(['journalctl', *unit.scope])} -u deskhand -f")
    if not system:
        _outlive_the_login()


@command.command()
@_system
def uninstall(system: bool) -> None:
    """Stop the service and remove its unit. The home stays."""
    from gateway.daemon.unit import NAME

    unit = _unit(system)
    if not unit.path.exists():
        click.echo(f"Not installed at {unit.path}")
        return
    unit.refuse_anothers()
    try:
        unit.control("disable", "--now", NAME)
    except DeskhandError as error:
        remark(str(error), "yellow")
        unit.path.unlink()
    else:
        unit.path.unlink()
        unit.control("daemon-reload")
    click.echo(f"Removed {unit.path}")


def _unit(system: bool) -> "Unit":
    from gateway.daemon.unit import Unit

    caller = os.environ.get("SUDO_USER")
    if system and caller and not os.environ.get("DESKHAND_HOME"):
        return Unit(Home(Path(f"~{caller}/.deskhand").expanduser().resolve()), system)
    return Unit(Home.locate(), system)


def _mention_unsaved_keys(home: Home) -> None:
    from agent.config.providers import keys_in_environment
    from agent.system.files import read_owner_file

    saved = read_owner_file(home.config) + read_owner_file(home.dotenv)
    if any(key not in saved for key in keys_in_environment()):
        remark("The service cannot see this shell's API keys: save them with `deskhand model key`.", "yellow")


def _outlive_the_login() -> None:
    from gateway.daemon.unit import run_tool

    try:
        run_tool("loginctl", "--no-ask-password", "enable-linger")
    except DeskhandError:
        remark("It will stop when you log out, until you run: sudo loginctl enable-linger $USER", "yellow")
