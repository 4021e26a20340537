"""Bookings as events in the owner's CalDAV calendar.

The queue is a mark in the booking's row, so a crash cannot lose it. Its event has a fixed name, and each
try first looks at what the server holds, so a try that is repeated changes nothing.
"""

import asyncio
from datetime import UTC, tzinfo
from typing import Any

from agent.store.database import Database, Row
from gateway.booking.calendars import news
from gateway.booking.calendars.news import CalendarNews
from gateway.booking.calendars.problems import CalendarProblem
from gateway.booking.calendars.reading import Event, events_in
from gateway.booking.calendars.store import Calendar
from gateway.booking.times import Interval, local

_ANY_TIME = (0, 7_000_000_000)


def _place(interval: Interval) -> str:
    return f"{interval[0]}/{interval[1]}"


def _places(events: list[Event]) -> str:
    return " ".join(_place(event.interval) for event in events[:1])


class Copies:
    def __init__(self, database: Database, phone: str, calendar: Calendar, zone: tzinfo) -> None:
        self._database = database
        self._phone = phone
        self._calendar = calendar
        self._zone = zone

    async def waiting(self) -> list[Row]:
        return await self._database.all(
            """SELECT * FROM bookings WHERE phone = :phone AND state != 'held'
               AND iif(copied_to IS :id, copied_version != version, end > :added_at) ORDER BY changed_at""",
            {"phone": self._phone, "id": self._calendar.id, "added_at": self._calendar.added_at},
        )

    async def settled(self, now: float) -> list[Row]:
        return await self._database.all(
            """SELECT * FROM bookings WHERE phone = ? AND end > ? AND state = 'confirmed'
               AND copied_to = ? AND copied_version = version""",
            [self._phone, now, self._calendar.id],
        )

    async def write(self, row: Row, events: list[Event]) -> None:
        """If the event changes on the server meanwhile, the booking stays in the queue."""
        from gateway.booking.calendars import remote

        source, uid = self._calendar.source, row["uid"]
        known = await remote.get_event(source, uid)
        if row["state"] == "cancelled":
            is_done = not known or await remote.delete_event(source, uid, known)
        else:
            text = await asyncio.to_thread(_event_text, row, known.body if known else None)
            is_done = await remote.put_event(source, uid, text, known)
        if is_done:
            ours = ("", row["copy_seen"], _place((row["start"], row["end"])))
            found = [event for event in events if event.uid == uid]
            async with self._database.transaction():
                if row["copied_to"] == self._calendar.id and _places(found) not in ours:
                    await news.add(
                        self._database, CalendarNews.REPLACED, self._calendar.id, row["id"], found[0].start
                    )
                await self._database.run(
                    """UPDATE bookings SET copied_version = ?, copy_seen = ?,
                       copied_to = (SELECT id FROM booking_calendars WHERE id = ?) WHERE id = ?""",
                    [row["version"], _place((row["start"], row["end"])), self._calendar.id, row["id"]],
                )
                await self._database.run("DELETE FROM booking_busy WHERE booking_id = ?", [row["id"]])

    async def compare(self, settled: list[Row], events: list[Event], window: Interval) -> None:
        """Tell the owner once of each event that they deleted or moved. `settled` is from before the read."""
        for row in settled:
            found = [event for event in events if event.uid == row["uid"]]
            if not found and row["copy_seen"]:
                if _is_outside(row["copy_seen"], window):
                    continue
                found = await self._look_up(row["uid"])
            if _places(found) != row["copy_seen"]:
                await self._record(row, found)

    async def _look_up(self, uid: str) -> list[Event]:
        """An event that is missing from the days that were read may have moved beyond them."""
        from gateway.booking.calendars import remote

        known = await remote.get_event(self._calendar.source, uid)
        return await events_in(known.body, _ANY_TIME, self._zone) if known else []

    async def _record(self, row: Row, found: list[Event]) -> None:
        async with self._database.transaction():
            is_current = await self._database.run(
                "UPDATE bookings SET copy_seen = ? WHERE id = ? AND version = ? AND copy_seen = ?",
                [_places(found), row["id"], row["version"], row["copy_seen"]],
            )
            if is_current and not found:
                await news.add(self._database, CalendarNews.DELETED, self._calendar.id, row["id"])
            elif is_current and found[0].interval != (row["start"], row["end"]):
                await news.add(
                    self._database, CalendarNews.MOVED, self._calendar.id, row["id"], found[0].start
                )


def _is_outside(place: str, window: Interval) -> bool:
    start, end = map(int, place.split("/"))
    return end <= window[0] or start >= window[1]


def _event_text(row: Row, known: bytes | None) -> bytes:
    """Only the time of a known event changes, so the notes and alarms that the owner added stay."""
    import icalendar

    calendar: Any
    if known:
        try:
            calendar = icalendar.Calendar.from_ical(known)
            event = calendar.walk("VEVENT")[0]
        except (ValueError, IndexError):
            raise CalendarProblem("not_calendar") from None
    else:
        calendar = icalendar.Calendar({"VERSION": "2.0", "PRODID": "-//Deskhand//Bookings//EN"})
        calendar.add_component(event := icalendar.Event())
        event.add("UID", row["uid"])
        event.add("SUMMARY", ": ".join(filter(None, (row["service"], row["name"]))))
    times = {"DTSTART": row["start"], "DTEND": row["end"], "DTSTAMP": int(row["changed_at"])}
    sequence = int(event.get("SEQUENCE", -1)) + 1
    for name in (*times, "DURATION", "SEQUENCE", "STATUS", "TRANSP"):
        event.pop(name, None)
    for name, moment in times.items():
        event.add(name, local(moment, UTC))
    event.add("SEQUENCE", sequence)
    return bytes(calendar.to_ical())
