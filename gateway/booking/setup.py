"""What the owner has decided about one phone's bookings. Each change gives a new, checked Setup."""

import json
from dataclasses import asdict, dataclass, field, replace
from datetime import date

from agent.language import Sentence
from agent.store.words import folded
from agent.system.errors import DeskhandError
from gateway.booking.hours import Week, hours_text, parse_hours
from gateway.booking.times import parse_day

MAX_SERVICES = 50
MAX_NAME_CHARACTERS = 60
MAX_DAYS_AHEAD = 365


@dataclass(frozen=True)
class Setup:
    hours: Week = ((),) * 7
    closed: frozenset[date] = frozenset()
    services: dict[str, int] = field(default_factory=dict)
    """Each name, and its length in minutes."""
    notice_minutes: int = 120
    days_ahead: int = 30
    reminders: bool = False

    @property
    def is_ready(self) -> bool:
        return any(self.hours) and bool(self.services)

    def service(self, name: str) -> tuple[str, int]:
        """Its name as the owner spelt it, and its minutes."""
        for known, minutes in self.services.items():
            if _key(known) == _key(name):
                return known, minutes
        choice = (
            Sentence("Choose from: {names}", names=", ".join(self.services))
            if self.services
            else Sentence("None has been added")
        )
        raise DeskhandError(
            Sentence("There is no service {name!r}. {choice}", name=name[:MAX_NAME_CHARACTERS], choice=choice)
        )

    def with_hours(self, text: str) -> "Setup":
        return replace(self, hours=parse_hours(text))

    def with_service(self, name: str, minutes: int) -> "Setup":
        name = " ".join(name.split())
        if not 0 < len(name) <= MAX_NAME_CHARACTERS or not name.isprintable():
            raise DeskhandError(
                Sentence(
                    "A service's name is plain text of 1 to {limit} characters", limit=MAX_NAME_CHARACTERS
                )
            )
        others = {known: length for known, length in self.services.items() if _key(known) != _key(name)}
        if len(others) >= MAX_SERVICES:
            raise DeskhandError(Sentence("There can be at most {limit} services", limit=MAX_SERVICES))
        return replace(
            self, services=others | {name: _within(minutes, 5, 24 * 60, Sentence("A service's minutes"))}
        )

    def without_service(self, name: str) -> "Setup":
        gone, _ = self.service(name)
        return replace(
            self, services={name: length for name, length in self.services.items() if name != gone}
        )

    def with_closed(self, first: str, last: str | None = None, is_closed: bool = True) -> "Setup":
        """Close these days, or open them again. The last is included."""
        start, end = parse_day(first).toordinal(), parse_day(last or first).toordinal()
        if not 0 <= end - start <= MAX_DAYS_AHEAD:
            raise DeskhandError(Sentence("The last day must be within a year after the first"))
        days = set(map(date.fromordinal, range(start, end + 1)))
        return replace(self, closed=self.closed | days if is_closed else self.closed - days)

    def with_notice(self, minutes: int) -> "Setup":
        return replace(
            self, notice_minutes=_within(minutes, 0, 30 * 24 * 60, Sentence("The minutes of notice"))
        )

    def with_days_ahead(self, days: int) -> "Setup":
        return replace(self, days_ahead=_within(days, 1, MAX_DAYS_AHEAD, Sentence("The days ahead")))

    def with_reminders(self, are_on: bool) -> "Setup":
        return replace(self, reminders=are_on)

    def shown(self) -> dict[str, object]:
        return asdict(self) | {"hours": hours_text(self.hours), "closed": sorted(map(str, self.closed))}

    def to_json(self) -> str:
        return json.dumps(self.shown() | {"hours": self.hours})

    @classmethod
    def from_json(cls, text: str) -> "Setup":
        data = json.loads(text)
        data["hours"] = tuple(tuple(map(tuple, day)) for day in data.get("hours", cls.hours))
        data["closed"] = frozenset(map(date.fromisoformat, data.get("closed", ())))
        return cls(**data)


def _key(name: str) -> str:
    return " ".join(folded(name).split())


def _within(number: int, least: int, most: int, what: str) -> int:
    if not least <= number <= most:
        raise DeskhandError(
            Sentence("{what} must be from {least} to {most:,}", what=what, least=least, most=most)
        )
    return number
