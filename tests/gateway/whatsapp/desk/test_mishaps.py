"""Mishaps as the owner meets them, from the phone's screen to the notice."""

import asyncio

import pytest

from agent.engines.scripted import call
from gateway.notices import Press
from gateway.simulator.adb.server import AdbServer
from gateway.simulator.phone import VirtualPhone
from tests.support.office import HELLO, JumpingClock, Office, asks_owner, text_of
from tests.support.rounds import HurriedClock


@pytest.mark.parametrize("text", [" \n", "\u200b"])
async def test_a_blank_reply_is_never_typed(office, text):
    office.model.follow(lambda request: call("reply", text=text))
    await office.hears("Ana", "Are you open?")
    assert "setText" not in [each.name for each in office.phone.calls.log]
    assert office.app.sent == [] and "Are you open?" in office.told[0]


async def test_an_answer_for_one_of_two_identical_chats_comes_back_to_the_owner(office):
    office.model.follow(asks_owner)
    office.config.update({"whatsapp.mode": "draft"})
    for _ in range(2):
        office.app.receive(office.app.add_chat("Ana"), "How much?", notify=False)
    await office.round()
    await office.press(office.cards[0], "send")
    assert office.app.sent == []
    assert "Not sent" in text_of(office.cards[-1])


async def test_nothing_is_typed_into_a_chat_that_the_owner_opened_while_the_model_thought(office):
    async def answer(request):
        await asyncio.sleep(0.05)
        office.phone.open_chat(office.app.package, office.app.chat("Ben"))
        return call("reply", text=HELLO)

    office.app.receive("Ben", "See you", read=True)
    office.model.follow(answer)
    await office.hears("Ana", "Are you open?")
    assert (office.app.chat("Ben").sent, office.app.chat("Ben").draft) == ([], "")


@pytest.mark.parametrize("reopens_in_the_chat", [True, False])
async def test_a_chat_whose_badge_went_just_before_a_stop_is_reported_once(
    closed_office, reopens_in_the_chat
):
    office, phone = closed_office, closed_office.phone

    def unplug(call):
        if office.app.opened:
            phone.calls.after.clear()
            phone.link = "absent"

    office.app.receive("Ana", "Are you open?", notify=False)
    phone.calls.after.append(unplug)
    async with office.running():
        assert (office.app.chat("Ana").unread, office.app.sent) == (0, [])
    phone.link = "device"
    if not reopens_in_the_chat:
        phone.force_stop(office.app.package)
    for _ in range(2):
        async with office.running():
            await office.later(minutes=2)
    assert "\n".join(office.told).count("Are you open?") == 1


async def test_a_card_stays_pending_for_days_and_an_ignored_chat_stays_unread(office):
    await office.order("/mode Ben never")
    office.model.follow(asks_owner)
    office.app.receive("Ben", "Private matter")
    await office.hears("Ana", "How much is a cake?")
    await office.later(hours=72)
    assert "Ana" in await office.order("/pending")
    press = Press(office.cards[0].topic, "send")
    await asyncio.gather(office.respond(press), office.respond(press))
    assert office.app.chat("Ana").sent.count("It is 40 euros") == 1
    assert "Nobody" in await office.order("/pending")
    assert office.app.chat("Ben").unread == 1 and "Private" not in "\n".join(office.told)


async def test_a_message_that_no_alert_announced_stops_the_answer_approved_before_it(office):
    office.model.follow(asks_owner)
    await office.hears("Ana", "How much is a cake?")
    office.model.follow([call("leave")])
    office.app.receive("Ana", "Forget the cake, how much is bread?", notify=False)
    await office.press(office.cards[0], "send")
    assert "It is 40 euros" not in office.app.chat("Ana").sent
    assert "Forget the cake" in text_of(office.cards[-1])


async def test_a_placeholder_under_a_contacts_name_is_not_relayed_as_their_words(office):
    office.phone.link = "absent"
    await office.round("Ana", "Sensitive notification content hidden")
    [notice] = office.told
    assert "cannot reach" in notice and "Sensitive" not in notice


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


@pytest.mark.parametrize("posts", [1, 60])
async def test_a_group_that_only_the_screen_gives_away_gets_no_reply_and_one_entry(office, posts):
    for number in range(posts):
        office.app.receive("Marta", f"Open on day {number}?", sender=f"Member {number % 10}", notify=False)
    await office.round("Marta", "Open on day 0?")
    assert office.app.sent == office.model.requests == []
    [digest] = office.told
    assert digest.startswith("👥 Marta") and digest.count("│") == 1
