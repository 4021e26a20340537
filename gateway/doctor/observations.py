"""What the doctor's own calls and screens showed of the phone's habits."""

import re
from collections.abc import Iterator
from contextlib import suppress
from statistics import median

from gateway.doctor.findings import Finding, public_finding
from gateway.doctor.habits import REPORT_IT
from gateway.phone.dump import Node, UnreadableDump, all_of, read_windows, short_id
from gateway.phone.recording import DUMP, UNLOCKING, Recording
from gateway.phone.scrubbing import RESOURCE_ID
from gateway.whatsapp.android.screens.ids import Ids

_PAD_ID = re.compile(r"(?:\w*_)?pin(?:[A-Z_]\w*)?|[a-z]\w*Pin\w*|passwordEntry", re.ASCII)


def pin_pad(record: Recording, ids: Ids, package: str) -> Finding:
    """The ids on the screens that came before WhatsApp's first, and before any digit was typed."""
    found: dict[str, None] = {}
    for _, windows in _screens(record):
        if any(window.package == package for window in windows):
            break
        for node in all_of(windows).nodes:
            is_an_id = re.fullmatch(rf"{RESOURCE_ID}|\w+", node.resource_id, re.ASCII)
            if is_an_id and (node.id in ids.pin_entry or _PAD_ID.fullmatch(node.id)):
                found[node.id] = None
    if not found:
        return public_finding("pin pad", "skip", "Not checked: no PIN pad with a known id came up")
    typed = any(call.name == UNLOCKING for call in record.calls)
    return public_finding("pin pad", "ok", f"Has {', '.join(found)}{'' if typed else '. No digit was typed'}")


def dump_cost(record: Recording) -> Finding:
    dumps = [call for call in record.calls if call.name == DUMP]
    good = [call for call in dumps if call.answer]
    if not good:
        return public_finding("screen dump", "skip", "Not measured: the phone gave none")
    seconds, size = median(each.seconds or 0 for each in good), max(each.answer or 0 for each in good)
    detail = f"Median {seconds:.2f} s over {len(good)}, up to {size / 1000:.0f} KB"
    if failed := len(dumps) - len(good):
        return public_finding("screen dump", "warn", f"{detail}. {failed} more failed", REPORT_IT)
    return public_finding("screen dump", "ok", detail)


def typing(record: Recording, ids: Ids, keyboard: str) -> list[Finding]:
    """`keyboard` is the package of the phone's keyboard."""
    typed = next((call for call in record.calls if call.name == "setText" and call.answer), None)
    if not typed:
        detail = "Not checked, nor whether Send is found by its id: only the send test types"
        return [public_finding("keyboard", "skip", detail)]
    shown = [
        (number > typed.number, any(window.package == keyboard for window in windows))
        for number, windows in _screens(record)
    ]
    was_up = [is_up for is_later, is_up in shown if not is_later][-1:] == [True]
    if was_up or not keyboard:
        why = "it was up already" if was_up else "the phone does not name its keyboard"
        rising = public_finding("keyboard", "skip", f"Not checked: {why}")
    else:
        rose = (True, True) in shown
        rising = public_finding("keyboard", "ok", f"{'Rose' if rose else 'Not seen'} after the text was set")
    taps = [
        call.answer
        for call in record.calls
        if call.name == "click"
        and isinstance(selector := call.arguments[0], dict)
        and short_id(selector.get("resourceId", "")) in ids.send_button
    ]
    if any(taps):
        return [rising, public_finding("send button", "ok", "Found by its id, and tapped")]
    if taps:
        return [rising, public_finding("send button", "warn", "Not found by its id", REPORT_IT)]
    return [rising, public_finding("send button", "skip", "Not checked: it was not tapped by its id")]


def _screens(record: Recording) -> Iterator[tuple[int, list[Node]]]:
    for number, xml in record.screens:
        with suppress(UnreadableDump):
            yield number, read_windows(xml, {})
