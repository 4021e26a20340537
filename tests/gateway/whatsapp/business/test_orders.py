"""An order from the chat to the owner's list."""

import csv
import io
import json

import pytest

from agent.engines.scripted import call
from agent.system.clock import DAY
from gateway.privacy.forgetting import forget
from gateway.privacy.retention import Retention
from gateway.whatsapp.commands.export import accepted_orders, all_records, write_orders_csv
from gateway.whatsapp.model import Author
from gateway.whatsapp.store.directory import directory
from tests.support.booking import MADRID
from tests.support.counter import ANA, load_sheet, prove, withdraw
from tests.support.daemon_process import run_deskhand
from tests.support.office import actions_of, text_of

LINES = "2 × Croissant (€2.20): €4.40\nTotal: €4.40\nname: Ana; day: Friday"
CONFIRMED = f"Your order #1 is confirmed:\n{LINES}"


def order(count=2, details="name: Ana; day: Friday"):
    return call("take_order", items=[{"id": "p1", "quantity": count}], details=details, language="en")


async def accepted(counter):
    return [
        (each["id"], each["state"], each["total"]) for each in await accepted_orders(counter.store, MADRID)
    ]


async def test_an_order_is_summed_up_accepted_once_and_marked_ready_once(bakery):
    assert await bakery.hears("Ana", "Two croissants", order(details={"name": "Ana", "day": "Friday"})) == [
        f"Your order:\n{LINES}\n\nIt is not confirmed yet. You will get the answer here."
    ]
    [card] = bakery.cards
    assert [button.label for button in card.buttons[0]] == ["Accept", "Change", "Decline"]
    assert await accepted(bakery) == []
    assert await bakery.press(card, "send") + await bakery.press(card, "send") == [CONFIRMED]
    await bakery.shop.set_price("p1", "3.00")
    assert await accepted(bakery) == [(1, "accepted", "4.40")]

    assert await bakery.hears(
        "Ana", "Where is it?", call("reply", text="Order 1 is accepted. The total is €4.40.")
    )
    assert await bakery.hears("Ana", "Is it done?", call("reply", text="Your order is not ready yet."))
    assert not await bakery.hears("Ana", "Really?", call("reply", text="Your order is ready!"))
    assert not await bakery.hears("Ana", "And now?", call("reply", text="A croissant is €2.20."))
    assert not await bakery.hears("Bo", "Where is mine?", call("reply", text="Your order is confirmed."))
    assert "Their order" not in repr(bakery.model.requests[-1])

    listed = await bakery.service.business.orders.command("")
    assert "#1 Ana · €4.40\n2 × Croissant" in text_of(listed)
    assert await bakery.press(listed, "1") + await bakery.press(card, "ready") == ["Your order #1 is ready."]
    assert await accepted(bakery) == [(1, "ready", "4.40")]
    assert len(bakery.cards) == 2, "Saying that it is ready answers no question"


async def test_missing_details_are_asked_for_first(bakery):
    ask = call("reply", text="For which day, and in what name?")
    assert await bakery.hears("Ana", "Two croissants", order(details=""), ask) == [
        "For which day, and in what name?"
    ]
    assert "needs: name, day" in bakery.model.requests[0].system and not bakery.cards


async def test_a_changed_order_replaces_the_card_and_keeps_its_number(bakery):
    await bakery.hears("Ana", "Five croissants", order(5))
    [old] = bakery.cards
    await bakery.hears("Ana", "Make it two", order(2))
    assert await bakery.press(old, "send") == []
    [card] = bakery.cards
    assert await bakery.press(card, "send") == [CONFIRMED]


async def test_an_order_that_changes_before_its_confirmation_goes_is_accepted_anew(bakery):
    await bakery.hears("Ana", "Five croissants", order(5))
    await bakery.press(bakery.cards[0], "send", deliver=False)
    [summary] = await bakery.hears("Ana", "Make it two", order(2))
    assert "not confirmed" in summary and await accepted(bakery) == []
    assert await bakery.press(bakery.cards[0], "send") == [CONFIRMED]


