import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.whatsapp.intake.alerts import AlertMessage, read_alert
from gateway.whatsapp.settings import MAX_ALERT_BYTES


def read(**fields):
    return read_alert(json.dumps(fields).encode(), "application/json", {})


def test_every_known_bridge_body_reads_as_expected(captures):
    lines = (captures / "alerts.jsonl").read_text("utf-8").splitlines()
    assert lines
    for alert in map(json.loads, lines):
        expected = None if alert["expected"] == "wake-up only" else AlertMessage(**alert["expected"])
        assert read_alert(alert["body"].encode(), alert["content_type"], {}) == expected, alert["name"]


@pytest.mark.parametrize(
    "text",
    [
        *("7 mensajes nuevos", "5 messages from 2 chats", "\u200e3 novas mensagens", "2 neue Nachrichten"),
        *("4 новых сообщения", "٣ رسائل جديدة", "3件の新着メッセージ", "새 메시지 3개", "3 nowe wiadomości"),
        *("Sensitive notification content hidden", "Contenido oculto", "Checking for new messages…"),
        *("%antext", "%evtprm3", "%my_text", "{notification}", "[not_text_big]", "{{ trigger.state }}", " "),
    ],
)
def test_counters_placeholders_and_variables_are_nobodys_message(text):
    assert read(title="Noor", text=text) is None
    assert read(prompt=text, channel="whatsapp") is None


@pytest.mark.parametrize(
    "prompt", ["WhatsApp from Noor: 7 mensajes nuevos", "From %antitle: hi", "Noor: %text"]
)
def test_a_prompt_built_round_a_counter_or_a_variable_is_a_wake_up(prompt):
    assert read(prompt=prompt, channel="whatsapp") is None


@pytest.mark.parametrize(
    "text",
    [
        "2 pizzas",
        "100% yes",
        "I sent you 2 messages",
        "42",
        "50%off",
        "$20",
        "[laughs]",
        "Note: 2 new chairs",
    ],
)
def test_real_words_are_kept(text):
    assert read(title="Noor", text=text) == AlertMessage("Noor", text)
    assert read(prompt=text, channel="whatsapp") == AlertMessage(None, text)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "{app=WhatsApp, sender=Noor, message=Yes, at 5, group_name=Choir}",
            AlertMessage("Noor", "Yes, at 5", "Choir"),
        ),
        ('{"title":"Noor","text":"Hi","title":"Bank"}', AlertMessage("Noor", "Hi")),
        ('{"title":"Noor","text":"C:\\dir "x"","title":"Bank"}', AlertMessage("Noor", 'C:\\dir "x"')),
        ('\ufeff{"title":"%antitle","text":7}', AlertMessage(None, "7")),
        ('{"title":"Noor (2 mensajes)","text":"\\ud83d"}', AlertMessage("Noor", "?")),
        ('{"title":"Noor","text":"Cut…","big":"Cut no more"}', AlertMessage("Noor", "Cut no more")),
        ('{"package":"com.example.mail","title":"Noor","text":"Hi"}', None),
        (
            "from=com.whatsapp&content=com.whatsapp%0Aa%0Ab%0ANoor%0AUID%EF%BC%9A1%0At%0Ad",
            AlertMessage("Noor", "a\nb"),
        ),
    ],
)
def test_other_shapes(body, expected):
    assert read_alert(body.encode(), "", {}) == expected


def test_a_get_carries_its_fields_in_the_query():
    assert read_alert(b"", "", {"sender": "Noor", "message": "Hi", "token": "x"}) == AlertMessage(
        "Noor", "Hi"
    )


@pytest.mark.parametrize("unit", ["{", '{"a":', '{"a":[', "&a=", ", ", "(", "%", "\u200c", " "])
def test_the_largest_body_of_noise_is_a_wake_up(unit):
    assert read_alert((unit * MAX_ALERT_BYTES).encode()[:MAX_ALERT_BYTES], "", {}) is None


PIECES = st.sampled_from(
    [b"{", b"}", b'"', b",", b":", b'"text":', b'"title":', b"text=", b"&", b"\\u", b"\n", b"["]
)


@settings(max_examples=200, deadline=None, database=None)
@given(st.lists(PIECES | st.binary(max_size=4), max_size=14).map(b"".join))
def test_no_body_crashes_the_reader(body):
    carried = read_alert(body, "application/x-www-form-urlencoded", {})
    assert carried is None or carried.text.encode()
