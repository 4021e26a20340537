"""Checks of one phone, from adb to WhatsApp's screens. The first that fails ends them."""

import asyncio
import re
import shlex
from dataclasses import dataclass
from functools import partial

from agent.language import Sentence
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.doctor.behaviour import check_behaviour, check_device, check_wake, dump_cost, pin_pad, typing
from gateway.doctor.findings import Finding, public_finding
from gateway.doctor.remedies import FOR_PHONES
from gateway.doctor.screens import ScreenChecks
from gateway.phone.device import LAUNCHER_INTENT, Device
from gateway.phone.failure import INPUT_REFUSED, NO_PIN_PAD, FailureCode, PhoneFailure
from gateway.phone.phones import Phones
from gateway.phone.recording import MAX_CALLS, recording
from gateway.phone.scrubbing import codes_of
from gateway.phone.session import borrow
from gateway.phone.settings import PhoneSettings
from gateway.phone.state import PhoneState
from gateway.whatsapp.android.app import App
from gateway.whatsapp.android.screens.read import read_own_ids
from gateway.whatsapp.store.store import WhatsAppStore

NEEDS_THE_OWNER = ("lock", "in use")
"""The checks whose failure the owner can fix at once if the phone is near."""

_NEWEST_VERSION = (2, 26)
_CAPTURED_LANGUAGES = ("en", "pt")
_ROUND_PATIENCE_SECONDS = 40

_REMEDIES: dict[str, tuple[str, str]] = {
    FailureCode.UNREACHABLE: ("adb", Sentence(FOR_PHONES[FailureCode.UNREACHABLE])),
    FailureCode.UNAUTHORISED: ("authorisation", Sentence(FOR_PHONES[FailureCode.UNAUTHORISED])),
    FailureCode.SEVERAL_PHONES: ("adb", Sentence(FOR_PHONES[FailureCode.SEVERAL_PHONES])),
    FailureCode.AUTOMATION_FAILED: ("automation", Sentence(FOR_PHONES[FailureCode.AUTOMATION_FAILED])),
    INPUT_REFUSED: ("automation", Sentence("Turn that switch on, and run `deskhand doctor --now`.")),
    FailureCode.APP_MISSING: (
        "whatsapp",
        Sentence("Install it, or choose the other app with `deskhand setup phone`."),
    ),
    FailureCode.LOCKED: (
        "lock",
        Sentence("Unlock it, and run `deskhand doctor --now`. See also: deskhand setup phone"),
    ),
    NO_PIN_PAD: (
        "lock",
        Sentence("Unlock it by hand, and give the id of its PIN pad as pin_entry in whatsapp-ids.json."),
    ),
    FailureCode.PIN_FAILED: ("lock", Sentence("Unlock it by hand. To correct the PIN: deskhand setup phone")),
    FailureCode.IN_USE: (
        "in use",
        Sentence("Its screens were not checked. Put it down, and run `deskhand doctor --now`."),
    ),
    FailureCode.TAKEN_OVER: ("in use", Sentence("Leave it alone while `deskhand doctor --now` runs.")),
    FailureCode.BLOCKED: ("whatsapp", Sentence("Open WhatsApp on the phone, and deal with what it shows.")),
}
_OTHERWISE = ("screens", Sentence("Open WhatsApp's chat list, and report a `deskhand phone capture` of it."))
_NEVER_TRIED = Sentence(
    "The disappearing-messages sheet and banners, which need someone to write at the right moment"
)


@dataclass(frozen=True)
class Examination:
    phone: str
    send_test: bool = False
    now: bool = False
    """The owner has handed the phone over, so their last touch is no reason to wait."""
    number: str = ""
    """The phone's own WhatsApp number, for the file test."""


async def examine_phone(
    examination: Examination, settings: PhoneSettings, home: Home, phones: Phones, store: WhatsAppStore
) -> list[Finding]:
    findings: list[Finding] = []
    try:
        device = await phones.device(examination.phone, settings)
        findings += [
            Finding("adb", "ok", Sentence("Connected to {address}", address=device.address)),
            public_finding("authorisation", "ok", Sentence("The phone trusts this computer")),
            await check_device(device),
        ]
        findings += await _check_app(device, settings.package)
        findings += await check_behaviour(device, settings.package)
        await _wait_for_round(device)
        try:
            await _check_screens(examination, settings, home, device, store, findings)
        finally:
            device.lock.release()
    except PhoneFailure as failure:
        check, remedy = _REMEDIES.get(failure.reason) or _REMEDIES.get(failure.trouble, _OTHERWISE)
        only_busy = check == "in use" and not examination.send_test
        codes = ", ".join(codes_of(failure))
        findings.append(Finding(check, "warn" if only_busy else "fail", failure.detail, remedy, public=codes))
    except DeskhandError as error:
        findings.append(Finding("config", "fail", str(error), Sentence("Fix that file, or delete it.")))
    return findings


