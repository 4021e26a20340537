"""Adding a calendar, reading it into busy time, and sending it the bookings that wait."""

import asyncio
import hashlib
import json
from collections.abc import Callable
from datetime import date, timedelta, tzinfo
from pathlib import Path

from agent.store.database import Database, Row
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from gateway.booking.calendars import news
from gateway.booking.calendars.copies import Copies
from gateway.booking.calendars.news import CalendarNews
from gateway.booking.calendars.problems import CalendarProblem, explain
from gateway.booking.calendars.reading import Event, events_in, read_file
from gateway.booking.calendars.store import Calendar, CalendarSource
from gateway.booking.diary import Diary
from gateway.booking.times import Interval, local, merged, midnight

# Google has answered frequent reads of an iCalendar address with a captcha.
READ_EVERY_SECONDS = {"file": 60, "caldav": 60, "feed": 300}
# Such a calendar keeps the parser busy until its time is up, and the other calendars wait meanwhile.
RETRY_TOO_MUCH_SECONDS = 900


class CalendarSync:
    def __init__(self, database: Database, clock: Clock, zone: Callable[[], tzinfo]) -> None:
        self._database = database
        self._clock = clock
        self._zone = zone
        self._parsed: dict[CalendarSource, tuple[object, list[Event]]] = {}
        self._one_parser = asyncio.Lock()

    async def add(
        self, diary: Diary, where: str, login: str = "", is_caldav: bool = False, name: str = ""
    ) -> Calendar:
        """A file or an address, with a login as user:password. One that cannot be read is not added."""
        if "://" in where:
            from gateway.booking.calendars import remote

            source = await remote.locate(where.strip(), login, is_caldav, name)
        else:
            source = CalendarSource("file", str(Path(where).expanduser().absolute()))
        await self._events(source, await self._window(diary))
        calendar = await diary.calendars.save(source)
        await self.sync(diary, force=True)
        return calendar

    async def sync(self, diary: Diary, force: bool = False) -> None:
        if not (calendars := await diary.calendars.all()):
            return
        window = await self._window(diary)
        written = written_to(calendars)
        await asyncio.gather(*(self._sync(diary, each, window, each is written, force) for each in calendars))

    async def busy(self, diary: Diary, first: date, until: date) -> list[dict[str, object]]:
        """Every event and booking in these days, read again now. `until` is not included."""
        if until <= first:
            raise DeskhandError("The last date must be after the first, and is not included")
        zone = self._zone()
        bookings = await diary.owner_list(first, until)
        found: list[tuple[Interval, str]] = [(each.interval, f"booking {each.id}") for each in bookings]
        calendars = await diary.calendars.all()
        for calendar in calendars:
            try:
                events = await self._events(calendar.source, (midnight(first, zone), midnight(until, zone)))
            except CalendarProblem as problem:
                cause = explain(problem.code, "en")
                raise DeskhandError(f"Calendar {calendar.id} cannot be read: {cause}") from None
            blocking = await self._blocking(diary, calendar, events)
            found += [(interval, f"calendar {calendar.id}") for interval, _ in blocking]
        return [
            {"start": local(start, zone).isoformat(), "end": local(end, zone).isoformat(), "source": source}
            for (start, end), source in sorted(found)
        ]

    async def _window(self, diary: Diary) -> Interval:
        """Whole days, so that a calendar which has not changed is parsed once a day."""
        zone = self._zone()
        today = local(self._clock.now(), zone).date()
        last = today + timedelta(days=(await diary.setup()).days_ahead + 2)
        # A booking further ahead, which the owner added, is watched for clashes too.
        furthest = max((booking.end.date() for booking in await diary.owner_list()), default=last)
        return midnight(today, zone), midnight(max(last, furthest + timedelta(days=1)), zone)

    async def _events(self, source: CalendarSource, window: Interval) -> list[Event]:
        if source.kind == "file":
            data = await asyncio.to_thread(read_file, Path(source.address))
        else:
            from gateway.booking.calendars import remote

            data = await remote.download(source, window)
        key = await asyncio.to_thread(lambda: hashlib.sha256(data).digest()), window, self._zone()
        async with self._one_parser:
            if self._parsed.get(source, (None,))[0] != key:
                self._parsed[source] = key, await events_in(data, window, key[2])
            return self._parsed[source][1]

    async def _sync(
        self, diary: Diary, calendar: Calendar, window: Interval, is_written: bool, force: bool
    ) -> None:
        copies = Copies(self._database, diary.phone, calendar, self._zone()) if is_written else None
        waiting = await copies.waiting() if copies else []
        age = abs(self._clock.now() - calendar.tried_at)
        is_outdated = calendar.read_until < window[1] or calendar.read_zone != str(self._zone())
        is_wanted_now = not calendar.problem and (is_outdated or bool(waiting))
        every = (
            RETRY_TOO_MUCH_SECONDS
            if calendar.problem == "too_much"
            else READ_EVERY_SECONDS[calendar.source.kind]
        )
        if not (force or is_wanted_now or age >= every):
            return
        try:
            events = await self._read(diary, calendar, window, copies)
        except CalendarProblem as problem:
            await diary.calendars.set_problem(calendar.id, problem.code)
        else:
            if copies:
                await self._write(diary, calendar, copies, events)

    async def _write(self, diary: Diary, calendar: Calendar, copies: Copies, events: list[Event]) -> None:
        code = ""
        for row in await copies.waiting():
            try:
                await copies.write(row, events)
            except CalendarProblem as problem:
                # One event that the server refuses must not delay the others.
                if (code := problem.code) == "unreachable":
                    break
        await diary.calendars.set_problem(calendar.id, code, in_writing=True)

    async def _read(
        self, diary: Diary, calendar: Calendar, window: Interval, copies: Copies | None
    ) -> list[Event]:
        now, zone = self._clock.now(), self._zone()
        await self._database.run(
            "UPDATE booking_calendars SET tried_at = ? WHERE id = ?", [now, calendar.id], synced=False
        )
        settled = await copies.settled(now) if copies else []
        events = await self._events(calendar.source, window)
        if copies:
            await copies.compare(settled, events, window)
        async with self._database.transaction(synced=False):
            if not await self._database.run(
                "UPDATE booking_calendars SET read_at = ?, read_until = ?, read_zone = ? WHERE id = ?",
                [now, window[1], str(zone), calendar.id],
            ):
                return events  # It was removed meanwhile.
            blocking = await self._blocking(diary, calendar, events)
            others = merged(interval for interval, booking_id in blocking if not booking_id)
            rows = [*((each, None) for each in others), *(each for each in blocking if each[1])]
            await self._database.run("DELETE FROM booking_busy WHERE calendar_id = ?", [calendar.id])
            await self._database.run_many(
                "INSERT INTO booking_busy VALUES (?, ?, ?, ?)",
                [[calendar.id, *interval, booking_id] for interval, booking_id in rows],
            )
            await diary.calendars.set_problem(calendar.id, "")
            await self._tell_of_clashes(diary, calendar, now)
        return events

    async def _blocking(
        self, diary: Diary, calendar: Calendar, events: list[Event]
    ) -> list[tuple[Interval, int | None]]:
        """A booking's own event blocks nothing more, unless the owner has moved it. Then it has its id."""
        rows = await self._database.all(
            "SELECT * FROM bookings WHERE phone = ? AND uid IN (SELECT value FROM json_each(?))",
            [diary.phone, json.dumps([event.uid for event in events if event.uid])],
        )
        own: dict[str, Row] = {row["uid"]: row for row in rows}
        blocking: list[tuple[Interval, int | None]] = []
        for event in events:
            if not (row := own.get(event.uid)):
                blocking.append((event.interval, None))
            elif (row["copied_to"], row["copied_version"]) == (calendar.id, row["version"]) and (
                row["state"] == "cancelled" or event.interval != (row["start"], row["end"])
            ):
                blocking.append((event.interval, row["id"]))
        return blocking

    async def _tell_of_clashes(self, diary: Diary, calendar: Calendar, now: float) -> None:
        rows = await self._database.all(
            """SELECT id, clash_told, EXISTS (
                   SELECT 1 FROM booking_busy AS busy
                   WHERE calendar_id IN (SELECT id FROM booking_calendars WHERE phone = :phone)
                   AND busy.end > bookings.start AND busy.start < bookings.end
                   AND booking_id IS NOT bookings.id
               ) FROM bookings WHERE phone = :phone AND end > :now AND state = 'confirmed'""",
            {"phone": diary.phone, "now": now},
        )
        for booking_id, was_told, clashes in rows:
            if clashes != was_told:
                await self._database.run(
                    "UPDATE bookings SET clash_told = ? WHERE id = ?", [clashes, booking_id]
                )
                if clashes:
                    await news.add(self._database, CalendarNews.CLASH, calendar.id, booking_id)


def written_to(calendars: list[Calendar]) -> Calendar | None:
    """Bookings go to the first CalDAV calendar only, or the owner would see each of them twice."""
    return next((each for each in calendars if each.source.kind == "caldav"), None)
