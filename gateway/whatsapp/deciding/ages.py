"""When things were written. WhatsApp shows only a time of day, so these are estimates."""

import re
from datetime import datetime, tzinfo

from agent.system.clock import DAY
from gateway.phone.notifications import Notification
from gateway.whatsapp.records import ListedChat, Message

_TIME_OF_DAY = re.compile(r"(?<![\d./])(\d{1,2})[:.h](\d\d)(?![./]?\d)")
_HALF_OF_DAY = re.compile(r"(?<![a-z])([ap])\.?\s?m\b", re.IGNORECASE)


def seconds_into_day(label: str | None) -> int | None:
    """The time of day that a row or a bubble shows. None for a day's name or a date."""
    found = _TIME_OF_DAY.search(label or "")
    if not found or int(found[1]) > 23 or int(found[2]) > 59:
        return None
    hour = int(found[1])
    if half := _HALF_OF_DAY.search(found.string):
        hour = hour % 12 + (12 if half[1].lower() == "p" else 0)
    return hour * 3600 + int(found[2]) * 60


def row_written_at(row: ListedChat, notification: Notification | None, zone: tzinfo) -> float | None:
    """When the row's last message came. None if all that is known is that it was before today."""
    if notification:
        times = [message.time_ms for message in notification.incoming] or [notification.when_ms]
        if latest := max(time or 0 for time in times):
            return latest / 1000
    seconds = seconds_into_day(row.time)
    if seconds is None:
        return None if row.time else row.seen_at
    hour, minute = divmod(seconds // 60, 60)
    moment = datetime.fromtimestamp(row.seen_at, zone).replace(hour=hour, minute=minute, second=59)
    return min(moment.timestamp(), row.seen_at)


def written_at(message: Message) -> float:
    return message.written_at or message.seen_at


def written_before(message: Message, later: Message) -> float:
    """When a message was written, going by a later one's bubble, so that no time zone comes into it."""
    times = seconds_into_day(message.time), seconds_into_day(later.time)
    if times[0] is None or times[1] is None or later.position < message.position:
        return message.seen_at
    gap = times[1] - times[0]
    if gap < 0 or (message.earlier_day and not later.earlier_day):
        gap += DAY
    return min(written_at(later) - gap, message.seen_at)
