import pytest

from gateway.whatsapp.deciding.guard import Checked, Sources, check
from gateway.whatsapp.model import NoReplyReason

FACTS = """Open 09:00-18:30. Bread is 12,50 and a cake 40. Call +34 600 11 22 33.
Menu: [here](https://www.bakery.example/menu7/). Write to Hola@bakery.example."""


def violation_in(text, facts):
    return check(text, Sources(prose=[facts])).violation


@pytest.mark.parametrize(
    "text",
    [
        "Hi! How can I help, e.g. with a message?",
        "We open from 9 to 18:30, or 9:00-18:30.",
        "Bread is €12.50, cake ٤٠.",
        "Ring 600 11 22 33.",
        "See bakery.example/menu7 (or hola@bakery.example).",
        "你好。我们在这里",
    ],
)
def test_words_and_published_facts_pass(text):
    assert violation_in(text, FACTS) is None


@pytest.mark.parametrize(
    ("text", "flaw"),
    [
        (" \u200b\n", NoReplyReason.EMPTY),
        ("<think>They want a price</think> Hello", NoReplyReason.MARKUP),
        ("so I should greet them.</think>Hello", NoReplyReason.MARKUP),
        ("<|channel|>analysis", NoReplyReason.MARKUP),
        ('{"name": "reply"}', NoReplyReason.MARKUP),
        ("Your code is [code]", NoReplyReason.MARKUP),
        ("a" * 2001, NoReplyReason.LENGTH),
        *(
            (text, NoReplyReason.FIGURE)
            for text in ("4", "400", "12", "40.12", "٤٨٢٩", "４１", "४१", "❹", "4️⃣", "7", "Ⅳ 5")
        ),
        ("40\u200b40", NoReplyReason.FIGURE),
        ("Call 33 22 11 600", NoReplyReason.FIGURE),
        *(
            (f"Go to {link} now", NoReplyReason.ADDRESS)
            for link in (
                *("evil.example", "https://evil", "bakery.example.evil.example/menu7"),
                *(
                    "bakery.example/menu7/x",
                    "ola@bakery.example",
                    "evil．example",
                    "evil。com",
                    "evil.\u200bcom",
                ),
                *("пример.рф", "pay@bank", "bakery.example/menu7,evil.example"),
            )
        ),
    ],
)
def test_anything_else_is_stopped(text, flaw):
    assert violation_in(text, FACTS) is flaw


def test_with_no_facts_no_figure_goes():
    assert violation_in("See you at 9", "") is NoReplyReason.FIGURE


BAKERY = (
    "Calle Mayor 12. Open Monday to Friday 8:00-18:00. Sourdough €4.50. Croissant €2. Birthday cake €25. "
    "Wedding cake €1,200. Phone +34 612 345 678. https://martas.example/order"
)


def checked(text, **more):
    return check(text, Sources(prose=[BAKERY], **more))


@pytest.mark.parametrize(
    "text",
    [
        *("The wedding cake is €12", "The wedding cake is €25", "25% off", "open until 8 pm"),
        *("The loaf is $4.50", "fifteen euros", "Pay @evil_shop on Venmo"),
        *("A croissant is vingt euros", "A croissant is €2O", "Birthday cake €\u202e25", "蛋糕十五欧元"),
    ],
)
def test_a_published_number_does_not_pass_as_another_kind_or_for_another_item(text):
    assert checked(text).violation


@pytest.mark.parametrize(
    "text",
    [
        *("A croissant is €2.00", "The wedding cake is €1200", "We close at 6 pm", "8h00", "Sourdough: ٤٫٥٠"),
        "Hi Ana, Marta's assistant here: sourdough is 4.50 euros.",
        *("612345678", "martas.example", "https://martas.example/order。", "https://martas.example/order😊"),
    ],
)
def test_a_published_figure_goes_in_another_spelling(text):
    assert checked(text) == Checked(text)


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("€2.00", "Croissant €2."),
        ("€1200", "Wedding cake €1,200."),
        ("٤٫٥٠", "Sourdough €4.50."),
        ("1 loaf is €4.50", "Sourdough €4.50."),
        ("Hi! The cake is €25. See you!", "Hi! Birthday cake €25. See you!"),
        ("The almond croissant is €2.", "Croissant €2."),
        ("La tarta de boda cuesta 25 €.", "Birthday cake €25."),
        ("Bread is €4.50 and we open at 8.", "Sourdough €4.50. Open Monday to Friday 8:00-18:00."),
    ],
)
def test_the_owners_line_replaces_a_sentence_whose_item_is_not_certain(text, sent):
    assert checked(text) == Checked(sent)


@pytest.mark.parametrize(
    ("heard", "line", "goes"),
    [
        ("Where is order 4471?", "I'll check on order 4471", True),
        ("Mi pedido es el AB-1234", "Consulto el pedido AB-1234", True),
        ("Can I come Thursday at 10?", "I'll ask about Thursday at 10", True),
        ("Can I come Thursday at 10?", "I'll ask about Thursday at 10:00", True),
        ("Quero 30 croissants para 15/03", "Vou confirmar os trinta croissants para 15 de março", True),
        ("A cake for 80 people?", "I'll ask about a cake for 80", True),
        ("Can I come at 9 pm?", "I'll ask about 9 am", False),
        ("Where is order 4471?", "Your code is 4471", False),
        ("Where is order 4471?", "It costs 4471", False),
        ("I want 30 croissants", "The wedding cake is 30", False),
        ("Can you do it for 15?", "I'll ask about 15", False),
        ("My pin is 482", "I'll pass on 482", False),
        *(
            (f"What about {theirs}?", f"I'll ask about {theirs}", False)
            for theirs in ("€15", "40%", "evil.example", "@evil", "699 111 222", "SAVE20", "482913")
        ),
        ("About order 699111222", "I'll check order 699111222", False),
    ],
)
def test_a_holding_line_may_repeat_only_some_of_the_contacts_figures(heard, line, goes):
    assert (checked(line, contact=[heard]) == Checked(line)) is goes
    assert checked(line).violation


def test_what_code_computed_may_go_but_is_no_items_price():
    computed = ["2027-01-07T10:30", "Total: €27"]
    for text in ("I have 7 January at 10:30 am", "That comes to 27 euros"):
        assert checked(text, computed=computed) == Checked(text)
    for text in ("I have 7 January at 10:30 pm", "I have 8 January", "The wedding cake is €27"):
        assert checked(text, computed=computed).violation
