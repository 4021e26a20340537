"""Whether a time in a reply is given for its own day, and whether a day's special hours allow a booking."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import cache

from gateway.figures.days import Day, Days
from gateway.figures.model import FigureKind
from gateway.whatsapp.deciding.published import Published, PublishedFigure, When

_ANY_DAY = 8
_CLOSED = re.compile(r"closed|cerrad|fechad", re.IGNORECASE)
_DAWN, _MIDNIGHT = 6 * 60, 24 * 60
_ROLES = ("start", "end", "")


class Timetable:
    """The owner's hours. An exception wins over the usual hours: in "Open 9-18. On Saturday we close at 14",
    Saturday's closing time is only 14.
    """

    def __init__(self, prose: Sequence[Published], today: date) -> None:
        self._today = today
        self._closures = {when for each in prose for when in each.closures}
        self._exceptions = {role: set(self._closures) for role in _ROLES}
        self._hours = {fact for each in prose for fact in each.facts if fact.when.is_opening_hours}
        for fact in self._hours:
            self._exceptions[_role(fact)] |= {fact.when} if _role(fact) else set()
        self._best_rank = cache(self._best_rank_on)

    def one_that_holds(self, facts: Sequence[PublishedFigure], days: Days) -> PublishedFigure | None:
        """`facts` all have the reply's figure. None unless each of the days has one that holds on it."""
        if len(days.weekdays) > 1 and (own_words := [fact for fact in facts if fact.when.days == days]):
            return own_words[0]
        wanted = days.each(self._today) if days else []
        found = [next((fact for fact in facts if self._holds(fact, day)), None) for day in wanted]
        return next(iter(found or facts), None) if all(found) else None

    def allows(self, start: datetime, length: timedelta) -> bool:
        """Whether a booking fits the temporary or dated facts of its day. The usual hours are the diary's."""

        def is_special(when: When) -> bool:
            is_dated = bool(when.days) and not when.days.weekdays
            return bool(when.until or is_dated) and self._covers(when, start.date())

        special = [fact for fact in self._hours if is_special(fact.when)]
        # "Closed until 11" and "closed 13 to 15" give no time of opening or closing.
        if any(map(is_special, self._closures)) or any(_CLOSED.search(fact.line) for fact in special):
            return False
        edges = sorted((_minute(fact), _role(fact)) for fact in special)
        begins = start.hour * 60 + start.minute
        ends = begins + length.total_seconds() / 60
        before = [role for minute, role in edges if minute <= begins]
        after = [role for minute, role in edges if minute > begins]
        is_open = before[-1:] == ["start"] or (not before and after[:1] in ([], ["end"]))
        return is_open and not any(begins < minute < ends for minute, _ in edges)

    def _holds(self, fact: PublishedFigure, day: Day) -> bool:
        if fact.figure.kind is not FigureKind.TIME:
            return True
        role = _role(fact) if fact in self._hours else ""
        return self._covers(fact.when, day) and _rank(fact.when) <= self._best_rank(role, day)

    def _best_rank_on(self, role: str, day: Day) -> tuple[bool, int]:
        # A temporary change does not make "Monday to Friday, 9 to 18" wrong.
        counted = (when for when in self._exceptions[role] if isinstance(day, date) or not when.until)
        return min((_rank(when) for when in counted if self._covers(when, day)), default=_rank(When()))

    def _covers(self, when: When, day: Day) -> bool:
        if when.until and isinstance(day, date) and day > when.until:
            return False
        return not when.days or when.days.includes(day, self._today)


def _minute(fact: PublishedFigure) -> int:
    """ "At 3" is in the afternoon, and a day ends after midnight rather than before dawn."""
    readings = [value for value in fact.figure.values if isinstance(value, int)]
    return min(minute if minute >= _DAWN else minute + _MIDNIGHT for minute in readings)


def _role(fact: PublishedFigure) -> str:
    return min(fact.figure.units, default="")


def _rank(when: When) -> tuple[bool, int]:
    """The lower one is the exception."""
    return not when.until, len(when.days.weekdays) if when.days else _ANY_DAY
