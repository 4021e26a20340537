"""Phones that are locked, in use, blocked, changed by an update, or more than one."""

import asyncio
import json
import logging

import pytest

from gateway.simulator.adb.server import AdbServer
from gateway.simulator.chats import AppDialog
from gateway.simulator.faults import LinkDropped
from gateway.simulator.phone import LAUNCHER, VirtualPhone
from gateway.whatsapp.android.screens.read import own_ids_path
from tests.support.office import HELLO, JumpingClock, Office, text_of
from tests.support.rounds import HurriedClock

PIN, WRONG_PIN = "739104", "111222"


class HastyClock(JumpingClock):
    """The driver's patience with a screen that never comes takes no real time."""

    async def sleep(self, seconds):
        self._origin += seconds
        await asyncio.sleep(0)


@pytest.fixture
async def closed_office(home, database):
    phone = VirtualPhone(HastyClock())
    async with AdbServer(phone) as adb:
        yield Office(home, database, phone, adb.address)
    assert phone.errors == []


def taps(phone):
    return [each for each in phone.inputs if each.action != "key"]


def lock_with(office, pin):
    office.phone.lock(PIN)
    office.phone.sleep()
    office.config.update({"phones.main.pin": pin})


async def test_a_pin_opens_the_phone_which_is_then_locked_again(closed_office, caplog):
    caplog.set_level(logging.DEBUG, "gateway")
    lock_with(closed_office, PIN)
    closed_office.app.receive("Ana", "hi")
    async with closed_office.running() as office:
        phone = office.phone
        assert office.app.sent == [("Ana", HELLO)]
        assert (phone.pin_attempts, phone.locked, phone.screen_on, phone.u2) == ([PIN], True, False, None)
        commands = " ".join(call.name for call in phone.calls.log if call.kind == "shell")
        stored = b"".join(path.read_bytes() for path in office.home.root.glob("deskhand.db*"))
        assert PIN not in commands + caplog.text + repr(office.config()) + office.told[0]
        assert PIN.encode() not in stored and "keyevent KEYCODE_7" not in commands
        phone.wake()
        await office.later(minutes=1.5)
        await office.hears("Ben", "hi")
        assert (len(office.app.sent), phone.pin_attempts, phone.locked) == (2, [PIN, PIN], True)


async def test_a_wrong_pin_is_tried_once_across_restarts_until_it_is_changed(closed_office):
    office = closed_office
    lock_with(office, WRONG_PIN)
    for name in ("Ana", "Ben"):
        async with office.running():
            await office.hears(name, f"from {name}")
            await office.later(minutes=45)
    assert (office.phone.pin_attempts, office.phone.screen_on, office.app.sent) == ([WRONG_PIN], False, [])
    told = "\n".join(office.told)
    assert told.count("could not unlock") == told.count("from Ana") == told.count("from Ben") == 1
    async with office.running():
        office.config.update({"phones.main.pin": PIN})
        await office.later(minutes=1)
    assert office.phone.pin_attempts == [WRONG_PIN, PIN] and len(office.app.sent) == 2


async def test_a_try_that_was_cut_off_counts_until_the_owner_unlocks(closed_office):
    phone = closed_office.phone

    def cut(call):
        if call.name == "pressKeyCode":
            phone.calls.after.clear()
            raise LinkDropped

    lock_with(closed_office, PIN)
    phone.calls.after.append(cut)
    async with closed_office.running() as office:
        await office.later(minutes=2)
        assert phone.pin_attempts == [] and "could not unlock" in office.told[-1]
        phone.owner_uses()
        await office.later(minutes=0.5)
        phone.sleep()
        await office.later(minutes=2)
        assert phone.pin_attempts == [PIN] and (await office.service.health())["ok"]


async def test_a_phone_left_open_by_a_lost_link_is_locked_after_a_restart(closed_office):
    office, phone = closed_office, closed_office.phone

    def unplug(call):
        if call.name.startswith("am start"):
            phone.calls.after.clear()
            phone.link = "absent"

    lock_with(office, PIN)
    phone.calls.after.append(unplug)
    async with office.running():
        assert not phone.locked
    phone.link = "device"
    async with office.running():
        assert (phone.locked, phone.pin_attempts) == (True, [PIN])


async def test_no_digit_is_typed_once_the_pin_pad_has_gone(closed_office):
    phone = closed_office.phone
    lock_with(closed_office, PIN)
    phone.calls.after.append(lambda call: call.name == "pressKeyCode" and phone.unlock())
    async with closed_office.running():
        assert [each.target for each in phone.inputs] == ["WAKEUP", PIN[0]]


async def test_a_phone_in_use_relays_once_and_is_worked_when_free(office):
    await office.later(minutes=2)
    office.phone.inputs.clear()
    office.phone.in_call = True
    office.app.receive("Ana", "are you open?")
    for _ in range(3):
        await office.later(minutes=1)
    [relay] = office.told
    assert "using the phone" in relay and "are you open?" in relay and office.phone.inputs == []
    office.phone.in_call = False
    await office.later(minutes=1)
    assert HELLO in office.told[1] and "are you open?" not in office.told[1]


@pytest.mark.parametrize(
    ("blocker", "words"),
    [
        ("verify", "logged out"),
        ("too_old", "needs an update"),
        ("birthday", "needs you"),
        (None, "needs you"),
    ],
)
async def test_what_blocks_whatsapp_is_sent_once_as_a_screenshot_and_not_tapped(office, blocker, words):
    office.app.blocker = blocker
    office.app.dialog = None if blocker else AppDialog("Terms", "Accept the new terms?", ("Agree",))
    await office.round("Ana", "hi")
    await office.later(minutes=20)
    [notice] = office.notices.shown
    assert words in text_of(notice) and notice.file.read_bytes().startswith(b"\xff\xd8")
    assert (taps(office.phone), office.phone.foreground) == ([], LAUNCHER)
    office.app.blocker = office.app.dialog = None
    await office.later(minutes=20)
    _, about_ana, recovery = office.told
    assert "work again" in recovery and not notice.file.exists()
    # The alert was made up: the phone has no chat with Ana.
    assert "No chat has this name" in about_ana


