import select
import sys
from typing import Any

import click

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.cli.turn import TerminalTurn, turn_options
from gateway.client.daemon import Client
from gateway.client.terminal import leaving_on_interrupt, read_piped, remark


@click.command("exec")
@click.argument("prompt", nargs=-1)
@click.option("--agent", "-a", metavar="NAME", help="Ask one of the project's agents.")
@turn_options
@click.option("--plan", is_flag=True, help="Plan the work, and check it step by step.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole result as JSON.")
def command(prompt: tuple[str, ...], project: str | None, plan: bool, as_json: bool, **options: Any) -> None:
    """Ask the assistant once, and print the answer.

    Text piped in is added after PROMPT, or is the prompt if there is none.
    """
    with leaving_on_interrupt():
        words = "" if prompt == ("-",) else " ".join(prompt)
        text = "\n\n".join(part for part in (words, _piped()) if part.strip())
        if not text:
            raise DeskhandError('Say what to do: deskhand exec "your order", or pipe it in')
        turn = TerminalTurn(Client.started(Home.locate()), as_json)
        result = turn.run(project, {"prompt": f"/plan {text}" if plan else text, **options})
    if result["ending"] == "aborted":
        raise DeskhandError("The turn was stopped before it finished")
    if not result["text"] or result["ending"] == "unfinished":
        sys.exit(1)


def _piped() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    if not select.select([sys.stdin], [], [], 2)[0]:
        remark("Waiting for standard input. If there is none, add </dev/null")
    return read_piped()
