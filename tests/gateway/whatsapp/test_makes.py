"""The main job, on each make of phone."""

import pytest

from gateway.simulator.adb.server import AdbServer
from gateway.simulator.makes import MAKES
from gateway.simulator.phone import VirtualPhone
from tests.support.office import HELLO, JumpingClock, Office


class QuickClock(JumpingClock):
    async def sleep(self, seconds):
        """The driver's pauses pass at once."""
        self._origin += seconds
        await super().sleep(0)


@pytest.mark.parametrize("make", MAKES)
@pytest.mark.slow
async def test_with_no_bridge_a_sheet_and_a_chat_that_does_not_open_hold_up_nobody(home, database, make):
    phone = VirtualPhone(QuickClock(pace=1), make=make)
    async with AdbServer(phone) as adb:
        office = Office(home, database, phone, adb.address)
        async with office.running():
            for title in "Ana", "Bo", "Cy", "Di":
                office.app.receive(title, f"{title} has a question", disappearing=title == "Cy")
            phone.tasks[office.app.package].surprises[office.app.chat("Di")] = "unknown_screen"
            await office.later(minutes=0.1)
            await office.later(minutes=45)
    assert (sorted(office.app.sent), phone.errors) == ([("Ana", HELLO), ("Bo", HELLO), ("Cy", HELLO)], [])
    [notice] = [text for text in office.told if "cannot open" in text]
    assert "Di" in notice and "a screen that I do not know" in notice and "Please check" in notice
    assert not any("📵" in text for text in office.told)
