"""Checks how this phone behaves in the ways that phones differ. The checks change nothing on it."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from statistics import median

from agent.language import Sentence
from gateway.doctor.findings import Finding, public_finding
from gateway.phone.device import Device
from gateway.phone.dump import Node, UnreadableDump, all_of, read_windows, short_id
from gateway.phone.notifications import Notifications, of_app, read_notifications
from gateway.phone.recording import DUMP, UNLOCKING, Recording
from gateway.phone.scrubbing import RESOURCE_ID
from gateway.phone.state import read_state
from gateway.whatsapp.android.screens.ids import Ids

REPORT_IT = Sentence("Upgrade Deskhand, or report it with `deskhand doctor --report report.zip`.")

_PROPERTIES = ("product.manufacturer", "product.model", "build.version.release", "build.version.sdk")
_TO_GET_A_NOTIFICATION = Sentence("Have someone write to this phone, leave it unread, and run this again.")
_TAGS = {
    "jid": "the hash of a phone number's jid",
    "lid": "the hash of an @lid shortcut",
    "neither": "not the hash of the shortcut",
}

_PAD_ID = re.compile(r"(?:\w*_)?pin(?:[A-Z_]\w*)?|[a-z]\w*Pin\w*|passwordEntry", re.ASCII)


async def check_device(device: Device) -> Finding:
    values = [(await device.read(f"getprop ro.{name}")).strip() for name in _PROPERTIES]
    maker, model, android, api = (
        each if re.fullmatch(r"[\w .()+-]{1,40}", each) else "unknown" for each in values
    )
    detail = f"{maker} {model}, Android {android} (API {api})"
    return public_finding("device", "ok", detail)


async def check_behaviour(device: Device, package: str) -> list[Finding]:
    # Neither of these two dumps holds anyone's words.
    whole = await device.read("dumpsys notification")
    narrowed = await device.read(f"dumpsys notification --package {package}")
    ours = await device.notifications(package)
    return [
        _notifications(ours, read_notifications(whole)),
        _tags(ours),
        _package_filter(whole, narrowed, package),
        _home_app(await device.home_app()),
        _screen_timeout(await device.read("dumpsys power")),
        _direct_open(
            await device.read(f"cmd package resolve-activity -n {package}/com.whatsapp.Conversation")
        ),
    ]


def _notifications(ours: Notifications, everyones: Notifications) -> Finding:
    check = "notifications"
    if problem := ours.problem or everyones.problem:
        return public_finding(
            check, "fail", Sentence("{problem}, so messages may be noticed late", problem=problem), REPORT_IT
        )
    chats = [each for each in ours if each.jid or each.messages]
    if not chats:
        detail = Sentence("Not proved: no WhatsApp message is among the phone's notifications")
        return public_finding(check, "skip", detail, _TO_GET_A_NOTIFICATION)
    if wordless := sum(not each.messages for each in chats):
        detail = Sentence(
            "{wordless} of {count} have no words that can be read, so they cannot be relayed",
            wordless=wordless,
            count=len(chats),
        )
        remedy = Sentence(
            "Turn on WhatsApp's notification previews. If they are on: {report_it}", report_it=REPORT_IT
        )
        return public_finding(check, "warn", detail, remedy)
    if unnamed := sum(not each.jid for each in chats):
        return public_finding(
            check,
            "warn",
            Sentence("{unnamed} of {count} do not say which chat", unnamed=unnamed, count=len(chats)),
            REPORT_IT,
        )
    return public_finding(
        check, "ok", Sentence("Read {count} of WhatsApp's, each with its chat and words", count=len(chats))
    )


def _tags(ours: Notifications) -> Finding:
    kinds = Counter(kind for each in ours if each.direct and (kind := each.tag_hashes))
    if not kinds:
        return public_finding("chat tags", "skip", Sentence("Not checked: no direct chat has a notification"))
    return public_finding(
        "chat tags", "ok", "; ".join(f"{count} with {_TAGS[kind]}" for kind, count in kinds.items())
    )


def _package_filter(whole: str, narrowed: str, package: str) -> Finding:
    check, before, after = "app filter", read_notifications(whole), read_notifications(narrowed)
    sizes = Sentence("{part:.0f} of {whole:.0f} KB", part=len(narrowed) / 1000, whole=len(whole) / 1000)
    if of_app(package, before) and not of_app(package, after):
        remedy = Sentence(
            "Run this again, in case they were just read. If it stays: {report_it}", report_it=REPORT_IT
        )
        return public_finding(
            check, "warn", Sentence("--package left out WhatsApp's own notifications"), remedy
        )
    if _has_other_apps(after, package):
        return public_finding(
            check, "ok", Sentence("--package is ignored, so each look costs more: {sizes}", sizes=sizes)
        )
    if _has_other_apps(before, package):
        return public_finding(
            check, "ok", Sentence("--package narrows the notification dump to {sizes}", sizes=sizes)
        )
    return public_finding(
        check, "skip", Sentence("Not checked: no other app has a notification to leave out")
    )


def _has_other_apps(notifications: Notifications, package: str) -> bool:
    return any(package not in (each.package or package) for each in notifications)


def _home_app(package: str | None) -> Finding:
    # Android names its own chooser when no launcher is the default.
    if package in (None, "android"):
        remedy = Sentence("Choose a home app in the phone's settings, under Default apps.")
        return public_finding("home app", "warn", Sentence("Android names none"), remedy)
    return public_finding("home app", "ok", str(package))


def _screen_timeout(power: str) -> Finding:
    if seconds := read_state(power).timeout_seconds:
        return public_finding(
            "screen off", "ok", Sentence("After {seconds:.0f} s without a touch", seconds=seconds)
        )
    return public_finding("screen off", "skip", Sentence("Not checked: the phone does not print its timeout"))


def _direct_open(resolved: str) -> Finding:
    check = "direct open"
    if not (found := re.search(r"\bexported=(true|false)\b", resolved)):
        return public_finding(check, "skip", Sentence("Not checked: Android does not describe .Conversation"))
    if found[1] == "true":
        return public_finding(check, "ok", Sentence("Allowed (.Conversation is exported)"))
    return public_finding(check, "ok", Sentence("Not allowed (.Conversation is not exported)"))


def check_wake(*power_dumps: str) -> Finding:
    """A later touch overwrites the time of the wake, so this needs a dump from before any touch."""
    for power in power_dumps:
        state = read_state(power)
        activity, wake = state.activity_stamp, state.wake_stamp
        if activity is None or not wake:
            continue
        if activity == wake:
            return public_finding("wake", "ok", Sentence("The last wake was stamped as user activity"))
        if activity < wake:
            return public_finding("wake", "ok", Sentence("The last wake was not stamped as user activity"))
    return public_finding("wake", "skip", Sentence("Not checked: a touch or a key came after the last wake"))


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
        return public_finding("pin pad", "skip", Sentence("Not checked: no PIN pad with a known id came up"))
    if any(call.name == UNLOCKING for call in record.calls):
        return public_finding("pin pad", "ok", Sentence("Has {ids}", ids=", ".join(found)))
    return public_finding("pin pad", "ok", Sentence("Has {ids}. No digit was typed", ids=", ".join(found)))


def dump_cost(record: Recording) -> Finding:
    dumps = [call for call in record.calls if call.name == DUMP]
    good = [call for call in dumps if call.answer]
    if not good:
        return public_finding("screen dump", "skip", Sentence("Not measured: the phone gave none"))
    seconds, size = median(each.seconds or 0 for each in good), max(each.answer or 0 for each in good)
    detail = Sentence(
        "Median {seconds:.2f} s over {count}, up to {size:.0f} KB",
        seconds=seconds,
        count=len(good),
        size=size / 1000,
    )
    if failed := len(dumps) - len(good):
        return public_finding(
            "screen dump",
            "warn",
            Sentence("{detail}. {failed} more failed", detail=detail, failed=failed),
            REPORT_IT,
        )
    return public_finding("screen dump", "ok", detail)


def typing(record: Recording, ids: Ids, keyboard: str) -> list[Finding]:
    """`keyboard` is the package of the phone's keyboard."""
    typed = next((call for call in record.calls if call.name == "setText" and call.answer), None)
    if not typed:
        detail = Sentence("Not checked, nor whether Send is found by its id: only the send test types")
        return [public_finding("keyboard", "skip", detail)]
    shown = [
        (number > typed.number, any(window.package == keyboard for window in windows))
        for number, windows in _screens(record)
    ]
    was_up = [is_up for is_later, is_up in shown if not is_later][-1:] == [True]
    if was_up:
        rising = public_finding("keyboard", "skip", Sentence("Not checked: it was up already"))
    elif not keyboard:
        rising = public_finding(
            "keyboard", "skip", Sentence("Not checked: the phone does not name its keyboard")
        )
    elif (True, True) in shown:
        rising = public_finding("keyboard", "ok", Sentence("Rose after the text was set"))
    else:
        rising = public_finding("keyboard", "ok", Sentence("Not seen after the text was set"))
    taps = [
        call.answer
        for call in record.calls
        if call.name == "click"
        and isinstance(selector := call.arguments[0], dict)
        and short_id(selector.get("resourceId", "")) in ids.send_button
    ]
    if any(taps):
        return [rising, public_finding("send button", "ok", Sentence("Found by its id, and tapped"))]
    if taps:
        return [rising, public_finding("send button", "warn", Sentence("Not found by its id"), REPORT_IT)]
    return [
        rising,
        public_finding("send button", "skip", Sentence("Not checked: it was not tapped by its id")),
    ]


def _screens(record: Recording) -> Iterator[tuple[int, list[Node]]]:
    for number, xml in record.screens:
        with suppress(UnreadableDump):
            yield number, read_windows(xml, {})
