"""The busy intervals in iCalendar text. `reading.py` runs this module as a process of its own."""

import json
import re
import resource
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from math import prod
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import icalendar
import recurring_ical_events
from icalendar.timezone import tzp

from agent.system.clock import DAY
from gateway.booking.calendars.problems import CalendarProblem
from gateway.booking.calendars.reading import MAX_SECONDS, Event
from gateway.booking.records import UID_PREFIX
from gateway.booking.times import Interval, local, midnight, overlap

MAX_EVENTS = 100_000
MAX_MEMORY_BYTES = 1_500_000_000

_TIMES = ("DTSTART", "DTEND", "RECURRENCE-ID", "EXDATE", "RDATE")
# Each part that is read, and the part that it must be in.
_PARTS = {
    "VCALENDAR": "",
    "VEVENT": "VCALENDAR",
    "VFREEBUSY": "VCALENDAR",
    "VTIMEZONE": "VCALENDAR",
    "STANDARD": "VTIMEZONE",
    "DAYLIGHT": "VTIMEZONE",
}
# Titles and the like are dropped unread: they are private, slow to parse and often malformed.
_NEEDED = re.compile(
    rf"^(?:BEGIN|END|{'|'.join(_TIMES)}|DURATION|RRULE|EXRULE|UID|SEQUENCE|STATUS|TRANSP|FREEBUSY"
    r"|TZID|TZOFFSETFROM|TZOFFSETTO|X-WR-TIMEZONE|X-MICROSOFT-CDO-BUSYSTATUS)[:;].*",
    re.IGNORECASE | re.MULTILINE,
)
_DISPLAY_NAME = re.compile(r'TZID="?(\((?:GMT|UTC)(?:([+-]\d\d)[:.](\d\d))?\) ([^":;\n]+))"?')
# The places in Outlook's display names that are not the last part of a zone's own name.
_PLACES = {
    "Eastern Time": "America/New_York",
    "Central Time": "America/Chicago",
    "Mountain Time": "America/Denver",
    "Pacific Time": "America/Los_Angeles",
    "Atlantic Time": "America/Halifax",
    "Arizona": "America/Phoenix",
    "Brasilia": "America/Sao_Paulo",
    "Coordinated Universal Time": "UTC",
}


def busy_events(text: str, window: Interval, zone: tzinfo) -> list[Event]:
    """The events that overlap the window. They are not cut or merged."""
    found: list[Event] = []
    # All-day events have no zone, so ask for more and cut afterwards.
    first, last = local(window[0] - 2 * DAY, UTC), local(window[1] + 2 * DAY, UTC)
    for calendar in _parse(text):
        _repair(calendar, zone)
        for event in recurring_ical_events.of(calendar).between(first, last):
            if _blocks(event):
                uid = str(event.get("UID", ""))
                start, end = _interval(event["DTSTART"].dt, event["DTEND"].dt, zone)
                found.append(Event(start, end, uid if uid.startswith(UID_PREFIX) else ""))
        found += _free_busy(calendar, zone)
        if len(found) > MAX_EVENTS:
            raise CalendarProblem("too_much")
    return sorted(each for each in found if each.start < each.end and overlap(each.interval, window))


def _needed_lines(text: str) -> Iterator[str]:
    """The library would skip an event that is inside the wrong part, so the nesting is checked here."""
    lines = _NEEDED.findall(re.sub(r"(?<!\n)\n+[ \t]", "", re.sub(r"\r\n?", "\n", text)).lstrip())
    if not lines or lines[0].rstrip().upper() != "BEGIN:VCALENDAR":
        raise CalendarProblem("not_calendar")
    inside = [""]
    for line in map(str.rstrip, lines):
        name, _, value = line.upper().partition(":")
        if name == "BEGIN":
            if _PARTS.get(value, inside[-1]) != inside[-1]:
                raise CalendarProblem("cut")
            inside.append(value)
        # An empty list, as in `EXDATE:`, says nothing.
        if inside[-1] in _PARTS and (value or not name.startswith(("EXDATE", "RDATE", "RRULE"))):
            yield line
        if name == "END" and not inside.pop():
            raise CalendarProblem("cut")
    if inside != [""]:
        raise CalendarProblem("cut")


