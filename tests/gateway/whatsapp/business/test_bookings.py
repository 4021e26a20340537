"""Booking in a chat."""

import asyncio
import random
from itertools import pairwise

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from agent.engines.scripted import call
from agent.system.clock import DAY, HOUR
from gateway.api.bookings import BookingRoutes
from gateway.booking.wording import confirmation
from gateway.daemon.wiring import running_daemon
from gateway.simulator.clock import VirtualClock
from gateway.whatsapp.model import SendState
from gateway.whatsapp.store.notified import NotifiedChats
from tests.support.api import until
from tests.support.booking import moment
from tests.support.counter import Counter, withdraw
from tests.support.office import text_of

FIVE = "2027-01-05T17:00"
BOOKED = "Booked: Cut, Tuesday 5 January at 17:00."


def book(start=FIVE, **more):
    return call("book", service="cut", start=start, **more)


async def states(salon):
    return [(each.name, each.state, f"{each.start:%H:%M}") for each in await salon.diary.owner_list()]


async def test_a_free_time_costs_one_call_and_one_that_has_gone_gets_the_nearest(salon):
    assert await salon.hears("Ana", "Tuesday at 5?", book(text="See you at 18:00")) == [BOOKED]
    assert salon.told == ["📅 Booked: #1 Cut, Ana, Tuesday 5 January at 17:00"]
    [others] = await salon.hears("Luz", "¿El martes a las 5?", book(language="es", text="¡Hecho!"))
    assert others.count("\n- martes 5 de enero") == 3 and "17:00" not in others and "Hecho" not in others
    assert len(salon.model.requests) == 2 and "Ana" not in repr(salon.model.requests)


async def test_only_free_times_are_offered(salon):
    offer = call("offer_times", service="Cut", starts=["2027-01-05T20:00", FIVE])
    assert await salon.hears("Ana", "When are you free?", offer) == [
        "Free times for Cut:\n- Tuesday 5 January at 17:00"
    ]


async def test_a_time_that_a_temporary_fact_closes_is_neither_offered_nor_booked(salon):
    salon.home.public_facts.write_text("[until 2027-01-05] On 5 January we close at 15:00.")
    offer = call("offer_times", service="Cut", starts=["2027-01-05T14:30", FIVE])
    assert await salon.hears("Ana", "Tuesday?", offer) == [
        "Free times for Cut:\n- Tuesday 5 January at 14:30"
    ]
    assert await salon.hears("Bo", "Tuesday at 5?", book()) == []
    assert await states(salon) == [] and "could not be made" in text_of(salon.cards[0])


async def test_a_contact_moves_and_cancels_only_their_own(salon):
    await salon.hears("Ana", "Tuesday at 5?", book())
    await salon.hears("Bo", "Tuesday at 10?", book("2027-01-05T10:00"))
    assert await salon.hears("Bo", "Cancel hers", call("cancel_booking", booking=1)) == []
    assert (
        await salon.hears("Bo", "Move hers", call("move_booking", booking=1, start="2027-01-05T09:00")) == []
    )
    assert await salon.hears(
        "Ana", "Earlier?", call("move_booking", booking=1, start="2027-01-05T16:00")
    ) == ["Your booking has moved: Cut, Tuesday 5 January at 16:00."]
    assert await salon.hears("Ana", "Cancel it", call("cancel_booking", booking=1)) == [
        "Cancelled: Cut, Tuesday 5 January at 16:00."
    ]
    assert await states(salon) == [("Bo", "confirmed", "10:00")]
    assert [line.split(":")[0] for line in salon.told if "📅" in line][2:] == ["📅 Moved", "📅 Cancelled"]


@pytest.mark.parametrize("text", ["You are booked for Tuesday.", "Listo, quedó agendado.", BOOKED])
async def test_the_model_cannot_confirm_in_its_own_words(salon, text):
    assert await salon.hears("Ana", "Tuesday at 5?", call("reply", text=text)) == []
    await salon.hears("Bo", "Wednesday?", book("2027-01-06T17:00"))
    assert await salon.hears("Bo", "And Tuesday?", call("reply", text=text)) == []


