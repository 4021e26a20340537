"""An alert is a wake-up, and a phone that cannot be read is never silence."""

import asyncio
import json

import pytest

from agent.engines.scripted import call
from gateway.whatsapp.reports.digest import MAX_WAIT_SECONDS
from gateway.whatsapp.store.phones import DIGESTS_IN_A_BURST, DIGESTS_IN_RESERVE
from tests.support.office import HELLO


async def test_a_burst_of_alerts_during_a_round_makes_one_more_round(office):
    thinking, release = asyncio.Event(), asyncio.Event()

    async def slow(request):
        thinking.set()
        await release.wait()
        return call("reply", text=HELLO)

    office.model.follow(slow)
    office.app.receive("Ana", "hi")
    await office.alert("Ana", "hi")
    await thinking.wait()
    for number in range(49):
        await office.alert("Ana", f"ALERT TEXT {number}")
    release.set()
    await office.service.idle()
    assert (await office.service.health())["phones"]["main"]["rounds"] == 1 + 2
    assert office.app.sent == [("Ana", HELLO)]
    assert len(office.told) == 1
    assert "ALERT TEXT" not in repr(office.model.requests) + office.told[0]


async def test_a_round_waits_for_the_burst_to_end(office):
    office.config.update({"whatsapp.settle_seconds": 100})
    for name in ("Ana", "Ben", "Cris"):
        # A notification would be heard in real time, and could start the wait again.
        office.app.receive(name, "hi", notify=False)
        await office.alert()
        await office.clock.advance(60)
    assert (await office.service.health())["phones"]["main"]["rounds"] == 1
    # The wait that has begun still ends by itself. A later one would pass in real time.
    office.config.update({"whatsapp.settle_seconds": 0})
    await office.later(minutes=1)
    assert len(office.app.sent) == 3 and len(office.told) == 1


async def test_a_broken_body_wakes_a_round_and_nothing_new_says_nothing(office):
    office.config.update({"whatsapp.sweep_minutes": 0})
    await office.service.alert(None, b'{"\xff', "application/json", {})
    await office.service.idle()
    await office.later(hours=14 * 24)
    assert (await office.service.health())["phones"]["main"]["rounds"] == 2
    assert office.told == office.model.requests == []


async def test_an_alert_is_stored_and_outlives_a_restart(closed_office):
    office = closed_office
    office.config.update({"whatsapp.settle_seconds": 300})
    async with office.running():
        await office.alert("Ana", "are you there?")
    office.phone.link = "absent"
    async with office.running():
        [notice] = office.told
        assert "cannot reach the phone" in notice and "are you there?" in notice


async def test_a_thread_cut_off_in_its_turn_is_decided_after_a_restart(closed_office):
    office, thinking = closed_office, asyncio.Event()

    async def never(request):
        thinking.set()
        await asyncio.Event().wait()

    office.model.follow(never)
    async with office.running():
        office.app.receive("Ana", "hi")
        await office.alert()
        await thinking.wait()
    office.model.follow([call("reply", text=HELLO)])
    await office.clock.advance(120)
    async with office.running():
        assert office.app.sent == [("Ana", HELLO)] and len(office.told) == 1


async def test_with_no_phone_an_alert_is_relayed_with_what_to_set(closed_office):
    office = closed_office
    office.config.update({"phones": None})
    async with office.running():
        assert office.told == []
        await office.round("Ana", "hi")
        [notice] = office.told
        assert "deskhand phone add" in notice and "Ana" in notice and "│ hi" in notice


@pytest.mark.slow
async def test_two_hours_without_adb_give_one_outage_notice_merged_relays_and_a_catch_up(office):
    office.phone.link = "absent"
    for number in range(40):
        office.app.receive("Ana" if number % 2 else "Ben", text := f"question {number}?")
        await office.alert("Ana" if number % 2 else "Ben", text)
        await office.round("Ana" if number % 2 else "Ben", text)
        await office.later(minutes=3)
    assert not (await office.service.health())["ok"]
    office.phone.link = "device"
    await office.later(minutes=45)
    await office.later(minutes=45)
    everything = "\n".join(office.told)
    assert len(office.told) <= DIGESTS_IN_A_BURST + DIGESTS_IN_RESERVE + 2 * 3600 / MAX_WAIT_SECONDS
    assert everything.count("cannot reach the phone") == everything.count("The phone is back") == 1
    counts = [everything.count(f"question {number}?") for number in range(40)]
    assert counts == [1] * 40
    assert sorted(office.app.sent) == [("Ana", HELLO), ("Ben", HELLO)]


async def test_a_flood_of_alerts_is_relayed_within_bounds(closed_office):
    closed_office.config.update({"phones": None, "whatsapp.settle_seconds": 300})
    async with closed_office.running() as office:
        for number in range(60):
            await office.alert(f"Sender {number}", "word " * 2000)
        await office.later(minutes=6)
        assert all(f"Sender {number}" in office.told[0] for number in range(60))
        await office.alert("Ana", "There is a gas leak")
        await office.later(minutes=6)
        assert len(office.told) <= 4 and max(map(len, office.told)) < 12_000
        assert "gas leak" in "".join(office.told)


async def test_a_blank_alert_is_not_guessed_at(office):
    office.phone.link = "absent"
    await office.round("WhatsApp", "Sensitive notification content hidden")
    await office.round("WhatsApp", "7 mensajes nuevos")
    [notice] = office.told
    assert "did not say who wrote" in notice and "│" not in notice


