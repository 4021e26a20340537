"""Unlocking with the owner's PIN. Wrong tries can wipe a phone, so each is on record before it is made."""

import asyncio
import hashlib
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from pydantic import SecretStr

from agent.store.database import Database
from gateway.phone.dump import PIN_FIELDS, SYSTEM_PACKAGES, Node, UnreadableDump, read_windows
from gateway.phone.failure import PhoneFailure, Trouble
from gateway.phone.state import PhoneState

if TYPE_CHECKING:
    from gateway.phone.loan import Loan

_KEYCODE_0, _KEYCODE_ENTER = 7, 66
_PATIENT = (0, 0.05, 0.1, 0.2, 0.4, 0.8, 1.5)
_BRIEF = (0.2, 0.3, 0.5)


class Pin:
    """One device's. The names that share the device share it."""

    def __init__(self, serial: str, database: Database) -> None:
        self._serial = serial
        self._database = database
        self._by_name: dict[str, SecretStr | None] = {}
        self.opened = False
        """The phone is unlocked by our doing, now or before a crash, and has to be locked again."""

    def set(self, name: str, pin: SecretStr | None) -> None:
        self._by_name[name] = pin

    @property
    def is_set(self) -> bool:
        return bool(self._digits)

    async def may_unlock(self, state: PhoneState) -> bool:
        """Whether the phone needs its PIN and one is set. Raises if that one has been tried in vain."""
        row = await self._database.one("SELECT * FROM pin_attempts WHERE serial = ?", [self._serial])
        self.opened = bool(row and row["opened"]) and not state.needs_pin
        if not state.needs_pin:
            # Only a phone that says it is unlocked clears a failure.
            if row and not row["opened"] and state.keyguard_showing is False:
                await self._forget()
            return False
        if self.is_set and row and not row["opened"] and row["digest"] == await self._digest():
            raise _refused("It is not tried again until you unlock the phone or change the setting")
        return self.is_set

    async def enter(self, loan: "Loan") -> None:
        """On a phone that was woken and asked to unlock."""
        digits = self._digits
        await self._database.run(
            "REPLACE INTO pin_attempts VALUES (?, ?, 0)", [self._serial, await self._digest()]
        )
        try:
            field = await _await_pad(loan, _PATIENT, showing=True)
            state = None if field else await loan.state()
        except BaseException:
            await self._forget()
            raise
        if state and not state.needs_pin:
            await self._forget()
            if state.trusted:
                return
            # A face or a finger opened it.
            raise loan.yield_to_owner()
        if field is None or "•" in field.text:
            raise _refused("The lock screen showed no empty PIN field, so nothing was typed")
        # A face or a finger can unlock the phone at any moment, and the rest would be typed into an app.
        for digit in digits:
            if not _pin_field(await loan.dump(checking_for_owner=True)):
                raise loan.yield_to_owner()
            await loan.press_code(_KEYCODE_0 + int(digit))
        # Some phones take the PIN at its last digit.
        if await _await_pad(loan, _BRIEF, showing=False):
            await loan.press_code(_KEYCODE_ENTER)
        for pause in _PATIENT:
            await loan.clock.sleep(pause)
            is_open = not (await loan.state()).needs_pin
            loan.claim_activity()
            if is_open:
                self.opened = True
                await self._database.run(
                    "UPDATE pin_attempts SET opened = 1 WHERE serial = ?", [self._serial]
                )
                return
        raise _refused("The phone did not take it")

    async def note_given_back(self) -> None:
        if self.opened:
            self.opened = False
            await self._forget()

    @property
    def _digits(self) -> str:
        pins = (pin for _, pin in sorted(self._by_name.items()) if pin)
        return next((pin.get_secret_value() for pin in pins), "")

    async def _digest(self) -> bytes:
        return await asyncio.to_thread(_slow_digest, self._digits, self._serial)

    async def _forget(self) -> None:
        await self._database.run("DELETE FROM pin_attempts WHERE serial = ?", [self._serial])


async def _await_pad(loan: "Loan", pauses: tuple[float, ...], *, showing: bool) -> Node | None:
    """The PIN's field, as it is when it has come or gone or patience has run out."""
    field = None
    for pause in pauses:
        await loan.clock.sleep(pause)
        field = _pin_field(await loan.dump(checking_for_owner=False))
        # Waking and unlocking are stamped as activity when they finish.
        loan.claim_activity()
        if bool(field) == showing:
            break
    return field


def _pin_field(xml: str) -> Node | None:
    with suppress(UnreadableDump):
        for window in read_windows(xml, {}):
            if window.package in SYSTEM_PACKAGES and (field := window.part().find(PIN_FIELDS)):
                return field
    return None


@lru_cache(maxsize=16)
def _slow_digest(digits: str, serial: str) -> bytes:
    """Enough to notice a change of PIN, and too short to single out one of six digits or more."""
    return hashlib.pbkdf2_hmac("sha256", digits.encode(), serial.encode(), 50_000, 2)


def _refused(detail: str) -> PhoneFailure:
    return PhoneFailure(Trouble.PIN_FAILED, detail)
