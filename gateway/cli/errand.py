"""Work handed on from the terminal, to an agent or a runtime."""

import sys
from typing import Any

import click

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.cli.turn import TerminalTurn, given_mandate
from gateway.client.daemon import Client
from gateway.client.terminal import leaving_on_interrupt, printable, read_piped

background_option = click.option("--background", is_flag=True, help="Leave it running as a job.")


def errand_body(words: tuple[str, ...], **fields: object) -> dict[str, Any]:
    """With no words, or a dash, the text is standard input."""
    text = " ".join(words)
    if text in ("", "-"):
        text = "" if sys.stdin.isatty() else read_piped()
    if not text.strip():
        raise DeskhandError("Say what to do, as an argument or on standard input")
    return {"text": text, "mandate": given_mandate(), **fields}


def follow(path: str, body: dict[str, Any]) -> dict[str, Any]:
    with leaving_on_interrupt():
        return TerminalTurn(Client.started(Home.locate())).follow(path, body)


def show_ending(job: dict[str, Any]) -> None:
    if job["status"] == "running":
        click.echo(f"Job {job['id']} is running. To see how it goes: deskhand jobs {job['id']}")
    elif job["status"] in ("done", "paused"):
        click.echo(printable(job["result"]))
    else:
        ending = f"Job {job['id']} gave no answer ({job['status'].replace('_', ' ')}). {job['result']}"
        raise DeskhandError(printable(" ".join(ending.split())))
