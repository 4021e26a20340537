"""Rounds on phones with the habits of real makes: waking, locking, timing out and odd answers."""

from dataclasses import replace

import pytest

from gateway.phone.failure import FailureCode
from gateway.phone.notifications import tag_of
from gateway.phone.session import borrow
from gateway.phone.settings import PhoneSettings
from gateway.simulator.android.notifications import number_behind
from gateway.simulator.makes import MAKES
from gateway.simulator.phone import BROWSER
from gateway.whatsapp.android.screens.ids import with_overrides
from tests.support.api import until
from tests.support.rounds import open_bench

PIN = "739104"
STOCK = MAKES["stock"]
LIGHTS_UP = replace(STOCK, lights_up=True, screen_timeout_seconds=30)
TIMES_OUT = replace(STOCK, screen_timeout_seconds=15)
ANSWERED = [("Ana", "re: open?")]


def lock(bench):
    bench.phone.lock(PIN)
    bench.phone.sleep()
    bench.settings = PhoneSettings(adb_server=bench.adb.address, pin=PIN)
    bench.app.receive("Ana", "open?")


def keys(bench):
    return [each.target for each in bench.phone.inputs if each.action == "key"]


async def link_of(bench):
    return await bench.phones.device("main", bench.settings)


@pytest.mark.parametrize("make", MAKES)
async def test_each_make_is_heard_unlocked_answered_and_locked_again(home, make):
    async with open_bench(home.database, make=make) as bench:
        lock(bench)
        report = await bench.round()
        assert (report.failure, [each.title for each in report.notifications]) == (None, ["Ana"])
        assert (bench.app.sent, bench.phone.pin_attempts, bench.phone.locked) == (ANSWERED, [PIN], True)


async def test_a_wake_by_a_notification_or_a_charger_is_not_the_owner(home):
    async with open_bench(home.database, make=LIGHTS_UP) as bench:
        bench.app.receive("Ana", "open?")
        await bench.clean_round()
        assert bench.app.sent == ANSWERED
        bench.clock.skip(45)
        bench.phone.plug_in()
        await bench.clean_round()


async def test_a_wake_is_the_owner_once_they_touch_or_unlock_the_phone(home):
    async with open_bench(home.database, make=LIGHTS_UP) as bench:
        lock(bench)
        bench.phone.unlock()
        assert (await bench.round()).failure.trouble is FailureCode.IN_USE
        bench.phone.lock(PIN)
        bench.phone.owner_touches()
        assert (await bench.round()).failure.trouble is FailureCode.IN_USE
        assert bench.phone.inputs == []


async def test_a_lit_lock_screen_that_goes_dark_as_the_round_starts_is_woken(home):
    async with open_bench(home.database, make=LIGHTS_UP) as bench:
        lock(bench)
        bench.at("ping", lambda: bench.clock.skip(11))
        await bench.clean_round()
        assert bench.app.sent == ANSWERED


async def test_a_lit_lock_screen_does_not_go_dark_while_its_pad_is_raised(home):
    async with open_bench(home.database, make=replace(LIGHTS_UP, loses_early_dismiss=True)) as bench:
        lock(bench)
        bench.once(lambda call: "KEYCODE_WAKEUP" in call.name, lambda: bench.clock.skip(9.9))
        await bench.clean_round()
        assert bench.app.sent == ANSWERED


async def test_a_lost_dismiss_of_a_lock_with_no_pin_is_repeated(home):
    async with open_bench(home.database, make=replace(STOCK, loses_early_dismiss=True)) as bench:
        bench.phone.lock(None)
        bench.phone.sleep()
        bench.app.receive("Ana", "open?")
        await bench.clean_round()
        assert bench.app.sent == ANSWERED


@pytest.mark.parametrize(
    ("pad", "field"),
    [
        ("keyguard_pin_view", "pinEntry"),
        ("keyguard_pin_view", "fixedPinEntry"),
        ("pin_pad_grid", None),
        ("pinColorNumericKeyboard", None),
        ("vivo_pin_keyboard", None),
    ],
)
async def test_digits_left_on_a_pad_are_cleared_before_the_pin(home, pad, field):
    async with open_bench(home.database, make=replace(STOCK, pin_pad=pad, pin_field=field)) as bench:
        lock(bench)
        bench.phone.pin_typed = "12"
        await bench.clean_round()
        assert bench.phone.pin_attempts == [PIN]


async def test_an_unknown_pad_costs_no_try_and_opens_with_the_owners_id(home):
    async with open_bench(home.database, make=replace(STOCK, pin_pad="odd_pad", pin_field=None)) as bench:
        lock(bench)
        failure = (await bench.round()).failure
        assert (failure.trouble, failure.reason) == (FailureCode.PIN_FAILED, "no_pin_pad")
        assert not any(key.isdigit() for key in keys(bench))
        bench.ids = with_overrides({"pin_entry": "odd_pad"})
        await bench.clean_round()
        assert bench.phone.pin_attempts == [PIN]


