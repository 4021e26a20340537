import asyncio

import pytest

from agent.engines.scripted import call
from gateway.simulator.adb.server import AdbServer
from gateway.simulator.phone import VirtualPhone
from tests.support.office import HELLO, JumpingClock, Office


async def test_only_the_first_reply_in_a_chat_is_made_to_say_that_it_is_an_assistants(office):
    office.model.follow(lambda request: call("reply", text="Hello!"))
    await office.hears("Ana", "hi")
    await office.hears("Ana", "how are you?")
    assert office.app.chat("Ana").sent == ["Hello!\n\n🤖 Automated assistant", "Hello!"]


async def test_thumbs_calls_and_voice_notes_are_named_and_not_answered(office):
    office.app.receive("+34 600 11 22 33", "👍")
    office.app.receive("Ana", "", kind="voice", seconds=12)
    office.app.receive("Ben", "", kind="missed_call")
    await office.round()
    assert [(title, text[:12]) for title, text in office.app.sent] == [("Ana", "I am passing")]
    assert office.model.requests == []
    [digest] = office.told
    assert "│ 👍" in digest and "│ [voice note, 0:12]" in digest and "Ben" in digest


async def test_our_own_reply_and_a_reaction_start_nothing(office):
    await office.hears("Ana", "hi")
    office.app.react("Ana", "👍")
    await office.round("You", HELLO)
    await office.round("Ana", "hi")
    assert len(office.model.requests) == len(office.app.sent) == len(office.told) == 1


async def test_the_assistant_stands_back_for_half_an_hour_after_the_owner(office):
    await office.later(minutes=5)
    office.app.owner_writes("Ana", "See you there")
    await office.hears("Ana", "where?")
    assert office.app.sent == [] and "you wrote here" in office.told[0]
    await office.later(minutes=32)
    await office.hears("Ana", "hello?")
    assert office.app.sent == [("Ana", HELLO)]


async def test_an_old_bubble_and_a_business_greeting_are_not_the_owner_at_work(office):
    office.config.update({"whatsapp.business_texts": ["Thanks for writing to us!"]})
    await office.hears("Ana", "hi")
    office.app.owner_writes("Ana", "See you there")
    await office.later(hours=2)
    office.app.owner_writes("Ana", "Thanks for writing to us!")
    await office.hears("Ana", "hello again")
    assert office.app.chat("Ana").sent == [HELLO, HELLO]


async def test_asking_for_a_person_holds_the_chat_across_a_restart_until_the_owner_answers(closed_office):
    office, line = closed_office, "Soy su asistente, ya le aviso"
    office.model.follow([call("ask_owner", reason="Complaint", holding_line=line, wants_person=True)])
    async with office.running():
        await office.hears("Ana", "quiero hablar con una persona")
    assert office.told[0].startswith("🚨 Ana")
    office.model.follow([call("reply", text=HELLO)])
    async with office.running():
        await office.later(hours=30)
        await office.hears("Ana", "¿hola?")
        assert office.app.chat("Ana").sent == [line]
        office.app.owner_writes("Ana", "Aquí estoy")
        await office.later(hours=1)
        await office.hears("Ana", "¿a qué hora abren?")
        assert office.app.chat("Ana").sent == [line, HELLO] and office.cards == []


async def test_past_the_hourly_cap_chats_go_to_the_owner(office):
    office.config.update({"whatsapp.replies_per_hour": 2})
    for name in ("Ana", "Ben", "Cris", "Dora"):
        office.app.receive(name, "hi")
    await office.round()
    assert len(office.app.sent) == len(office.cards) == 2
    await office.later(minutes=61)
    await office.hears("Eli", "hi")
    assert len(office.app.sent) == 3


async def test_a_restricted_account_sends_nothing_until_resumed(office):
    office.app.restricted = True
    await office.hears("Ana", "hi")
    assert "restricted this account" in office.told[0]
    office.app.restricted = False
    await office.hears("Ben", "hi")
    assert "restricted" in await office.press(office.cards[0], "send")
    assert office.app.sent == []
    await office.order("/resume")
    await office.press(office.cards[0], "send")
    assert office.app.sent == [("Ben", HELLO)]


async def test_routine_digests_merge_on_a_busy_day_and_a_payment_does_not_wait(office):
    for number in range(8):
        await office.hears("Club", f"post {number}", sender="Lu")
    assert len(office.told) == 6
    office.model.follow([call("tell_owner", summary="A payment", urgent=True)])
    await office.hears("Ana", "I have paid")
    assert office.told[6].startswith("🚨 Ana") and "post 7" in office.told[6]


async def test_what_is_left_to_the_owner_and_a_return_get_past_merged_chatter(office):
    for number in range(8):
        await office.hears("Club", f"post {number}", sender="Lu")
    await office.hears("Ana", "", kind="voice", seconds=5)
    assert "voice note" in office.told[-1]
    office.phone.link = "absent"
    await office.round()
    office.phone.link = "device"
    await office.later(minutes=1)
    assert office.told[-1] == "🟢 The phone is back."


