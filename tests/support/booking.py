"""A salon in Madrid on a clock that a test moves, and calendars for it."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from agent.system.clock import Clock
from gateway.booking.diary import Diary
from gateway.booking.service import Bookings

MADRID = ZoneInfo("Europe/Madrid")
MONDAY = "2027-01-04T08:00"


def moment(text, zone=MADRID):
    return int(datetime.fromisoformat(text).replace(tzinfo=zone).timestamp())


class SetClock(Clock):
    def __init__(self, time):
        self.time = time

    def now(self):
        return self.time


@dataclass
class Salon:
    bookings: Bookings
    diary: Diary
    clock: SetClock

    async def news(self):
        """After reading and writing every calendar."""
        await self.bookings.sync(force=True)
        return await self.bookings.take_news("en")

    async def starts(self, day="2027-01-05"):
        return [f"{start:%H:%M}" for start in await self.diary.slots("Cut") if str(start.date()) == day]


async def open_salon(database, hours="mon-fri 09:00-18:00", now=MONDAY, zone=MADRID):
    clock = SetClock(moment(now, zone))
    bookings = Bookings(database, clock, lambda: zone)
    await bookings.migrate()
    diary = await bookings.diary()
    await diary.change_setup(
        lambda setup: setup.with_hours(hours).with_service("Cut", 30).with_service("Colour", 90)
    )
    return Salon(bookings, diary, clock)


def ics(*events):
    """Each event is its lines, with spaces between them."""
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//Test//EN"]
    for number, event in enumerate(events):
        uid = [] if "UID:" in event else [f"UID:event-{number}"]
        lines += ["BEGIN:VEVENT", *uid, "SUMMARY:Private title", *event.split(), "END:VEVENT"]
    return "\r\n".join([*lines, "END:VCALENDAR", ""])
