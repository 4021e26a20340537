import pytest

from gateway.phone.state import PhoneState, read_state

CAPTURED = {
    "power-awake-2026": {"awake": True, "idle_seconds": 33.922},
    "power-window-off-samsung-android11-excerpt": {"awake": False, "keyguard_showing": False},
    "window-off-nolock-excerpt": {"awake": False, "locked": False, "secure": False},
    "window-unlocked-api36-excerpt": {"awake": True, "keyguard_showing": False},
    "window-locked-pin-android10-excerpt": {"locked": True, "secure": True},
    "window-locked-pin-android9-excerpt": {"locked": True},
    "trust-locked-android17-excerpt": {"locked": True},
    "trust-locked-samsung-excerpt": {"locked": True},
    "trust-unlocked-excerpt": {"device_locked": False},
}
MODE_CHANGE = (
    "01-04 10:00:00:000 setMode(MODE_{0}) from package=an.app pid=7 selected mode=MODE_{0} by pid=7\n"
)


@pytest.mark.parametrize(("name", "expected"), CAPTURED.items())
def test_real_phones_are_read(captures, name, expected):
    state = read_state((captures / "dumpsys" / f"{name}.txt").read_text("utf-8"))
    assert {field: getattr(state, field) for field in expected} == expected


def test_what_the_text_does_not_say_is_unknown():
    assert read_state("Can't find service: trust") == PhoneState(None, None, None, None, None, None)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("  mLastUserActivityTime=5000 (1500 ms ago)", 1.5),
        ("lastUserActivityTime=10 (90000 ms ago)\nlastUserActivityTime=90010 (now)", 0),
        ("  mLastWakeTime=1000 (9000 ms ago)\n mLastUserActivityTime(excludingAttention)=8000", 2),
        ("  mLastUserActivityTimeNoChangeLights=0 (9000 ms ago)", None),
    ],
)
def test_idle_time_in_each_of_androids_forms(text, seconds):
    assert read_state(text).idle_seconds == seconds


@pytest.mark.parametrize(
    ("text", "in_call"),
    [
        ("  mCallState=0\r\n  mCallState=2\r\n", True),
        ("  mCallState=0\n- Actual mode = MODE_IN_COMMUNICATION", True),
        ("  mCallState=0\n- Actual mode = MODE_NORMAL\n10:00 setMode(MODE_IN_CALL)", False),
        (f"  mCallState=0\n{MODE_CHANGE.format('IN_COMMUNICATION')}", True),
        (MODE_CHANGE.format("IN_COMMUNICATION") + MODE_CHANGE.format("NORMAL"), False),
        (f"- Actual mode = MODE_NORMAL\n{MODE_CHANGE.format('IN_COMMUNICATION')}", False),
    ],
)
def test_calls_on_either_sim_or_in_an_app(text, in_call):
    assert read_state(text).in_call is in_call


def test_only_the_current_users_lock_counts():
    work = ' User "Work" (id=10, flags=0x30): trusted=0, deviceLocked=1\n'
    assert not read_state(work + ' User "Me" (id=0, flags=0x13) (current): trusted=0, deviceLocked=0').locked


@pytest.mark.parametrize(
    ("trusted", "device_locked", "needs_pin"),
    # Android leaves deviceLocked at 0 while a SIM asks for its own PIN.
    [("true", 0, False), ("true", 1, True), ("false", 0, True)],
)
def test_a_secure_lock_screen_opens_freely_only_if_trusted(trusted, device_locked, needs_pin):
    text = f"showing=true\nsecure=true\nmTrusted={trusted}\n(current): deviceLocked={device_locked}"
    assert read_state(text).needs_pin is needs_pin


def test_a_vivos_idle_time_and_timeout_are_read(captures):
    state = read_state((captures / "more/power-grep-time-vivo.txt").read_text("utf-8"))
    assert (state.idle_seconds, state.timeout_seconds, state.only_woken) == (33.924, 1800, False)


def test_calls_that_are_over_are_no_call(captures):
    assert read_state((captures / "more/audio-after-calls-excerpt.txt").read_text("utf-8")).in_call is False


@pytest.mark.parametrize(
    ("owner", "in_call"),
    [
        (": mMode=MODE_IN_COMMUNICATION, mPid=7, mUid=10200", True),
        (": mMode=MODE_NORMAL, mPid=0, mUid=0", False),
        ("[mMode=3, mPid=7, mUid=10200]", True),
        ("[mMode=0, mPid=0, mUid=0]", False),
    ],
)
def test_a_call_is_seen_where_only_the_owner_of_the_audio_mode_is_printed(owner, in_call):
    assert read_state(f"Audio mode: \r\n  mAudioModeOwner: AudioModeInfo{owner}\r\n").in_call is in_call
