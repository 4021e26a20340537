"""`deskhand demo`: the real daemon minds a virtual bakery's WhatsApp, in a home that is thrown away."""

import click


@click.command()
@click.option("--model", metavar="ID", help="Decide with a real model, such as anthropic:claude-haiku-5-5.")
@click.option("--web", is_flag=True, help="Keep it running in the browser, where you play both sides.")
def command(model: str | None, web: bool) -> None:
    """Watch one WhatsApp round on a virtual phone."""
    import asyncio

    from gateway.cli.demo import run_demo

    asyncio.run(run_demo(model, web))
