import pytest

from tests.support.api import open_api


@pytest.fixture
async def api(home):
    async with open_api(home, {"bridge.listen": "127.0.0.1:0"}) as opened:
        yield opened