async def test_the_pin_is_not_typed_into_the_pad_of_a_sim_card(home):
    async with open_bench(home.database, make="pixel") as bench:
        lock(bench)
        bench.phone.sim_locked = True
        assert (await bench.round()).failure.trouble is FailureCode.LOCKED
        assert bench.phone.inputs == []


async def test_the_screen_stays_up_through_slow_looks(home):
    async with open_bench(home.database, make=TIMES_OUT) as bench:
        link = await link_of(bench)
        async with borrow(link, await link.state(), bench.clock.now()) as loan:
            for _ in range(6):
                bench.clock.skip(4)
                await loan.dump(checking_for_owner=True)
            assert bench.phone.screen_on and keys(bench) == ["WAKEUP", *["UNKNOWN"] * 3]


async def test_the_screen_stays_up_while_nothing_is_done_until_the_owner_takes_it(home):
    async def idle(checks):
        await until(lambda: bench.clock.next_due)
        for _ in range(checks):
            await bench.clock.advance(bench.clock.next_due - bench.clock.now())
            await until(lambda: bench.clock.next_due or loan.taken_over)

    async with open_bench(home.database, make=TIMES_OUT) as bench:
        link = await link_of(bench)
        async with borrow(link, await link.state(), bench.clock.now()) as loan:
            await idle(5)
            assert bench.phone.screen_on and set(keys(bench)) == {"WAKEUP", "UNKNOWN"}
            bench.clock.skip(1)
            bench.phone.owner_uses(BROWSER)
            pressed = keys(bench)
            await idle(1)
            assert loan.taken_over
        assert (keys(bench), bench.phone.foreground) == (pressed, BROWSER)


async def test_a_dump_that_throws_is_asked_for_again_and_named_if_it_keeps_throwing(home):
    async with open_bench(home.database) as bench:
        bench.app.receive("Ana", "open?")
        bench.phone.faults.throwing_dumps = 2
        await bench.clean_round()
        assert bench.app.sent == ANSWERED
        bench.phone.faults.throwing_dumps = 1000
        assert "NullPointerException" in (await bench.round()).failure.detail


async def test_a_chat_on_which_every_dump_throws_does_not_stop_the_others(home):
    def throw_in_bens_chat(call):
        chat = bench.app.open_chat
        bench.phone.faults.throwing_dumps = int(chat is not None and chat.title == "Ben")

    async with open_bench(home.database) as bench:
        bench.app.receive("Ana", "open?")
        bench.app.receive("Ben", "open?")
        bench.phone.calls.before.append(throw_in_bens_chat)
        assert ((await bench.round()).failure, bench.app.sent) == (None, ANSWERED)


async def test_a_server_that_dies_at_its_start_is_reported_with_its_words(home):
    async with open_bench(home.database) as bench:
        bench.phone.faults.server_crash = (
            "java.lang.NoSuchMethodError: getInstance\n\tat com.wetest.uia2.Main"
        )
        assert "NoSuchMethodError: getInstance" in (await bench.round()).failure.detail


@pytest.mark.parametrize("ignores_filter", [False, True])
async def test_only_the_apps_own_notifications_are_asked_for_and_used(home, ignores_filter):
    async with open_bench(home.database, packages=("com.whatsapp", "com.whatsapp.w4b")) as bench:
        bench.phone.faults.ignores_package_filter = ignores_filter
        for package, app in bench.phone.apps.items():
            app.receive("Ana", package)
        found = await (await link_of(bench)).notifications("com.whatsapp")
        assert ([each.text for each in found], found.problem) == (["com.whatsapp"], None)
        assert bench.phone.calls.log[-1].name.count("--package com.whatsapp") == 2


async def test_an_lid_chat_keeps_its_jid_when_the_tag_hashes_the_number(home):
    async with open_bench(home.database) as bench:
        chat = bench.app.chat("Ana")
        chat.jid = "100000000000001@lid"
        bench.phone.faults.tags_by_number = True
        bench.app.receive(chat, "open?")
        (found,) = (await bench.clean_round()).notifications
        assert (found.jid, found.tag_hashes, found.has_proved_number) == (chat.jid, "neither", False)
        assert found.tag == tag_of(number_behind(chat.jid)) and bench.app.sent == ANSWERED


async def test_android_is_asked_which_app_is_home(home):
    async with open_bench(home.database, make=replace(STOCK, launcher="com.transsion.XOSLauncher")) as bench:
        link = await link_of(bench)
        assert await link.is_home(await link.activity_in_front())
        bench.phone.owner_uses("com.example.launcher")
        assert not await link.is_home(await link.activity_in_front())
