"""Chats of several turns: loops, holds, side questions, and who said what."""

import asyncio
import sqlite3

import pytest

from agent.engines.scripted import call
from agent.system.clock import DAY, HOUR
from gateway.whatsapp.model import Author, ChatKind, NoReplyReason, OrderedBy, SendState
from gateway.whatsapp.store.chats import MIGRATIONS
from tests.support.office import HELLO, asks_owner, text_of

THINGS = "pan tarta café leche miel queso sal arroz té jamón vino agua sopa".split()  # noqa: SIM905


async def test_a_bot_is_stopped_with_one_holding_line_and_one_card(office):
    for number in range(5):
        await office.hears("Bot", f"Thank you, your ticket {number}731 is open")
        await office.later(minutes=4)
    assert office.app.chat("Bot").sent[:3] == [HELLO] * 3 and len(office.model.requests) == 4
    [card] = office.cards
    await office.press(card, "skip")
    await office.hears("Bot", "Thank you, your ticket 9 is open")
    [line] = office.app.chat("Bot").sent[3:]
    assert "to a person" in line and "repeating" in text_of(card)


@pytest.mark.parametrize(("earlier", "apart"), [(8, 0), (16, HOUR / 4)])
async def test_different_questions_are_answered_up_to_the_chats_caps(office, earlier, apart):
    store = office.service.store
    office.model.follow(lambda request: call("reply", text=f"Sí, hay {THINGS[len(office.model.requests)]}"))
    await office.hears("Ana", "¿Tienen fruta?")
    for number in range(earlier):
        send = await store.outbox.queue(
            await store.chats.chat(1),
            "x",
            key=str(number),
            ordered_by=OrderedBy.ASSISTANT,
            after_message=None,
        )
        await store.outbox.finish(send, SendState.SENT)
        await store.database.run(
            "UPDATE sends SET changed_at = changed_at - ? WHERE id = ?", [number * apart, send.id]
        )
    for thing in THINGS[:4]:
        await office.hears("Ana", f"¿Tienen {thing}?")
    assert [text[:4] for text in office.app.chat("Ana").sent] == ["Sí, "] * 4 + ["Paso"]
    assert "many automatic replies" in text_of(office.cards[0])


@pytest.mark.parametrize(
    "hold", [None, NoReplyReason.IN_A_ROW, NoReplyReason.REPETITION, NoReplyReason.WANTS_PERSON]
)
async def test_a_claim_lasts_a_day_whatever_replaces_its_card(office, hold):
    store = office.service.store
    chat = await store.chats.add_chat("main", "Ana", ChatKind.DIRECT)
    message = await store.chats.add_message(chat.id, Author.CONTACT, "hi", fresh=False)
    await store.cards.claim((await store.cards.add(chat.id, message, message, hold=hold)).id)
    await office.later(hours=20)
    edited, now = await store.cards.propose(chat.id, "Soon"), office.clock.now()
    assert edited.hold_at(now) and not edited.hold_at(now + 5 * HOUR)


def test_holds_that_were_stored_without_an_end_get_one():
    database = sqlite3.connect(":memory:")
    database.executescript(
        """CREATE TABLE cards (hold, state, raised_at);
           INSERT INTO cards VALUES ('in_a_row', 'open', 0), ('wants_person', 'claimed', 0),
                                    ('wants_person', 'open', 0), (NULL, 'open', 0);"""
        + (MIGRATIONS / "006_holds.sql").read_text()
    )
    assert [row[0] for row in database.execute("SELECT held_until FROM cards")] == [DAY, DAY, None, None]
    database.close()


async def test_a_question_beside_a_voice_note_is_answered_and_the_note_still_waits(office):
    office.app.receive("Ana", "", kind="voice", seconds=12)
    await office.hears("Ana", "are you open?")
    assert (
        office.app.sent == [("Ana", HELLO)] and "cannot hear" in office.model.requests[0].messages[0].content
    )
    assert "left to you" in office.told[0]
    pending = await office.order("/pending")
    assert "✋ Ana" in pending and "0:12" in pending and "are you open?" not in pending


@pytest.mark.parametrize(("text", "goes"), [("where are you?", True), ("Sunday is better", False)])
async def test_a_card_outlasts_a_side_question_and_not_a_change(office, text, goes):
    office.model.follow(asks_owner)
    await office.hears("Ana", "a cake for Saturday?")
    [card] = office.cards
    office.model.follow([call("reply", text="On **Main** Street")])
    await office.hears("Ana", text)
    assert 'Waiting for the owner:\ncontact: "a cake for' in office.model.requests[-1].messages[0].text
    await office.press(card, "send")
    assert office.app.chat("Ana").sent[1:] == ["On *Main* Street", *["It is 40 euros"] * goes]


@pytest.mark.parametrize(("tool", "field"), [("reply", "text"), ("ask_owner", "holding_line")])
async def test_a_copy_of_the_note_becomes_a_card(office, tool, field):
    await office.order("/note Ana: she is a cheapskate")
    reason = {"reason": "A price"} if tool == "ask_owner" else {}
    office.model.follow([call(tool, **{field: "Hello, cheapskate"}, **reason)])
    await office.hears("Ana", "hi")
    assert office.app.sent == [] and "private note" in text_of(office.cards[0])


async def test_the_model_is_told_who_wrote_what(office):
    office.config.update({"whatsapp.mode": "draft"})
    office.model.follow(lambda request: call("reply", text="Hello!"))
    await office.hears("Ana", "hi")
    await office.swipe(office.cards[0], "My **own** words")
    await office.press(office.cards[0], "send")
    await office.hears("Ana", "are you open?")
    await office.press(office.cards[-1], "send")
    office.config.update({"whatsapp.mode": "auto"})
    await office.hears("Ana", "good")
    seen = [request.messages[0].content for request in office.model.requests if len(request.tools) > 1]
    assert ["not written here" in each for each in seen] == [False, False, True]
    assert 'owner: "My **own** words"' in seen[2] and 'which they approved): "Hello!"' in seen[2]
    assert office.app.chat("Ana").sent[-1] == "Hello!\n\n🤖 Automated assistant"


async def test_a_hung_model_leaves_the_messages_to_the_owner_at_the_deadline(office):
    asked = asyncio.Event()

    async def hang(request):
        asked.set()
        await asyncio.Event().wait()

    office.model.follow(hang)
    office.app.receive("Ana", "are you open?")
    await office.alert()
    await asked.wait()
    await office.later(minutes=0.8)
    assert (
        office.app.sent == [] and "│ are you open?" in str(office.told) and "45 seconds" in str(office.told)
    )