async def _check_app(device: Device, package: str) -> list[Finding]:
    version = re.search(r"versionName=((\d+)\.(\d+)[\d.]*)", await device.read(f"dumpsys package {package}"))
    if not version:
        raise PhoneFailure(
            FailureCode.APP_MISSING, Sentence("{package} is not installed on the phone", package=package)
        )
    locales = await device.read("getprop persist.sys.locale; getprop ro.product.locale")
    locale = next(iter(locales.split()), "unknown")
    app, language = f"{package} {version[1]}", public_finding("language", "ok", locale)
    if locale.partition("-")[0] not in _CAPTURED_LANGUAGES:
        untested = Sentence(
            "{locale}: untested on real screens. They are read by id, not by their words", locale=locale
        )
        language = public_finding(
            "language", "warn", untested, Sentence("Make sure with `deskhand doctor --send-test`.")
        )
    if (int(version[2]), int(version[3])) > _NEWEST_VERSION:
        untested = Sentence(
            "{app} is untested: it is newer than {version}",
            app=app,
            version=".".join(map(str, _NEWEST_VERSION)),
        )
        return [
            public_finding(
                "whatsapp", "warn", untested, Sentence("Make sure with `deskhand doctor --send-test`.")
            ),
            language,
        ]
    return [public_finding("whatsapp", "ok", app), language]


async def _wait_for_round(device: Device) -> None:
    try:
        await asyncio.wait_for(device.lock.acquire(), _ROUND_PATIENCE_SECONDS)
    except TimeoutError:
        raise PhoneFailure(FailureCode.IN_USE, Sentence("Deskhand is still at work on the phone")) from None


async def _check_screens(
    examination: Examination,
    settings: PhoneSettings,
    home: Home,
    device: Device,
    store: WhatsAppStore,
    findings: list[Finding],
) -> None:
    ids = read_own_ids(home)
    package, power = settings.package, await device.read("dumpsys power")
    keyboard = (await device.read("settings get secure default_input_method")).rpartition("/")[0]
    read_at = device.clock.now()
    state, notifications = await device.survey(package)
    device.pin.pad_ids = ids.pin_entry
    if examination.now:
        device.touched_at = device.clock.now()
    with recording(package, most_screens=MAX_CALLS) as record:
        try:
            async with borrow(device, state, read_at, partial(_close_chats, device, package)) as session:
                wake = check_wake(power, await device.read("dumpsys power"))
                findings += [_lock(state, settings), wake, pin_pad(record, ids, package)]
                screen_checks = ScreenChecks(
                    App(session, package, ids), home, store, examination.phone, notifications, findings
                )
                await screen_checks.run(examination.send_test, examination.number)
        except PhoneFailure as failure:
            if failure.trouble is FailureCode.PIN_FAILED:
                findings.append(pin_pad(record, ids, package))
            raise
    findings += [*typing(record, ids, keyboard), dump_cost(record)]
    findings += [public_finding("not tried", "skip", _NEVER_TRIED), screen_checks.not_checked()]


async def _close_chats(device: Device, package: str) -> None:
    """After a wake or a normal launch, WhatsApp could reopen inside a chat and mark it read."""
    if launcher := await device.launcher_activity(package):
        await device.shell(f"am start {LAUNCHER_INTENT} -n {shlex.quote(launcher)} --activity-clear-task")


def _lock(state: PhoneState, settings: PhoneSettings) -> Finding:
    if not state.secure:
        return public_finding("lock", "ok", Sentence("No PIN is in the way"))
    if settings.pin:
        return public_finding("lock", "ok", Sentence("Deskhand has a PIN for it"))
    if settings.link:
        return public_finding("lock", "ok", Sentence("While it is locked, replies go by the link"))
    detail = Sentence("While it is locked, messages reach you, but replies wait")
    remedy = Sentence(
        "If you carry it: deskhand phone link ADDRESS. To give Deskhand the PIN: deskhand setup phone"
    )
    return public_finding("lock", "warn", detail, remedy)
