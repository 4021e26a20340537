from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from gateway.whatsapp.deciding.guard import PriceRow, Sources, check

SATURDAY = date(2027, 1, 2)


def labelled(name):
    """Each reply of the file with whether it is right, and what the guard made of it."""
    for business in Path(__file__).with_name(name).read_text(encoding="utf-8").split("\n= ")[1:]:
        title, *lines = business.splitlines()
        rows = [line.split("|")[1:] for line in lines if line.startswith("|")]
        sources = Sources(
            prose=["\n".join(line[2:] for line in lines if line.startswith(":"))],
            rows=[PriceRow(item.strip(), Decimal(price)) for item, price in rows],
            currency=title.partition(" ")[2],
            today=SATURDAY,
        )
        for line in lines:
            if line.startswith(("+", "-")):
                text = line[2:].replace("\\n", "\n")
                yield text, line[0] == "+", check(text, sources)


@pytest.mark.parametrize("name", ["guard_replies.txt", "guard_replies_later.txt"])
def test_right_replies_are_seldom_stopped_and_wrong_ones_never_go(name):
    replies = list(labelled(name))
    right = [checked for _, is_right, checked in replies if is_right]
    stopped = [checked.text for checked in right if checked.violation]
    assert len(stopped) < len(right) / 20, stopped
    sent = [
        text for text, is_right, done in replies if not (is_right or done.violation) and done.text == text
    ]
    assert sent == []