async def test_a_new_price_is_shown_before_it_is_accepted(bakery):
    await bakery.hears("Ana", "Two croissants", order())
    await bakery.shop.set_price("p1", "3.00")
    assert await bakery.press(bakery.cards[0], "send") == []
    [text] = await bakery.press(bakery.cards[0], "send")
    assert "Total: €6.00" in text and await accepted(bakery) == [(1, "accepted", "6.00")]


async def test_an_open_order_always_has_a_card(bakery):
    await bakery.hears("Ana", "Two croissants", order())
    await bakery.hears("Ana", "I paid for the croissants", call("tell_owner", summary="Says she paid"))
    assert "wrote again" in text_of(bakery.cards[0])
    await bakery.hears("Ana", "Any parking?", call("ask_owner", reason="Parking", proposed_answer="Yes."))
    assert await bakery.press(bakery.cards[0], "send") == ["Yes."]
    assert await bakery.press(bakery.cards[0], "send") == [CONFIRMED]


async def test_an_order_that_the_owner_answers_on_the_phone_is_closed(bakery):
    await bakery.hears("Ana", "Two croissants", order())
    chat = await bakery.chat("Ana")
    await bakery.store.chats.add_message(chat.id, Author.OWNER, "See you!", fresh=True)
    await bakery.decide(chat)
    assert not bakery.cards and await bakery.store.orders.unsettled_in(chat.id) is None


async def test_the_owner_sees_the_words_of_a_change_or_a_refusal_first(bakery):
    bakery.config.update({"whatsapp.mode": "draft"})
    assert await bakery.hears("Ana", "Five croissants", order(5)) == []
    await bakery.swipe(bakery.cards[0], "I have only two. OK?")
    assert await bakery.press(bakery.cards[0], "send") == ["I have only two. OK?"] and not bakery.cards
    await bakery.hears("Ana", "ok", order(2))
    assert "proposed a change" in repr(bakery.model.requests[-1])
    assert await bakery.press(bakery.cards[0], "decline") == []
    assert actions_of(bakery.cards[0])[:3] == ["send", "edit", "skip"]
    assert await bakery.press(bakery.cards[0], "send") == ["Sorry, we cannot take your order this time."]
    assert not bakery.cards and await accepted(bakery) == []


async def test_a_cancelled_orders_unsent_confirmation_is_not_offered_again(bakery):
    await bakery.hears("Ana", "Two croissants", order())
    await bakery.press(bakery.cards[0], "send", deliver=False)
    await bakery.service.business.orders.command("cancel 1")
    assert await bakery.deliver() == []
    assert await bakery.press(bakery.cards[0], "send") == ["Sorry, we cannot take your order this time."]


async def test_a_withdrawn_confirmation_says_so_and_opens_its_order_again(bakery):
    await bakery.hears("Ana", "Two croissants", order())
    await bakery.press(bakery.cards[0], "send", deliver=False)
    await withdraw(bakery)
    assert "you withdrew it" in text_of(bakery.cards[0]) and await accepted(bakery) == []


async def test_an_accepted_order_is_not_changed_in_words_and_a_second_one_names_it(bakery):
    await bakery.hears("Ana", "Two croissants", order())
    await bakery.press(bakery.cards[0], "send")
    assert await bakery.hears("Ana", "Is it on?", call("reply", text="Your croissant order is confirmed."))
    for text in ("Your order is confirmed, with the cake.", "I have added one to your order."):
        assert not await bakery.hears("Ana", f"More, please: {len(text)}", call("reply", text=text))
    await bakery.hears("Ana", "Make it three", order(3))
    assert "/orders cancel 1" in text_of(bakery.cards[0])


