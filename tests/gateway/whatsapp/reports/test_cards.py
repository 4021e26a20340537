import asyncio

import pytest

from agent.engines.scripted import call
from gateway.owner.notices import Press
from tests.support.office import actions_of, asks_owner, text_of

HOLDING, PROPOSED = "This is the assistant, and I will check", "It is 40 euros"


@pytest.fixture
async def card(office):
    office.model.follow(asks_owner)
    await office.hears("Ana", "how much is a cake?")
    return office.cards[0]


async def test_a_card_comes_alone_and_is_sent_once_after_nine_hours_and_a_restart(closed_office):
    office = closed_office
    office.model.follow(asks_owner)
    async with office.running():
        await office.hears("Ana", "how much is a cake?")
    [card] = office.notices.shown
    assert actions_of(card) == ["send", "edit", "skip", "claim"]
    assert all(part in text_of(card) for part in ("Ana", "how much is a cake?", "A price", PROPOSED, HOLDING))
    await office.clock.advance(9 * 3600)
    async with office.running():
        assert "Ana" in await office.order("/pending")
        await office.press(card, "send")
        await office.press(card, "send")
        assert office.app.chat("Ana").sent == [HOLDING, PROPOSED]
        assert office.told[0].endswith("✅ Sent") and office.cards == []
        assert "Nobody" in await office.order("/pending")


async def test_a_swipe_reply_goes_to_its_own_chat_exactly_and_only_after_a_press(office, card):
    await office.hears("Ben", "how much is bread?")
    words = "¿Son 2,50?\nsí 🍞"
    await office.swipe(office.cards[1], words)
    assert words in office.told[-1] and len(office.app.sent) == 2
    await office.press(office.cards[1], "send")
    assert office.app.sent[2:] == [("Ben", words)]
    assert office.cards == [card]


async def test_edit_asks_for_the_words_and_the_old_proposal_can_no_longer_go(office, card):
    await office.press(card, "edit")
    await office.swipe(office.notices.shown[-1], "For you, 35")
    assert "newer card" in await office.press(card, "send")
    await office.press(office.cards[0], "send")
    assert office.app.chat("Ana").sent == [HOLDING, "For you, 35"]


async def test_a_reply_to_a_digest_needs_it_to_be_about_one_chat(office):
    office.app.receive("Ana", "hi")
    await office.hears("Ben", "hi")
    assert "which chat" in await office.swipe(office.notices.shown[0], "See you")
    await office.hears("Cris", "hi")
    await office.swipe(office.notices.shown[1], "See you")
    await office.press(office.cards[0], "send")
    assert office.app.sent[3:] == [("Cris", "See you")]


async def test_send_closes_a_card_that_the_owner_answered_on_the_phone(office, card):
    office.app.owner_writes("Ana", "It is 45")
    await office.press(card, "send")
    assert office.app.chat("Ana").sent == [HOLDING]
    assert len(office.told) == 1 and "already answered" in office.told[0] and office.cards == []


async def test_any_round_closes_a_card_that_the_owner_answered_on_the_phone(office, card):
    office.app.owner_writes("Ana", "It is 45")
    await office.round()
    assert office.cards == [] and "Nobody" in await office.order("/pending")


async def test_one_holding_line_a_question_and_none_for_thanks(office, card):
    for text in ("ok", "Thanks!", "🙏"):
        await office.hears("Ana", text)
    assert len(office.model.requests) == 1 and "send" in actions_of(office.cards[0])
    await office.hears("Ana", "any news?")
    assert office.app.chat("Ana").sent == [HOLDING]
    [newer] = office.cards
    assert "any news?" in text_of(newer)


async def test_a_newer_message_withdraws_the_proposal(office, card):
    office.model.follow([call("leave")])
    await office.hears("Ana", "actually, make it two")
    assert "wrote again" in await office.press(card, "send")
    assert office.app.chat("Ana").sent == [HOLDING]


