import pytest

from gateway.simulator.adb.server import AdbServer
from gateway.simulator.phone import VirtualPhone
from tests.support.office import JumpingClock, Office


@pytest.fixture
def phone():
    return VirtualPhone(JumpingClock(pace=1), timezone="Asia/Kolkata")


@pytest.fixture
async def office(home, database, phone):
    async with AdbServer(phone) as adb:
        office = Office(home, database, phone, adb.address)
        package = phone.whatsapp.package
        office.config.update({"user.timezone": "Asia/Kolkata", "phones.main.package": package})
        async with office.running():
            yield office
    assert phone.errors == []
