import pytest

from gateway.simulator.adb.server import AdbServer
from gateway.simulator.phone import VirtualPhone
from tests.support.office import JumpingClock, Office


@pytest.fixture
async def closed_office(home, database):
    phone = VirtualPhone(JumpingClock(pace=1))
    async with AdbServer(phone) as adb:
        yield Office(home, database, phone, adb.address)
    assert phone.errors == []


@pytest.fixture
async def office(closed_office):
    async with closed_office.running():
        yield closed_office
