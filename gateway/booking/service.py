"""The bookings service: each phone's diary, reminders, news for the owner, and the background work."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import tzinfo

from agent.language import Language
from agent.store.database import Database
from agent.system.background import background_tasks
from agent.system.clock import DAY, HOUR, Clock
from gateway.booking.calendars import news
from gateway.booking.calendars.sync import CalendarSync
from gateway.booking.diary import Diary
from gateway.booking.records import MIGRATIONS, Booking, Party
from gateway.booking.times import local
from gateway.phone.settings import phone_named

log = logging.getLogger(__name__)

LOOK_SECONDS = 60
REMINDING_HOURS = range(8, 21)


@dataclass
class Bookings:
    database: Database
    clock: Clock
    zone: Callable[[], tzinfo]
    phones: Callable[[], Collection[str]] = tuple

    def __post_init__(self) -> None:
        self.calendars = CalendarSync(self.database, self.clock, self.zone)
        self._changed = asyncio.Event()

    async def migrate(self) -> None:
        await self.database.migrate("booking", MIGRATIONS)

    async def diary(self, phone: str | None = None) -> Diary:
        """The only phone need not be named. What was set up before there was a phone goes to the first."""
        phones = list(self.phones())
        name = phone_named(phones, phone) if phones or phone else ""
        if phones and await self.database.one("SELECT 1 FROM booking_setups WHERE phone = ''"):
            await self.database.run(
                "UPDATE OR IGNORE booking_setups SET phone = ? WHERE phone = ''", phones[:1]
            )
        return self.diary_of(name)

    def diary_of(self, phone: str) -> Diary:
        """By its stored name, even if the phone has left the settings."""
        return Diary(phone, self.database, self.clock, self.zone, self._changed.set)

    def running(self, after_sync: Callable[[], Awaitable[None]]) -> AbstractAsyncContextManager[None]:
        """Keep the calendars read and written. `after_sync` is the time to call `take_news`."""
        return background_tasks(self._keep_syncing(after_sync))

    async def sync(self, force: bool = False) -> None:
        """Read the calendars that are due, and copy out the bookings that wait. Never in a transaction."""
        await asyncio.gather(*(self.calendars.sync(diary, force) for diary in await self._diaries()))

    async def take_news(self, language: Language) -> list[str]:
        """Plain lines for the owner, each given once. Call it in the transaction that queues them."""
        return await news.take(self.database, language, self.zone())

    async def due_reminders(self, phone: str | None = None) -> list[Booking]:
        """One is due in the daytime from 24 hours before the start, unless the booking is newer than that."""
        diary, now, zone = await self.diary(phone), self.clock.now(), self.zone()
        if local(now, zone).hour not in REMINDING_HOURS or not (await diary.setup()).reminders:
            return []
        rows = await self.database.all(
            """SELECT * FROM bookings WHERE phone = :phone AND end > :now AND state = 'confirmed'
               AND NOT reminded AND customer IS NOT NULL AND NOT added_by_owner
               AND start BETWEEN :now + :hour AND :now + :day AND changed_at < start - :day ORDER BY start""",
            {"phone": diary.phone, "now": now, "hour": HOUR, "day": DAY},
        )
        return [Booking.of(row, zone) for row in rows]

    async def mark_reminded(self, booking: Booking) -> None:
        """Call it in the transaction that queues the reminder."""
        await self.database.run("UPDATE bookings SET reminded = 1 WHERE id = ?", [booking.id])

    async def untold(self, party: Party) -> list[Booking]:
        """The bookings whose latest change the contact, or the owner, has not been told of."""
        concerned = "customer IS NOT NULL AND NOT contact_told" if party == "contact" else "NOT owner_told"
        rows = await self.database.all(f"SELECT * FROM bookings WHERE state != 'held' AND {concerned}")
        return [Booking.of(row, self.zone()) for row in rows]

    async def mark_told(self, booking_id: int, version: int, party: Party) -> None:
        """Being told of one version does not count for a later version."""
        column = "contact_told" if party == "contact" else "owner_told"
        await self.database.run(
            f"UPDATE bookings SET {column} = 1 WHERE id = ? AND version = ?", [booking_id, version]
        )

    async def history(self, customer: str) -> list[Booking]:
        """All that is kept of a customer, for an export."""
        rows = await self.database.all("SELECT * FROM bookings WHERE customer = ? ORDER BY start", [customer])
        return [Booking.of(row, self.zone()) for row in rows]

    async def forget(self, customer: str, is_their_name: Callable[[str], bool]) -> None:
        """A coming booking keeps its time, with no name, since the person may still come."""
        async with self.database.transaction():
            # Those that the owner added have only a name.
            named = await self.database.all("SELECT id, name FROM bookings WHERE customer IS NULL")
            await self.database.run_many(
                "UPDATE bookings SET customer = ? WHERE id = ?",
                [[customer, booking_id] for booking_id, name in named if name and is_their_name(name)],
            )
            await self.database.run(
                "DELETE FROM bookings WHERE customer = ? AND (state = 'held' OR end < ?)",
                [customer, self.clock.now()],
            )
            await self.database.run(
                "UPDATE bookings SET customer = NULL, name = '' WHERE customer = ?", [customer]
            )

    async def expire(self, cutoff: float) -> int:
        """Delete what ended before the cutoff, and say how much."""
        return await self.database.run("DELETE FROM bookings WHERE end < ?", [cutoff])

    async def _diaries(self) -> list[Diary]:
        return [await self.diary(phone) for phone in list(self.phones()) or [""]]

    async def _keep_syncing(self, after_sync: Callable[[], Awaitable[None]]) -> None:
        while True:
            self._changed.clear()
            try:
                await self.sync()
                await after_sync()
            except Exception:
                log.exception("The calendars could not be brought up to date")
            await self.clock.wait(self._changed, LOOK_SECONDS)
