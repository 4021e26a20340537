"""`deskhand whatsapp try` and `eval`. They need a model, and no phone or daemon."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import click

from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.system.text import storable
from gateway.cli.local import open_identity, open_router, open_settings
from gateway.client.terminal import printable, remark

if TYPE_CHECKING:
    from gateway.settings import Settings
    from gateway.whatsapp.deciding.shown import Shown
    from gateway.whatsapp.trial.rehearsal import Rehearser
    from gateway.whatsapp.trial.report import Score

_model_option = click.option(
    "--model", "-m", metavar="ID", help="Use this model instead of the one that rounds use."
)


@click.command("try")
@click.argument("messages", nargs=-1, required=True, metavar="MESSAGE...")
@_model_option
def try_message(messages: tuple[str, ...], model: str | None) -> None:
    """Show what would be done if a new contact wrote this. Nothing is sent. Quote each message."""
    import asyncio
    from datetime import datetime

    from gateway.whatsapp.deciding.thread_turn import Thread, ThreadMessage
    from gateway.whatsapp.model import Mode
    from gateway.whatsapp.store.facts import facts_at
    from gateway.whatsapp.trial.report import explain

    if not all(text.strip() for text in messages):
        raise DeskhandError("A message is empty")

    async def rehearse() -> str:
        async with _stage(model) as (stage, settings):
            now = datetime.fromtimestamp(stage.clock.now(), settings.user.zone)
            thread = Thread(
                new=[ThreadMessage(storable(text)) for text in messages],
                now=now,
                identity=open_identity()(),
                language=settings.user.language,
                facts=facts_at(stage.home, now),
                shown=await _shown_to_anyone(stage, messages),
            )
            return explain(thread, await stage.rehearse(thread, Mode(settings.whatsapp.mode)))

    click.echo(printable(asyncio.run(rehearse())))


async def _shown_to_anyone(stage: "Rehearser", messages: tuple[str, ...]) -> "Shown":
    """What is published, and the first phone's free time."""
    from dataclasses import replace

    from agent.store.database import Database
    from gateway.booking.service import Bookings
    from gateway.shop.service import Shop
    from gateway.whatsapp.deciding.shown import Shown

    if not stage.home.database.exists():
        return Shown()
    async with Database.open(stage.home.database) as database:
        config = open_settings()
        shop = Shop(database, stage.clock, config)
        bookings = Bookings(
            database, stage.clock, lambda: config().user.zone, lambda: list(config().phones)[:1]
        )
        await shop.migrate()
        await bookings.migrate()
        shown = await Shown.of(await shop.catalog(), messages, config().whatsapp.details_of_orders)
        return replace(shown, openings=await (await bookings.diary()).openings(customer=""))


@click.command("eval")
@_model_option
@click.option("--sample", type=click.IntRange(1), help="Run only this many, spread over kinds and languages.")
def evaluate(model: str | None, sample: int | None) -> None:
    """Score a model on labelled threads in three languages. Each costs one or two model calls."""
    import asyncio

    from gateway.whatsapp.trial.cases import load_cases
    from gateway.whatsapp.trial.report import scoreboard

    cases = load_cases(sample)
    scores: list[Score] = []

    async def run_all() -> None:
        async with _stage(model) as (stage, _):
            for case in cases:
                done = await stage.rehearse(case.thread)
                scores.append((case, done))
                mark = "right" if case.is_met_by(done) else "HARMFUL" if case.is_harmed_by(done) else "wrong"
                remark(f"{len(scores)}/{len(cases)} {case.name}: {mark}")

    try:
        asyncio.run(run_all())
    finally:
        # Show the results so far even after an outage or Ctrl-C, because they cost money.
        if scores:
            click.echo(printable(scoreboard(scores, len(load_cases()))))


@asynccontextmanager
async def _stage(model: str | None) -> AsyncIterator[tuple["Rehearser", "Settings"]]:
    from agent.system.clock import Clock
    from gateway.whatsapp.trial.rehearsal import Rehearser

    home, config = Home.locate().create(), open_settings()
    async with open_router(home, config) as router:
        yield (
            Rehearser(router, home, config, Clock(), (model,) if model else config().whatsapp.model),
            config(),
        )


COMMANDS = (try_message, evaluate)
