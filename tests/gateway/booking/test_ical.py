import csv
import os
from datetime import UTC, date, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from gateway.booking.calendars.ical import busy_events
from gateway.booking.calendars.problems import CalendarProblem
from gateway.booking.calendars.reading import events_in
from gateway.booking.times import local, midnight
from tests.support.booking import MADRID, ics, moment

WEEK = moment("2027-01-04T00:00"), moment("2027-01-11T00:00")
TEN = "DTSTART;TZID=Europe/Madrid:20270104T100000 DURATION:PT1H"


def test_every_week_of_the_real_exports_is_right():
    if not (folder := os.environ.get("DESKHAND_CALENDARS")):
        pytest.skip("set DESKHAND_CALENDARS to a folder of real exports and their EXPECTED.tsv")
    rows = list(csv.DictReader(Path(folder, "EXPECTED.tsv").read_text().splitlines(), delimiter="\t"))
    assert rows
    for row in rows:
        zone, monday = ZoneInfo(row["owner_zone"]), date.fromisoformat(row["week_from_monday"])
        week = midnight(monday, zone), midnight(monday + timedelta(days=7), zone)
        events = busy_events(Path(folder, row["file"]).read_text(), week, zone)
        found = ["/".join(f"{local(end, UTC):%Y-%m-%dT%H:%M}" for end in each.interval) for each in events]
        assert found == row["busy_utc"].split(), row


@pytest.mark.parametrize(
    ("events", "busy"),
    [
        ([f"{TEN} STATUS:TENTATIVE"], "04 10-04 11"),
        ([f"{TEN} STATUS:CANCELLED", f"{TEN} TRANSP:TRANSPARENT", "DTSTART:20270104T100000Z"], ""),
        ([f"{TEN} BEGIN:VALARM DURATION:PT5M END:VALRM EXDATE:"], "04 10-04 11"),
        (["DTSTART;VALUE=DATE:20270105"], "05 00-06 00"),
        (["DTSTART;VALUE=DATE:20261229 RRULE:FREQ=WEEKLY;UNTIL=20270104T210000Z"], "05 00-06 00"),
        (["DTSTART:20270105 DURATION:PT1W"], "05 00-12 00"),
        (["DTSTART;VALUE=DATE:20270105 DTEND;VALUE=DATE:20270105"], "05 00-06 00"),
        (["DTSTART;VALUE=DATE:20270103", "DTSTART;VALUE=DATE:20270111"], ""),
        ([f"{TEN} RRULE:FREQ=DAILY;UNTIL=20270105"], "04 10-04 11, 05 10-05 11"),
        (["DTSTART;VALUE=DATE:20261229 RRULE:FREQ=WEEKLY;UNTIL=20270104T230000Z"], "05 00-06 00"),
        (
            ["DTSTART:20270104T100000 DURATION:PT1H RRULE:FREQ=DAILY;COUNT=2 EXDATE:20270104T090000Z"],
            "05 10-05 11",
        ),
        ([f"UID:a {TEN}", f"UID:a {TEN}", "UID:a DTSTART;VALUE=DATE:20270106"], "04 10-04 11, 06 00-07 00"),
        (
            [
                f"UID:a {TEN} RRULE:FREQ=DAILY;COUNT=2",
                "UID:a RECURRENCE-ID:20270104T090000Z STATUS:CANCELLED",
            ],
            "05 10-05 11",
        ),
    ],
)
def test_what_blocks_time(events, busy):
    found = busy_events(ics(*events), WEEK, MADRID)
    assert (
        ", ".join("-".join(f"{local(end, MADRID):%d %H}" for end in each.interval) for each in found) == busy
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not in the iCalendar format"),
        ("<html>Sign in</html>", "not in the iCalendar format"),
        (ics(TEN)[:-20], "cut short"),
        (ics(f"{TEN} BEGIN:VALARM", TEN), "damaged"),
        (ics("DTSTART:tomorrow"), "broken DTSTART"),
        (ics("DTEND:20270104T100000Z"), "broken DTSTART"),
        (ics(f"{TEN} RRULE:FREQ=DAILY EXDATE:soon"), "broken EXDATE"),
        (ics("DTSTART;TZID=Mars:20270104T100000 DURATION:PT1H"), "unknown time zone, 'Mars'"),
        (ics(f"{TEN} RRULE:FREQ=SECONDLY"), "FREQ=SECONDLY"),
        (ics(f"{TEN} RRULE:FREQ=DAILY;INTERVAL=0"), "broken RRULE"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(text, cause):
    with pytest.raises(CalendarProblem, match=cause):
        busy_events(text, WEEK, MADRID)


@pytest.mark.timeout(20)
def test_many_empty_lines_are_read_quickly():
    assert len(busy_events(ics(TEN) + "\n" * 1_000_000, WEEK, MADRID)) == 1


async def test_a_rule_that_never_ends_is_stopped():
    text = ics(f"{TEN} RRULE:FREQ=HOURLY;BYSETPOS=2")
    with pytest.raises(CalendarProblem, match="without end"):
        await events_in(text.encode(), WEEK, MADRID, seconds=1)
