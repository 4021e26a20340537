"""The sentences about bookings that code writes, so that no model writes a day or a time."""

from collections.abc import Sequence
from datetime import datetime

from agent.language import Language, Text, translate
from gateway.booking.records import Booking

_MONTHS = Text("January February March April May June July August September October November December")

BOOKED = Text("Booked: {service}, {when}.")
MOVED = Text("Your booking has moved: {service}, {when}.")
CANCELLED = Text("Cancelled: {service}, {when}.")
REMINDER = Text("A reminder of your booking: {service}, {when}.")
_NOT_FREE = Text("That time is not free.")
_NEAREST = Text("The nearest are:")


def when(start: datetime, language: Language) -> str:
    text = translate(
        language,
        "{day} {date} {month} at {time}",
        day=translate(language, "Monday Tuesday Wednesday Thursday Friday Saturday Sunday").split()[
            start.weekday()
        ],
        date=start.day,
        month=_MONTHS(language).split()[start.month - 1],
        time=f"{start:%H:%M}",
    )
    return text.replace("a las 01:", "a la 01:")


def sentence(phrase: Text, booking: Booking, language: Language) -> str:
    """One of BOOKED, MOVED, CANCELLED and REMINDER, for the customer."""
    return phrase(language, service=booking.service, when=when(booking.start, language))


def confirmation(booking: Booking, language: Language) -> str:
    """What the customer is told of the latest change. For a hold: what they will be told."""
    if booking.state == "cancelled":
        return sentence(CANCELLED, booking, language)
    return sentence(MOVED if booking.replaces or booking.version > 1 else BOOKED, booking, language)


def not_free(nearest: Sequence[datetime], language: Language) -> str:
    others = _listed(nearest, language)
    return f"{_NOT_FREE(language)} {_NEAREST(language)}{others}" if others else _NOT_FREE(language)


def offer(service: str, starts: Sequence[datetime], language: Language) -> str:
    return translate(language, "Free times for {service}:", service=service) + _listed(starts, language)


def _listed(starts: Sequence[datetime], language: Language) -> str:
    return "".join(f"\n- {when(start, language)}" for start in starts)


def summary(booking: Booking, language: Language) -> str:
    """For the owner, such as `#3 Haircut, Ana, Tuesday 5 January at 17:00`."""
    parts = (booking.service, booking.name, when(booking.start, language))
    return f"#{booking.id} {', '.join(filter(None, parts))}"
