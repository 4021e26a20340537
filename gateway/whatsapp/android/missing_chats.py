"""Recognising a renamed chat by its messages, when no jid and no stored row shows the rename.

The list is sorted by time. For example, "Ana" wrote at 10:05, and the list begins:

    Ana Ruiz   10:07
    Bo         09:30

The row "Ana" would be above "Bo", so it has gone, and "Ana Ruiz" is opened. If that shows Ana's last
messages, we search for "Ana", since she may only be archived. If she is not, "Ana Ruiz" gets her record.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agent.system.clock import DAY
from gateway.phone.dump import emoji_of
from gateway.phone.notifications import tag_of
from gateway.text.marks import clean
from gateway.whatsapp.android.app import App, can_scroll
from gateway.whatsapp.android.matching import Candidate, ChatMatch, Clues, identify_chat, may_describe
from gateway.whatsapp.android.pages import CONVINCING_RUN, JoinedPages, with_words
from gateway.whatsapp.android.screens.model import ChatList
from gateway.whatsapp.android.search import search_for
from gateway.whatsapp.android.storing import ChatRecords
from gateway.whatsapp.comparing import (
    abbreviates,
    comparable,
    fingerprint,
    jids_differ,
    may_be_titled,
    name_of,
)
from gateway.whatsapp.deciding.policy import seconds_into_day
from gateway.whatsapp.model import Author, Chat, ChatMessage, ListedChat
from gateway.whatsapp.store.phones import PassedRow, ScanState
from gateway.whatsapp.store.previews import MessagePreview, Previews

# Rows, bubbles and the phone's clock all show whole minutes.
_ROUNDING_SECONDS = 120
_SOON_SECONDS = 30 * 60
# A row may have been passed before its chat's latest messages came.
_MESSAGES_IN_A_ROUND = 10

_Last = ChatMessage | MessagePreview
"""The last message that is known of a chat."""
_Sign = tuple[str, _Last]
"""A chat's title, and that message."""


class NeedsList(Exception):
    """Which chat this is cannot be told from inside it. It is read again once the list has been looked at."""


