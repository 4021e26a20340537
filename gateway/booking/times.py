"""Intervals, and the owner's local time.

Moments are seconds since the epoch. Two datetimes of one zone compare and subtract by the wall clock, which
is an hour out across a clock change, so they are made only to be shown.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta, tzinfo

from agent.language import Sentence
from agent.system.clock import DAY
from agent.system.errors import DeskhandError

Interval = tuple[int, int]
"""A start and an end. The end is not included."""

_YEARS = range(1900, 2200)


def overlap(one: Interval, other: Interval) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def contains(intervals: Iterable[Interval], inner: Interval) -> bool:
    return any(start <= inner[0] and inner[1] <= end for start, end in intervals)


def merged(intervals: Iterable[Interval]) -> list[Interval]:
    result: list[Interval] = []
    for start, end in sorted(intervals):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        elif start < end:
            result.append((start, end))
    return result


def without(intervals: Iterable[Interval], taken: Iterable[Interval]) -> list[Interval]:
    result, gaps, at = [], merged(taken), 0
    for start, end in merged(intervals):
        while at < len(gaps) and gaps[at][0] < end:
            if start < gaps[at][0]:
                result.append((start, gaps[at][0]))
            start = max(start, gaps[at][1])
            if gaps[at][1] > end:
                break
            at += 1
        if start < end:
            result.append((start, end))
    return result


def local(moment: float, zone: tzinfo) -> datetime:
    return datetime.fromtimestamp(moment, zone)


def readings(day: date, minute: int, zone: tzinfo) -> tuple[int, int]:
    """The moments that a time may mean by the old and the new offset. They differ only at a clock change."""
    wall = datetime.combine(day, time(), zone) + timedelta(minutes=minute)
    return int(wall.timestamp()), int(wall.replace(fold=1).timestamp())


def midnight(day: date, zone: tzinfo) -> int:
    return readings(day, 0, zone)[0]


def repeated_times(window: Interval, zone: tzinfo) -> list[Interval]:
    """The hour that happens twice when the clocks go back, both times."""

    def offset(moment: int) -> int:
        return int((local(moment, zone).utcoffset() or timedelta()).total_seconds())

    found = []
    for start in range(window[0] - DAY, window[1] + DAY, DAY):
        if (shift := offset(start) - offset(start + DAY)) > 0:
            day = range(start, start + DAY + 1)
            change = day[bisect_left(day, -offset(start + DAY), key=lambda moment: -offset(moment))]
            found.append((change - shift, change + shift))
    return found


def parse_day(text: str) -> date:
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text.strip()) and int(text.strip()[:4]) in _YEARS:
            return date.fromisoformat(text.strip())
    except ValueError:
        pass
    raise DeskhandError(
        Sentence("{text!r} is not a date. Write it as YYYY-MM-DD, such as 2027-12-25", text=text[:40])
    )


def parse_start(text: str, zone: tzinfo) -> tuple[int, int]:
    """The `readings` of a local YYYY-MM-DDTHH:MM."""
    found = re.fullmatch(r"(\d{4}-\d\d-\d\d)[T ]([01]\d|2[0-3]):([0-5]\d)(?::00)?", text.strip())
    if not found:
        raise DeskhandError(
            Sentence("{text!r} is not a start. Write it as YYYY-MM-DDTHH:MM, in local time", text=text[:40])
        )
    return readings(parse_day(found[1]), int(found[2]) * 60 + int(found[3]), zone)
