import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from gateway.cli.main import deskhand
from gateway.simulator.android.notifications import notifications
from gateway.simulator.phone import VirtualPhone

SCREENS = Path(__file__).parents[2] / "fixtures" / "screens"


def inspect(*arguments):
    result = CliRunner().invoke(deskhand, ["phone", "inspect", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


def test_the_default_output_is_for_people():
    assert '  12  "Noor"  "See you .."  9:15  [pinned]' in inspect(SCREENS / "chat-list.xml")
    assert '--- 9 unread ---\n  in  9:15  "Great .."' in inspect(SCREENS / "conversation.xml")


@pytest.mark.parametrize(
    "saved",
    [
        lambda xml: "\ufeff" + xml,
        lambda xml: xml.replace("\n", "\r\n"),
        lambda xml: xml + "UI hierchary dumped to: /dev/tty\n",
        lambda xml: "UI hierchary dumped to: /sdcard/window_dump.xml\n" + xml,
    ],
)
def test_a_dump_reads_the_same_however_it_was_saved(tmp_path, saved):
    original, copy = SCREENS / "conversation.xml", tmp_path / "screen.xml"
    copy.write_bytes(saved(original.read_text("utf-8")).encode())
    read = json.loads(inspect(copy, "--json"))
    assert read == json.loads(inspect(original, "--json"))
    assert (read["screen"], read["compose_box"], read["draft"]) == ("conversation", True, "Half a thought")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_notification_dump_is_read_too(tmp_path, encoding):
    phone, file = VirtualPhone(make="xiaomi"), tmp_path / "notifications.txt"
    phone.whatsapp.receive("Ana", "Olá <hierarchy>\x1b")
    phone.whatsapp.receive("Ben", "hi")
    phone.faults.odd_headers.add(phone.whatsapp.chat("Ben").jid)
    file.write_text(notifications(phone, redact=False), encoding, newline="\r\n")
    read = json.loads(inspect(file, "--json"))
    (ana,) = (each for each in read["notifications"] if each["jid"])
    assert (ana["messages"][0]["text"], read["unparsed_headers"]) == ("Olá <hierarchy>\x1b", 1)
    assert 'in   "Olá <hierarchy>\\u001b"' in inspect(file)


def test_a_vivo_lock_screen_is_a_lock(captures):
    assert json.loads(inspect(captures / "more/lock-vivo-2026.xml", "--json"))["screen"] == "lock"
