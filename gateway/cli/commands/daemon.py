import gc
import importlib
import json
import os
import sys
import time
from pathlib import Path

import click

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.client.lock import holder_of
from gateway.client.terminal import printable


@click.group("daemon")
def command() -> None:
    """Run, start, stop and watch the daemon."""


@command.command()
@click.option("--quiet", is_flag=True, help="Log only to the file, not to standard error.")
@click.option("--verbose", is_flag=True, help="Log in more detail, which may include message text.")
def run(quiet: bool, verbose: bool) -> None:
    """Run in the foreground, until SIGTERM or Ctrl-C."""
    # Turn off garbage collection until the daemon is ready: imports make many objects and no garbage.
    gc.disable()
    _import_aiohttp_without_certificates()
    from gateway.daemon.foreground import run_in_foreground

    run_in_foreground(Home.locate().create(), to_stderr=not quiet, verbose=verbose)


@command.command()
def start() -> None:
    """Start in the background, and wait until it is ready."""
    from gateway.client.process import start_daemon

    home = Home.locate()
    state = "Already running" if holder_of(home) else "Started"
    holder = start_daemon(home)
    click.echo(f"{state} on http://{holder.address} (pid {holder.pid})")


@command.command()
def stop() -> None:
    """Stop it, and wait until it has exited."""
    from gateway.client.process import stop_daemon

    pid = stop_daemon(Home.locate())
    click.echo(f"Stopped (pid {pid})" if pid else "Not running")


@command.command()
@click.pass_context
def restart(context: click.Context) -> None:
    """Stop it, then start it."""
    context.invoke(stop)
    context.invoke(start)


@command.command()
@click.option("--json", "as_json", is_flag=True, help="Print the health report as JSON.")
def status(as_json: bool) -> None:
    """Show its health. Exits with 1 if Telegram or storage is failing, and 3 if it is not running."""
    from gateway.client.daemon import Client

    home = Home.locate()
    client = Client.running(home)
    if client is None:
        state = "starting or stopping" if holder_of(home) else "not running"
        click.echo(json.dumps({"status": state}) if as_json else state.capitalize())
        sys.exit(3)
    health = client.call("GET", "/api/health")
    if as_json:
        click.echo(json.dumps(health, indent=2))
    else:
        click.echo(f"Running on {health['url']} (pid {health['pid']}, version {health['version']})")
        for name, part in health["parts"].items():
            click.echo(printable(f"{'✓' if part['ok'] else '✗'} {name:<9} {part['detail']}"))
            if part.get("remedy"):
                click.echo(printable(f"{'':<12}→ {part['remedy']}"))
    if health.get("deaf"):
        sys.exit(1)


@command.command()
@click.option("--lines", "-n", default=50, type=click.IntRange(1), help="How many of the last lines.")
@click.option("--follow", "-f", is_flag=True, help="Keep printing new lines.")
def logs(lines: int, follow: bool) -> None:
    """Print the end of its log."""
    path = Home.locate().log
    if not path.exists():
        raise DeskhandError("There is no log yet: the daemon has never run")
    latest = _read_from(path, 0)
    earlier = _read_from(path.with_name(f"{path.name}.1"), 0)
    _print(b"".join((earlier + latest).splitlines(keepends=True)[-lines:]))
    position = len(latest)
    while follow:
        time.sleep(0.2)
        if path.exists() and path.stat().st_size < position:
            _print(_read_from(path.with_name(f"{path.name}.1"), position))
            position = 0
        added = _read_from(path, position)
        position += len(added)
        _print(added)


def _import_aiohttp_without_certificates() -> None:
    """Its import parses the system's certificates twice, which is a tenth of the start and is never used.

    The model SDKs and `agent.web.download.open_session` load their own, when they need them.
    """
    given = os.environ.get("SSL_CERT_FILE")
    os.environ["SSL_CERT_FILE"] = os.devnull
    importlib.import_module("aiohttp")
    if given is None:
        del os.environ["SSL_CERT_FILE"]
    else:
        os.environ["SSL_CERT_FILE"] = given


def _read_from(path: Path, position: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(position)
            return file.read()
    except FileNotFoundError:
        return b""


def _print(logged: bytes) -> None:
    click.echo(printable(logged.decode(errors="replace")), nl=False)