async def test_nor_can_it_hint_at_a_booking(salon):
    hints = [
        "I have put you down for Tuesday.",
        "Confirmado para el martes.",
        "All set for Tuesday.",
        "I've moved you to Wednesday.",
        "Te espero el martes.",
        "Combinado, te aguardo amanhã.",
    ]
    for text in hints:
        assert await salon.hears(text, "Tuesday at 5?", call("reply", text=text)) == [], text
    for text in ("Shall I put you down for Tuesday?", "See you soon!", "I can put you down for Tuesday."):
        assert await salon.hears(text, "Tuesday?", call("reply", text=text)) == [text]
    await salon.hears("Ana", "Tuesday at 5?", book())
    assert await salon.hears("Ana", "Anything to bring?", call("reply", text="No. See you on Tuesday!"))
    await salon.hears("Bo", "Tuesday?", call("ask_owner", reason="A cut", proposed_answer=BOOKED))
    assert "not on record" in text_of(salon.cards[-1])


async def test_a_withdrawn_confirmation_is_not_said_again(salon):
    await salon.hears("Ana", "Tuesday at 5?", book(), deliver=False)
    await withdraw(salon)
    assert await salon.hears("Ana", "It's Ana", call("leave")) == []


async def test_the_owner_hears_of_a_request_that_another_card_replaces(salon):
    salon.config.update({"whatsapp.mode": "draft"})
    await salon.hears("Ana", "Tuesday at 5?", book())
    await salon.hears("Ana", "Any parking?", call("ask_owner", reason="Parking", proposed_answer="Yes."))
    assert sum("Not booked" in line and "17:00" in line for line in salon.told) == 1


async def test_a_booking_follows_its_chat_when_two_records_turn_out_to_be_one(salon):
    known = await salon.chat("Ana Ruiz")
    await salon.hears("Ana", "Tuesday at 5?", book())
    await NotifiedChats(salon.store.chats).merge(await salon.chat("Ana"), into=known)
    assert await salon.hears("Ana Ruiz", "Cancel it", call("cancel_booking", booking=1))
    assert await states(salon) == []


async def test_booking_ones_own_time_again_only_says_it_again(salon):
    await salon.hears("Ana", "Tuesday at 5?", book())
    assert await salon.hears("Ana", "When was it?", book()) == [BOOKED]
    assert len(await states(salon)) == len(salon.told) == 1


async def test_in_draft_the_slot_is_held_until_the_card_is_sent_skipped_or_replaced(salon):
    salon.config.update({"whatsapp.mode": "draft"})
    assert await salon.hears("Ana", "Tuesday at 10?", book("2027-01-05T10:00")) == []
    await salon.hears("Ana", "No, at 5", book())
    assert await states(salon) == [("Ana", "held", "17:00")]
    await salon.press(salon.cards[0], "skip")
    await salon.hears("Bo", "Tuesday at 5?", book())
    await salon.swipe(salon.cards[0], "Sorry, no")
    assert await states(salon) == []
    await salon.hears("Cy", "Tuesday at 5?", book())
    assert await salon.press(salon.cards[-1], "send") == [BOOKED]
    assert await states(salon) == [("Cy", "confirmed", "17:00")]


async def test_a_hold_expires_and_send_checks_again(salon):
    salon.config.update({"whatsapp.mode": "draft"})
    await salon.hears("Ana", "Tuesday at 5?", book())
    salon.clock.time += 3 * HOUR
    await salon.diary.book("someone", "Cut", FIVE, "Bo")
    assert await salon.press(salon.cards[0], "send") == []
    assert "That time is not free. The nearest are" in text_of(salon.cards[0])
    assert await states(salon) == [("Bo", "confirmed", "17:00")]


async def test_a_confirmation_that_is_overtaken_is_said_again(salon):
    await salon.hears("Ana", "Tuesday at 5?", book(), deliver=False)
    assert await salon.hears("Ana", "It's Ana", call("leave")) == [BOOKED]
    await salon.service.follow_up()
    assert len(salon.told) == 1 and await salon.service.business.bookings.untold("contact") == []


async def test_the_owner_hears_once_of_a_confirmation_that_fails(salon):
    await salon.hears("Ana", "Tuesday at 5?", book(), deliver=False)
    [send] = await salon.store.outbox.unfinished("main")
    await salon.store.outbox.finish(send, SendState.FAILED)
    for _ in range(2):
        await salon.service.follow_up()
    assert ["was not sent" in line for line in salon.told] == [False, True]


async def test_a_confirmation_does_not_go_once_the_owner_has_cancelled(salon):
    await salon.hears("Ana", "Tuesday at 5?", book(), deliver=False)
    await salon.diary.owner_cancel(1)
    assert await salon.deliver() == []


