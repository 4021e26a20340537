from datetime import UTC, datetime, time

import click

from agent.system.home import Home
from gateway.cli.local import open_settings


@click.group("usage", invoke_without_command=True)
@click.option("--date", "day", type=click.DateTime(["%Y-%m-%d"]), help="A UTC day. Default: today.")
@click.option(
    "--since", type=click.DateTime(["%H", "%H:%M"]), metavar="HH[:MM]", help="From this UTC time on."
)
@click.pass_context
def command(context: click.Context, day: datetime | None, since: datetime | None) -> None:
    """Show a day's model calls and their cost, by model, channel and agent."""
    if context.invoked_subcommand:
        return
    from agent.spend.report import day_summary

    day = day or datetime.now(UTC)
    click.echo(day_summary(Home.locate(), day.date(), "en", since.time() if since else time.min))


@command.command()
def breaker() -> None:
    """Show what background work has used of its limits, and any pause."""
    import asyncio

    from agent.spend.status import breaker_text
    from agent.system.clock import Clock

    click.echo(asyncio.run(breaker_text(Home.locate(), open_settings()(), Clock())))


@command.command()
def resume() -> None:
    """Lift every pause and cool-down now, and start the limits' counts again."""
    from agent.spend import pauses
    from agent.system.clock import Clock

    pauses.resume(Home.locate(), Clock().now())
    click.echo("Resumed. The hourly and daily limits count from now.")
