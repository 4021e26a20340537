"""Rows of the chat list: the form in which they are stored, and how they are compared."""

import re
from collections.abc import Iterable

from gateway.whatsapp.android.screens.model import Row
from gateway.whatsapp.comparing import abbreviates, comparable, fingerprint
from gateway.whatsapp.model import ChatMessage, ListedChat

_CLOCK_TIME = re.compile(r"\d{1,2}:\d\d")


def whole_rows(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if row.title and row.tap and not row.clipped]


def listed(row: Row, now: float) -> ListedChat:
    title, preview, time = (comparable(text or "") for text in (row.title, row.preview, row.time))
    return ListedChat(title, preview, time, row.unread or 0, bool(row.muted), now)


def previews(row: ListedChat, message: ChatMessage) -> bool:
    """Whether the row shows this message as its chat's last."""
    is_fingerprinted = bool(row.preview) and fingerprint(row.preview) == message.text
    return may_be_at(row.time, message.time) and (is_fingerprinted or abbreviates(row.preview, message.text))


def may_be_at(row_time: str, bubble_time: str | None) -> bool:
    """Whether the two times may be the same. A row shows a day instead once its message is old."""
    one, other = (_CLOCK_TIME.search(time or "") for time in (row_time, bubble_time))
    return not (one and other) or one[0] == other[0]


def is_same_row(before: ListedChat, now: ListedChat) -> bool:
    """Whether a row kept its last message under another title. Its time may have turned into a day."""
    if before.title == now.title or not now.preview or now.unread > before.unread:
        return False
    has_aged = bool(_CLOCK_TIME.search(before.time)) and not _CLOCK_TIME.search(now.time)
    return (before.time == now.time or has_aged) and before.preview in (now.preview, fingerprint(now.preview))
