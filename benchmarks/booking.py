"""Times what bookings add to a thread, with a calendar of 5,000 events that all lie in the days on offer."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from agent.store.database import Database
from agent.system.clock import DAY, Clock
from benchmarks.rig.desk import scratch_home
from benchmarks.rig.figures import heading, median_seconds, ms, row, seconds_for
from gateway.booking.records import BookingRefused
from gateway.booking.service import Bookings

EVENTS = 5000
RUNS = 30


def calendar(now, days):
    """No two events touch, so none is merged away. Every other day is free."""
    lines = ["BEGIN:VCALENDAR"]
    for number in range(EVENTS):
        day, place = number % (days // 2) * 2, number // (days // 2)
        start = datetime.fromtimestamp(now + day * DAY + place * 240, UTC)
        lines += ["BEGIN:VEVENT", f"UID:{number}", f"SUMMARY:Visit {number}"]
        lines += [f"DTSTART:{start:%Y%m%dT%H%M%SZ}", "DURATION:PT2M", "END:VEVENT"]
    return "\r\n".join([*lines, "END:VCALENDAR"])


async def refuse(diary):
    with suppress(BookingRefused):
        await diary.hold("late", "Cut", f"{datetime.now(UTC) + timedelta(days=10):%Y-%m-%d}T20:00")


async def measure(days):
    with scratch_home() as home:
        async with Database.open(home.database) as database:
            bookings = Bookings(database, Clock(), partial(ZoneInfo, "Europe/Madrid"))
            await bookings.migrate()
            diary = await bookings.diary()
            await diary.change_setup(
                lambda setup: (
                    setup.with_hours("mon-sat 9-13 15-19").with_service("Cut", 30).with_days_ahead(days)
                )
            )
            (path := home.root / "work.ics").write_text(calendar(Clock().now(), days))
            cells = [ms(await seconds_for(bookings.calendars.add(diary, str(path))))]
            assert await diary.slots("Cut")
            for work in (partial(diary.prompt, "ana"), partial(refuse, diary), partial(diary.slots, "Cut")):
                cells.append(ms(await median_seconds(work, RUNS)))
            row(days, *cells)


async def main():
    heading("Days ahead", "Reading, in the background", "Text for the model", "Nearest others", "Every slot")
    for days in (30, 365):
        await measure(days)


if __name__ == "__main__":
    asyncio.run(main())
