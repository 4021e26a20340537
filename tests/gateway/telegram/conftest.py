import pytest

from tests.support.telegram import Console


@pytest.fixture
async def stopped(home, database):
    async with Console.open(home, database) as console:
        yield console


@pytest.fixture
async def console(stopped):
    return await stopped.start()
