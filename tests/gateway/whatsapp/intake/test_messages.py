"""A whole notification is a message, and the screen stays the truth."""

import pytest

from agent.engines.scripted import call
from gateway.phone.notifications import tag_of
from gateway.whatsapp.intake.entries import NotifiedChat, NotifiedEntry
from tests.support.office import HELLO, asks_owner, new_messages

PRICE, OPEN = "How much is a cake?", "Are you open?"


async def unlock(office):
    office.phone.unlock()
    await office.later(minutes=1)


async def stored(office):
    [chat] = await office.service.store.chats.all()
    return [each.text for each in await office.service.store.chats.shown(chat.id, 20)]


async def test_a_locked_phone_decides_and_the_round_adopts_the_messages(closed_office):
    office = closed_office
    office.model.follow(lambda request: asks_owner(request))
    office.config.update({"whatsapp.mode": "draft"})
    office.app.owner_writes("Ana", "See you", ago=90_000)
    office.phone.lock(pin="1234")
    async with office.running():
        await office.hears("Ana", PRICE)
        await office.press(office.cards[0], "send")
    async with office.running():
        assert office.app.sent == office.app.opened == []
        await unlock(office)
        assert await stored(office) == ["See you", PRICE, "It is 40 euros"]
    assert office.app.sent == [("Ana", "It is 40 euros")]
    assert len(office.model.requests) == "".join(office.told).count(PRICE) == 1


@pytest.mark.parametrize("is_above", [True, False])
async def test_a_bubble_that_no_notification_carried_supersedes_the_reply(office, is_above):
    office.phone.lock(pin="1234")
    texts = ["On Sunday", OPEN] if is_above else [OPEN, "On Sunday"]
    for text in texts:
        office.app.receive("Ana", text, notify=text == OPEN)
    await office.round()
    await unlock(office)
    assert all(text in new_messages(office.model.requests[1]) for text in texts)
    assert office.app.sent == [("Ana", HELLO)] and (await stored(office))[:2] == texts


async def test_a_record_from_the_screen_and_one_from_a_notification_become_one(office):
    await office.hears("Ana", "hi", notify=False)
    office.phone.lock(pin="1234")
    await office.hears("Ana", OPEN)
    await unlock(office)
    assert [text for text in await stored(office) if HELLO not in text] == ["hi", OPEN]
    assert len(office.app.sent) == 2 and "".join(office.told).count(OPEN) == 1


@pytest.mark.parametrize("mode", ["auto", "draft"])
async def test_the_owners_answer_is_found_without_a_badge(office, mode):
    office.config.update({"whatsapp.mode": mode})
    office.phone.lock(pin="1234")
    await office.hears("Ana", OPEN)
    office.app.owner_writes("Ana", "Until six")
    await unlock(office)
    assert (office.app.sent, office.cards, await stored(office)) == ([], [], [OPEN, "Until six"])


async def test_an_answer_of_the_owners_above_a_notified_message_ends_the_hold(office):
    office.model.follow([call("ask_owner", reason="Complaint", wants_person=True), call("reply", text=HELLO)])
    await office.hears("Ana", "I want a person")
    office.phone.lock(pin="1234")
    office.app.owner_writes("Ana", "I am here")
    await office.later(hours=1)
    await office.hears("Ana", OPEN)
    await unlock(office)
    assert (office.app.sent, office.cards) == ([("Ana", HELLO)], [])


async def test_a_chat_renamed_and_read_before_its_first_reading_keeps_its_record(office):
    office.phone.lock(pin="1234")
    await office.hears("+34 611 22 33 44", OPEN)
    office.app.mark_read(office.app.rename("+34 611 22 33 44", "Pedro"))
    office.app.receive("Pedro", "hello?", notify=False)
    await unlock(office)
    assert (await stored(office))[:2] == [OPEN, "hello?"] and "".join(office.told).count(OPEN) == 1


async def test_no_automatic_reply_goes_to_what_the_owner_has_read(office):
    office.phone.lock(pin="1234")
    await office.hears("Ana", OPEN)
    office.app.mark_read(office.app.chat("Ana"))
    await unlock(office)
    assert office.app.sent == [] and "Not sent (you had already read their message)" in office.told[-1]


@pytest.mark.parametrize(("text", "calls"), [("Are you open on Sunday?", 2), ("", 1)])
async def test_an_edit_or_a_deletion_is_decided_again_while_locked(office, text, calls):
    office.phone.lock(pin="1234")
    await office.hears("Ana", OPEN)
    office.app.edit("Ana", OPEN, text)
    await office.round()
    assert len(office.model.requests) == calls and text in new_messages(office.model.requests[-1])
    await unlock(office)
    assert (len(office.model.requests), len(office.app.sent)) == (calls, calls - 1)


async def test_a_thread_with_a_photo_or_too_many_messages_waits_for_the_screen(office):
    office.phone.lock(pin="1234")
    office.app.receive("Ana", kind="photo")
    office.app.receive("Ana", PRICE)
    for number in range(9):
        office.app.receive("Ben", f"part {number}")
    await office.round()
    assert office.model.requests == [] and PRICE in office.told[0] and "part 8" in office.told[0]


async def test_both_sources_give_each_message_once(office):
    office.phone.lock(pin="1234")
    listener, jid = office.service._work["main"].listener, office.app.chat("Ana").jid

    async def by_link(count):
        entries = (NotifiedEntry("hello"),) * count
        await listener.hear_chat(
            NotifiedChat(key=tag_of(jid), title="Ana", is_direct=True, entries=entries, source="link")
        )
        await office.service.idle()

    await by_link(1)
    await office.hears("Ana", "hello")
    await office.hears("Ana", "hello")
    for count in (1, 2, 2):
        await by_link(count)
    await unlock(office)
    assert (await stored(office))[:-1] == ["hello", "hello"]
    assert (len(office.model.requests), len(office.app.sent)) == (2, 1)
