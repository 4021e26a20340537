"""Whether a time in a reply is given for its own day."""

from collections.abc import Sequence
from datetime import date
from functools import cache

from gateway.figures.days import Day, Days
from gateway.figures.model import FigureKind
from gateway.whatsapp.deciding.published import Published, PublishedFigure, When

_ANY_DAY = 8
_ROLES = ("start", "end", "")


class Timetable:
    """The owner's hours. An exception wins over the usual hours: in "Open 9-18. On Saturday we close at 14",
    Saturday's closing time is only 14.
    """

    def __init__(self, prose: Sequence[Published], today: date) -> None:
        self._today = today
        self._exceptions = {role: {when for each in prose for when in each.closures} for role in _ROLES}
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

    def _holds(self, fact: PublishedFigure, day: Day) -> bool:
        if fact.figure.kind is not FigureKind.TIME:
            return True
        role = _role(fact) if fact in self._hours else ""
        return self._covers(fact.when, day) and _rank(fact.when) <= self._best_rank(role, day)

    def _best_rank_on(self, role: str, day: Day) -> tuple[bool, int]:
        # A temporary change does not make "Monday to Friday, 9 to 18" wrong.
        counted = (when for when in self._exceptions[role] if isinstance(day, date) or not when.is_temporary)
        return min((_rank(when) for when in counted if self._covers(when, day)), default=_rank(When()))

    def _covers(self, when: When, day: Day) -> bool:
        return not when.days or when.days.includes(day, self._today)


def _role(fact: PublishedFigure) -> str:
    return min(fact.figure.units, default="")


def _rank(when: When) -> tuple[bool, int]:
    """The lower one is the exception."""
    return not when.is_temporary, len(when.days.weekdays) if when.days else _ANY_DAY
