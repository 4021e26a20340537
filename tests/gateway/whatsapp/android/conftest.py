import pytest

from agent.engines.scripted import call
from tests.support.rounds import open_bench


@pytest.fixture
async def bench(home):
    async with open_bench(home.database) as opened:
        # Each change of screen is first read stale, then half drawn.
        opened.phone.faults.stale_reads = 2
        yield opened


@pytest.fixture(params=[0, 14], ids=["short list", "long list"])
async def shop(request, office):
    for number in range(request.param):
        office.app.receive(f"Friend {number}", "old news", read=True, ago=90_000 + number)
    office.model.follow(lambda _: call("tell_owner", summary="News."))
    await office.round()
    await office.later(minutes=1)
    return office
