"""The sentences about bookings that code writes, so that no model writes a day or a time."""

from collections.abc import Sequence
from datetime import datetime

from agent.language import Language, Phrase
from gateway.booking.records import Booking

_DAYS = Phrase(
    "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "lunes martes miércoles jueves viernes sábado domingo",
    "segunda-feira terça-feira quarta-feira quinta-feira sexta-feira sábado domingo",
)
_MONTHS = Phrase(
    "January February March April May June July August September October November December",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
)
_WHEN = Phrase(
    "{day} {date} {month} at {time}",
    "{day} {date} de {month} a las {time}",
    "{day}, {date} de {month}, às {time}",
)

BOOKED = Phrase("Booked: {service}, {when}.", "Reservado: {service}, {when}.", "Agendado: {service}, {when}.")
MOVED = Phrase(
    "Your booking has moved: {service}, {when}.",
    "Tu reserva cambió: {service}, {when}.",
    "Seu horário mudou: {service}, {when}.",
)
CANCELLED = Phrase(
    "Cancelled: {service}, {when}.", "Cancelado: {service}, {when}.", "Cancelado: {service}, {when}."
)
REMINDER = Phrase(
    "A reminder of your booking: {service}, {when}.",
    "Te recordamos tu reserva: {service}, {when}.",
    "Lembrete do seu horário: {service}, {when}.",
)
_NOT_FREE = Phrase("That time is not free.", "Ese horario no está libre.", "Esse horário não está livre.")
_NEAREST = Phrase("The nearest are:", "Los más cercanos son:", "Os mais próximos são:")


def when(start: datetime, language: Language) -> str:
    text = _WHEN(
        language,
        day=_DAYS(language).split()[start.weekday()],
        date=start.day,
        month=_MONTHS(language).split()[start.month - 1],
        time=f"{start:%H:%M}",
    )
    return text.replace("a las 01:", "a la 01:")


def sentence(phrase: Phrase, booking: Booking, language: Language) -> str:
    """One of BOOKED, MOVED, CANCELLED and REMINDER, for the customer."""
    return phrase(language, service=booking.service, when=when(booking.start, language))


def confirmation(booking: Booking, language: Language) -> str:
    """What the customer is told of the latest change. For a hold: what they will be told."""
    if booking.state == "cancelled":
        return sentence(CANCELLED, booking, language)
    return sentence(MOVED if booking.replaces or booking.version > 1 else BOOKED, booking, language)


def not_free(nearest: Sequence[datetime], language: Language) -> str:
    others = "".join(f"\n- {when(start, language)}" for start in nearest)
    return f"{_NOT_FREE(language)} {_NEAREST(language)}{others}" if others else _NOT_FREE(language)


def summary(booking: Booking, language: Language) -> str:
    """For the owner, such as `#3 Haircut, Ana, Tuesday 5 January at 17:00`."""
    parts = (booking.service, booking.name, when(booking.start, language))
    return f"#{booking.id} {', '.join(filter(None, parts))}"