async def test_quiet_hours_are_not_taken_for_a_recovery(office):
    office.app.blocker = "too_old"
    await office.round()
    office.config.update({"whatsapp.quiet_hours": "10:05-11:00"})
    await office.later(minutes=10)
    await office.later(minutes=60)
    assert "work again" not in "".join(office.told)


@pytest.mark.parametrize(("old", "role"), [("entry", "compose_box"), ("send", "send_button")])
async def test_a_renamed_control_means_relaying_until_the_owner_gives_its_id(office, old, role):
    office.phone.faults.renamed_ids = {old: "renamed"}
    await office.hears("Ana", "hi")
    [notice] = office.told
    assert "renamed" in notice and role in notice and "Not sent" in notice
    await office.hears("Ben", "anyone there?")
    await office.later(minutes=45)
    assert "anyone there?" in office.told[1] and office.app.chat("Ben").unread == 1
    assert (office.app.sent, office.app.chat("Ana").draft) == ([], "")

    own_ids_path(office.home).write_text("\ufeff" + json.dumps({role: "com.whatsapp:id/renamed"}))
    await office.later(minutes=1)
    assert office.app.sent == [("Ben", HELLO)] and (await office.service.health())["ok"]


async def test_a_renamed_screen_is_not_opened_for_each_message(office):
    office.phone.faults.renamed_ids = {"conversation_contact_name": "renamed"}
    await office.hears("Ana", "first")
    await office.hears("Ben", "second")
    told = "\n".join(office.told)
    assert told.count("cannot read WhatsApp's screen") == told.count("first") == told.count("second") == 1
    assert office.app.chat("Ben").unread == 1


async def test_a_broken_file_of_ids_is_told_once_and_stops_nothing(office):
    own_ids_path(office.home).write_text('{"compose": "x"}')
    await office.hears("Ana", "hi")
    await office.hears("Ben", "hi")
    assert len(office.app.sent) == 2
    assert sum("'compose' is not a part of a screen" in text for text in office.told) == 1


async def test_two_phones_and_both_apps_work_side_by_side(home, database):
    clock = JumpingClock(pace=1)
    phone = VirtualPhone(clock, packages=("com.whatsapp", "com.whatsapp.w4b"))
    spare = VirtualPhone(clock, serial="spare")
    async with AdbServer(phone, spare) as adb:
        office = Office(home, database, phone, adb.address)
        shop = {"serial": "virtual", "adb_server": adb.address, "package": "com.whatsapp.w4b"}
        office.config.update(
            {"phones.shop": shop, "phones.spare": {"serial": "spare", "adb_server": adb.address}}
        )
        apps = {"main": phone.whatsapp, "shop": phone.apps["com.whatsapp.w4b"], "spare": spare.whatsapp}
        async with office.running():
            for name, app in apps.items():
                app.receive("Ana", f"for {name}")
            await office.later(minutes=0.1)
    assert [app.sent for app in apps.values()] == [[("Ana", HELLO)]] * 3
    assert sorted(
        (text.split()[1], text.count("for "), text.split("│ ")[1].split()[1]) for text in office.told
    ) == [(name, 1, name) for name in apps]
    assert phone.errors == spare.errors == []


async def test_names_that_differ_only_by_emoji_are_ambiguous_without_it(office):
    for title in ("Ana 🌸", "Ana 🌵"):
        office.app.receive(title, "old news", read=True)
    outbox = office.service.store.outbox
    vague = await outbox.queue_for_recipient("main", "Ana", "for one of you", key="vague")
    await outbox.queue_for_recipient("main", "Ana 🌸", "for the flower", key="exact")
    await office.round()
    assert office.app.sent == [("Ana 🌸", "for the flower")]
    assert (await outbox.get(vague.id)).obstacle == "ambiguous"


async def test_a_round_cut_off_while_typing_leaves_the_owners_things_as_they_were(closed_office):
    office, phone = closed_office, closed_office.phone

    def unplug(call):
        if call.name == "setText":
            phone.calls.after.clear()
            phone.link = "absent"

    office.app.receive("Ana", "hi")
    office.app.receive("Ben", "hi")
    office.app.chat("Ben").draft = "half a thought"
    phone.clipboard, keyboard = "the owner's", phone.ime
    phone.calls.after.append(unplug)
    async with office.running():
        assert phone.link == "absent"
    phone.link = "device"
    async with office.running():
        assert office.app.sent == [("Ana", HELLO)]
    assert (office.app.chat("Ben").draft, phone.clipboard, phone.ime) == (
        "half a thought",
        "the owner's",
        keyboard,
    )


class Hurried(JumpingClock, HurriedClock):
    """The driver looks at an unreadable screen for eight seconds."""


async def test_an_empty_hierarchy_is_told_as_unreadable_and_the_message_is_answered_later(home, database):
    phone = VirtualPhone(Hurried())
    async with AdbServer(phone) as adb, Office(home, database, phone, adb.address).running() as office:
        phone.faults.empty_hierarchy = True
        office.app.receive("Ana", "Are you open?", notify=False)
        await office.round()
        await office.later(minutes=5)
        assert "cannot read" in "\n".join(office.told) and not (await office.service.health())["ok"]
        phone.faults.empty_hierarchy = False
        await office.later(minutes=20)
        assert office.app.sent == [("Ana", HELLO)]
