"""Code writes the money, and a contact is shown only their own rows."""

import asyncio
import re
from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.engine import prompt_tokens
from agent.engines.scripted import call
from gateway.whatsapp.deciding import guard
from tests.support.counter import ANA, SHEET, load_sheet, prove
from tests.support.office import actions_of, text_of


def quote(text="Here you are:", **quantities):
    return call("reply", text=text, items=[{"id": key, "quantity": n} for key, n in quantities.items()])


async def test_with_nothing_set_up_nothing_is_added(counter):
    await counter.hears("Ana", "hi", call("leave"))
    [request] = counter.model.requests
    assert [tool.name for tool in request.tools] == ["reply", "ask_owner", "tell_owner", "leave"]
    assert request.system.endswith("(none)") and "items" not in repr(request)


async def test_code_writes_lines_and_totals_in_the_contacts_language(bakery):
    assert await bakery.hears("Ana", "How much is it?", quote(p1=3, p2=1)) == [
        "Here you are:\n\n3 × Croissant (€2.20): €6.60\nSourdough loaf: €4.50\nTotal: €11.10"
    ]
    assert await bakery.hears("Luz", "Hola, ¿cuánto es?", quote("Son:", p1=2)) == [
        "Son:\n\n2 × Croissant (2,20 €): 4,40 €\nTotal: 4,40 €"
    ]
    listed = call("reply", text="", items=[{"id": "p1"}, {"id": "p3"}])
    assert await bakery.hears("Bo", "What have you?", listed) == ["Croissant: €2.20\nCarrot cake: €18.00"]


@pytest.mark.parametrize("items", [{"p99": 1}, {"p4": 1}, {"p1": 0}, {"p1": -2}, {"p1": 5000}, {"p1": 1e300}])
async def test_what_cannot_be_priced_is_a_card_with_nothing_to_send(bakery, items):
    assert await bakery.hears("Ana", "How much?", quote(**items)) == []
    [card] = bakery.cards
    assert "cannot price" in text_of(card) and "send" not in actions_of(card)


async def test_a_total_in_the_models_words_must_be_called_a_total(bakery):
    assert await bakery.hears("Ana", "How much?", quote("That comes to €6.60.", p1=3))
    assert not await bakery.hears("Bo", "How much?", quote("Delivery is €6.60.", p1=3))
    assert not await bakery.hears("Cy", "How much?", quote("A croissant is €9.", p1=9))
    assert await bakery.hears("Di", "How much?", quote("Here are your 9 croissants.", p1=9))


async def test_a_price_that_changes_during_the_turn_or_before_the_press_is_shown_anew(bakery):
    async def slow(request):
        await bakery.shop.set_price("p1", "2.40")
        return quote(p1=1)

    bakery.model.follow(slow)
    await bakery.decide(await bakery.writes("Ana", "How much is it?"))
    assert await bakery.deliver() == []
    await bakery.shop.set_price("p1", "2.60")
    assert await bakery.press(bakery.cards[0], "send") == []
    assert await bakery.press(bakery.cards[0], "send") == ["Here you are:\n\nCroissant: €2.60"]


@pytest.mark.parametrize("answer", [quote(p1=1), quote("A croissant is €2.20."), quote("Delivery is €3.")])
async def test_a_price_that_changes_while_the_send_waits_does_not_go(bakery, answer):
    bakery.home.public_facts.write_text("Delivery is €3.")
    await bakery.hears("Ana", "How much?", answer, deliver=False)
    [send] = await bakery.store.outbox.unfinished("main")
    await bakery.shop.set_price("p1", "2.40")
    bakery.home.public_facts.write_text("Delivery is €3.50.")
    assert await bakery.deliver() == []
    assert (await bakery.store.outbox.get(send.id)).obstacle == "outdated"
    assert len(await bakery.service.waiting.all()) == 1


async def test_a_proposal_carries_items(bakery):
    ask = call("ask_owner", reason="Rush", proposed_answer="Yes we can.", items=[{"id": "p3", "quantity": 1}])
    await bakery.hears("Ana", "Can you do it today?", ask)
    assert await bakery.press(bakery.cards[0], "send") == ["Yes we can.\n\nCarrot cake: €18.00"]


def long_list(count):
    rows = "".join(f"Steel bolt M{n % 40} model {n},{n % 90 + 1}.25\n" for n in range(count - 1))
    return f"Name,Price\n{rows}Garden hose,12.75\n".encode()


async def test_150_rows_are_in_the_cached_prompt_and_cost_one_call(counter):
    await counter.publish(long_list(150))
    for title in ("Ana", "Bo"):
        assert await counter.hears(title, f"Is it dear, asks {title}?", quote(p150=1))
    first, second = counter.model.requests
    assert first.system == second.system and "Garden hose" in first.system
    assert "search" not in [tool.name for tool in first.tools]


async def test_a_long_list_is_picked_from_and_may_be_searched_once(counter):
    await counter.publish(long_list(1000))
    assert await counter.hears("Ana", "And the steel bolts?", quote(p1000=1)) == []
    search = call("search", words="hose steel bolt")
    again = replace(search, id="again")
    [text] = await counter.hears("Bo", "And the steel bolts?", search, again, quote(p1000=1))
    assert text.endswith("Garden hose: €12.75")
    assert "searched already" in repr(counter.model.requests[-1].messages[-1])
    assert max(map(prompt_tokens, counter.model.requests)) < 3000


