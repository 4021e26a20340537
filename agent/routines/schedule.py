"""When a routine is due: a cron line, `every:` an interval, or `once:` at a time."""

import re
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from agent.system.clock import DAY, HOUR
from agent.system.errors import DeskhandError

_MAX_CHARS = 500
_MAX_SECONDS = 100 * 366 * DAY
_SPAN = re.compile(
    r"(\d{1,10}(?:\.\d{1,3})?)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z])"
)
_UNIT_SECONDS = {"s": 1, "m": 60, "h": HOUR, "d": DAY, "w": 7 * DAY}
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name.strip())
    except (KeyError, ValueError, OSError):
        raise DeskhandError(f"Unknown time zone {name[:80]!r}: use a name such as Europe/Madrid") from None


def settled(written: str, now: float, zone: ZoneInfo) -> str:
    """The schedule in its stored form, with `once:` as an exact time. Raises DeskhandError."""
    if len(written) > _MAX_CHARS:
        raise DeskhandError(f"The schedule is longer than the limit of {_MAX_CHARS} characters")
    text = " ".join(written.lower().split())
    kind, _, rest = (part.strip() for part in text.partition(":"))
    if kind == "every":
        if not _seconds(rest):
            raise DeskhandError(
                f"{rest!r} is not an interval: write it as in every:30m, every:2h or every:1d"
            )
        return f"every:{rest}"
    if kind == "once":
        moment = _moment(rest, now, zone)
        if moment.timestamp() <= now:
            raise DeskhandError(f"{rest} is in the past: it is now {local(now, zone)} in {zone}")
        return f"once:{moment.isoformat()}"
    line = rest if kind == "cron" else _NICKNAMES.get(text, text)
    if len(line.split()) != 5:
        raise DeskhandError(
            f"{written!r} is not a schedule: give a cron line of five fields"
            " (minute hour day month weekday), every:30m, once:30m or once:YYYY-MM-DD HH:MM"
        )
    try:
        if next_due(line, now, zone, now) is None:
            raise DeskhandError(f"The cron line {line!r} never matches a date")
    except (CronSimError, ValueError) as error:
        raise DeskhandError(f"The cron line {line!r} is not valid: {error}") from None
    return line


def next_due(schedule: str, after: float, zone: ZoneInfo, since: float) -> float | None:
    """The first moment past `after`. Intervals count from `since`, so that they never drift."""
    kind, _, rest = schedule.partition(":")
    if kind == "every":
        interval = _seconds(rest)
        # The millisecond keeps a rounding error from giving the same moment again.
        return since + ((after - since + 0.001) // interval + 1) * interval
    if kind == "once":
        moments = iter([datetime.fromisoformat(rest)])
    else:
        moments = CronSim(schedule, datetime.fromtimestamp(after, zone))
    # During an hour that is repeated, cronsim also offers the moments of its first pass.
    return next((moment.timestamp() for moment in moments if moment.timestamp() > after), None)


def local(moment: float, zone: ZoneInfo) -> str:
    return f"{datetime.fromtimestamp(moment, zone):%Y-%m-%d %H:%M}"


def spelled(schedule: str, zone: ZoneInfo) -> str:
    """A stored schedule in words for a person."""
    kind, _, rest = schedule.partition(":")
    return f"once, at {local(datetime.fromisoformat(rest).timestamp(), zone)}" if kind == "once" else schedule


def _seconds(text: str) -> float:
    """The seconds in a duration such as 1h30m, or 0 if the text is not a duration."""
    if _SPAN.sub("", text).strip():
        return 0
    seconds = sum(float(count) * _UNIT_SECONDS[unit[0]] for count, unit in _SPAN.findall(text))
    if seconds and not 1 <= seconds <= _MAX_SECONDS:
        raise DeskhandError(f"{text} is not between a second and a hundred years")
    return seconds


def _moment(text: str, now: float, zone: ZoneInfo) -> datetime:
    if seconds := _seconds(text.removeprefix("in ").removeprefix("+")):
        return datetime.fromtimestamp(now + seconds, zone)
    try:
        if re.fullmatch(r"\d\d?:\d\d", text):
            today = datetime.fromtimestamp(now, zone).date()
            moment = datetime.combine(today, time.fromisoformat(text.zfill(5)), zone)
            return moment if moment.timestamp() > now else moment + timedelta(days=1)
        if ":" not in text:
            raise ValueError("it has no time of day")
        moment = datetime.fromisoformat(re.sub(r"(?<=[ t])(?=\d:)", "0", text).upper())
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(zone)
    except (ValueError, OverflowError) as error:
        raise DeskhandError(
            f"{text!r} is not a time ({error}): write once:YYYY-MM-DD HH:MM, once:18:30 or once:30m"
        ) from None