class MissingChats:
    def __init__(self, app: App, scan_state: ScanState, records: ChatRecords) -> None:
        self._app = app
        self._scan_state = scan_state
        self._records = records
        self._chats, self._identities = records.chats, records.identities
        self._previews = Previews(records.chats.database, app.session.clock)
        self._old_titles = {row.title for row in scan_state.settled}
        """A title that only a broken scan has seen is still new."""
        self._last_midnight = app.session.last_midnight

    def is_new_title(self, title: str) -> bool:
        return bool(self._old_titles) and title not in self._old_titles

    async def is_new_today(self, row: ListedChat) -> bool:
        """Whether a row of today's has a title that was not in the list before, and has never been read."""
        scan_state = self._scan_state
        if seconds_into_day(row.time) is None or row.title in self._old_titles:
            return False
        titled = await self._identities.titled(scan_state.phone, row.title)
        return all([(await self._records.rules.of_chat(chat)).unopened for chat in titled])

    async def any_has_left(self) -> bool:
        """Whether any chat that wrote in the last day has left the list."""
        phone, since = self._scan_state.phone, self._app.session.clock.now() - DAY
        previews = {each.title: each for each in await self._relayed()}
        lasts: list[_Sign] = [
            *previews.items(),
            *await self._chats.last_written_since(phone, since),
        ]
        return any([await self.has_left(title, last) for title, last in lasts])

    async def recognise(self, pages: JoinedPages, clues: Clues, match: ChatMatch) -> ChatMatch:
        """For a title with no record: the match with the renamed chat that it is, if there is one."""
        alike, previews = (
            await self._records_shown(pages, clues, match),
            await self._previews_shown(pages, clues, match),
        )
        signs: list[_Sign] = [(each.chat.title, each.last_messages[-1]) for each in alike]
        signs += [(each.title, each) for each in previews]
        unlisted = await self._not_found(signs, may_wait=clues.expected.may_wait)
        gone = [last for title, last in unlisted if title in self._scan_state.searched]
        for preview in (each for each in previews if each in gone):
            await self._previews.move(self._scan_state.phone, preview, clues.title)
        old = {each.chat.id: each.chat for each in alike}
        renamed = [
            replace(each, chat=replace(each.chat, title=clues.title))
            for each in alike
            if each.last_messages[-1] in gone
        ]
        found = identify_chat(pages, replace(clues, candidates=renamed), at_start=False)
        return replace(found, chat=old[found.chat.id]) if found.chat else match

    async def unless_still_listed(self, match: ChatMatch, plain: ChatMatch, clues: Clues) -> ChatMatch:
        """The `plain` match, if only one notified text speaks for a rename, and its chat is still there.

        Two people may both write "hello" in the same minute.
        """
        notified = match.notified
        if not notified or notified.chat.title == clues.title or plain.chat or plain.jid:
            return match
        if len({each.text for each in notified.messages}) > 1:
            return match
        sign = notified.chat.title, notified.messages[-1]
        return match if await self._not_found([sign], may_wait=clues.expected.may_wait) else plain

    async def _not_found(self, signs: Sequence[_Sign], *, may_wait: bool) -> list[_Sign]:
        """Those that no row or search has shown. With `may_wait`, a search that is missing comes first."""
        unlisted = [sign for sign in signs if not await self._may_show(self._rows_titled(sign[0]), sign[1])]
        searched = self._scan_state.searched
        if (due := {title for title, _ in unlisted} - searched.keys()) and may_wait:
            self._scan_state.to_search |= due
            raise NeedsList
        return [sign for sign in unlisted if not await self._may_show(searched.get(sign[0], []), sign[1])]

    async def search_next(self) -> bool:
        """From the list, search for a title that `recognise` has asked about. False if there is none."""
        if not self._scan_state.to_search:
            return False
        await self.search(self._scan_state.to_search.pop())
        return True

    async def search(self, title: str) -> list[PassedRow]:
        """The rows with this title, archived ones too. Each title is searched for once in a round."""
        searched = self._scan_state.searched
        if title not in searched:
            searched[title] = [
                PassedRow(each.title, each.row.preview, each.row.time, pinned=False)
                for each in await search_for(self._app, title)
                if may_be_titled(each.title, title)
            ]
        return searched[title]

    async def without_outdated(self, rows: list[ListedChat], page: ChatList) -> list[ListedChat]:
        """Of stored rows that are not on this page, those that may be further down. The rest have changed."""
        at_start = [each for each in self._scan_state.rows_at_start if rows and each.title == rows[0].title]
        if len(at_start) == 1:
            # The title had one row, which has most likely become the one on this page.
            passed = {comparable(each.preview) for each in self._rows_titled(at_start[0].title)}
            rows = [row for row in rows if row.preview in passed]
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

    async def _records_shown(self, pages: JoinedPages, clues: Clues, match: ChatMatch) -> list[Candidate]:
        """The chats whose last stored messages are among the bubbles that had been read."""
        times = [time for each in pages.bubbles if each.time for time in (each.time, clean(each.time))]
        is_just_drawn = pages.divider is not None and clues.expected.just_opened
        read, found = (pages.divider or 0) if is_just_drawn else len(pages.bubbles), []
        for chat in await self._identities.last_written_at(self._scan_state.phone, times):
            candidate = await self._records.candidate(chat)
            end = pages.end_of(with_words(candidate.last_messages, pages), before=read)
            # A chat that is all in sight must have what the record has above its last message.
            least = 1 if pages.page.viewport.scrollable else min(len(candidate.last_messages), CONVINCING_RUN)
            if end and end >= least and not jids_differ(match.jid, chat.jid):
                found.append(candidate)
        return found

    async def _previews_shown(
        self, pages: JoinedPages, clues: Clues, match: ChatMatch
    ) -> list[MessagePreview]:
        """The previews under other titles that the bubbles show, each at its time."""
        incoming, jid, found = [each for each in pages.bubbles if each.direction == "in"], match.jid, []
        for preview in await self._relayed():
            has_other_tag = jid and preview.tag and not preview.jid and preview.tag != tag_of(jid)
            if (
                name_of(preview.title) == name_of(clues.title)
                or has_other_tag
                or jids_differ(jid, preview.jid)
            ):
                continue
            alike = [each for each in incoming if may_describe(preview.text, each)]
            shown = {seconds_into_day(clean(each.time or "")) for each in alike} - {None}
            written = (preview.written_at or preview.seen_at) - await self._last_midnight() if shown else 0
            if any(abs(written % DAY - (each or 0)) <= _ROUNDING_SECONDS for each in shown):
                found.append(preview)
        return found

    async def _relayed(self) -> list[MessagePreview]:
        """The last day's. A new alert is left out, since a bridge writes titles in its own way."""
        phone, since = self._scan_state.phone, self._app.session.clock.now() - DAY
        return [each for each in await self._previews.named_since(phone, since) if each.state != "new"]

    def _rows_titled(self, title: str) -> list[PassedRow]:
        return [row for row in self._scan_state.rows_passed if comparable(row.title) == comparable(title)]

    async def has_left(self, title: str, last: _Last) -> bool:
        """Whether the scan has passed the place where this chat's row would be."""
        scan_state = self._scan_state
        if await self._may_show(self._rows_titled(title), last):
            return False
        if scan_state.has_seen_all:
            return True
        written = await self._seconds_into_today(last)
        return any(_is_before(row.time, written) for row in scan_state.rows_passed if not row.pinned)

    async def _may_show(self, rows: Sequence[PassedRow], last: _Last) -> bool:
        """Whether one of these rows, which have its title, may be the chat's. The others are namesakes'."""
        if not rows or any(_previews(row, last.text) for row in rows):
            return bool(rows)
        if isinstance(last, ChatMessage):
            rows = await self._without_namesakes(rows, await self._chats.chat(last.chat_id))
        written = await self._seconds_into_today(last)
        has_old_row = any(seconds_into_day(row.time) is None for row in rows)
        if has_old_row and written is not None and not await self._is_surely_todays(last, written):
            return True
        return not all(_is_before(row.time, written) for row in rows)

    async def _without_namesakes(self, rows: Sequence[PassedRow], chat: Chat) -> list[PassedRow]:
        titled = await self._identities.titled(self._scan_state.phone, comparable(rows[0].title))
        namesakes = [each for each in titled if each.id != chat.id]
        if any(not may_be_titled(each.title, chat.title) for each in namesakes):
            # Their names differ only by emoji, which a search shows and the list does not.
            rows = [row for row in rows if emoji_of(row.title)]
        theirs = [
            message.text
            for each in namesakes
            for message in await self._chats.recent(each.id, _MESSAGES_IN_A_ROUND)
        ]
        return [row for row in rows if not any(map(partial(_previews, row), theirs))]

    async def _seconds_into_today(self, message: _Last) -> int | None:
        """The earliest that it can have been written, by the phone's clock. None if that may not be today."""
        if isinstance(message, ChatMessage) and not (message.fresh or message.author is Author.DESKHAND):
            # It was already there when the chat was first read, so its day is not known.
            return None
        seen = (message.written_at or message.seen_at) - await self._last_midnight()
        shown = seconds_into_day(message.time if isinstance(message, ChatMessage) else None) or 0
        return shown if seen >= 0 and shown <= seen + _ROUNDING_SECONDS else None

    async def _is_surely_todays(self, message: _Last, written: int) -> bool:
        """A bubble shows no day, so one that was read long after its time may be from an earlier day."""
        if not isinstance(message, ChatMessage) or message.written_at:
            return True
        return message.seen_at - await self._last_midnight() - written <= _SOON_SECONDS


def _previews(row: PassedRow, text: str) -> bool:
    """A `never` chat's messages are stored as fingerprints."""
    return abbreviates(comparable(row.preview), text) or (bool(text) and fingerprint(row.preview) == text)


def _is_before(row_time: str | None, seconds: int | None) -> bool:
    """Whether a row is older than this time of today. A row from an earlier day shows no time of day."""
    if not row_time or seconds is None:
        return False
    shown = seconds_into_day(row_time)
    return shown is None or shown < seconds
