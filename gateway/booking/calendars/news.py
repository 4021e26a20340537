"""Lines for the owner about their calendars, kept until they are taken."""

from datetime import tzinfo
from enum import StrEnum, auto

from agent.language import Language, Text
from agent.store.database import Database
from gateway.booking.calendars.problems import explain
from gateway.booking.records import Booking
from gateway.booking.times import local
from gateway.booking.wording import summary, when


class CalendarNews(StrEnum):
    UNREADABLE = auto()
    READABLE = auto()
    UNWRITABLE = auto()
    DELETED = auto()
    MOVED = auto()
    REPLACED = auto()
    CLASH = auto()


_LINES = {
    CalendarNews.UNREADABLE: Text(
        "⚠️ I cannot read calendar {calendar}: {detail}. I offer no times until I can."
    ),
    CalendarNews.READABLE: Text("✅ I can read calendar {calendar} again."),
    CalendarNews.UNWRITABLE: Text(
        "⚠️ I cannot write to calendar {calendar}: {detail}. The bookings stand, and I keep trying."
    ),
    CalendarNews.DELETED: Text(
        "⚠️ Booking {booking} was deleted from your calendar. It stands until you cancel it with me."
    ),
    CalendarNews.MOVED: Text(
        "⚠️ Booking {booking} was moved in your calendar to {detail}. The customer has not been told, "
        "so it keeps its time until you move it with me."
    ),
    CalendarNews.REPLACED: Text(
        "⚠️ Booking {booking} changed while your calendar had it on {detail}. I have updated the calendar."
    ),
    CalendarNews.CLASH: Text("⚠️ An event in your calendar overlaps booking {booking}. The booking stands."),
}


async def add(
    database: Database,
    kind: CalendarNews,
    calendar_id: int,
    booking_id: int | None = None,
    detail: object = "",
) -> None:
    await database.run(
        """INSERT INTO booking_news (kind, calendar_id, booking_id, detail)
           SELECT ?, id, ?, ? FROM booking_calendars WHERE id = ?""",
        [kind, booking_id, str(detail), calendar_id],
    )


async def take(database: Database, language: Language, zone: tzinfo) -> list[str]:
    query = """SELECT kind, calendar_id, detail, bookings.* FROM booking_news
               LEFT JOIN bookings ON bookings.id = booking_id ORDER BY booking_news.id"""
    if not await database.one(query):
        return []
    lines = []
    async with database.transaction():
        for row in await database.all(query):
            kind, detail = CalendarNews(row["kind"]), row["detail"]
            if kind in (CalendarNews.MOVED, CalendarNews.REPLACED):
                detail = when(local(int(detail), zone), language)
            elif detail:
                detail = explain(detail, language)
            booking = summary(Booking.of(row, zone), language) if row["id"] else ""
            lines.append(_LINES[kind](language, calendar=row["calendar_id"], booking=booking, detail=detail))
        await database.run("DELETE FROM booking_news")
    return lines
