"""What the doctor says of a phone's habits: no more than it saw."""

from dataclasses import replace

import pytest

from gateway.doctor.behaviour import check_wake
from gateway.simulator.clock import VirtualClock
from gateway.simulator.makes import MAKES
from gateway.simulator.phone import VirtualPhone
from tests.gateway.doctor.test_doctor import doctor, say_ok
from tests.support.world import surroundings


def phone_of(make):
    # The doctor keeps real time. On a faster clock, a make's screen would go dark before it expects.
    phone = VirtualPhone(VirtualClock(pace=1), make=make)
    for number in range(30):
        phone.whatsapp.owner_writes("Marta (You)", f"note {number}", ago=900 - number)
    phone.whatsapp.owner_writes("Ben", "See you", ago=1000)
    return phone


@pytest.mark.parametrize("make", MAKES)
@pytest.mark.slow
async def test_it_proves_each_habit_on_each_make(home, make):
    phone = phone_of(make)
    phone.whatsapp.receive("Ana", "Are you open?")
    phone.lock("2580")
    async with surroundings(home, say_ok, phone=phone, settings={"phones.main.pin": "2580"}) as world:
        status, found = await doctor("--send-test", "--now")
    assert [check for check, each in found.items() if each["status"] in ("warn", "fail")] == ["daemon"]
    said = {check: each["detail"] for check, each in found.items() if each["status"] == "ok"}
    assert f"{phone.make.manufacturer} Virtual Phone, Android {phone.make.android}" in said["device"]
    assert said["home app"] == phone.make.launcher
    assert phone.make.pin_pad in said["pin pad"]
    assert "Read 1" in said["notifications"] and "phone number" in said["chat tags"]
    assert "narrows" in said["app filter"] and "is exported" in said["direct open"]
    assert {"single text", "jump to end", "screen dump", "screen off", "keyboard", "send button"} <= set(said)
    assert (status, len(world.app.sent), world.app.chat("Ana").unread) == (0, 1, 1)


async def test_what_it_did_not_see_it_does_not_claim(home):
    phone = VirtualPhone(VirtualClock(pace=20))
    phone.whatsapp.owner_writes("Ben", "See you")
    phone.faults.no_jid_route = phone.faults.ignores_package_filter = True
    async with surroundings(home, say_ok, phone=phone) as world:
        status, found = await doctor("--now")
    unproved = {check for check, each in found.items() if each["status"] == "skip"}
    assert {"notifications", "chat tags", "pin pad", "single text", "jump to end", "keyboard"} <= unproved
    assert "Have someone write" in found["notifications"]["remedy"]
    assert "not exported" in found["direct open"]["detail"] and "ignored" in found["app filter"]["detail"]
    assert (status, world.app.sent, world.app.chat("Ben").draft) == (0, [], "")


async def test_headers_that_do_not_parse_fail_it_even_on_a_locked_phone(home):
    phone = phone_of(replace(MAKES["stock"], header_suffix="\n"))
    phone.whatsapp.receive("Ana", "Are you open?")
    phone.lock("2580")
    async with surroundings(home, say_ok, phone=phone):
        _, found = await doctor()
    assert found["notifications"]["status"] == "fail"
    assert "--report" in found["notifications"]["remedy"]


async def test_notifications_without_words_are_no_proof(home):
    phone = phone_of("stock")
    phone.whatsapp.receive("Ana", "Are you open?")
    phone.faults.always_redacts = phone.in_call = True
    async with surroundings(home, say_ok, phone=phone):
        _, found = await doctor()
    assert found["notifications"]["status"] == "warn"


@pytest.mark.parametrize(
    ("activity", "said"), [(5000, "was stamped"), (4000, "was not stamped"), (6000, "Not checked")]
)
def test_a_wake_is_judged_only_if_no_touch_followed(activity, said):
    power = f"mLastWakeTime=5000 (2000 ms ago)\nlastUserActivityTime={activity} ({7000 - activity} ms ago)"
    assert said in check_wake(power).detail
