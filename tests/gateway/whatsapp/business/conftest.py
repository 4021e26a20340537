import pytest

from tests.support.counter import Counter


@pytest.fixture
async def counter(home):
    async with Counter(home).open() as opened:
        yield opened


@pytest.fixture
async def bakery(counter):
    await counter.publish()
    return counter


@pytest.fixture
async def salon(counter):
    await counter.take_bookings()
    return counter
