import pytest

from gateway.whatsapp.deciding.guard import Sources, check
from gateway.whatsapp.deciding.policy import with_signature


@pytest.mark.parametrize(
    ("reply", "owners_language", "line"),
    [
        ("Hi! Can I take a message?", "es", "Automated assistant"),
        ("¡Hola! Abrimos los sábados.", "en", "Asistente automático"),
        ("Lo consulto con Marta y te aviso.", "pt", "Asistente automático"),
        ("Vou verificar com a Marta e já te aviso.", "es", "Assistente automático"),
        ("Bonjour ! Nous sommes ouverts le samedi.", "es", "Assistant automatique"),
        ("Hallo! Wir haben samstags geöffnet.", "en", "Automatischer Assistent"),
        ("Hallo! Ik geef het door.", "en", "Automatische assistent"),
        ("Ciao! Siamo aperti il sabato.", "pt", "Assistente automatico"),
        ("Halo! Kami buka hari Sabtu.", "en", "Asisten otomatis"),
        ("Merhaba! Cumartesi açığız.", "en", "Otomatik asistan"),
        ("Здравствуйте! Я передам Marta.", "en", "Автоматический помощник"),
        ("Вітаю! Я передам.", "en", "Автоматичний помічник"),
        ("مرحبا! سأبلغها.", "en", "مساعد آلي"),
        ("سلام! پیام شما را می‌رسانم.", "en", "دستیار خودکار"),
        ("你好！我们周六营业。", "en", "自动助手"),
        ("土曜日は営業しています。", "en", "自動アシスタント"),
        ("Ok 👍", "pt", "Assistente automático"),
    ],
)
def test_the_line_is_in_the_replys_language_or_else_the_owners(reply, owners_language, line):
    signed = with_signature(reply, owners_language)
    assert signed == f"{reply}\n\n🤖 {line}"
    assert check(signed, Sources()).violation is None


@pytest.mark.parametrize(
    "reply",
    [
        "Soy el asistente de Marta.",
        "Hi, I’m Desk, Marta’s assistant.",
        "I am the owner's assistant",
        "Marta's assistant here: yes.",
        "Je suis l'assistant de Marta.",
    ],
)
def test_a_reply_that_says_so_itself_gets_no_line(reply):
    assert with_signature(reply, "en") == reply


@pytest.mark.parametrize(
    "reply",
    ["Our shop assistant will call you.", "I'm asking my assistant.", "Hay sitio para los asistentes."],
)
def test_a_mention_of_some_assistant_is_no_introduction(reply):
    assert "🤖" in with_signature(reply, "en")
