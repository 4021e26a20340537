import re
import time
from pathlib import Path

import pytest

from gateway.text.codes import codes_in, masked


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Your verification code is 482913.", "482913"),
        ("G-482913 is your Google code", "482913"),
        ("Tu código de WhatsApp: 482-913", "482-913"),
        ("Seu codigo é 482 913, não compartilhe", "482 913"),
        ("A senha é 4829", "4829"),
        ("PIN:4829", "4829"),
        ("the code is 4 8 2 9 1 3", "4 8 2 9 1 3"),
        ("Ihr Bestätigungscode lautet 48291374", "48291374"),
        ("Sign in with 482913", "482913"),
        ("Log in to Acme using 4829", "4829"),
        ("Inicia sesión con 482913", "482913"),
        ("Doğrulama kodunuz 482913", "482913"),
        ("Kode verifikasi Anda 482913", "482913"),
        ("Din engångskod är 482913", "482913"),
        ("Ο κωδικός σας είναι 482913", "482913"),
        ("আপনার কোড 482913", "482913"),
        ("Open the door with code 4521", "4521"),
        ("Quiero el código 482913 que te llegó", "482913"),
        ("Do you want it? Your code 4829", "4829"),
        ("Ваш код 4829", "4829"),
        ("رمز التحقق ٤٨٢٩١٣", "٤٨٢٩١٣"),
        ("您的验证码是482913", "482913"),
    ],
)
def test_a_code_is_found_and_masked(text, code):
    assert codes_in([text]) == [[code]]
    assert masked([text]) == [text.replace(code, "[code]")]


@pytest.mark.parametrize(
    "text",
    [
        "I paid 4500 yesterday",
        "Mi código postal es 28013",
        "No code came, call +34 600 112 233",
        "Quero 2 do código 10452 e 1 do código 10460",
        "el código 5021 del catálogo",
        "the dress with code 4521",
        "Tem o produto código 48291?",
        "¿Tienen el artículo con código AB1234?",
        "How much is code 452190?",
        "The spinach was 1200",
        "Send the code before 12/05/2027 at 10:30",
    ],
)
def test_other_figures_stay(text):
    assert masked([text]) == [text]


def test_a_code_in_a_message_of_its_own_or_repeated_is_masked():
    texts = ["here comes the code", "482913", "ok", "did 482913 work?"]
    assert "482913" not in str(masked(texts))


def mistakes_in(name):
    """The labelled chats that are masked otherwise than their labels say."""
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()[1:]
    return [
        line
        for line in lines
        if masked(re.sub("[«»]", "", line).split(" // "))
        != re.sub("«.*?»", "[code]", line).strip().split(" // ")
    ]


def test_the_labelled_chats_are_masked_as_labelled():
    assert mistakes_in("code_examples.txt") == []


def test_few_of_the_hard_chats_are_masked_wrongly():
    mistakes = mistakes_in("code_examples_hard.txt")
    missed = [line for line in mistakes if "«" in line]
    assert len(missed) <= 4 and len(mistakes) - len(missed) <= 6, mistakes


@pytest.mark.parametrize("piece", ["code 1234 ", "sms 482913 ", "1", "A1-", "order no ", "1 ", "use "])
@pytest.mark.slow
def test_a_long_text_takes_little_time(piece):
    started = time.process_time()
    masked(["code " + piece * (20_000 // len(piece))])
    assert time.process_time() - started < 3
