from typing import Any
from urllib.parse import quote

import click

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.cli.local import project_option
from gateway.cli.turn import follow, handoff_body
from gateway.client.daemon import Client
from gateway.client.terminal import printable, remark


def _call(method: str, path: str, body: object = None) -> Any:
    return Client.started(Home.locate()).call(method, path, body)


def _path(name: str) -> str:
    return f"/api/rooms/{quote(name, safe='', errors='replace')}"


def _line(room: dict[str, Any]) -> str:
    return f"{room['name']}: {', '.join(room['members'])}"


@click.group("room")
def command() -> None:
    """Talk with several agents in one conversation."""


@command.command()
@click.argument("name")
@click.argument("members", metavar="AGENT...", nargs=-1, required=True)
@project_option
def add(**room: Any) -> None:
    """Open a room. The first agent answers a line that mentions nobody."""
    click.echo(_line(_call("POST", "/api/rooms", room)))


@command.command("list")
def list_rooms() -> None:
    """Show each room's members."""
    click.echo("\n".join(map(_line, _call("GET", "/api/rooms")["rooms"])) or "No rooms.")


@command.command()
@click.argument("name")
@click.argument("text", nargs=-1)
def say(name: str, text: tuple[str, ...]) -> None:
    """Write a line and print the replies. @agent or @all says who answers."""
    line = handoff_body(text)
    replies = follow(f"{_path(name)}/stream", {"prompt": line.pop("text"), **line})["replies"]
    for note in (note for reply in replies for note in reply["notes"]):
        remark(note, "yellow")
    if errors := [f"{reply['name']}: {reply['error']}" for reply in replies if reply["error"]]:
        raise DeskhandError(printable("; ".join(errors)))


@command.command()
@click.argument("name")
def show(name: str) -> None:
    """Print what has been said."""
    for line in _call("GET", _path(name))["lines"]:
        click.echo(printable(f"{line['name']}: {line['text']}"))


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Close a room, and delete what was said in it."""
    _call("DELETE", _path(name))
    click.echo(f"Removed {name}.")
