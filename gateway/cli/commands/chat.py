import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.cli.keyboard import NewConversation
from gateway.cli.turn import TerminalTurn, turn_options
from gateway.client.daemon import Client
from gateway.client.terminal import remark

_HELP = "/new starts again, /exit or Ctrl-D leaves, Ctrl-C stops a turn."
_REPLAYED = 10


@click.command("chat")
@click.argument("agent", required=False)
@turn_options
def command(project: str | None, conversation: str | None, **options: Any) -> None:
    """Talk with the assistant, or with one of a project's agents."""
    from secrets import token_hex

    home = Home.locate()
    client = Client.started(home)
    if conversation:
        path = f"/api/conversations/{quote(conversation, safe='')}?turns={_REPLAYED}"
        _replay(client.call("GET", path)["messages"])
    remark(_HELP)
    failed = False
    with _line_history(home.root / "chat_history"):
        for line in _lines():
            if line == "/new":
                conversation = None
                remark("New conversation.")
            elif line == "/help":
                remark(_HELP)
            else:
                # Choose the id here, so that the conversation can continue even if its first turn fails or is
                # stopped.
                conversation = conversation or token_hex(6)
                body = {"prompt": line, "conversation": conversation, **options}
                try:
                    failed |= not _take_turn(home, project, body)
                except NewConversation:
                    conversation = None
                    remark("Not done. This is a new conversation: send your request again.")
    if conversation:
        remark(f"To go on: deskhand chat --conversation {conversation}")
    if failed and not sys.stdin.isatty():
        sys.exit(1)


def _take_turn(home: Home, project: str | None, body: dict[str, Any]) -> bool:
    try:
        if TerminalTurn(Client.started(home), may_start_anew=True).run(project, body)["ending"] != "aborted":
            return True
        remark("Stopped.")
    except KeyboardInterrupt:
        if not sys.stdin.isatty():
            raise
        remark("\nStopped.")
    except DeskhandError as error:
        remark(str(error), "red")
    return False


def _lines() -> Iterator[str]:
    while True:
        try:
            line = input("> " if sys.stdin.isatty() else "").removeprefix("\ufeff").strip()
        except KeyboardInterrupt:
            remark("\nCtrl-D leaves.")
            continue
        except UnicodeDecodeError:
            raise DeskhandError("Standard input is not UTF-8 text") from None
        except EOFError:
            return
        if line in ("/exit", "/quit"):
            return
        if line:
            yield line


def _replay(messages: list[dict[str, Any]]) -> None:
    said = [message for message in messages if message["role"] != "tool" and message["text"]]
    for message in said[-_REPLAYED:]:
        remark(f"> {message['text']}" if message["role"] == "user" else message["text"])


@contextmanager
def _line_history(path: Path) -> Iterator[None]:
    if not sys.stdin.isatty():
        yield
        return
    import readline

    # Otherwise each line of a pasted text would be an order of its own.
    readline.parse_and_bind("set enable-bracketed-paste on")
    readline.set_history_length(1000)
    with suppress(OSError):
        path.touch(mode=0o600)
        readline.read_history_file(path)
    try:
        yield
    finally:
        with suppress(OSError):
            readline.write_history_file(path)
