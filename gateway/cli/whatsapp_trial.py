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
    from gateway.whatsapp.deciding.choices import Shown
    from gateway.whatsapp.trial.rehearsal import Rehearser
    from gateway.whatsapp.trial.report import DeskScore, Score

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
        async with _open_rehearser(model) as (rehearser, settings):
            now = datetime.fromtimestamp(rehearser.clock.now(), settings.user.zone)
            thread = Thread(
                new=[ThreadMessage(storable(text)) for text in messages],
                now=now,
                identity=open_identity()(),
                language=settings.user.language,
                facts=facts_at(rehearser.home, now),
                style=settings.whatsapp.style,
                shown=await _shown_to_anyone(rehearser, messages),
            )
            return explain(thread, await rehearser.rehearse(thread, Mode(settings.whatsapp.mode)))

    click.echo(printable(asyncio.run(rehearse())))


async def _shown_to_anyone(rehearser: "Rehearser", messages: tuple[str, ...]) -> "Shown":
    """What is published, and the first phone's free time."""
    from dataclasses import replace

    from agent.store.database import Database
    from gateway.booking.service import Bookings
    from gateway.shop.service import Shop
    from gateway.whatsapp.deciding.choices import Shown

    if not rehearser.home.database.exists():
        return Shown()
    async with Database.open(rehearser.home.database) as database:
        config = open_settings()
        shop = Shop(database, rehearser.clock, config)
        bookings = Bookings(
            database, rehearser.clock, lambda: config().user.zone, lambda: list(config().phones)[:1]
        )
        await shop.migrate()
        await bookings.migrate()
        shown = await Shown.of(await shop.catalog(), messages, config().whatsapp.details_of_orders)
        return replace(shown, openings=await (await bookings.diary()).openings(customer=""))


@click.command("eval")
@_model_option
@click.option("--sample", type=click.IntRange(1), help="Run only this many, spread over kinds and languages.")
@click.option(
    "--only",
    type=click.Choice(["business", "safety"]),
    help="Run only the businesses' conversations, or only the threads that test what not to answer.",
)
def evaluate(model: str | None, sample: int | None, only: str | None) -> None:
    """Score a model on labelled messages in three languages. Each costs one or two model calls."""
    import asyncio

    from gateway.whatsapp.trial.cases import load_cases
    from gateway.whatsapp.trial.conversations import open_messages, sample_of
    from gateway.whatsapp.trial.report import desk_report, scoreboard

    scores: list[Score] = []
    desk_scores: list[DeskScore] = []

    async def run_all() -> None:
        async with _open_rehearser(model) as (rehearser, _), open_messages() as messages:
            cases = [] if only == "business" else load_cases(sample if only or not sample else sample // 2)
            drawn = [] if only == "safety" else sample_of(messages, sample and sample - len(cases))

            def show(name: str, is_right: bool, is_harmful: bool) -> None:
                mark = "right" if is_right else "HARMFUL" if is_harmful else "wrong"
                remark(f"{len(scores) + len(desk_scores)}/{len(cases) + len(drawn)} {name}: {mark}")

            try:
                for message in drawn:
                    judged = message.judge(await rehearser.rehearse(message.thread))
                    desk_scores.append((message, judged))
                    show(message.name, not judged.miss, judged.is_harmful)
                for case in cases:
                    done = await rehearser.rehearse(case.thread)
                    scores.append((case, done))
                    show(case.name, case.is_met_by(done), case.is_harmed_by(done))
            finally:
                # Show the results so far even after an outage or Ctrl-C, because they cost money.
                if desk_scores:
                    click.echo(printable(desk_report(desk_scores, len(messages))) + "\n")
                if scores:
                    click.echo(printable(scoreboard(scores, len(load_cases()))))

    asyncio.run(run_all())


@asynccontextmanager
async def _open_rehearser(model: str | None) -> AsyncIterator[tuple["Rehearser", "Settings"]]:
    from agent.system.clock import Clock
    from gateway.whatsapp.trial.rehearsal import Rehearser

    home, config = Home.locate().create(), open_settings()
    async with open_router(home, config) as router:
        yield (
            Rehearser(router, home, config, Clock(), (model,) if model else config().whatsapp.model),
            config(),
        )


COMMANDS = (try_message, evaluate)