async def test_send_is_rechecked_against_a_message_that_raised_no_alert(office, card):
    office.model.follow([call("leave")])
    office.app.receive("Ana", "actually, make it two")
    await office.press(card, "send")
    [again] = office.cards
    assert office.app.chat("Ana").sent == [HOLDING]
    assert "make it two" in text_of(again) and "Not sent" in text_of(again)


async def test_an_approved_answer_expires_and_the_owner_is_asked_again(office, card):
    office.phone.link = "absent"
    assert "Queued" in await office.press(card, "send")
    await office.later(hours=6)
    office.phone.link = "device"
    await office.later(minutes=1)
    [again] = office.cards
    assert office.app.chat("Ana").sent == [HOLDING] and "expired" in text_of(again)
    await office.press(again, "send")
    assert office.app.chat("Ana").sent == [HOLDING, PROPOSED]


async def test_the_same_answer_ordered_twice_while_offline_goes_once(office, card):
    office.phone.link = "absent"
    for _ in range(2):
        await office.swipe(card, "On my way")
        await office.press(office.cards[-1], "send")
    office.phone.link = "device"
    await office.later(minutes=1)
    assert office.app.chat("Ana").sent == [HOLDING, "On my way"]


async def test_an_unanswered_card_reminds_once_and_a_skipped_one_never(office, card):
    await office.hears("Ben", "how much is bread?")
    await office.press(office.cards[1], "skip")
    await office.later(hours=3)
    await office.later(hours=30)
    assert office.told[2:] == ["⏰ Still waiting for you (/pending): Ana"]


async def test_ill_handle_it_keeps_the_assistant_out(office, card):
    await office.press(card, "claim")
    await office.later(hours=3)
    await office.hears("Ana", "hello?")
    assert len(office.model.requests) == 1 and "you are handling this chat" in office.told[-1]
    assert "Ana" in await office.order("/pending")


async def test_pending_lists_who_was_read_and_left_to_the_owner_until_they_are_answered(office):
    office.model.follow(lambda request: "I make no call.")
    await office.hears("Ana", "are you open?")
    await office.hears("Ben", "", kind="voice", seconds=5)
    pending = await office.order("/pending")
    assert "are you open?" in pending and "voice note" in pending
    await office.swipe(office.notices.shown[0], "Yes")
    assert (await office.order("/pending")).count("Ana") == 1
    await office.press(office.cards[0], "send")
    assert "Ana" not in await office.order("/pending")
    await office.later(hours=25)
    assert "Ben" in await office.order("/pending")


async def test_a_reply_to_a_relay_goes_to_its_chat_once_that_is_read_and_never_to_a_namesake(office):
    await office.hears("Ana", "are you coming?")
    await office.later(minutes=2)
    other = office.app.add_chat("Ana")
    office.phone.lock(pin="1234")
    # With a photo among them, the notification is not whole, and is only relayed.
    office.app.receive(other, kind="photo")
    office.app.receive(other, "are you coming?")
    await office.round()
    relay = office.notices.shown[-1]
    assert "not read that message" in await office.swipe(relay, "At six") and office.cards == []
    office.phone.unlock()
    await office.later(minutes=5)
    await office.swipe(relay, "At six")
    await office.press(office.cards[0], "send")
    assert other.sent[-1] == "At six" and "At six" not in office.app.chat("Ana").sent


async def test_a_reply_to_a_whole_notification_waits_for_its_own_chat_and_not_its_namesake(office):
    await office.hears("Ana", "are you coming?")
    await office.later(minutes=2)
    other = office.app.add_chat("Ana")
    office.phone.lock(pin="1234")
    office.app.receive(other, "are you coming?")
    await office.round()
    await office.swipe(office.notices.shown[-1], "At six")
    await office.press(office.cards[0], "send")
    office.phone.unlock()
    await office.later(minutes=5)
    assert other.sent.count("At six") == 1 and "At six" not in office.app.chat("Ana").sent


