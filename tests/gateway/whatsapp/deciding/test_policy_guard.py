import pytest

from gateway.whatsapp.deciding.policy import GuardViolation, violation_in

FACTS = """Open 09:00-18:30. Bread is 12,50 and a cake 40. Call +34 600 11 22 33.
Menu: [here](https://www.bakery.example/menu7/). Write to Hola@bakery.example."""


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
        (" \u200b\n", GuardViolation.EMPTY),
        ("<think>They want a price</think> Hello", GuardViolation.MARKUP),
        ("so I should greet them.</think>Hello", GuardViolation.MARKUP),
        ("<|channel|>analysis", GuardViolation.MARKUP),
        ('{"name": "reply"}', GuardViolation.MARKUP),
        ("Your code is [code]", GuardViolation.MARKUP),
        ("a" * 2001, GuardViolation.LENGTH),
        *(
            (text, GuardViolation.FIGURE)
            for text in ("4", "400", "12", "40.12", "٤٨٢٩", "４１", "४१", "❹", "4️⃣", "7", "Ⅳ 5")
        ),
        ("40\u200b40", GuardViolation.FIGURE),
        ("Call 33 22 11 600", GuardViolation.FIGURE),
        *(
            (f"Go to {link} now", GuardViolation.ADDRESS)
            for link in (
                *("evil.example", "https://evil", "bakery.example", "bakery.example.evil.example/menu7"),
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
    assert violation_in("See you at 9", "") is GuardViolation.FIGURE
