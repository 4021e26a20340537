from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from agent.routines.schedule import local, next_due, settled
from agent.system.errors import DeskhandError

MADRID = ZoneInfo("Europe/Madrid")
NOW = datetime(2027, 1, 4, 11, tzinfo=MADRID).timestamp()


@pytest.mark.parametrize(
    ("written", "due"),
    [
        (" 0  9 * * MON\n", "2027-01-11 09:00"),
        ("cron: 0 9 * * 2", "2027-01-05 09:00"),
        ("@daily", "2027-01-05 00:00"),
        ("Every: 1h30m", "2027-01-04 12:30"),
        ("every:2 days", "2027-01-06 11:00"),
        ("once:in 30 minutes", "2027-01-04 11:30"),
        ("once:9:00", "2027-01-05 09:00"),
        ("once:2027-02-01 9:05", "2027-02-01 09:05"),
        ("once:2027-02-01T09:00:00Z", "2027-02-01 10:00"),
    ],
)
def test_a_schedule_as_people_write_it(written, due):
    assert local(next_due(settled(written, NOW, MADRID), NOW, MADRID, NOW), MADRID) == due


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        ("61 * * * *", "Bad minute"),
        ("0 0 30 2 *", "day-of-month"),
        ("* * * * * *", "five fields"),
        ("tomorrow", "five fields"),
        ("every:0m", "not an interval"),
        ("every:30", "not an interval"),
        ("every:1month", "not an interval"),
        ("every:-5m", "not an interval"),
        ("once:9999999999w", "hundred years"),
        ("once:2027-01-04 10:59", "in the past: it is now 2027-01-04 11:00"),
        ("once:2027-02-01", "no time of day"),
        ("once:01/02/2027 09:00", "not a time"),
        ("once:25:00", "not a time"),
    ],
)
def test_a_bad_schedule_is_refused_with_the_reason(written, reason):
    with pytest.raises(DeskhandError, match=reason):
        settled(written, NOW, MADRID)


@pytest.mark.parametrize(
    ("line", "eve", "times"),
    [
        ("0 9 * * *", "2027-03-27", ["09:00"] * 3),
        ("0 9 * * *", "2027-10-30", ["09:00"] * 3),
        ("30 2 * * *", "2027-03-27", ["02:30", "03:00", "02:30"]),
        ("30 2 * * *", "2027-10-30", ["02:30"] * 3),
    ],
)
def test_a_daily_job_runs_once_a_day_across_a_clock_change(line, eve, times):
    start = datetime.fromisoformat(eve).replace(tzinfo=MADRID).timestamp()
    # Asked from every quarter of an hour, as after a restart at any of them.
    asked = [start + 900 * quarter for quarter in range(50 * 4 - 4)]
    moments = [next_due(line, after, MADRID, start) for after in [*asked, start + 48 * 3600]]
    assert all(moment > after for moment, after in zip(moments, asked, strict=False))
    assert [local(moment, MADRID)[-5:] for moment in sorted(set(moments))] == times
