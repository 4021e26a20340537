"""Each phone's last failed round, kept in the home for `deskhand doctor --report`. It is stored scrubbed."""

import asyncio
import json
import logging
import math
import zlib
from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path
from typing import Any

from agent.system.clock import DAY
from agent.system.files import write_private
from agent.system.home import Home
from gateway.phone.dump import UnreadableDump
from gateway.phone.failure import FailureCode, PhoneFailure
from gateway.phone.recording import Recording
from gateway.phone.scrubbing import scrubbed_call, scrubbed_error
from gateway.whatsapp.android.screens.export import without_personal_text
from gateway.whatsapp.android.screens.ids import Ids

log = logging.getLogger(__name__)

FAILED_ROUNDS = "failed-round-*.json"

_EVERYDAY = (FailureCode.IN_USE, FailureCode.TAKEN_OVER, FailureCode.LOCKED)


class _Weight(IntEnum):
    """How much a failure matters. A busy or locked phone fails often, and must not replace a real fault."""

    NOT_STARTED = 0
    INTERRUPTED = 1
    FAULT = 2


async def keep_failed_round(
    home: Home, phone: str, record: Recording, failure: BaseException | None, ids: Ids, now: float
) -> None:
    try:
        await asyncio.to_thread(_keep, home, phone, record, failure, ids, now)
    except Exception:
        # The round's own outcome must still reach the owner.
        log.exception("The record of a failed round could not be kept")


def read_failed_round(path: Path) -> dict[str, Any] | None:
    """None if there is none, or it is damaged."""
    try:
        stored = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    match stored:
        case {"at": int(), "weight": int(), "failures": list(), "calls": list(), "screens": list()}:
            return dict(stored)
    return None


def drop_failed_rounds(home: Home, before: float = math.inf) -> None:
    for path in home.root.glob(FAILED_ROUNDS):
        if (stored := read_failed_round(path)) is None or stored["at"] < before:
            path.unlink(missing_ok=True)


def failed_round_path(home: Home, phone: str) -> Path:
    return home.root / FAILED_ROUNDS.replace("*", f"{zlib.crc32(phone.encode()):08x}")


def _keep(
    home: Home, phone: str, record: Recording, failure: BaseException | None, ids: Ids, now: float
) -> None:
    calls, screens, errors = list(record.calls), list(record.screens), []
    if fault := record.fault:
        calls, screens, errors = fault.calls + calls, fault.screens + screens, [fault.failure]
    failures = [scrubbed_error(each) for each in dict.fromkeys([*errors, failure]) if each]
    weight, path = _weight(failure, record), failed_round_path(home, phone)
    if weight < _Weight.FAULT and (stored := read_failed_round(path)) and abs(now - stored["at"]) < DAY:
        is_repeat = weight is _Weight.NOT_STARTED and stored["failures"] == failures
        if weight < stored["weight"] or is_repeat:
            return
    scrubbed = {
        "at": round(now),
        "weight": weight,
        "failures": failures,
        "calls": [scrubbed_call(call) for call in {call.number: call for call in calls}.values()],
        "screens": _scrubbed_screens(dict(screens).items(), ids),
    }
    write_private(path, json.dumps(scrubbed))


def _weight(failure: BaseException | None, record: Recording) -> _Weight:
    if (
        record.fault
        or not isinstance(failure, PhoneFailure)
        or failure.trouble is FailureCode.AUTOMATION_FAILED
    ):
        return _Weight.FAULT
    if not record.screens:
        return _Weight.NOT_STARTED
    return _Weight.INTERRUPTED if failure.trouble in _EVERYDAY else _Weight.FAULT


def _scrubbed_screens(screens: Iterable[tuple[int, str]], ids: Ids) -> list[dict[str, Any]]:
    scrubbed: list[dict[str, Any]] = []
    for number, xml in screens:
        try:
            scrubbed.append({"call": number, "xml": without_personal_text(xml, ids)})
        except UnreadableDump as error:
            scrubbed.append({"call": number, "unreadable": str(error)})
    return scrubbed