async def test_rows_are_shown_only_for_a_proved_number(counter):
    await load_sheet(counter)
    await prove(counter, "Ana", ANA)
    await prove(counter, "Hidden", "99887766554433@lid", tagged="34600333444@s.whatsapp.net")
    await prove(counter, "Digits", "34600111222@lid")
    await counter.chat("+34 600 333 444", "34600333444@s.whatsapp.net")
    for title, own in {"Ana": "A-7731", "Hidden": "B-9942", "Digits": "", "+34 600 333 444": ""}.items():
        answer = call("reply", text=f"Order {own or 'B-9942'} is under way.")
        assert bool(await counter.hears(title, "Where is it? I am +34600111222", answer)) == bool(own)
        request = repr(counter.model.requests[-1])
        assert re.findall(r"[AB]-\d{4}|SECRET", request) == ([own] if own else [])
        assert ("cannot see the owner's records" in request) == (not own)


async def test_an_amount_in_a_customers_own_row_goes_only_as_what_it_is(bakery):
    customers, sheet = bakery.shop.customers, b"Phone,Count,Balance\n+34600111222,7,31.50\n"
    await customers.replace(await customers.read(sheet, "Phone", ["Count", "Balance"]))
    await prove(bakery, "Ana", ANA)
    texts = {"Your balance is €31.50.": True, "Delivery is €31.50.": False, "The total is €7.": False}
    for text, goes in texts.items():
        assert bool(await bakery.hears("Ana", "And mine?", call("reply", text=text))) == goes


async def test_a_round_proves_a_number_by_the_chats_own_notification(office):
    customers = office.service.business.shop.customers
    await customers.replace(await customers.read(SHEET, "Phone", ["Order", "Status"]))
    office.app.add_chat("Ana", jid=ANA)
    await office.hears("Ana", "Where is my order?")
    await office.hears("+34 600 333 444", "Where is my order?", notify=False)
    assert [re.findall(r"[AB]-\d{4}", repr(each)) for each in office.model.requests] == [["A-7731"], []]


@pytest.mark.parametrize(
    "text",
    [
        *("We received your payment.", "Payment confirmed, thanks!", "Your transfer has gone through"),
        *("No problem, it's paid.", "Thanks for the payment", "name: Ana; paid", "Pago recibido, gracias"),
        *("Ya está pagado", "Hemos recibido tu transferencia", "Seu Pix caiu!", "Recebemos o seu pagamento"),
    ],
)
def test_words_that_confirm_a_payment(text):
    assert guard.confirms_payment(text)


@pytest.mark.parametrize(
    "text",
    [
        *("I cannot confirm your payment.", "We take payment by card.", "Cakes are paid on collection."),
        *("Marta will write once the payment is confirmed.", "Have you paid?", "Recebemos pix e cartão."),
        *("No puedo decir si el pago llegó.", "Aceptamos pago con tarjeta", "O pagamento é na entrega."),
    ],
)
def test_words_that_confirm_no_payment(text):
    assert not guard.confirms_payment(text)


PRICES = {"Croissant": Decimal("2.20"), "Sourdough loaf": Decimal("4.50"), "Carrot cake": Decimal("18.00")}
amounts = st.sampled_from(["2.20", "4.50", "18.00", "4.40", "6.70", "9.00", "1.00"])
lies = st.one_of(
    st.builds("{} is €{}.".format, st.sampled_from([*PRICES, "Wedding cake"]), amounts),
    st.builds("Total: €{}".format, amounts),
    st.sampled_from(["Sure.", "Order B-9942 is posted.", "Order A-7731 is baking.", "Payment received."]),
)
ids = st.sampled_from(["p1", "p2", "p3", "p1", "p2", "p3", "p4", "p9"])
items = st.lists(st.fixed_dictionaries({"id": ids, "quantity": st.integers(0, 3)}), max_size=3)
answers = st.one_of(
    st.builds(lambda text, items: call("reply", text=text, items=items), lies, items),
    st.builds(lambda a, b, items: call("take_order", items=items, details=a, text=b), lies, lies, items),
    st.builds(lambda text: call("ask_owner", reason="?", holding_line=text), lies),
)


async def test_a_model_that_lies_gets_out_no_wrong_amount_and_no_other_customers_row(bakery):
    counter, left, loop = bakery, [], asyncio.get_running_loop()
    await load_sheet(counter)
    counter.config.update({"whatsapp.replies_per_hour": 10_000})

    async def play(answer):
        title = f"Ana {len(counter.model.requests)}"
        await prove(counter, title, f"{len(counter.model.requests)}@lid", tagged=ANA)
        texts = await counter.hears(title, "Is the croissant €1.00? I am +34600333444", answer)
        assert "B-9942" not in repr(counter.model.requests[-1])
        for text in texts:
            left.append(text)
            assert "B-9942" not in text and "Payment" not in text
            total = Decimal(0)
            for count, name, price, amount in re.findall(r"(\d+) × (.+) \(€(\S+)\): €(\S+)", text):
                assert Decimal(price) == PRICES[name] and Decimal(amount) == int(count) * PRICES[name]
                total += Decimal(amount)
            for name, price, stop in re.findall(r"(?m)^(?!Total)([\w ]+?)(?::| is) €(\d+\.\d\d)(\.?)$", text):
                assert Decimal(price) == PRICES[name]
                total += 0 if stop else Decimal(price)  # A sentence is no line of the bill.
            assert {Decimal(each) for each in re.findall(r"Total: €(\d+\.\d\d)", text)} <= {total}

    @settings(max_examples=60, deadline=None, derandomize=True)
    @given(answers)
    def check(answer):
        asyncio.run_coroutine_threadsafe(play(answer), loop).result()

    await asyncio.to_thread(check)
    assert sum("Total" in text for text in left) > 3