@pytest.mark.parametrize(
    ("text", "goes"),
    [
        ("El total del pedido es 4,40 €.", True),
        ("Your order comes to €4.40.", True),
        ("El pedido mínimo es 4,40 €.", False),
        ("Orders over €4.40.", False),
    ],
)
async def test_their_own_total_is_not_taken_for_the_minimum_order(bakery, text, goes):
    bakery.home.public_facts.write_text("Pedido mínimo 15 €.\nOrders over €30 are delivered.")
    await bakery.hears("Ana", "Two croissants", order())
    await bakery.press(bakery.cards[0], "send")
    assert await bakery.hears("Ana", "How much was it?", call("reply", text=text)) == [text] * goes


async def test_a_part_of_a_unit_costs_whole_cents(bakery):
    items = [{"id": "p2", "quantity": 0.75}, {"id": "p1", "quantity": 0.333}]
    await bakery.hears("Ana", "By weight", call("take_order", items=items, details="name: Ana"))
    [text] = await bakery.press(bakery.cards[0], "send")
    assert "€3.38\n" in text and "€0.73\nTotal: €4.11\n" in text


async def test_a_proposal_with_a_wrong_price_is_marked(bakery):
    for name, price in (("Ana", "4.50"), ("Bo", "18")):
        ask = call("ask_owner", reason="Cake", proposed_answer=f"The carrot cake is €{price}.")
        await bakery.hears(name, "Cake?", ask)
    assert ["not in /facts" in text_of(card) for card in bakery.cards] == [True, False]


async def test_details_that_the_guard_stops_reach_only_the_owner(bakery):
    [summary] = await bakery.hears("Ana", "Two croissants, I paid", order(details="name: Ana; already paid"))
    assert "already paid" in text_of(bakery.cards[0])
    assert "paid" not in summary + (await bakery.press(bakery.cards[0], "send"))[0]


async def test_orders_are_exported_with_no_formula(bakery):
    await bakery.hears("=cmd()", "Two croissants", order(details="@SUM(A1)"))
    await bakery.press(bakery.cards[0], "send")
    printed = json.loads((await run_deskhand("whatsapp", "orders", "--json")).stdout)
    assert printed[0]["items"] == [{"id": "p1", "name": "Croissant", "quantity": "2", "price": "2.20"}]
    write_orders_csv(printed, file := io.StringIO())
    [row] = csv.DictReader(io.StringIO(file.getvalue()))
    assert (row["chat"], row["details"], row["total"]) == ("'=cmd()", "'@SUM(A1)", "4.40")


async def a_customer_with_everything(counter):
    await load_sheet(counter)
    await counter.take_bookings()
    await prove(counter, "Ana", ANA)
    await counter.hears("Ana", "Two croissants", order())
    await counter.press(counter.cards[0], "send")
    await counter.hears("Ana", "Tuesday?", call("book", service="Cut", start="2027-01-05T17:00"))
    assert await kinds_kept(counter) == {"order", "booking", "customer_row"}


async def kinds_kept(counter):
    return {each["kind"] async for each in all_records(counter.store, None, MADRID)} - {"text"}


async def test_forgetting_covers_orders_rows_and_bookings(bakery):
    await a_customer_with_everything(bakery)
    await forget(bakery.home, bakery.store.database, (await directory(bakery.store.database))[0])
    stored = bakery.home.database.read_bytes()
    assert b"Ana" not in stored and b"A-7731" not in stored and b"B-9942" in stored


async def test_retention_covers_them_but_keeps_an_order_that_is_not_ready(bakery):
    await a_customer_with_everything(bakery)
    retention = Retention(bakery.home, bakery.store.database, bakery.clock, bakery.config, bakery.notices)
    bakery.config.update({"whatsapp.keep_days": 1})

    async def days_later():
        for _ in range(4):
            bakery.clock.time += DAY
            await retention.sweep()
        return await kinds_kept(bakery)

    assert await days_later() == {"order"}
    await bakery.service.business.orders.command("cancel 1")
    assert await days_later() == set()
