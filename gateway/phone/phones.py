"""Finds the device that a phone's name refers to. Names of one device share its Device and its lock."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from agent.store.database import Database
from agent.system.clock import Clock
from gateway.phone import wireless
from gateway.phone.device import Device
from gateway.phone.failure import FailureCode, PhoneFailure
from gateway.phone.settings import PhoneSettings


class Phones:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._devices: dict[tuple[str | None, str], Device] = {}

    @classmethod
    @asynccontextmanager
    async def open(cls, database: Database, clock: Clock) -> AsyncIterator["Phones"]:
        await database.migrate("phone", Path(__file__).with_name("migrations"))
        phones = cls(database, clock)
        try:
            yield phones
        finally:
            for device in phones._devices.values():
                device.close()

    async def device(self, name: str, settings: PhoneSettings) -> Device:
        """Return the Device of a phone that is attached and has accepted this computer."""
        if not settings.adb:
            raise PhoneFailure(FailureCode.UNREACHABLE, f"The phone {name} has only a link, and no adb")
        await asyncio.to_thread(importlib.import_module, "gateway.phone.transport")
        from gateway.phone.transport import AdbTransport, attached

        server = settings.adb_server
        states = await asyncio.to_thread(attached, server)
        serial = settings.serial or await self._only_phone(name, states)
        if wireless.is_wireless(serial):
            address, serial = await self._find_wireless(name, server, serial)
        elif states.get(serial) == "device":
            address = serial
        else:
            raise not_there(serial, states)
        if (device := self._devices.get((server, serial))) is None:
            device = Device(serial, AdbTransport(server, address), self._database, self._clock)
            self._devices[server, serial] = device
        # Another name may be in the middle of a round, over the phone's other connection.
        elif device.address != address and not device.lock.locked():
            await device.move_to(AdbTransport(server, address))
        device.pin.set(name, settings.pin)
        return device

    async def _find_wireless(self, name: str, server: str | None, first_address: str) -> tuple[str, str]:
        from gateway.phone.transport import attached

        key = [name, first_address]
        known = await self._database.one(
            "SELECT serial, last_address FROM wireless_phones WHERE name = ? AND first_address = ?", key
        )
        serial, last_address = known or (None, first_address)
        found = await asyncio.to_thread(wireless.find, server, [last_address, first_address], serial)
        if found is None:
            raise not_there(last_address, await asyncio.to_thread(attached, server))
        if found != (last_address, serial):
            await self._database.run(
                "REPLACE INTO wireless_phones VALUES (?, ?, ?, ?)", [*key, found[1], found[0]]
            )
        return found

    async def is_same_device(self, name: str, old: PhoneSettings, server: str | None, address: str) -> bool:
        """Whether the device at this address is the one that the name stands for, by its hardware serial."""
        if wireless.is_wireless(address):
            found = await asyncio.to_thread(wireless.find, server, [address], None)
            address = found[1] if found else address
        rows = await self._database.all(
            """SELECT serial FROM remembered_phones WHERE name = ?1 AND ?2 IS NULL
               UNION SELECT serial FROM wireless_phones WHERE name = ?1 AND first_address = ?2""",
            [name, old.serial],
        )
        return address in (old.serial, *(row["serial"] for row in rows))

    async def forget(self, name: str) -> None:
        """Let this name stand for another device."""
        for table in ("remembered_phones", "wireless_phones"):
            await self._database.run(f"DELETE FROM {table} WHERE name = ?", [name])

    async def _only_phone(self, name: str, states: dict[str, str]) -> str:
        if row := await self._database.one("SELECT serial FROM remembered_phones WHERE name = ?", [name]):
            return str(row["serial"])
        if not states:
            raise PhoneFailure(FailureCode.UNREACHABLE, "No phone is attached")
        if len(states) > 1:
            choice = f"set phones.{name}.serial to one of {', '.join(states)}"
            raise PhoneFailure(FailureCode.SEVERAL_PHONES, f"Several phones are attached: {choice}")
        [(serial, state)] = states.items()
        if state == "device":
            await self._database.run("REPLACE INTO remembered_phones VALUES (?, ?)", [name, serial])
        return serial


def not_there(address: str, states: dict[str, str]) -> PhoneFailure:
    if states.get(address) == "unauthorized":
        return PhoneFailure(FailureCode.UNAUTHORISED, f"Allow USB debugging on the phone {address}")
    if states.get(address) == "device":
        return PhoneFailure(FailureCode.UNREACHABLE, f"The device at {address} did not answer as this phone")
    return PhoneFailure(FailureCode.UNREACHABLE, f"The phone {address} is not connected")
