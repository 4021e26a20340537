"""Noticing that a chat's row has left the list, as it does after a rename.

The list is sorted by time. So a row is gone once the scan has come to older rows without finding it. For
example, "Ana" wrote at 10:05, and the list begins:

    Ana Ruiz   10:07
    Bo         09:30

The row "Ana" would be above "Bo", so it has gone. "Ana Ruiz" is then opened, to compare the messages.
"""

from collections.abc import Sequence
from functools import partial

from agent.system.clock import DAY
from gateway.text.marks import clean
from gateway.whatsapp.android.app import App, can_scroll
from gateway.whatsapp.android.matching import may_describe
from gateway.whatsapp.android.screens.model import Bubble, ChatList
from gateway.whatsapp.android.storing import ChatRecords
from gateway.whatsapp.comparing import abbreviates, comparable, jids_differ, name_of
from gateway.whatsapp.deciding.policy import seconds_into_day
from gateway.whatsapp.model import ChatMessage, ListedChat
from gateway.whatsapp.store.phones import PassedRow, ScanState
from gateway.whatsapp.store.previews import MessagePreview, Previews

# Rows, bubbles and the phone's clock all show whole minutes.
_ROUNDING_SECONDS = 120
# A row may have been passed before its chat's latest messages came.
_MESSAGES_IN_A_ROUND = 10


class MissingChats:
    def __init__(self, app: App, scan_state: ScanState, records: ChatRecords) -> None:
        self._app = app
        self._scan_state = scan_state
        self._chats, self._identities = records.chats, records.identities
        self._previews = Previews(records.chats.database, app.session.clock)
        self._midnight: float | None = None

    async def has_left(self, title: str, last: ChatMessage | MessagePreview | None) -> bool:
        """Whether the list is known to have no row for the chat with this title and last message."""
        scan_state, title = self._scan_state, comparable(title)
        titled = [row for row in scan_state.rows_passed if comparable(row.title) == title]
        if not titled and scan_state.has_left(title):
            return True
        if not last or not scan_state.rows_passed:
            return False
        if any(_previews(row, last.text) for row in titled):
            return False
        written = await self._seconds_into_today(last)
        if titled and isinstance(last, ChatMessage):
            theirs = await self._namesakes_words(title, last.chat_id)
            titled = [row for row in titled if not any(map(partial(_previews, row), theirs))]
        # A row that is too old for this chat is a namesake's too.
        return all(_is_before(row.time, written) for row in titled) and (
            scan_state.has_seen_all
            or any(_is_before(row.time, written) for row in scan_state.rows_passed if not row.pinned)
        )

    async def is_new_today(self, row: ListedChat) -> bool:
        """Whether a row of today's has a title that was not in the list before, and is not on record."""
        scan_state = self._scan_state
        return (
            seconds_into_day(row.time) is not None
            and all(each.title != row.title for each in scan_state.rows_at_start)
            and not await self._identities.titled(scan_state.phone, row.title)
        )

    async def any_has_left(self) -> bool:
        """Whether any chat that wrote in the last day has left the list."""
        phone, since = self._scan_state.phone, self._app.session.clock.now() - DAY
        last: dict[str, ChatMessage | MessagePreview] = {
            each.title: each for each in await self._previews.named_since(phone, since)
        }
        last |= await self._chats.last_written_since(phone, since)
        return any([await self.has_left(title, message) for title, message in last.items()])

    async def previews_shown(
        self, title: str, jid: str | None, bubbles: Sequence[Bubble]
    ) -> list[MessagePreview]:
        """The previews under other titles that these bubbles show, each at its time."""
        phone, since = self._scan_state.phone, self._app.session.clock.now() - DAY
        found = []
        for preview in await self._previews.named_since(phone, since):
            if name_of(preview.title) == name_of(title) or jids_differ(jid, preview.jid):
                continue
            alike = [each for each in bubbles if each.direction == "in" and may_describe(preview.text, each)]
            shown = {seconds_into_day(clean(each.time or "")) for each in alike} - {None}
            written = (preview.written_at or preview.seen_at) - await self._last_midnight() if shown else 0
            if any(abs(written % DAY - (each or 0)) <= _ROUNDING_SECONDS for each in shown):
                found.append(preview)
        return found

    async def follow_rename(self, previews: Sequence[MessagePreview], title: str) -> None:
        for preview in previews:
            if await self.has_left(preview.title, preview):
                await self._previews.move(self._scan_state.phone, preview, title)

    async def without_outdated(self, rows: list[ListedChat], page: ChatList) -> list[ListedChat]:
        """Of stored rows that are not on this page, those that may be further down. The rest have changed."""
        if not rows or not can_scroll(page):
            return []
        if not page.search_bar or any(row.clipped_top for row in page.rows):
            return rows
        midnight, times = await self._last_midnight(), [row.time for row in page.rows if not row.pinned]
        return [
            row
            for row in rows
            if row.seen_at < midnight
            or not any(_is_before(time, seconds_into_day(row.time)) for time in times)
        ]

    async def _namesakes_words(self, title: str, chat_id: int) -> list[str]:
        namesakes = await self._identities.titled(self._scan_state.phone, title)
        return [
            message.text
            for chat in namesakes
            if chat.id != chat_id
            for message in await self._chats.recent(chat.id, _MESSAGES_IN_A_ROUND)
        ]

    async def _seconds_into_today(self, message: ChatMessage | MessagePreview) -> int | None:
        """The earliest that it can have been written, by the phone's clock. None if that may not be today."""
        seen = (message.written_at or message.seen_at) - await self._last_midnight()
        shown = seconds_into_day(message.time if isinstance(message, ChatMessage) else None) or 0
        return shown if seen >= 0 and shown <= seen + _ROUNDING_SECONDS else None

    async def _last_midnight(self) -> float:
        if self._midnight is None:
            session = self._app.session
            self._midnight = session.clock.now() - (seconds_into_day(await session.time_of_day()) or 0)
        return self._midnight


def _previews(row: PassedRow, text: str) -> bool:
    return abbreviates(comparable(row.preview), text)


def _is_before(row_time: str | None, seconds: int | None) -> bool:
    """Whether a row is older than this time of today. A row from an earlier day shows no time of day."""
    if not row_time or seconds is None:
        return False
    shown = seconds_into_day(row_time)
    return shown is None or shown < seconds
