"""Finding the phone, and the automation server on it."""

import asyncio

import pytest

from gateway.phone import transport as wire
from gateway.phone.failure import FailureCode
from gateway.phone.settings import PhoneSettings
from gateway.setup.add_phone import installed_apps
from gateway.simulator.faults import Hang, ServerError
from gateway.simulator.phone import VirtualPhone
from gateway.whatsapp.android.round import Rounds
from tests.support.rounds import add_read_chats, open_bench


@pytest.fixture
async def bench(home):
    async with open_bench(home.database) as opened:
        add_read_chats(opened.app, 1)
        yield opened


async def trouble(bench):
    return (await bench.round()).failure.trouble


@pytest.mark.parametrize(
    ("link", "code"),
    [
        ("absent", FailureCode.UNREACHABLE),
        ("offline", FailureCode.UNREACHABLE),
        ("unauthorized", FailureCode.UNAUTHORISED),
    ],
)
async def test_a_phone_that_cannot_be_reached_has_a_code(bench, link, code):
    bench.phone.link = link
    assert await trouble(bench) is code
    assert await bench.chats.met_at("main") is None


async def test_a_missing_app_has_a_code(bench):
    bench.settings = PhoneSettings(adb_server=bench.adb.address, package="com.whatsapp.w4b")
    assert await trouble(bench) is FailureCode.APP_MISSING


async def test_the_only_phone_is_remembered_and_no_other_taken_for_it(bench):
    other = bench.adb.phones["other"] = VirtualPhone(bench.clock, serial="other")
    assert await trouble(bench) is FailureCode.SEVERAL_PHONES
    other.link = "absent"
    await bench.clean_round()

    await bench.stop()
    await bench.start()
    other.link, bench.phone.link = "device", "absent"
    assert await trouble(bench) is FailureCode.UNREACHABLE
    assert other.calls.count == 0


async def test_a_wireless_phone_is_connected(bench):
    bench.adb.phones.clear()
    bench.adb.reachable = {"192.0.2.7:5555": bench.phone}
    bench.settings = PhoneSettings(adb_server=bench.adb.address, serial="192.0.2.7:5555")
    await bench.clean_round()


async def test_the_server_runs_only_while_working_and_on_a_new_port(bench):
    bench.phone.faults.u2_outlives_stream = True
    ports = set()
    for _ in range(3):
        bench.at("dumpWindowHierarchy", lambda: ports.add(bench.phone.u2.port))
        await bench.clean_round()
    assert len(ports) > 1


async def test_our_leftover_server_is_stopped_even_on_a_locked_phone(bench):
    bench.phone.faults.u2_outlives_stream = True
    assert await bench.crash_in_round(lambda call: call.name == "dumpWindowHierarchy")
    assert bench.phone.u2
    bench.phone.lock(pin="1234")
    assert await trouble(bench) is FailureCode.LOCKED
    assert bench.phone.u2 is None


async def test_someone_elses_server_is_reported_and_left_running(bench):
    theirs = bench.phone.start_u2(9008)
    assert await trouble(bench) is FailureCode.AUTOMATION_FAILED
    assert (bench.phone.u2, bench.phone.inputs) == (theirs, [])


@pytest.mark.parametrize("mishap", [ServerError, Hang])
async def test_a_tap_that_fails_or_hangs_is_not_made_again(bench, mishap, monkeypatch):
    def spoil():
        raise mishap

    await bench.clean_round()
    monkeypatch.setattr(wire, "CALL_TIMEOUT", 1.0 if mishap is Hang else wire.CALL_TIMEOUT)
    bench.app.receive("Ana", "hello")
    bench.at("click", spoil, after=True)
    assert (await bench.round()).failure
    assert [call.name for call in bench.phone.calls.log].count("click") == 1


async def test_two_apps_on_one_phone_take_turns(home):
    packages = ("com.whatsapp", "com.whatsapp.w4b")
    async with open_bench(home.database, packages=packages) as bench:
        for package in packages:
            bench.phone.apps[package].receive("Ana", f"{package}?")
        shop = Rounds("shop", bench.phones, bench.chats, bench.outbox, bench.rounds.tasks, bench, bench.clock)
        business = PhoneSettings(adb_server=bench.adb.address, package=packages[1])
        reports = await asyncio.gather(bench.round(), shop.run(business))
        assert [report.failure for report in reports] == [None, None]
        assert [bench.phone.apps[name].sent for name in packages] == [
            [("Ana", f"re: {name}?")] for name in packages
        ]


@pytest.mark.parametrize("dark", [False, True])
async def test_a_phone_that_refuses_input_is_reported_with_the_switch_to_turn_on(bench, dark):
    bench.app.receive("Ana", "hello")
    bench.phone.faults.refuses_input = True
    if dark:
        bench.phone.sleep()
    failure = (await bench.round()).failure
    assert failure.trouble is FailureCode.AUTOMATION_FAILED
    assert "USB debugging (Security settings)" in failure.detail


async def test_apps_are_listed_on_a_phone_with_a_profile_closed_to_adb(bench):
    assert await asyncio.to_thread(installed_apps, bench.adb.address, bench.phone.serial) == ["personal"]


async def test_a_phone_whose_uptime_stands_still_is_free_after_a_minute(bench):
    bench.app.receive("Ana", "hello")
    bench.phone.owner_touches()
    bench.phone.sleep()
    for _ in range(2):
        assert await trouble(bench) is FailureCode.IN_USE
        bench.clock.skip(40)
        bench.phone.discount_suspension(39)
    await bench.clean_round()

    bench.clock.skip(5)
    bench.phone.wake()
    bench.phone.owner_touches()
    assert await trouble(bench) is FailureCode.IN_USE
