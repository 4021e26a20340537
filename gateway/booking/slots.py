"""Open time, the slots in it, and its text for a model. Pure functions."""

from collections.abc import Iterator
from datetime import date, timedelta, tzinfo
from itertools import groupby

from gateway.booking.hours import DAY_NAMES
from gateway.booking.setup import Setup
from gateway.booking.times import Interval, local, merged, midnight, readings, repeated_times, without

STEP = 15 * 60
"""Slots are offered on the quarter hour. Any other start that fits can be booked too."""
NEAREST = 3
MAX_TEXT_CHARACTERS = 2500


def bookable_window(setup: Setup, now: float, zone: tzinfo) -> Interval:
    last_day = local(now, zone).date() + timedelta(days=setup.days_ahead)
    return int(now) + setup.notice_minutes * 60, midnight(last_day + timedelta(days=1), zone)


def open_times(setup: Setup, window: Interval, zone: tzinfo) -> list[Interval]:
    """The hour that happens twice is left out, since no confirmation could say which one is meant."""
    first, last = (local(moment, zone).toordinal() for moment in window)
    times = []
    shut = repeated_times(window, zone)
    for day in map(date.fromordinal, range(first - 1, last + 1)):
        if day in setup.closed:
            shut.append((midnight(day, zone), midnight(day + timedelta(days=1), zone)))
            continue
        for opens, closes in setup.hours[day.weekday()]:
            start, end = max(readings(day, opens, zone)), min(readings(day, closes, zone))
            times.append((max(start, window[0]), min(end, window[1])))
    return without(merged(times), shut)


def next_step(moment: int) -> int:
    return -(-moment // STEP) * STEP


def starts(free: list[Interval], minutes: int) -> Iterator[int]:
    for start, end in free:
        if start % STEP and start + minutes * 60 <= end:
            yield start
        yield from range(next_step(start), end - minutes * 60 + 1, STEP)


def nearest(free: list[Interval], minutes: int, wanted: int) -> list[int]:
    """In order of time, and far enough apart to give a real choice."""
    chosen: list[int] = []
    for start in sorted(starts(free, minutes), key=lambda start: abs(start - wanted)):
        if all(abs(start - other) >= min(minutes, 60) * 60 for other in chosen):
            chosen.append(start)
            if len(chosen) == NEAREST:
                break
    return sorted(chosen)


def free_text(setup: Setup, free: list[Interval], zone: tzinfo, unlisted: date | None) -> str:
    """A line for each day with free time, such as `Tue 2027-01-05 09:00-13:00 15:30-18:00`."""
    shortest = min(setup.services.values()) * 60
    usable = [(local(start, zone), local(end, zone)) for start, end in free if end - start >= shortest]
    lines, size = [], 0
    for day, times in groupby(usable, key=lambda each: each[0].date()):
        if size > MAX_TEXT_CHARACTERS:
            unlisted = day
            break
        ranges = " ".join(
            f"{start:%H:%M}-{end:%H:%M}" + (f"(on {end.date()})" if end.date() != day else "")
            for start, end in times
        )
        lines.append(f"{DAY_NAMES[day.weekday()].title()} {day} {ranges}")
        size += len(lines[-1])
    more = f"\nDays from {unlisted} on are not listed, and may be free." if unlisted else ""
    return ("\n".join(lines) or "None") + more
