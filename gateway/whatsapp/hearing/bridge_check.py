"""Noticing that a bridge which used to post has stopped, while messages keep arriving."""

from gateway.whatsapp.books.books import Books
from gateway.whatsapp.books.glimpses import ALERT_DELAY_SECONDS
from gateway.whatsapp.books.troubles import Subject

MISSES_TO_WARN = 3


class BridgeCheck:
    def __init__(self, phone: str, books: Books) -> None:
        self._phone = phone
        self._books = books
        self._heard_at = books.clock.now()
        self._misses: list[float] = []

    def note_arrivals(self, count: int) -> None:
        """Messages that the watch or a sweep found."""
        self._misses = [*self._misses, *[self._books.clock.now()] * count][:MISSES_TO_WARN]

    async def run(self) -> None:
        books = self._books
        last_alert_at = await books.desks.last_alert_at(self._phone)
        if last_alert_at is None:
            self._misses = []
            return
        if last_alert_at > self._heard_at:
            self._heard_at = last_alert_at
            await books.troubles.end(self._phone, Subject.BRIDGE)
        self._misses = [moment for moment in self._misses if moment > last_alert_at + ALERT_DELAY_SECONDS]
        if len(self._misses) == MISSES_TO_WARN and books.clock.now() > self._misses[-1] + ALERT_DELAY_SECONDS:
            await books.troubles.begin(self._phone, Subject.BRIDGE)
