import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.simulator.android.program import Shell
from gateway.simulator.android.shell import run
from gateway.simulator.phone import LAUNCHER, VirtualPhone


def sh(phone, line):
    return run(Shell(phone, line)).decode()


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("""echo 'a;b' "c  $?" d\\ e '' f#g # gone""", "a;b c  0 d e  f#g\n"),
        ("echo a | grep b; echo $?", "1\n"),
        ("echo a | grep b && echo yes || echo no", "no\n"),
        ("dumpsys battery | grep -E 'level|scale'", "  level: 77\n  scale: 100\n"),
        ("dumpsys battery | grep 'level|scale'", ""),
        ("cat /missing 2>/dev/null; echo $?", "1\n"),
    ],
)
def test_lines_run_as_in_sh(phone, line, output):
    assert (sh(phone, line), phone.errors) == (output, [])


@pytest.mark.parametrize(
    "name", ["O'Brien", "Tom & Ana", "a; b", "$HOME", "Ana (work)", "`x`", "a > b", '"$(x)"']
)
def test_a_name_left_unquoted_is_a_fault(phone, name):
    sh(phone, f"echo {name}")
    assert phone.errors


@given(st.text())
@settings(max_examples=50, deadline=None, database=None)
def test_quoted_text_arrives_whole(text):
    assert sh(VirtualPhone(), shlex.join(["echo", text])) == text + "\n"


def test_pkill_by_pattern_kills_its_own_shell_unless_the_pattern_avoids_itself(phone):
    phone.start_u2(9100)
    assert sh(phone, "pkill -f '[c]om.wetest.uia2.Main'; echo $?") == "0\n"
    assert phone.u2 is None
    assert sh(phone, "pkill -f com.wetest.uia2.Main; echo $?") == ""


@pytest.mark.parametrize(
    "intent",
    [
        "-n com.whatsapp/.Conversation -e jid 34600111222@s.whatsapp.net",
        "-a android.intent.action.VIEW -d https://wa.me/34600111222 -p com.whatsapp",
        "-a android.intent.action.SENDTO -d smsto:+34600111222 com.whatsapp",
    ],
)
def test_each_route_opens_the_chat(phone, intent):
    chat = phone.whatsapp.add_chat("Ana", jid="34600111222@s.whatsapp.net")
    sh(phone, f"am start {intent}")
    assert phone.whatsapp.open_chat is chat


@pytest.mark.parametrize("package", ["com.whatsapp.w4b", "com.android.chrome"])
def test_an_app_is_launched_by_the_activity_of_its_icon(phone, package):
    activity = sh(phone, f"cmd package query-activities --components {package}").split()[0]
    sh(phone, f"am start -n {activity}")
    assert phone.foreground == package


def test_routes_that_fail_open_nothing(phone):
    phone.faults.no_jid_route = True
    assert "SecurityException" in sh(phone, "am start -n com.whatsapp/.Conversation -e jid 1@s.whatsapp.net")
    assert sh(phone, "am start -p com.whatsapp; echo $?").endswith(
        "unable to resolve Intent { pkg=com.whatsapp }\n0\n"
    )
    assert phone.foreground == LAUNCHER


def test_launching_resumes_the_chat_that_was_left_open_and_so_reads_it(phone):
    phone.owner_opens("Ana")
    phone.owner_leaves()
    phone.whatsapp.receive("Ana", "hi")
    assert phone.whatsapp.chat("Ana").unread == 1
    sh(phone, "am start -n com.whatsapp/.Main")
    assert phone.whatsapp.chat("Ana").unread == 0


def test_only_the_right_pin_unlocks(phone):
    phone.lock("1234")
    phone.sleep()
    sh(phone, "input keyevent KEYCODE_WAKEUP; wm dismiss-keyguard; input text 1111; input keyevent 66")
    assert "deviceLocked=1" in sh(phone, "dumpsys trust")
    sh(phone, "input text 1234; input keyevent ENTER")
    assert (phone.locked, phone.pin_attempts) == (False, ["1111", "1234"])


def test_injected_input_counts_as_user_activity(phone):
    assert "(600000 ms ago)" in sh(phone, "dumpsys power | grep lastUserActivityTime=")
    sh(phone, "input tap 500 500")
    assert "(0 ms ago)" in sh(phone, "dumpsys power | grep lastUserActivityTime=")


def test_notifications_hide_their_text_unless_asked_and_skip_muted_chats_and_the_foreground(phone):
    app = phone.whatsapp
    app.receive("Ana", "first\nsecond")
    app.receive(app.add_chat("Noise", muted=True), "muted")
    phone.owner_uses(app.package)
    app.receive("Ben", "in the foreground")
    redacted, whole = sh(phone, "dumpsys notification"), sh(phone, "dumpsys notification --noredact")
    assert f"shortcut={app.chat('Ana').jid}" in redacted
    assert "first" not in redacted
    assert "sender=Ana, text=first\nsecond, time=" in whole
    assert "muted" not in whole
    assert "foreground" not in whole
