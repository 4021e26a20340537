import pytest

from gateway.simulator.adb.server import AdbServer
from gateway.simulator.phone import VirtualPhone
from tests.support.migrated import WHATSAPP, copy_tables
from tests.support.office import JumpingClock, Office


@pytest.fixture
async def whatsapp_tables(home):
    await copy_tables(home.database, WHATSAPP)


@pytest.fixture
async def closed_office(home, whatsapp_tables, database):
    phone = VirtualPhone(JumpingClock(pace=1))
    async with AdbServer(phone) as adb:
        yield Office(home, database, phone, adb.address)
    assert phone.errors == []


@pytest.fixture
async def office(closed_office):
    async with closed_office.running():
        yield closed_office
