"""Whether the phone is awake, locked or in use, from what dumpsys prints."""

import re
from dataclasses import dataclass, replace

from agent.system.clock import Clock

STATE_COMMAND = (
    "dumpsys power; dumpsys window policy; dumpsys trust; dumpsys telephony.registry; dumpsys audio"
)

# Android prints a moment as its uptime in ms and how long ago that was.
_MOMENT = r"=(\d{1,15}) \((?:(\d{1,15}) ms ago|now|in \d+ ms)\)"


@dataclass(frozen=True)
class PhoneState:
    """None means that the text does not say."""

    awake: bool | None
    keyguard_showing: bool | None
    # A PIN, pattern or password is set.
    secure: bool | None
    # It is needed now. False behind a lock screen that a swipe clears.
    device_locked: bool | None
    idle_seconds: float | None
    # Ringing or connected, on the network or in an app.
    in_call: bool | None
    charging: bool | None = None
    battery_percent: int | None = None
    # The phone's uptime at its last activity, in ms.
    activity_stamp: int | None = None
    # Extend Unlock (Smart Lock) is in force, so a swipe clears even a secure lock screen.
    trusted: bool | None = None
    # The pad on the lock screen is the SIM card's.
    sim_locked: bool | None = None
    # The phone's uptime when its screen last came on, and last went off, in ms.
    wake_stamp: int | None = None
    sleep_stamp: int | None = None
    # How long the screen stays lit after the last activity.
    timeout_seconds: float | None = None

    @property
    def only_woken(self) -> bool:
        """Nobody has touched it since it woke. Android stamps even a notification's wake as activity."""
        was_unlocked = self.secure and self.keyguard_showing is False
        return self.wake_stamp is not None and self.wake_stamp == self.activity_stamp and not was_unlocked

    @property
    def lit_after_use_seconds(self) -> float | None:
        """How long a dark screen had stayed lit after the last activity."""
        if self.awake is not False or self.sleep_stamp is None or self.activity_stamp is None:
            return None
        return max(self.sleep_stamp - self.activity_stamp, 0) / 1000

    @property
    def needs_pin(self) -> bool:
        """Or a pattern or a password."""
        # device_locked is not enough: it is false while a SIM asks for its own PIN.
        is_guarded = self.keyguard_showing and self.secure is not False and not self.trusted
        return bool(self.device_locked or is_guarded)

    @property
    def locked(self) -> bool:
        return bool(self.keyguard_showing or self.device_locked)


class StateReader:
    """Android counts idle time in uptime, which stands still while a dark phone on its battery is suspended.

    So for as long as the phone names the same last activity, it ages by our clock.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._stamp: int | None = None
        self._idle_since = 0.0

    def read(self, text: str, asked_at: float) -> PhoneState:
        state = read_state(text)
        if state.idle_seconds is None:
            return state
        if state.activity_stamp != self._stamp:
            self._stamp, self._idle_since = state.activity_stamp, self._clock.steady() - state.idle_seconds
        return replace(state, idle_seconds=max(state.idle_seconds, asked_at - self._idle_since))


def read_state(text: str) -> PhoneState:
    """Reads the output of STATE_COMMAND, or any part of it."""
    timeout_ms = _number(r"\bScreen off timeout: (\d{1,19}) ms", text)
    stamp, idle_ms = _last_activity(text) or (None, None)
    return PhoneState(
        awake=_first_says(
            text,
            (r"(?:mWakefulness|getWakefulnessLocked\(\))=([A-Z]\w+)", "Awake"),
            (r"Display Power: state=(\w+)", "ON"),
            (r"\binteractiveState=(?:INTERACTIVE_STATE_)?([A-Z]\w+)", "AWAKE"),
            (r"\bmAwake=(\w+)", "true"),
        ),
        # Not showingAndNotOccluded, which stays true on an unlocked phone.
        keyguard_showing=_first_says(
            text,
            (r"^[ \t]*showing=(\w+)", "true"),
            (r"\bmIsShowing=(\w+)", "true"),
            (r"\b(?:mShowingLockscreen|mDreamingLockscreen|isStatusBarKeyguard)=(true)", "true"),
            (r"\b(?:mShowingLockscreen|mDreamingLockscreen|isStatusBarKeyguard)=(false)", "true"),
        ),
        secure=_first_says(text, (r"^[ \t]*secure=(\w+)", "true")),
        device_locked=_first_says(text, (r"\(current\):.{0,200}?\bdeviceLocked=(\d)", "1")),
        idle_seconds=None if idle_ms is None else idle_ms / 1000,
        in_call=_in_call(text),
        charging=_first_says(text, (r"\bmIsPowered=(\w+)", "true")),
        battery_percent=_number(r"\bmBatteryLevel=(\d{1,3})\b", text),
        activity_stamp=stamp,
        trusted=_first_says(text, (r"^[ \t]*mTrusted=(\w+)", "true")),
        sim_locked=_first_says(text, (r"^[ \t]*mSimSecure=(\w+)", "true")),
        wake_stamp=_number(r"\bmLastWakeTime=(\d{1,15})", text),
        sleep_stamp=_number(r"\bmLastSleepTime=(\d{1,15})", text),
        timeout_seconds=timeout_ms / 1000 if timeout_ms else None,
    )


def _number(pattern: str, text: str) -> int | None:
    found = re.search(pattern, text)
    return int(found[1]) if found else None


def _first_says(text: str, *signs: tuple[str, str]) -> bool | None:
    """Whether the first pattern that is found captures its value for yes."""
    for pattern, yes in signs:
        if found := re.search(pattern, text, re.MULTILINE):
            return found[1] == yes
    return None


def _last_activity(text: str) -> tuple[int, int] | None:
    """Its uptime, and how long ago that was, in ms."""
    # Android 13 and later print one for each group of displays.
    if moments := re.findall(rf"\b(?:mL|l)astUserActivityTime{_MOMENT}", text):
        return max((int(stamp), int(ago or 0)) for stamp, ago in moments)
    bare = re.search(r"\bmLastUserActivityTime(?:\(excludingAttention\))?=(\d{1,15})", text)
    clock = re.search(rf"\bmLast(?:Wake|Sleep|InteractivePowerHint)Time{_MOMENT}", text)
    if bare and clock:
        return int(bare[1]), max(int(clock[1]) + int(clock[2] or 0) - int(bare[1]), 0)
    # Each touch or key renews this hint.
    hint = re.search(rf"\bmLastInteractivePowerHintTime{_MOMENT}", text)
    return (int(hint[1]), int(hint[2] or 0)) if hint else None


def _in_call(text: str) -> bool | None:
    # One state for each SIM. A call in an app, WhatsApp's included, shows only in the audio mode.
    states = re.findall(r"^[ \t]*mCallState=(\d)", text, re.MULTILINE)
    modes = re.findall(r"^[ \t]*- Actual mode = MODE_(\w+)", text, re.MULTILINE)
    # Samsung and Xiaomi leave that line out, and Xiaomi gives the mode as a number.
    modes = modes or re.findall(r"\bmAudioModeOwner: AudioModeInfo\W{1,2}mMode=(?:MODE_)?(\w+)", text)
    # Android 11 and earlier print only a log of its changes.
    modes = modes or re.findall(r" selected mode=MODE_(\w+) by pid=", text)[-1:]
    if not states and not modes:
        return None
    return any(state != "0" for state in states) or any(mode not in ("NORMAL", "0") for mode in modes)