async def test_an_answer_that_the_owner_orders_closes_the_card(office, card):
    await office.service.store.outbox.queue_for_recipient("main", "Ana", "It is 45", key="order")
    await office.round()
    assert "already answered" in await office.press(card, "send")
    assert office.app.chat("Ana").sent == [HOLDING, "It is 45"] and office.cards == []


async def test_a_chat_left_to_the_owner_leaves_pending_once_they_answer_on_the_phone(office):
    await office.hears("Ana", "", kind="voice", seconds=5)
    office.app.owner_writes("Ana", "Sure")
    await office.round()
    assert "Nobody" in await office.order("/pending")


async def test_a_chat_whose_reply_could_not_be_sent_is_pending_and_counted_until_it_is_answered(office):
    await office.hears("Ben", "hello")
    office.phone.faults.swallow_text = True
    await office.hears("Ana", "are you open?")
    pending = await office.order("/pending")
    assert "✋ Ana" in pending and "Ben" not in pending
    assert (await office.service.health())["pending"] == 1
    office.app.owner_writes("Ana", "Yes")
    await office.round()
    assert "Nobody" in await office.order("/pending")


async def test_an_answer_for_one_of_two_identical_chats_comes_back_to_the_owner(office):
    office.model.follow(asks_owner)
    office.config.update({"whatsapp.mode": "draft"})
    for _ in range(2):
        office.app.receive(office.app.add_chat("Ana"), "How much?", notify=False)
    await office.round()
    await office.press(office.cards[0], "send")
    assert office.app.sent == []
    assert "Not sent" in text_of(office.cards[-1])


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


async def test_a_card_shows_all_that_it_answers(office):
    office.config.update({"whatsapp.mode": "draft"})
    texts = ["There is a gas leak", *(f"line {x}" for x in "abcdef"), "A nice cake. " * 70 + "NUT ALLERGY"]
    for text in texts:
        office.app.receive("Ana", text)
    await office.round()
    [card] = office.told
    assert [line[2:] for line in card.splitlines() if line.startswith("│")] == texts


async def test_what_does_not_fit_a_card_comes_whole_before_it_once_and_the_card_always_fits(office):
    office.config.update({"whatsapp.mode": "draft"})
    office.model.follow(lambda request: call("ask_owner", reason="🎂" * 400, proposed_answer="Yes. " * 100))
    texts = [f"{word} " * 250 + "end" for word in ("one", "two", "six", "ten")]
    for text in texts:
        office.app.receive("Ana", text)
    await office.round()
    before, card = office.notices.shown
    assert not before.buttons and before.topic == card.topic
    assert all("".join(office.told).count(text) == 1 for text in texts)
    office.model.follow([call("leave")])
    await office.hears("Ana", "red " * 400 + "end")
    await office.press(office.cards[0], "skip")
    assert all("".join(office.told).count(text) == 1 for text in texts)
    assert all(len(text.encode("utf-16-le")) // 2 <= 4096 for text in (text_of(card), office.told[1]))


@pytest.mark.parametrize(
    ("words", "hours", "is_claimed", "warns"),
    [
        ("Come tomorrow", 15, False, True),
        ("Vem AMANHÃ", 15, True, True),
        ("Ven esta noche", 15, False, True),
        ("Come tomorrow", 13, False, False),
        ("Abrimos por la mañana", 15, False, False),
    ],
)
async def test_an_answer_from_an_earlier_day_that_names_a_day_takes_a_second_press(
    office, card, words, hours, is_claimed, warns
):
    await office.swipe(card, words)
    await office.later(hours=hours)
    if is_claimed:
        await office.press(office.cards[-1], "claim")
    await office.press(old := office.cards[-1], "send")
    if warns:
        await office.press(old, "send")
        assert words not in office.app.chat("Ana").sent and "an earlier day" in text_of(office.cards[-1])
        await office.press(office.cards[-1], "send")
    assert office.app.chat("Ana").sent.count(words) == 1
