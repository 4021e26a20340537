"""A lock screen that can open without its PIN: Extend Unlock (Smart Lock), or the owner's face."""

import pytest

from gateway.phone.failure import FailureCode
from gateway.phone.settings import PhoneSettings
from tests.support.rounds import open_bench

PIN = "739104"


@pytest.fixture
async def bench(home):
    async with open_bench(home.database) as opened:
        opened.phone.lock(PIN)
        opened.phone.sleep()
        opened.app.receive("Ana", "open?")
        yield opened


def give_pin(bench):
    bench.settings = PhoneSettings(adb_server=bench.adb.address, pin=PIN)


def on_waking(bench, action):
    bench.once(lambda call: "KEYCODE_WAKEUP" in call.name, action)


def digits_typed(bench):
    return [each.target for each in bench.phone.inputs if each.action == "key" and each.target.isdigit()]


@pytest.mark.parametrize(("has_pin", "lit"), [(True, False), (False, False), (False, True)])
async def test_a_trusted_phone_is_worked_without_the_pin_and_left_locked(bench, has_pin, lit):
    bench.phone.trusted, bench.phone.screen_on = True, lit
    if has_pin:
        give_pin(bench)
    await bench.clean_round()
    assert (len(bench.app.sent), digits_typed(bench), bench.phone.locked) == (1, [], True)


async def test_trust_that_comes_on_waking_is_no_failed_pin(bench):
    give_pin(bench)
    on_waking(bench, lambda: setattr(bench.phone, "trusted", True))
    await bench.clean_round()
    assert (len(bench.app.sent), digits_typed(bench), bench.phone.locked) == (1, [], True)
    bench.phone.trusted = False
    await bench.clean_round()
    assert bench.phone.pin_attempts == [PIN]


async def test_trust_that_ends_on_waking_leaves_the_pin_to_the_next_round(bench):
    give_pin(bench)
    bench.phone.trusted = True
    on_waking(bench, lambda: setattr(bench.phone, "trusted", False))
    assert (await bench.round()).failure.trouble is FailureCode.LOCKED
    assert (digits_typed(bench), bench.phone.screen_on) == ([], False)
    await bench.clean_round()
    assert (len(bench.app.sent), bench.phone.pin_attempts) == (1, [PIN])


async def test_a_face_that_unlocks_it_on_waking_is_the_owner_and_no_failed_pin(bench):
    give_pin(bench)
    on_waking(bench, bench.phone.unlock)
    assert (await bench.round()).failure.trouble is FailureCode.TAKEN_OVER
    assert (digits_typed(bench), bench.phone.screen_on) == ([], True)
    bench.phone.sleep()
    bench.clock.skip(61)
    await bench.clean_round()
    assert bench.phone.pin_attempts == [PIN]
