"""Why a phone could not be controlled. The codes are stable, and the owner's messages are made from them."""

from enum import StrEnum

from agent.system.errors import DeskhandError

INPUT_REFUSED = "input_refused"
NO_PIN_PAD = "no_pin_pad"
CALL_THREW = "call_threw"


class FailureCode(StrEnum):
    UNREACHABLE = "unreachable"
    UNAUTHORISED = "unauthorised"
    """The phone has not accepted this computer's debugging key."""
    SEVERAL_PHONES = "several_phones"
    """No serial is set, and more than one phone is attached."""
    AUTOMATION_FAILED = "automation_failed"
    """The uiautomator2 server did not start or stopped working. Another tool may hold its place."""
    APP_MISSING = "app_missing"
    LOCKED = "locked"
    PIN_FAILED = "pin_failed"
    """The PIN in the settings did not open the phone, or there was no pad to type it on."""
    IN_USE = "in_use"
    TAKEN_OVER = "taken_over"
    UNREADABLE = "unreadable"
    RENAMED = "renamed"
    """The box to type in, or Send, is on screen under an unknown id. The detail says which."""
    BLOCKED = "blocked"
    """A dialog, or an update, login or app-lock screen, needs a person."""


class PhoneFailure(DeskhandError):
    """The detail is one line of English, and never holds anyone's message."""

    def __init__(self, trouble: FailureCode, detail: str, reason: str = "") -> None:
        super().__init__(detail)
        self.trouble = trouble
        self.detail = detail
        self.reason = reason
        """Which blocker, unreadable screen or refusal it was, where that is known."""
        self.screenshot = b""
        """A JPEG of that screen."""


def check_input_allowed(answer: str) -> None:
    """Raises if this is Android's refusal of a tap or a key."""
    if "INJECT_EVENTS" in answer:
        raise PhoneFailure(
            FailureCode.AUTOMATION_FAILED,
            "The phone refuses taps over adb. On Xiaomi, Redmi and Poco, "
            'turn on "USB debugging (Security settings)" in Developer options',
            INPUT_REFUSED,
        )
