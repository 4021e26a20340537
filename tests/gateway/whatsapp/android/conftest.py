import pytest

from tests.support.rounds import open_bench


@pytest.fixture
async def bench(home):
    async with open_bench(home.database) as opened:
        # Each change of screen is first read stale, then half drawn.
        opened.phone.faults.stale_reads = 2
        yield opened