async def test_chatter_round_the_clock_makes_at_most_thirty_digests(closed_office):
    closed_office.config.update({"phones": None})
    async with closed_office.running() as office:
        counters, interval = office.service.store.counters, office.config().whatsapp.merge_minutes * 60
        await counters.open("main")
        booked = 0
        for _ in range(24 * 6):
            booked += await counters.book_digest("main", interval, needs_owner=False)
            await office.later(minutes=10)
    assert 24 <= booked <= 30


async def test_one_business_text_can_be_typed_as_it_is(office):
    office.config.set_typed("whatsapp.business_texts", "Hola, gracias por escribir")
    assert office.config().whatsapp.business_texts == ("Hola, gracias por escribir",)


async def test_a_business_that_takes_no_replies_is_not_a_restriction(office):
    office.app.add_chat("Airline", read_only=True)
    await office.hears("Airline", "Your flight is on time")
    await office.hears("Ana", "hi")
    assert office.app.sent == [("Ana", HELLO)] and "restricted" not in str(office.told)


async def test_a_restriction_that_only_the_owners_own_send_meets_stops_all_sending(office):
    office.app.receive("Ana", "old news", read=True)
    office.app.restricted = True
    await office.service.store.outbox.queue_for_recipient("main", "Ana", "Hello", key="order")
    await office.round()
    office.app.restricted = False
    await office.hears("Ben", "hi")
    assert office.app.sent == [] and "restricted this account" in str(office.told)


async def test_a_chat_that_loses_its_box_is_a_restriction_in_any_words(office):
    await office.hears("Ana", "hi")
    office.app.chat("Ana").read_only = True
    await office.hears("Ana", "hello?")
    assert "restricted this account" in office.told[-1]


async def test_facts_that_cannot_be_read_are_named_once_and_publish_nothing(office):
    office.home.public_facts.write_bytes("Café: 2 €".encode("cp1252"))
    await office.hears("Ana", "hi")
    office.model.follow([call("reply", text="It is 2")])
    await office.hears("Ben", "how much?")
    told = str(office.told)
    assert office.app.sent == [("Ana", HELLO)] and told.count("not UTF-8") == 1 and "model" not in told


async def test_the_owners_bubble_from_this_time_on_an_earlier_day_is_not_the_owner_at_work(office):
    await office.later(hours=1)
    office.app.owner_writes("Ana", "See you")
    await office.later(hours=48, minutes=10)
    await office.hears("Ana", "hi")
    assert office.app.sent == [("Ana", HELLO)]


async def test_standing_back_lasts_across_midnight(office):
    await office.later(hours=13, minutes=55)
    office.app.owner_writes("Ana", "See you")
    await office.later(minutes=10)
    await office.hears("Ana", "hi")
    assert office.app.sent == [] and "you wrote here" in office.told[-1]


@pytest.mark.parametrize(
    ("package", "gap", "writes_again", "points"),
    [
        ("com.whatsapp.w4b", 0, False, True),
        ("com.whatsapp.w4b", 0, True, True),
        ("com.whatsapp.w4b", 300, True, False),
        ("com.whatsapp", 0, True, False),
    ],
)
async def test_what_may_be_a_business_greeting_points_to_its_setting(
    home, database, package, gap, writes_again, points
):
    phone = VirtualPhone(JumpingClock(pace=1), packages=(package,))
    async with AdbServer(phone) as adb:
        office = Office(home, database, phone, adb.address)
        office.config.update({"phones.main.package": package})
        async with office.running():
            await office.later(minutes=10)
            office.app.receive("Ana", "are you open?", ago=gap)
            office.app.owner_writes("Ana", "Thanks for writing to us!")
            # An automatic message leaves the chat unread.
            office.app.chat("Ana").unread = 1
            if writes_again:
                office.app.receive("Ana", "hello?")
            await office.round()
    [digest] = office.told
    assert office.app.sent == [] and "No reply" in digest
    assert ("whatsapp.business_texts" in digest) == points


async def test_nothing_is_typed_into_a_chat_that_the_owner_opened_while_the_model_thought(office):
    async def answer(request):
        await asyncio.sleep(0.05)
        office.phone.open_chat(office.app.package, office.app.chat("Ben"))
        return call("reply", text=HELLO)

    office.app.receive("Ben", "See you", read=True)
    office.model.follow(answer)
    await office.hears("Ana", "Are you open?")
    assert (office.app.chat("Ben").sent, office.app.chat("Ben").draft) == ([], "")


async def test_the_owner_hears_of_a_possible_greeting_though_they_have_seen_the_message(home, database):
    phone = VirtualPhone(JumpingClock(pace=1), packages=("com.whatsapp.w4b",))
    async with AdbServer(phone) as adb:
        office = Office(home, database, phone, adb.address)
        office.config.update({"phones.main.package": "com.whatsapp.w4b"})
        async with office.running():
            await office.later(minutes=10)
            phone.lock()
            await office.hears("Ana", "are you open?")
            office.app.owner_writes("Ana", "Thanks for writing to us!")
            phone.remove_lock()
            await office.later(minutes=2)
            await office.round()
    assert "whatsapp.business_texts" in "".join(office.told)
