"""Comparing rows of the chat list with the record."""

import re
from collections.abc import Iterable

from gateway.whatsapp.records import ListedChat, Message
from gateway.whatsapp.screens.model import Row
from gateway.whatsapp.text import comparable

_CLOCK_TIME = re.compile(r"\d{1,2}:\d\d")
# A preview stops at 128 characters, or earlier at an ellipsis.
_SHORTEST_SILENT_CUT = 100


def whole_rows(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if row.title and row.tap and not row.clipped]


def listed(row: Row, now: float) -> ListedChat:
    title, preview, time = (comparable(text or "") for text in (row.title, row.preview, row.time))
    return ListedChat(title, preview, time, row.unread or 0, bool(row.muted), now)


def abbreviates(shown: str, text: str | None) -> bool:
    """Whether a row's preview or title is this text, perhaps cut short."""
    whole, start = comparable(text or ""), shown.removesuffix("…").rstrip()
    is_cut = start != shown or len(start) >= _SHORTEST_SILENT_CUT
    return bool(start) and (whole == shown or (is_cut and whole.startswith(start.rstrip("."))))


def previews(row: ListedChat, message: Message) -> bool:
    """Whether the row shows this message as its chat's last."""
    times = [_CLOCK_TIME.search(time or "") for time in (row.time, message.time)]
    if times[0] and times[1] and times[0][0] != times[1][0]:
        return False
    return abbreviates(row.preview, message.text)