def _parse(text: str) -> list[Any]:
    # Synology writes a week as PT1W.
    needed = re.sub(r"(?m)^DURATION:PT(?=\d+[WD]$)", "DURATION:P", "\n".join(_needed_lines(text)))
    defined = {name.replace("\\", "") for name in re.findall(r"(?m)^TZID:(.*)", needed)}
    names = {found[0]: found for found in _DISPLAY_NAME.finditer(needed) if found[1] not in defined}
    for written, found in names.items():
        if name := _zone_of_display_name(found):
            needed = re.sub(rf"{re.escape(written)}(?=[:;])", f"TZID={name}", needed)
    # iCloud writes an offset of +5328 into Berlin's rule for 1893.
    icalendar.vUTCOffset.ignore_exceptions = True
    return list(icalendar.Calendar.from_ical(needed.encode(), multiple=True))


def _zone_of_display_name(found: re.Match[str]) -> str | None:
    """For `(GMT+10:00) Canberra, Melbourne, Sydney`. The places must agree, and have that standard offset."""
    places = {name.rpartition("/")[2].replace("_", " "): name for name in sorted(available_timezones())}
    places |= _PLACES
    named = [place.strip() for place in re.sub(r"\((US (&|and) )?Canada\)", "", found[4]).split(",")]
    zones = [ZoneInfo(places[place]) for place in named if place in places]
    seasons = [datetime(datetime.now(UTC).year, month, 15, tzinfo=UTC) for month in (1, 7)]
    offsets = {tuple(day.astimezone(zone).utcoffset() or timedelta() for day in seasons) for zone in zones}
    hours = found[2] or "+00"
    stated = timedelta(hours=int(hours), minutes=int(hours[0] + (found[3] or "0")))
    return zones[0].key if len(offsets) == 1 and min(offsets.pop()) == stated else None


def _blocks(event: Any) -> bool:
    """A tentative event blocks its time."""
    if str(event.get("STATUS", "")).upper() == "CANCELLED":
        return False
    shown_as = event.get("TRANSP") or event.get("X-MICROSOFT-CDO-BUSYSTATUS", "")
    return str(shown_as).upper() not in ("TRANSPARENT", "FREE")


def _listed(event: Any, name: str) -> list[Any]:
    values = event.get(name, [])
    return values if isinstance(values, list) else [values]


def _repair(calendar: Any, zone: tzinfo) -> None:
    """Refuse or correct what the libraries would silently read wrongly."""
    default_zone = None
    for name in _listed(calendar, "X-WR-TIMEZONE")[:1]:
        default_zone = tzp.timezone(str(name))
    # The library would move a series that is written in UTC into that zone, an hour wrong for half the year.
    calendar.pop("X-WR-TIMEZONE", None)
    seen = set()
    for number, event in enumerate(calendar.walk("VEVENT")):
        if "DTSTART" not in event and "RECURRENCE-ID" in event and not _blocks(event):
            event["DTSTART"] = event["RECURRENCE-ID"]
        _check_times(event)
        start = event["DTSTART"].dt
        if isinstance(start, datetime) and not start.tzinfo:
            event["DTSTART"].dt = start = start.replace(tzinfo=default_zone or zone)
        for rule in _listed(event, "RRULE"):
            _check_rule(rule)
            if "UNTIL" in rule:
                rule["UNTIL"] = [_until(rule["UNTIL"][0], start, zone)]
        if "RECURRENCE-ID" not in event:
            # Of several events with one UID and one SEQUENCE, the library would keep only one.
            identity = str(event.get("UID", "")), str(event.get("SEQUENCE", 0))
            if not identity[0] or (identity in seen and (identity, start) not in seen):
                event["UID"] = f"unnamed-{number}"
            seen |= {identity, (identity, start)}


