import pytest

from tests.support.team import open_crew


@pytest.fixture
async def crew(home):
    async with open_crew(home) as opened:
        yield opened
