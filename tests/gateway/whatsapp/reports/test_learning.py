from datetime import UTC, datetime

import pytest

from agent.engines.scripted import call
from agent.spend.ledger import ModelCall, record, utc
from gateway.owner.notices import Press
from gateway.whatsapp.reports.fact_offers import may_be_general, may_be_offered
from gateway.whatsapp.store.facts import read_facts, write_facts
from tests.support.office import actions_of, text_of

ASK = call("ask_owner", reason="Unknown", proposed_answer="Let me see")


async def answered(office, question, answer, fact):
    def model(request):
        tools = [tool.name for tool in request.tools]
        return call("state_fact", text=fact) if tools == ["state_fact"] else ASK if tools else answer

    office.model.follow(model)
    facts = read_facts(office.home)
    await office.hears("Ana", question)
    await office.swipe(office.cards[0], answer)
    card = office.cards[0]
    await office.respond(Press(card.topic, "publish"))
    await office.press(card, "send")
    assert office.app.sent == [("Ana", answer)] and read_facts(office.home) == facts
    return card


async def test_an_answer_becomes_a_worded_fact_that_is_shown_before_it_is_published(office):
    await answered(office, "Do you invoice?", "Yes", "We issue invoices.")
    [offer] = office.cards
    assert "We issue invoices." in text_of(offer) and actions_of(offer) == ["publish"]
    await office.press(offer, "publish")
    assert read_facts(office.home) == "We issue invoices." and office.cards == []


async def answered_in_chat(office, how, answer, question="Do you invoice?"):
    """The requests for a fact that the answer led to."""

    def asks_for_fact(request):
        return [tool.name for tool in request.tools] == ["state_fact"]

    office.model.follow(lambda r: call("state_fact", text="We issue invoices.") if asks_for_fact(r) else ASK)
    await office.hears("Ana", question)
    if how == "phone":
        office.app.owner_writes("Ana", answer)
        await office.hears("Ana", "thanks")
    else:
        await office.service.store.outbox.queue_for_recipient("main", "Ana", answer, key="told")
    await office.round()
    await office.round()
    return [request.messages[0].text for request in office.model.requests if asks_for_fact(request)]


@pytest.mark.parametrize("how", ["phone", "dictated"])
async def test_an_answer_in_the_chat_is_offered_once_and_published_only_by_a_press(office, how):
    asked = await answered_in_chat(office, how, "Yes, always")
    assert asked == ['contact: "Do you invoice?"\nowner: "Yes, always"']
    [offer] = [card for card in office.cards if actions_of(card) == ["publish"]]
    assert "We issue invoices." in text_of(offer) and read_facts(office.home) == ""
    await office.press(offer, "publish")
    assert read_facts(office.home) == "We issue invoices."


@pytest.mark.parametrize(("how", "answer"), [("phone", "Yes, just for you"), ("dictated", "I'm late")])
async def test_a_private_or_unrelated_message_in_the_chat_costs_no_model_call(office, how, answer):
    assert await answered_in_chat(office, how, answer) == []
    assert any("already answered" in text_of(notice) for notice in office.notices.shown)


async def test_a_fact_that_is_published_already_is_not_offered_again(office):
    write_facts(office.home, "We issue invoices")
    await answered(office, "Do you invoice?", "Yes", "We issue invoices.")
    assert office.cards == [] and "We issue invoices" in office.model.requests[-1].system


async def test_a_private_answer_is_not_offered_though_the_model_would_and_no_press_publishes_it(office):
    card = await answered(office, "How do I get in?", "The gate code is 4821", "The gate opens with 4821.")
    await office.respond(Press(card.topic, "publish"))
    assert office.cards == [] and read_facts(office.home) == ""


@pytest.mark.parametrize(
    "answer", ["For you, 35", "Para ti son 30", "A senha é bolo", "Only this time", "We close at 3 today"]
)
def test_an_answer_for_one_person_or_one_day_is_not_general(answer):
    assert not may_be_general(["Is it possible?"], answer)


@pytest.mark.parametrize("fact", ["", "Delivery is 6 euros.", "Ana pays 5 euros.", "[until 2030-01-01] Free"])
def test_a_fact_with_a_new_figure_or_the_contacts_name_is_not_offered(fact):
    said = ["Is delivery free?", "No, 5 euros"]
    assert may_be_offered("Delivery is 5 euros.", said, "Ana Silva")
    assert not may_be_offered(fact, said, "Ana Silva")


async def next_monday(office):
    """The notes that come in the first hours of the next week."""
    now, count = datetime.fromtimestamp(office.clock.now(), UTC), len(office.notices.shown)
    await office.later(hours=(7 - now.weekday()) * 24 - now.hour + 10)
    await office.service.follow_up()
    await office.service.follow_up()
    return [each for each in office.notices.shown[count:] if "Your week" in text_of(each)]


async def test_the_weekly_note_counts_the_week_without_never_chats_and_offers_auto(office):
    office.config.update({"whatsapp.mode": "draft"})
    office.model.follow(lambda request: call("reply", text="Sure") if request.tools else "Of course")
    for name in ("Ana", "Ben", "Cai", "Dan", "Eva", "Fay", "Gus", "Hal", "Ivo", "Jon"):
        office.app.receive(name, "Do you deliver?" if name < "D" else f"I am {name}")
    await office.hears("Kim", "Hi, do you deliver?")
    await office.later(minutes=10)
    await office.swipe(next(each for each in office.cards if "Jon" in text_of(each)), "warmer")
    for card in office.cards:
        await office.service.cards.press(
            int(card.topic.id), actions_of(card)[-4 if "Jon" in text_of(card) else 0]
        )
    await office.service.idle()
    await office.order("/mode Kim never")
    record(office.home, ModelCall(at=utc(office.clock.now()), model="m", channel="whatsapp", cost_usd=1.5))
    [note] = await next_monday(office)
    for part in ("wrote: 10", "sent: 10, of which 0", " min.", "US$1.50", "9 of 10", "Do you deliver? (3)"):
        assert part in text_of(note)
    await office.press(note, "auto")
    assert office.config().whatsapp.mode == "auto"
    assert await next_monday(office) == []


@pytest.mark.parametrize("setting", [{"whatsapp.weekly_note": False}, {"whatsapp.keep_days": 1}])
async def test_no_note_comes_if_it_is_off_or_the_messages_are_past_their_time(office, setting):
    await office.hears("Ana", "hello")
    office.config.update(setting)
    assert await next_monday(office) == []
