from typing import Any

import click

from agent.system.home import Home
from gateway.cli.local import project_option
from gateway.cli.turn import background_option, follow, handoff_body, show_ending
from gateway.client.daemon import Client


@click.command("send")
@click.argument("sender", metavar="FROM")
@click.argument("to")
@click.argument("message", nargs=-1)
@click.option("--deliver", is_flag=True, help="Have TO act on it now, and print the answer.")
@background_option
@click.option("--followup", is_flag=True, help="Send it although TO is still working for FROM.")
@project_option
def command(message: tuple[str, ...], **fields: Any) -> None:
    """Send a message from one agent to another, or to the assistant by its name.

    Without --deliver or --background it is only filed in their thread.
    """
    body = handoff_body(message, **fields)
    if body["deliver"] or body["background"]:
        show_ending(follow("/api/send", body))
    else:
        thread = Client.started(Home.locate()).call("POST", "/api/send", body)["conversation"]
        click.echo(f"Filed in {thread}. Nobody acts on it without --deliver.")
