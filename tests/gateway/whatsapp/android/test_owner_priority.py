"""The phone is the owner's."""

import asyncio

import pytest

from gateway.phone.failure import FailureCode
from gateway.simulator.chats import AppDialog
from gateway.simulator.phone import BROWSER


@pytest.fixture(autouse=True)
def question(bench):
    bench.app.receive("Ana", "open?")


@pytest.mark.parametrize(
    ("occupy", "trouble"),
    [
        (lambda phone: phone.lock(pin="1234"), FailureCode.LOCKED),
        (lambda phone: (phone.lock(pin="1234"), phone.sleep()), FailureCode.LOCKED),
        (lambda phone: setattr(phone, "in_call", True), FailureCode.IN_USE),
        (lambda phone: phone.owner_uses(BROWSER), FailureCode.IN_USE),
    ],
)
async def test_a_locked_or_busy_phone_is_not_touched_but_its_notifications_are_read(bench, occupy, trouble):
    occupy(bench.phone)
    report = await bench.round()
    assert report.failure.trouble is trouble
    assert [(each.title, each.incoming[-1].text) for each in report.notifications] == [("Ana", "open?")]
    assert report.notifications[0].text == "open?"
    assert (bench.phone.inputs, bench.phone.calls.count) == ([], 1)


async def test_the_phone_is_free_a_minute_after_the_owner_and_at_once_after_us(bench):
    bench.phone.owner_touches()
    bench.clock.skip(61)
    await bench.clean_round()
    await bench.stop()
    await bench.start()
    bench.app.receive("Bo", "and after a restart?")
    await bench.clean_round()
    assert len(bench.app.sent) == 2

    bench.clock.skip(5)
    bench.phone.owner_touches()
    assert (await bench.round()).failure.trouble is FailureCode.IN_USE


@pytest.mark.parametrize("swipe_lock", [False, True])
async def test_a_dark_screen_is_woken_and_put_back(bench, swipe_lock):
    if swipe_lock:
        bench.phone.lock(pin=None)
    bench.phone.sleep()
    await bench.clean_round()
    assert (len(bench.app.sent), bench.phone.screen_on, bench.phone.locked) == (1, False, swipe_lock)


async def test_the_clipboard_keyboard_and_rotation_are_left_alone(bench):
    phone = bench.phone
    phone.clipboard, keyboard = "the owner's", phone.ime
    await bench.clean_round()
    assert (phone.clipboard, phone.ime, phone.auto_rotate, phone.screen_on) == (
        "the owner's",
        keyboard,
        False,
        True,
    )


@pytest.mark.parametrize(
    ("after", "action"),
    [
        ("ping", "owner_uses"),
        ("click", "owner_uses"),
        ("click", "owner_touches"),
        ("setText", "owner_touches"),
    ],
)
async def test_nothing_more_is_pressed_once_the_owner_takes_over(bench, after, action):
    pressed = []

    def take_over():
        # A second after our own touch, while the screen is still changing.
        bench.clock.skip(1)
        getattr(bench.phone, action)()
        pressed.extend(bench.phone.inputs)

    bench.phone.faults.stale_reads = 3
    bench.at(after, lambda: bench.once(lambda call: True, take_over), after=True)
    assert (await bench.round()).failure.trouble is FailureCode.TAKEN_OVER
    assert (bench.phone.inputs, bench.phone.u2) == (pressed, None)

    bench.clock.skip(61)
    await bench.clean_round()
    assert (bench.app.sent, await bench.heard()) == ([("Ana", "re: open?")], ["open?"])


@pytest.mark.parametrize("blocker", ["too_old", "verify", "app_lock", "dialog"])
async def test_a_screen_that_needs_a_person_gets_no_tap(bench, blocker):
    if blocker == "dialog":
        bench.app.dialog = AppDialog("Storage", "Delete old media?")
    else:
        bench.app.blocker = blocker
    assert (await bench.round()).failure.trouble is FailureCode.BLOCKED
    assert [each.target for each in bench.phone.inputs] == ["HOME"]
    bench.assert_put_back()


async def test_a_harmless_prompt_is_dismissed(bench):
    bench.app.blocker = "backup"
    await bench.clean_round()
    assert len(bench.app.sent) == 1


async def test_a_cancelled_round_still_gives_the_phone_back(bench):
    deciding = asyncio.Event()

    async def never(chat):
        deciding.set()
        await asyncio.Event().wait()

    bench.before_deciding = never
    running = asyncio.create_task(bench.round())
    await deciding.wait()
    running.cancel()
    await asyncio.gather(running, return_exceptions=True)
    bench.assert_put_back()
