"""One phone's calendars, and the busy time that was last read from them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from agent.language import Sentence
from agent.store.database import Database
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from gateway.booking.calendars import news
from gateway.booking.calendars.news import CalendarNews
from gateway.booking.calendars.problems import explain
from gateway.booking.times import Interval

MAX_CALENDARS = 10
STALE_SECONDS = 30 * 60
_FOR_EVER = 2**62


@dataclass(frozen=True)
class CalendarSource:
    kind: Literal["file", "feed", "caldav"]
    address: str = field(repr=False)
    login: str = field(default="", repr=False)
    """user:password"""

    @property
    def label(self) -> str:
        """Safe to show: a file's name, or a host."""
        return Path(self.address).name if self.kind == "file" else urlsplit(self.address).hostname or ""


@dataclass(frozen=True)
class Calendar:
    id: int
    source: CalendarSource
    added_at: float
    tried_at: float
    read_at: float
    read_until: int
    read_zone: str
    problem: str
    write_problem: str

    @property
    def status(self) -> str:
        if self.problem:
            return f"cannot be read: {explain(self.problem, 'en')}"
        return f"cannot be written: {explain(self.write_problem, 'en')}" if self.write_problem else "ok"


class CalendarStore:
    def __init__(self, phone: str, database: Database, clock: Clock, zone: Callable[[], tzinfo]) -> None:
        self._phone = phone
        self._database = database
        self._clock = clock
        self._zone = zone

    async def all(self) -> list[Calendar]:
        rows = await self._database.all(
            """SELECT id, kind, address, login, added_at, tried_at, read_at, read_until, read_zone, problem,
                      write_problem FROM booking_calendars WHERE phone = ? ORDER BY id""",
            [self._phone],
        )
        return [Calendar(row[0], CalendarSource(*row[1:4]), *row[4:]) for row in rows]

    async def save(self, source: CalendarSource) -> Calendar:
        """Saving a known address again changes its login."""
        async with self._database.transaction():
            if sum(each.source.address != source.address for each in await self.all()) >= MAX_CALENDARS:
                raise DeskhandError(Sentence("There can be at most {limit} calendars", limit=MAX_CALENDARS))
            await self._database.run("INSERT OR IGNORE INTO booking_setups (phone) VALUES (?)", [self._phone])
            await self._database.run(
                """INSERT INTO booking_calendars (phone, kind, address, login, added_at)
                   VALUES (?, ?, ?, ?, ?)
                   ON CONFLICT DO UPDATE SET kind = excluded.kind, login = excluded.login""",
                [self._phone, source.kind, source.address, source.login, self._clock.now()],
            )
            return next(each for each in await self.all() if each.source == source)

    async def remove(self, calendar_id: int) -> None:
        if calendar_id not in [each.id for each in await self.all()]:
            raise DeskhandError(
                Sentence(
                    "There is no calendar {calendar_id}. See: deskhand booking calendar list",
                    calendar_id=calendar_id,
                )
            )
        await self._database.run("DELETE FROM booking_calendars WHERE id = ?", [calendar_id])

    async def known_until(self) -> int | None:
        """How far ahead every calendar has been read. None if one is unreadable or stale."""
        calendars = await self.all()
        for calendar in calendars:
            # All-day events were placed in the time zone that was set when they were read.
            if calendar.problem or calendar.read_zone != str(self._zone()):
                return None
            if abs(self._clock.now() - calendar.read_at) > STALE_SECONDS:
                await self.set_problem(calendar.id, "stale")
                return None
        return min((calendar.read_until for calendar in calendars), default=_FOR_EVER)

    async def busy(self, window: Interval, ignored: Collection[int] = ()) -> list[Interval]:
        """Without the events of the `ignored` bookings."""
        rows = await self._database.all(
            """SELECT start, end, booking_id FROM booking_busy WHERE end > ? AND start < ?
               AND calendar_id IN (SELECT id FROM booking_calendars WHERE phone = ?)""",
            [*window, self._phone],
        )
        return [(start, end) for start, end, booking_id in rows if booking_id not in ignored]

    async def set_problem(self, calendar_id: int, code: str, in_writing: bool = False) -> None:
        """The owner is told when a problem begins, and when reading works again. An empty code ends it."""
        column = "write_problem" if in_writing else "problem"
        async with self._database.transaction(synced=False):
            row = await self._database.one(
                f"SELECT {column} FROM booking_calendars WHERE id = ?", [calendar_id]
            )
            if not row or row[0] == code:
                return
            await self._database.run(
                f"UPDATE booking_calendars SET {column} = ? WHERE id = ?", [code, calendar_id]
            )
            if not row[0]:
                kind = CalendarNews.UNWRITABLE if in_writing else CalendarNews.UNREADABLE
                await news.add(self._database, kind, calendar_id, detail=code)
            elif not code and not in_writing:
                await news.add(self._database, CalendarNews.READABLE, calendar_id)