def _check_times(event: Any) -> None:
    for name, _ in event.errors:
        if name in (*_TIMES, "DURATION", "RRULE", None):
            raise CalendarProblem("event", name or "DTSTART")
    if len(_listed(event, "DTSTART")) != 1:
        raise CalendarProblem("event", "DTSTART")
    if "EXRULE" in event:
        raise CalendarProblem("rule", "EXRULE")
    for name in _TIMES:
        for value in _listed(event, name):
            for each in getattr(value, "dts", [value]):
                moment = each.dt[0] if isinstance(each.dt, tuple) else each.dt
                if "TZID" in value.params and isinstance(moment, datetime) and not moment.tzinfo:
                    raise CalendarProblem("zone", repr(str(value.params["TZID"])[:60]))


def _check_rule(rule: Any) -> None:
    frequency = str(rule.get("FREQ", [""])[0]).upper()
    if not frequency or rule.get("INTERVAL", [1])[0] < 1:
        raise CalendarProblem("event", "RRULE")
    if frequency in ("SECONDLY", "MINUTELY"):
        raise CalendarProblem("rule", f"FREQ={frequency}")
    if prod(len(rule.get(part, [0])) for part in ("BYHOUR", "BYMINUTE", "BYSECOND")) > 96:
        raise CalendarProblem("too_much")
    if "RSCALE" in rule:
        raise CalendarProblem("rule", "RSCALE")


def _until(until: date, start: date, zone: tzinfo) -> date:
    """In the form of the start. The library takes any other form as UTC, and can lose the last event."""
    if isinstance(start, datetime):
        last = until if isinstance(until, datetime) else datetime.combine(until, time(23, 59, 59))
        with suppress(OverflowError):
            return (last if last.tzinfo else last.replace(tzinfo=start.tzinfo)).astimezone(UTC)
    elif isinstance(until, datetime) and until.tzinfo and until.year < date.max.year:
        # For an all-day series, Outlook gives the last day's local midnight in UTC.
        last = until.astimezone(zone)
        if last.time() in (time(), time(23, 59, 59)):
            return last.date()
        return (until if until.second else until + timedelta(hours=12)).date()
    return until


def _interval(start: date, end: date, zone: tzinfo) -> Interval:
    if not isinstance(start, datetime) and start == end:
        end += timedelta(days=1)
    return _moment(start, zone), _moment(end, zone)


def _moment(value: date, zone: tzinfo) -> int:
    if not isinstance(value, datetime):
        return midnight(value, zone)
    return int((value if value.tzinfo else value.replace(tzinfo=zone)).timestamp())


def _free_busy(calendar: Any, zone: tzinfo) -> Iterator[Event]:
    for component in calendar.walk("VFREEBUSY"):
        for period in _listed(component, "FREEBUSY"):
            if period.params.get("FBTYPE", "BUSY").upper() != "FREE":
                yield Event(*_interval(period.start, period.end, zone), "")


def _zone_named(name: str) -> tzinfo:
    with suppress(KeyError, ValueError):
        return ZoneInfo(name)
    import tzlocal  # The machine's own zone may have no name.

    return tzlocal.get_localzone()


def main() -> None:
    warnings.simplefilter("ignore")
    for limit, most in ((resource.RLIMIT_AS, MAX_MEMORY_BYTES), (resource.RLIMIT_CPU, MAX_SECONDS)):
        with suppress(ValueError, OSError):
            resource.setrlimit(limit, (most, most))
    data = sys.stdin.buffer.read()
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    answer: object
    try:
        answer = busy_events(text, (int(sys.argv[1]), int(sys.argv[2])), _zone_named(sys.argv[3]))
    except CalendarProblem as problem:
        answer = problem.code
    except MemoryError:
        answer = "too_much"
    except Exception:  # The libraries raise many kinds, and their messages quote the calendar.
        answer = "event DTSTART/DTEND/RRULE/VTIMEZONE"
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
