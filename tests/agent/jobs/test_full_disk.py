import asyncio

import pytest

from tests.support.team import crew_on_telegram, send


@pytest.mark.parametrize(
    ("fills", "ending", "heading"), [("ana", "failed", "ana failed"), ("me", "done", "ana answered")]
)
async def test_a_job_that_ends_while_nothing_can_be_written_is_reported_afterwards(
    home, fills, ending, heading
):
    """The disk fills during the job itself, or during the turn that wakes its sender."""
    async with crew_on_telegram(home) as (crew, chat):
        database, asked = crew.daemon.database, asyncio.Event()

        async def fill(request):
            await asked.wait()
            await database.run("PRAGMA query_only = ON")
            return "It is 42."

        async def answer(request):
            await asked.wait()
            return "It is 42."

        crew.follow(**{"ana": [answer], fills: [fill]})
        await crew.ask(send("ana", background=True))
        asked.set()
        await chat.wait_for("I cannot save data")
        await asyncio.sleep(0.1)
        await database.run("PRAGMA query_only = OFF")
        await chat.wait_for(heading)
        assert [job.status for job in await crew.settled()] == [ending]
        assert sum(heading in message.text for message in chat.received) == 1
