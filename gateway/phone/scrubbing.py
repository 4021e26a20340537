"""Device calls and errors for a bug report. Only what is known to be harmless is kept."""

import re
import traceback
from itertools import groupby
from typing import Any

from gateway.phone.failure import FailureCode, PhoneFailure
from gateway.phone.recording import SHELL, RecordedCall

REPLACED = "[replaced]"
RESOURCE_ID = r"[\w.]+:id/[\w.]+"

_SHELL_WORDS = re.compile(
    r"am|start|cmd|package|query-activities|resolve-activity|dumpsys|power|window|policy|trust|audio"
    r"|telephony\.registry|notification|activity|activities|input_method|grep|echo|time|ResumedActivity"
    r"|deskhand-next-part|getprop|settings|get|system|screen_off_timeout|input|keyevent|wm|dismiss-keyguard"
    r"|pkill|jid|KEYCODE_(?:WAKEUP|HOME|SLEEP|BACK)|-[acdefinpEF]|[;|]"
    r"|--(?:es|user|brief|components|noredact|package|activity-clear-task)"
    r"|android\.intent\.(?:action|category)\.(?:MAIN|VIEW|SENDTO|LAUNCHER|HOME)"
    r"|com\.whatsapp(?:\.w4b)?(?:/(?:com\.whatsapp)?\.(?:Main|Conversation))?"
)
_GESTURES = ("click", "swipe", "swipePoints")
_KEYS = ("back", "home", "enter")
_SELECTOR_IDS = re.compile(rf"{RESOURCE_ID}(?:\|{RESOURCE_ID})*", re.ASCII)
_JAVA_EXCEPTION = re.compile(r"\b[A-Z][A-Za-z]+(?:Exception|Error)\b")
_OUR_PACKAGES = ("gateway.", "agent.")
_MAX_CAUSES = 5


def scrubbed_call(call: RecordedCall) -> dict[str, Any]:
    if call.name == SHELL:
        arguments = [_command(str(each)) for each in call.arguments]
    else:
        arguments = [_argument(call.name, each) for each in call.arguments]
    return {
        "number": call.number,
        "at": round(call.began, 3),
        "call": call.name,
        "arguments": arguments,
        "seconds": call.seconds and round(call.seconds, 3),
        **({"error": scrubbed_error(call.error)} if call.error else {"answer": call.answer}),
    }


def scrubbed_error(error: BaseException) -> dict[str, Any]:
    """The error's text is left out, as it may be private. The line that raised it explains enough."""
    chain = [error]
    while len(chain) < _MAX_CAUSES and (cause := chain[-1].__cause__):
        chain.append(cause)
    places = [
        f"{module}.{frame.f_code.co_name}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (module := frame.f_globals.get("__name__", "")).startswith(_OUR_PACKAGES)
    ]
    codes = codes_of(error) if isinstance(error, PhoneFailure) else []
    return {"exceptions": [type(each).__name__ for each in chain], "codes": codes, "raised_at": places}


def codes_of(failure: PhoneFailure) -> list[str]:
    codes = [str(failure.trouble), *re.findall(r"\A[a-z_]+\Z", failure.reason)]
    if failure.trouble is FailureCode.AUTOMATION_FAILED:
        codes += _JAVA_EXCEPTION.findall(failure.detail)
    return codes


def _command(command: str) -> str:
    words = re.findall(r"[;|]|[^\s;|]+", command)
    runs = groupby(words, lambda word: bool(_SHELL_WORDS.fullmatch(word)))
    return " ".join(" ".join(run) if is_known else REPLACED for is_known, run in runs)


def _argument(method: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _condition(key, each) for key, each in value.items() if key != "mask" and each != []}
    if isinstance(value, list | tuple):
        return [_argument(method, each) for each in value]
    is_position = method in _GESTURES and isinstance(value, int | float)
    is_key = method == "pressKey" and value in _KEYS
    return value if is_position or is_key or isinstance(value, bool) else REPLACED


def _condition(key: str, value: Any) -> Any:
    is_id = key in ("resourceId", "resourceIdMatches") and _SELECTOR_IDS.fullmatch(str(value))
    return value if is_id or key == "instance" or isinstance(value, bool) else REPLACED
