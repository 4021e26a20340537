"""Unlocking with the owner's PIN. Wrong tries can wipe a phone, so each is recorded before it is typed."""

import asyncio
import hashlib
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from pydantic import SecretStr

from agent.store.database import Database
from gateway.phone.dump import PIN_FIELDS, PIN_IDS, SYSTEM_PACKAGES, Names, Node, UnreadableDump, read_windows
from gateway.phone.failure import NO_PIN_PAD, FailureCode, PhoneFailure
from gateway.phone.state import PhoneState

if TYPE_CHECKING:
    from gateway.phone.session import ScreenSession

_KEYCODE_0, _KEYCODE_ENTER = 7, 66
_LONGEST_PIN = 16
_PATIENT = (0, 0.05, 0.1, 0.2, 0.4, 0.8, 1.5)
_BRIEF = (0.2, 0.3, 0.5)
# A request to unlock that comes just after the wake can be lost, so it is repeated in the longer pauses.
_REPEAT_AFTER = 0.2


class Pin:
    """The PIN of one device. All names of that device share it."""

    def __init__(self, serial: str, database: Database) -> None:
        self._serial = serial
        self._database = database
        self._by_name: dict[str, SecretStr | None] = {}
        self.pad_ids: Names = PIN_IDS
        """What marks the PIN pad, with any ids that the owner has added."""
        self.opened = False
        """Deskhand unlocked the phone, now or before a crash, and has to lock it again."""

    def set(self, name: str, pin: SecretStr | None) -> None:
        self._by_name[name] = pin

    @property
    def is_set(self) -> bool:
        return bool(self._digits)

    async def may_unlock(self, state: PhoneState) -> bool:
        """Whether the phone needs its PIN and one is set. Raises if that PIN has already failed."""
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

    async def enter(self, session: "ScreenSession") -> None:
        """Type the PIN. The phone must already be awake and asked to unlock."""
        digits, digest = self._digits, await self._digest()
        await self._forget()
        pad = await self._raise_pad(session)
        if pad is None:
            return
        if pad.id not in PIN_FIELDS or "•" in pad.text:
            # Digits left on the pad would make the right PIN a wrong one.
            await self._check_pad(session)
            await session.delete_characters(_LONGEST_PIN)
        for place, digit in enumerate(digits):
            pad = await self._check_pad(session)
            if place == 0:
                if "•" in pad.text:
                    raise _no_pad("The PIN field could not be cleared, so nothing was typed")
                await self._database.run("REPLACE INTO pin_attempts VALUES (?, ?, 0)", [self._serial, digest])
            await session.press_code(_KEYCODE_0 + int(digit))
        # Some phones take the PIN at its last digit.
        if await self._pad_stays(session):
            await session.press_code(_KEYCODE_ENTER)
        for pause in _PATIENT:
            await session.clock.sleep(pause)
            is_open = not (await session.state()).needs_pin
            session.claim_activity()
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

    async def _raise_pad(self, session: "ScreenSession") -> Node | None:
        """None if Extend Unlock opened the phone without it."""
        for pause in _PATIENT:
            if pad := await self._pad_after(session, pause):
                return pad
            if pause >= _REPEAT_AFTER:
                await session.dismiss_lock_screen()
        state = await session.state()
        if state.needs_pin:
            raise _no_pad("The lock screen showed no PIN pad that I know, so nothing was typed")
        if state.trusted:
            return None
        # A face or a finger opened it.
        raise session.yield_to_owner()

    async def _check_pad(self, session: "ScreenSession") -> Node:
        """A face or a finger can unlock the phone at any moment, and the next key would go to an app."""
        if pad := self._pad_in(await session.dump(checking_for_owner=True)):
            return pad
        raise session.yield_to_owner()

    async def _pad_stays(self, session: "ScreenSession") -> bool:
        for pause in _BRIEF:
            if not await self._pad_after(session, pause):
                return False
        return True

    async def _pad_after(self, session: "ScreenSession", pause: float) -> Node | None:
        await session.clock.sleep(pause)
        xml = await session.dump(checking_for_owner=False)
        # Waking and unlocking are stamped as activity when they finish.
        session.claim_activity()
        return self._pad_in(xml)

    def _pad_in(self, xml: str) -> Node | None:
        with suppress(UnreadableDump):
            for window in read_windows(xml, {}):
                if window.package in SYSTEM_PACKAGES and (pad := window.part().find(self.pad_ids)):
                    return pad
        return None

    @property
    def _digits(self) -> str:
        pins = (pin for _, pin in sorted(self._by_name.items()) if pin)
        return next((pin.get_secret_value() for pin in pins), "")

    async def _digest(self) -> bytes:
        return await asyncio.to_thread(_slow_digest, self._digits, self._serial)

    async def _forget(self) -> None:
        await self._database.run("DELETE FROM pin_attempts WHERE serial = ?", [self._serial])


@lru_cache(maxsize=16)
def _slow_digest(digits: str, serial: str) -> bytes:
    """Long enough to notice a new PIN, but too short to identify a PIN of six digits or more."""
    return hashlib.pbkdf2_hmac("sha256", digits.encode(), serial.encode(), 50_000, 2)


def _no_pad(detail: str) -> PhoneFailure:
    return PhoneFailure(FailureCode.PIN_FAILED, detail, NO_PIN_PAD)


def _refused(detail: str) -> PhoneFailure:
    return PhoneFailure(FailureCode.PIN_FAILED, detail)
