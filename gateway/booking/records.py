"""A booking, and the reasons for refusing one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from enum import StrEnum
from pathlib import Path
from typing import Literal

from agent.store.database import Row
from agent.system.errors import DeskhandError
from gateway.booking.times import Interval, local

MIGRATIONS = Path(__file__).with_name("migrations")
UID_PREFIX = "deskhand-"

Party = Literal["contact", "owner"]


@dataclass(frozen=True)
class Booking:
    id: int
    phone: str
    customer: str | None
    """The caller's key. None for a booking that the owner added with no customer."""
    name: str
    """A label for the owner. It may be a contact's own words."""
    service: str
    start: datetime
    end: datetime
    state: Literal["held", "confirmed", "cancelled"]
    replaces: int | None
    """For a hold: the booking that moves to this time when the hold is confirmed."""
    version: int
    """0 while it is held, 1 once it is confirmed, and one more for each move or cancellation."""
    contact_told: bool
    owner_told: bool
    """Whether the contact and the owner have been told of this version."""

    @classmethod
    def of(cls, row: Row, zone: tzinfo) -> "Booking":
        return cls(
            **{name: row[name] for name in ("id", "phone", "customer", "name", "service", "state")},
            start=local(row["start"], zone),
            end=local(row["end"], zone),
            replaces=row["replaces"],
            version=row["version"],
            contact_told=bool(row["contact_told"]),
            owner_told=bool(row["owner_told"]),
        )

    @property
    def interval(self) -> Interval:
        return int(self.start.timestamp()), int(self.end.timestamp())

    @property
    def minutes(self) -> int:
        return (self.interval[1] - self.interval[0]) // 60

    def shown(self) -> dict[str, object]:
        times = {"start": self.start.isoformat(), "end": self.end.isoformat()}
        return times | {"id": self.id, "service": self.service, "name": self.name, "state": self.state}


class RefusalReason(StrEnum):
    """Each value is a sentence for a model or the terminal."""

    NOT_SET_UP = "Bookings need hours and a service first"
    NO_CALENDAR = "A calendar cannot be read, so no time can be booked now"
    NOT_FOUND = "There is no such booking"
    TOO_MANY = "This customer already has two bookings or holds"
    PAST = "That time has passed"
    TOO_SOON = "That time is too soon"
    TOO_FAR = "That time is too far ahead"
    CLOSED = "That time is outside the opening hours"
    TAKEN = "That time is taken by another booking"
    BUSY = "That time is busy in the calendar"
    SKIPPED = "That time does not exist, because the clocks go forward"
    REPEATED = "That time happens twice, because the clocks go back"


class BookingRefused(DeskhandError):
    """Nothing was changed, so the caller's transaction can go on."""

    def __init__(self, reason: RefusalReason, nearest: Sequence[datetime] = ()) -> None:
        others = ", ".join(f"{start:%Y-%m-%dT%H:%M}" for start in nearest)
        super().__init__(f"{reason}. The nearest free: {others}" if others else reason.value)
        self.reason = reason
        self.nearest = tuple(nearest)
