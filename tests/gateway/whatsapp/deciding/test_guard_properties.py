from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.whatsapp.deciding.guard import Sources, check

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
