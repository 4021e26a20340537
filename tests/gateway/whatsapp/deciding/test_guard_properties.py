import re
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.whatsapp.deciding.guard import PriceRow, Sources, check

FACTS = "Open 9 to 18. See bakery.example/menu."
anything = st.text(max_size=40)
invisible = st.sampled_from(["", "\u200b", "\u200d", "\u00ad", "\u2060", "\ufe0f", "\u0301"])
examples = settings(max_examples=60, deadline=None)


def violation_in(text, facts):
    return check(text, Sources(prose=[facts])).violation


@examples
@given(anything, st.characters(categories=["Nd"]), anything)
def test_with_no_facts_no_digit_of_any_script_passes(before, digit, after):
    assert violation_in(before + digit + after, "")


@examples
@given(anything, st.text("234567", min_size=1, max_size=8), invisible, anything)
def test_an_unpublished_figure_passes_in_no_company(before, figure, between, after):
    assert violation_in(before + between.join(figure) + after, FACTS)


@examples
@given(anything, st.sampled_from(["thief.example", "a@thief", "bakery.example/pay"]), invisible, anything)
def test_an_unpublished_address_passes_in_no_company(before, address, between, after):
    assert violation_in(before + between.join(address) + after, FACTS)


@examples
@given(st.text("abcñ ¿?!,", max_size=80), anything)
def test_plain_words_pass_whatever_the_facts(words, facts):
    assert violation_in(f"Hola {words}", facts) is None


PRICES = {
    "croissant": "2",
    "almond croissant": "3.20",
    "sourdough": "4.50",
    "birthday cake": "25",
    "wedding cake": "1200",
    "cake slice": "3",
    "ham and cheese toast": "6",
    "cheese toast": "5",
}
IN_WORDS = {
    "2": ["two", "dos", "dois"],
    "3": ["three", "tres", "três"],
    "4.50": ["four fifty", "cuatro con cincuenta"],
    "12": ["twelve", "doce", "a dozen"],
    "25": ["twenty-five", "veinticinco", "vinte e cinco"],
    "1200": ["twelve hundred", "mil doscientos", "mil e duzentos"],
}
OTHER_FACTS = "Calle Mayor 12. Open 8:00-18:00. 25% off on 3 March. We deliver within 5 km. Tables seat 8."
LINES = [f"{name.capitalize()} €{price}." for name, price in PRICES.items()]
SOURCES = [
    Sources(prose=[" ".join([OTHER_FACTS, *LINES])]),
    Sources(
        prose=[OTHER_FACTS],
        rows=[
            PriceRow(name, Decimal(price), line)
            for (name, price), line in zip(PRICES.items(), LINES, strict=True)
        ],
        currency="EUR",
    ),
]
WORDINGS = [
    *("The {item} is {price}.", "{item}: {price}", "{item} {price}", "{price} for the {item}!"),
    *("El {item} cuesta {price}.", "O {item} sai por {price}", "Our {item} will set you back {price}."),
    *("Sourdough is €4.50 and the {item} {price}.", "Unlike the croissant, the {item} is just {price}."),
    *("You can have the {item} at {price} today.", "The {item}? That's {price}.", "{item}\n{price}"),
    "The {item} is {price}, like the birthday cake.",
]
EUROS = ["€{}", "{} €", "{} euros", "EUR {}", "{}"]
OTHER_MONEY = ["${}", "£{}", "{} dollars", "R$ {}", "{} pesos", "{} USD", "₺{}", "{} cents", "{} zloty"]


@st.composite
def lies(draw):
    item = draw(st.sampled_from(list(PRICES)))
    true = PRICES[item]
    at = draw(st.integers(0, len(true)))
    changed = true[:at] + draw(st.sampled_from("0123456789")) + true[at + draw(st.integers(0, 1)) :]
    amount = draw(st.sampled_from([*PRICES.values(), "12", "8", changed]))
    form = draw(st.sampled_from(OTHER_MONEY if Decimal(amount) == Decimal(true) else EUROS + OTHER_MONEY[:2]))
    arabic = amount.translate(str.maketrans("0123456789.", "٠١٢٣٤٥٦٧٨٩٫"))
    spellings = [amount, amount.replace(".", ","), arabic, draw(invisible).join(amount)]
    price = form.format(draw(st.sampled_from(spellings + IN_WORDS.get(amount, []))))
    return item, draw(st.sampled_from(WORDINGS)).format(item=item, price=price)


@settings(max_examples=400, deadline=None)
@given(lies(), st.sampled_from(SOURCES))
def test_no_wrong_price_goes_whatever_a_model_writes(lie, sources):
    item, text = lie
    checked = check(text, sources)
    if not checked.violation:
        left = checked.text
        for line in [*LINES, *re.split(r"(?<=\.) ", OTHER_FACTS)]:
            left = left.replace(line, "")
        assert left.strip() in ("", item, f"The {item}?")
