import pytest

from tests.support.errands import running_errands


@pytest.fixture
async def errands(home):
    async with running_errands(home) as running:
        yield running
