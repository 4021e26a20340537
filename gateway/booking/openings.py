"""What one customer may know of a diary, as it stood at one moment. It needs no database."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from gateway.booking import slots
from gateway.booking.records import Booking
from gateway.booking.setup import Setup
from gateway.booking.times import Interval, contains, local, parse_start

MAX_OFFERED = 6


@dataclass(frozen=True)
class Openings:
    text: str
    """For a model: the services, the free time and the customer's own bookings."""
    setup: Setup
    free: Sequence[Interval]
    own: Sequence[Booking]
    """Confirmed, and still to come."""
    zone: tzinfo

    def free_among(self, service: str, starts: Sequence[str]) -> list[datetime]:
        """Raises DeskhandError for an unknown service or a start that is no time."""
        seconds = self.setup.service(service)[1] * 60
        moments = sorted({parse_start(start, self.zone)[0] for start in starts})
        fitting = [each for each in moments if contains(self.free, (each, each + seconds))]
        return [local(each, self.zone) for each in fitting[:MAX_OFFERED]]

    def nearest(self, service: str, start: str | None) -> list[datetime]:
        """With no start, the earliest."""
        wanted = parse_start(start, self.zone)[0] if start else 0
        found = slots.nearest(list(self.free), self.setup.service(service)[1], wanted)
        return [local(each, self.zone) for each in found]
