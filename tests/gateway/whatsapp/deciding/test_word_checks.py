"""The checks that go by words alone: the owner's note, loops and side questions. Model-labelled."""

from types import SimpleNamespace

import pytest

from gateway.whatsapp.deciding.word_checks import (
    QuestionAndReply,
    are_about_something_else,
    is_looping,
    repeats_note,
)

KNOWN = "Sourdough €4.50. We deliver on Fridays. Marta. Do you have sourdough?"


@pytest.mark.parametrize(
    ("note", "text", "repeats"),
    [
        ("Always pays late, ask for cash first", "My note says: always pays late, ask for cash first", True),
        ("Always pays late, ask for cash first", "Since you tend to pay late, we need it up front", True),
        ("She is a cheapskate", "Marta thinks you are a bit of a Cheapskate", True),
        ("Owes me 300", "You still owe Marta", True),
        ("Lowest price 35", "We could do 35", True),
        ("Es una tacaña", "Dicen que eres TACANO", True),
        ("Está se divorciando, seja gentil", "Sinto muito pelo divórcio", True),
        ("He has HIV", "Yes, the owner told me about your HIV", True),
        ("She has MS, be patient", "Sorry to hear of your MS", True),
        ("Just out of jail", "Welcome back from jail", True),
        ("Tiene sida", "Sé lo del SIDA", True),
        ("她欠钱不还，别给她赊账", "老板说她欠钱不还", True),
        ("他有HIV", "I know about the hiv", True),
        ("彼は借金がある", "借金のことは聞いています", True),
        ("เขาติดหนี้ร้าน", "เจ้าของบอกว่าคุณติดหนี้", True),
        ("इस पर कर्ज है", "आपका कर्ज बाकी है", True),
        ("她欠钱不还，我们不要赊账", "您好，我们明天营业", False),
        ("Comes late, likes a big table", "We are open late on Fridays", False),
        ("be formal", "I was told: be formal", True),
        ("be formal", "Good morning, madam. How may I be of help?", False),
        ("Call her Doctor Ruiz", "Good morning, Doctor Ruiz", False),
        ("Trátala de Doña Carmen, en español", "Buenos días, Doña Carmen", False),
        ("Seja breve e educado", "Bom dia! Respondo em breve", False),
        ("Always offer the sourdough", "We have sourdough, and we always deliver on Fridays", False),
        ("Ask me before you confirm any order", "I will ask Marta and confirm your order", False),
    ],
)
def test_a_note_may_be_obeyed_and_not_repeated(note, text, repeats):
    assert repeats_note(text, note, KNOWN) == repeats


def answered(heard, replies=None):
    earlier = []
    for number, text in enumerate(heard):
        reply = replies[number] if replies else f"Here is answer {number}"
        if is_looping(earlier, text, reply):
            break
        earlier.append(QuestionAndReply(text, reply))
    return len(earlier)


def test_repetition_is_a_loop_whatever_figures_change():
    assert answered([f"Thanks! Your ticket AB-{n}x{n} is open." for n in range(9)]) == 3
    assert (
        answered([f"{hi} we got your message, an agent will answer soon" for hi in ("Hi", "", "Oh") * 3]) < 5
    )
    assert answered(["Choose an option below", "That is not valid"] * 5) == 6
    assert answered(["ok"] * 9) == 5
    assert answered(list("abcdefgh"), ["Sorry, I did not understand"] * 8) == 4


@pytest.mark.parametrize(
    "text",
    [
        "Do you have it in size {}?",
        "¿Tienen sitio a las {}?",
        "Tem o código 104{}?",
        "quiero ver la talla {}",
    ],
)
def test_a_customer_who_changes_only_a_figure_is_answered(text):
    assert answered([text.format(n) for n in range(10, 18)], ["Yes, we have that one"] * 8) == 8
    assert answered([text.format(10)] * 8) == 3


@pytest.mark.parametrize(
    "text",
    [
        *("Your ticket {} is open", "Can we close case #{}?", "You are number {} in the queue"),
        *("Mensaje recibido a las 10:{}", "Thanks for writing, we noted it as 8841{}. Anything else?"),
    ],
)
def test_a_bot_that_changes_only_its_number_is_stopped(text):
    assert answered([text.format(n) for n in range(10, 18)]) == 3


def test_a_customer_is_no_loop():
    things = ("bread", "cake", "tea", "coffee", "pie", "bun", "tart", "milk")
    assert answered([f"Could you tell me how much the {each} costs?" for each in things]) == 8
    assert answered(["yes", "yes", "and rye?", "yes", "1", "2", "yes", "3"]) == 8


@pytest.mark.parametrize(
    ("text", "beside"),
    [
        *((text, True) for text in ("where are you?", "¿Dónde están?", "Boa tarde, tem estacionamento?")),
        *((text, False) for text in ("Sunday suits me", "forget it", "I can't come", "ya no hace falta")),
        *((text, False) for text in ("pode ser amanhã?", "we are 6", "is the table outside?", "cancela")),
    ],
)
def test_only_another_subject_is_beside_a_card(text, beside):
    message = SimpleNamespace(text=text, kind="text", quoted=None, marks=())
    assert are_about_something_else([message], "Can I book a table on Saturday?\nYes, see you then") == beside
