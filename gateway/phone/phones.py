"""Finding the device behind a phone's name. Names that share a device share its link, and so its lock."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from agent.clock import Clock
from agent.store.database import Database
from gateway.phone.failure import PhoneFailure, Trouble
from gateway.phone.link import Link
from gateway.phone.settings import PhoneSettings


class Phones:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._links: dict[tuple[str | None, str], Link] = {}

    @classmethod
    @asynccontextmanager
    async def open(cls, database: Database, clock: Clock) -> AsyncIterator["Phones"]:
        await database.migrate("phone", Path(__file__).with_name("migrations"))
        phones = cls(database, clock)
        try:
            yield phones
        finally:
            for link in phones._links.values():
                link.close()

    async def link(self, name: str, settings: PhoneSettings) -> Link:
        """The link to a phone that is attached and has accepted this computer."""
        await asyncio.to_thread(importlib.import_module, "gateway.phone.wire")
        from gateway.phone import wire

        server = settings.adb_server
        states = await asyncio.to_thread(wire.attached, server)
        serial = settings.serial or await self._only_phone(name, states)
        if states.get(serial) != "device" and serial.rpartition(":")[2].isdecimal() and ":" in serial:
            await asyncio.to_thread(wire.connect, server, serial)
            states = await asyncio.to_thread(wire.attached, server)
        if states.get(serial) == "unauthorized":
            raise PhoneFailure(Trouble.UNAUTHORISED, f"Allow USB debugging on the phone {serial}")
        if states.get(serial) != "device":
            raise PhoneFailure(Trouble.UNREACHABLE, f"The phone {serial} is not connected")
        if (server, serial) not in self._links:
            self._links[server, serial] = Link(serial, wire.Wire(server, serial), self._database, self._clock)
        return self._links[server, serial]

    async def _only_phone(self, name: str, states: dict[str, str]) -> str:
        if row := await self._database.one("SELECT serial FROM remembered_phones WHERE name = ?", [name]):
            return str(row["serial"])
        if not states:
            raise PhoneFailure(Trouble.UNREACHABLE, "No phone is attached")
        if len(states) > 1:
            choice = f"set phones.{name}.serial to one of {', '.join(states)}"
            raise PhoneFailure(Trouble.SEVERAL_PHONES, f"Several phones are attached: {choice}")
        [(serial, state)] = states.items()
        if state == "device":
            await self._database.run("REPLACE INTO remembered_phones VALUES (?, ?)", [name, serial])
        return serial