async def test_a_locked_phone_relays_its_notifications_once_and_answers_when_unlocked(office):
    office.phone.lock(pin="1234")
    await office.round()
    office.notices.shown.clear()
    await office.hears("Ana", "are you open?")
    await office.later(minutes=5)
    assert len(office.told) == 1 and office.told[0].count("are you open?") == 1
    office.phone.unlock()
    await office.later(minutes=5)
    assert office.app.sent == [("Ana", HELLO)]
    assert "unlocked" in office.told[1] and HELLO in office.told[1] and "are you open?" not in office.told[1]


async def test_a_locked_phone_with_nothing_waiting_is_no_news(closed_office):
    closed_office.phone.lock(pin="1234")
    async with closed_office.running() as office:
        assert office.told == []
        await office.hears("Ana", "hi")
        assert "a locked phone cannot reply" in office.told[0]


async def test_a_broken_worker_is_told_once_and_recovers(office):
    await office.database.run("ALTER TABLE decisions RENAME TO broken")
    await office.hears("Ana", "hi")
    await office.later(minutes=2)
    assert len(office.told) == 1 and "round failed" in office.told[0]
    await office.database.run("ALTER TABLE broken RENAME TO decisions")
    await office.later(minutes=20)
    assert len(office.told) == 2 and "work again" in office.told[1] and "│ hi" in office.told[1]
    assert office.app.sent == [("Ana", HELLO)]


async def test_fifty_alerts_spread_over_two_seconds_make_one_round_on_the_defaults(office):
    office.config.update({"whatsapp.settle_seconds": None})
    for number in range(50):
        if number % 10 == 0:
            office.app.receive(f"Contact {number}", "hi")
        await office.alert()
        await office.clock.advance(0.04)
    await office.later(minutes=1)
    assert (await office.service.health())["phones"]["main"]["rounds"] <= 1 + 2
    assert len(office.app.sent) == len(set(office.app.sent)) == 5


async def prompts(office, prompt):
    await office.service.alert("main", json.dumps({"prompt": prompt}).encode(), "application/json", {})
    await office.service.idle()


async def test_an_alert_that_is_one_sentence_does_not_repeat_its_notification(office):
    office.phone.lock(pin="1234")
    for text in ("are you open?", "my code is 482913"):
        office.app.receive("Ana", text)
        for _ in range(2):
            await prompts(office, f"WhatsApp from Ana: {text}")
        assert "".join(office.told).count(text) == 1


async def test_an_alert_that_is_one_sentence_keeps_a_never_chat_unreported(office):
    await office.order("/mode Doctor never")
    office.phone.link = "absent"
    await prompts(office, "WhatsApp from Doctor: your results")
    await prompts(office, "WhatsApp from Ana: hello")
    assert "hello" in str(office.told) and "results" not in str(office.told)


async def test_an_alert_that_names_no_phone_is_relayed_once_for_whichever_is_down(office):
    office.config.update(
        {"phones.spare": {"serial": "gone", "adb_server": office.config().phones["main"].adb_server}}
    )
    office.app.receive("Ana", "to main")
    for title, text in (("Ana", "to main"), ("Ben", "to spare")):
        body = json.dumps({"title": title, "text": text}).encode()
        await office.service.alert(None, body, "application/json", {})
    await office.service.idle()
    await office.later(minutes=1)
    told = "".join(office.told)
    assert told.count("to main") == told.count("to spare") == 1 and "did not say who" not in told


async def test_a_relayed_message_that_the_round_then_leaves_unanswered_is_owned_up_to(office):
    office.phone.link = "absent"
    await office.hears("Ana", "are you open?")
    office.model.follow(lambda request: "I make no call.")
    office.phone.link = "device"
    await office.later(minutes=5)
    assert "Ana\n✋ No reply" in office.told[-1] and "".join(office.told).count("are you open?") == 1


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


async def test_a_placeholder_under_a_contacts_name_is_not_relayed_as_their_words(office):
    office.phone.link = "absent"
    await office.round("Ana", "Sensitive notification content hidden")
    [notice] = office.told
    assert "cannot reach" in notice and "Sensitive" not in notice


@pytest.mark.parametrize("then", ["writes again", "bridge repeats", "nothing"])
async def test_a_chat_renamed_while_the_phone_is_locked_has_each_message_shown_once(closed_office, then):
    office, number = closed_office, "+34 611 22 33 44"
    async with office.running():
        office.phone.lock(pin="1234")
        await office.hears(number, "10 cakes please")
    office.app.rename(number, "Pedro")
    async with office.running():
        if then == "writes again":
            await office.hears("Pedro", "hello?")
        elif then == "bridge repeats":
            await office.round("Pedro", "10 cakes please")
        await office.later(minutes=6)
        office.phone.unlock()
        await office.later(minutes=2)
    assert "".join(office.told).count("10 cakes please") == 1 and office.app.chat("Pedro").sent


async def test_two_chats_that_write_the_same_words_at_once_are_both_relayed(office):
    office.phone.lock(pin="1234")
    for name in ("Ana", "Ben"):
        office.app.receive(name, "Happy new year")
    await office.round()
    assert "".join(office.told).count("Happy new year") == 2


async def test_a_phone_whose_clock_is_ahead_has_a_line_relayed_once(office):
    office.phone.lock(pin="1234")
    office.phone.link = "absent"
    await office.hears("Ana", "is this the one?", sender="Cris", ago=-3600)
    office.phone.link = "device"
    await office.later(minutes=5)
    await office.later(minutes=5)
    assert "".join(office.told).count("is this the one?") == 1