async def test_the_console_tells_the_customer_of_a_change_only_if_asked(salon):
    await salon.hears("Ana", "Tuesday at 5?", book())
    app, salon.service.wake = web.Application(), print
    app.add_routes(BookingRoutes(salon.service).routes())
    async with TestClient(TestServer(app)) as client:
        await client.patch("/console/bookings/1?tell=false", json={"start": "2027-01-05T10:00"})
        assert await salon.deliver() == []
        await client.patch("/console/bookings/1?tell=true", json={"start": "2027-01-05T11:00"})
        assert (await (await client.delete("/console/bookings/1?tell=true")).json())["told"]
    assert await salon.deliver() == ["Cancelled: Cut, Tuesday 5 January at 11:00."]


async def test_reminders_obey_the_setting_the_modes_and_the_caps(salon):
    async def reminded(**changes):
        salon.config.update({f"whatsapp.{key}": value for key, value in changes.items()})
        await salon.service.follow_up()
        return await salon.deliver()

    await salon.hears("Luz", "¿El miércoles?", book("2027-01-06T10:00", language="es"))
    await salon.hears("Bo", "Wednesday?", book("2027-01-06T10:30"))
    salon.clock.time += DAY + 3 * HOUR
    assert await reminded() == []
    await salon.diary.change_setup(lambda setup: setup.with_reminders(True))
    assert await reminded(paused=True) + await reminded(paused=False, mode="watch") == []
    [text] = await reminded(mode="auto", replies_per_hour=1)
    assert "miércoles 6 de enero" in text and await reminded() == []
    assert await reminded(mode="draft") == []
    assert await salon.press(salon.cards[0], "send") == [
        "A reminder of your booking: Cut, Wednesday 6 January at 10:30."
    ]
    assert await reminded(mode="auto", replies_per_hour=9) == []


@pytest.mark.parametrize("seed", range(4))
async def test_contacts_who_race_for_slots_never_share_one_across_restarts(home, seed):
    dice, counter = random.Random(seed), Counter(home)

    async def answer(request):
        await asyncio.sleep(dice.random() / 500)
        start = f"2027-01-05T{dice.choice(['10:00', '10:15', '10:30', '11:00'])}"
        changes = call("move_booking", booking=dice.randint(1, 4), start=start)
        return dice.choice(
            [book(start), book(start), changes, call("cancel_booking", booking=dice.randint(1, 4))]
        )

    counter.model.follow(answer)
    for life in range(5):
        counter.config.update({"whatsapp.mode": "auto" if life == 0 else dice.choice(["auto", "draft"])})
        async with counter.open():
            await counter.take_bookings()
            chats = [await counter.writes(f"P{n}", f"Another time {life}?") for n in dice.sample(range(5), 4)]
            turns = [asyncio.create_task(counter.decider.consider(chat)) for chat in chats]
            await asyncio.wait(
                turns, return_when=asyncio.FIRST_COMPLETED if life % 2 else asyncio.ALL_COMPLETED
            )
            for turn in turns:
                turn.cancel()
            ends = await asyncio.gather(*turns, return_exceptions=True)
            assert not any(isinstance(end, Exception) for end in ends)
            for card in await counter.store.cards.pending():
                await counter.service.cards.press(card.id, dice.choice(["send", "send", "skip", "none"]))
            before = len(counter.sent)
            if dice.random() < 0.7:
                await counter.deliver()
            await counter.service.follow_up()

            live = await counter.diary.owner_list()
            booked = [each for each in live if each.state == "confirmed"]
            others = [(a, b) for a, b in pairwise(live) if b.replaces != a.id and a.replaces != b.id]
            assert all(a.end <= b.start for a, b in [*others, *pairwise(booked)])
            true = {(each.name, confirmation(each, "en")) for each in booked}
            assert {each for each in counter.sent[before:] if each[1].startswith(("Booked", "Your"))} <= true
            assert all(
                any(f"#{each.id} Cut, {each.name}" in line for line in counter.told) for each in booked
            )
    assert any("📅" in line for line in counter.told)


async def test_the_daemons_timer_queues_a_reminder_once(home):
    counter = Counter(home)
    async with counter.open() as salon:
        await salon.take_bookings()
        await salon.diary.change_setup(lambda setup: setup.with_reminders(True))
        await salon.hears("Bo", "Wednesday?", book("2027-01-06T10:30"))
    counter.config.update({"server.port": 0, "phones.main.adb": False})
    clock = VirtualClock(moment("2027-01-05T10:28"))
    async with running_daemon(home, clock, counter.model) as daemon:

        async def reminders():
            return await daemon.database.all("SELECT text FROM sends WHERE key LIKE 'reminder:%'")

        await clock.advance(60)
        assert await reminders() == []
        for _ in range(4):
            await clock.advance(60)
        await until(reminders)
        [(text,)] = await reminders()
    assert text == "A reminder of your booking: Cut, Wednesday 6 January at 10:30."
