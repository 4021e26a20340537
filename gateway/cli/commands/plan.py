import sys

import click

from agent.system.home import Home
from gateway.cli.turn import TerminalTurn
from gateway.client.daemon import Client
from gateway.client.terminal import leaving_on_interrupt, one_line

_WIDTH = 100


@click.group("plan")
def command() -> None:
    """List, resume and cancel plans.

    To start one: deskhand exec --plan "your order"
    """


@command.command("list")
def list_plans() -> None:
    """Show the plans that are running or paused, with their steps."""
    jobs = Client.started(Home.locate()).call("GET", "/api/plans")["plans"]
    for job in jobs:
        click.echo(one_line(f"{job['id']} {job['status']} · {job['to']} · {job['message']}", _WIDTH))
        for step in job["plan"]["steps"] if job["plan"] else ():
            score = "" if step["score"] is None else f" {step['score']:.2f}"
            click.echo("  " + one_line(f"{step['name']}: {step['status']}{score}", _WIDTH))
        if job["result"]:
            click.echo("  " + one_line(f"Paused: {job['result']}", 10 * _WIDTH))
    if not jobs:
        click.echo("No plan is running or paused.")


@command.command()
@click.argument("id", type=click.IntRange(1))
@click.argument("message", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print the whole result as JSON.")
def resume(id: int, message: tuple[str, ...], as_json: bool) -> None:
    """Go on with a paused plan. MESSAGE answers what it asked."""
    turn = TerminalTurn(Client.started(Home.locate()), as_json)
    with leaving_on_interrupt():
        result = turn.show(f"/api/plans/{id}/resume", {"message": " ".join(message), "stream": True})
    sys.exit(0 if result["ending"] == "answered" else 1)


@command.command()
@click.argument("id", type=click.IntRange(1))
def cancel(id: int) -> None:
    """Cancel a plan. A tool call that it has begun is finished first."""
    Client.started(Home.locate()).call("POST", f"/api/plans/{id}/cancel")
    click.echo(f"Plan {id} is cancelled.")
