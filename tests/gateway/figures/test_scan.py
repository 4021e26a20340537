import time

import pytest

from gateway.figures.scan import scan


def found(text):
    def shown(value):
        return f"{value.normalize():f}" if hasattr(value, "normalize") else str(value)

    return [f"{each.kind} {'|'.join(sorted(map(shown, each.values)))}" for each in scan(text).figures]


@pytest.mark.parametrize(
    ("figure", "spellings"),
    [
        ("money 4.5", ["€4.50", "4,5 €", "4€50", "٤٫٥٠ €", "€４.\u200b５０", "4½ euros", "four euros fifty"]),
        ("money 4.5", ["cuatro con cincuenta euros", "quatro reais e cinquenta centavos"]),
        (
            "money 1200",
            ["$1,200", "R$ 1.200,00", "1 200 €", "€1.2k", "mil e duzentos reais", "1,2 mil pesos"],
        ),
        ("money 11", ["once euros", "eleven dollars", "onze reais"]),
        ("percent 25", ["25%", "25 per cent", "veinticinco por ciento", "vinte e cinco por cento"]),
        ("time 1110", ["18:30", "6.30 p.m.", "18h30", "seis y media de la tarde", "half past six pm"]),
        ("time 1080|360", ["at 6", "a las seis"]),
        ("date (12, 25)", ["25/12", "Dec 25th", "25 de dezembro", "2027-12-25", "veinticinco de diciembre"]),
        ("phone 34612345678|612345678", ["+34 612 345 678", "0034612345678", "+34 (612) 34-56-78"]),
        ("link shop.example/Menu", ["https://www.Shop.example/Menu/", "(shop.example/Menu)。"]),
        ("email ana@shop.example", ["Ana@shop.example,", "mailto:ana@shop.example"]),
        ("handle @shop", ["@Shop!", "Instagram:@shop"]),
        ("quantity 1500", ["1.5 kg", "1500g", "un kilo y medio"]),
        ("number 24", ["२४", "two dozen", "twenty-four", "vinte e quatro"]),
        ("code save20", ["SAVE20"]),
    ],
)
def test_every_spelling_gives_the_same_kind_and_value(figure, spellings):
    assert {text: found(text) for text in spellings} == {text: [figure] for text in spellings}


@pytest.mark.parametrize(
    "text",
    [
        *("one moment", "un momento", "um minuto", "once", "Once it is ready, which one?", "mil gracias"),
        *("O preço dos bolos", "Ten en cuenta que es la carta", "Que tengas un buen día", "We accept euros"),
        "Do you have a real one?",
    ],
)
def test_everyday_words_are_no_figures(text):
    assert found(text) == []


@pytest.mark.parametrize(
    ("words", "digits"),
    [("O bolo sai por EUR dos", "EUR 2"), ("O bolo sai por um", "1"), ("USD one", "USD 1")],
)
def test_an_everyday_word_in_the_place_of_a_price_is_a_figure(words, digits):
    assert found(words) == found(digits) != []


@pytest.mark.parametrize(
    "piece", ["1", "1 ", "1,", "1-", "a", "a.", "a1", "€1 ", "one ", "mil ", "9:", "-", "@"]
)
def test_time_is_linear(piece):
    started = time.process_time()
    scan("9 " + piece * (20_000 // len(piece)))
    assert time.process_time() - started < 2
