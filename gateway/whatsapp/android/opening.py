"""Opening a chat. Any chat that opens loses its badge, so it is read and stored before anything else.

A "visit" is stored before each opening. After a crash, it tells the next round which chat to read again.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from gateway.phone.notifications import Notification
from gateway.text.marks import clean
from gateway.whatsapp.android.adopting import is_guessed, may_be_on_record, with_notified
from gateway.whatsapp.android.app import App, is_drawn
from gateway.whatsapp.android.camera import BubbleCamera
from gateway.whatsapp.android.hooks import RoundHooks
from gateway.whatsapp.android.left_open import LeftOpen
from gateway.whatsapp.android.matching import ChatMatch, Clues, Expectation, other_previews
from gateway.whatsapp.android.missing_chats import MissingChats, NeedsList
from gateway.whatsapp.android.pages import JoinedPages, has_moved
from gateway.whatsapp.android.reading import ChatReader
from gateway.whatsapp.android.rows import listed, whole_rows
from gateway.whatsapp.android.screens.model import ChatList, ChatScreen, Row, Search
from gateway.whatsapp.android.storing import ChatRecords
from gateway.whatsapp.comparing import abbreviates, comparable, may_be_titled
from gateway.whatsapp.model import Chat, ListedChat, Visit
from gateway.whatsapp.store.phones import ScanState

_MAX_READINGS = 4


@dataclass(frozen=True)
class OpenChat:
    """A chat that is on screen. Every message on its page has been stored."""

    chat: Chat
    page: ChatScreen
    visit: Visit
    ambiguous: bool


class Opener:
    def __init__(
        self,
        app: App,
        scan_state: ScanState,
        records: ChatRecords,
        notifications: Sequence[Notification],
        hooks: RoundHooks | None = None,
    ) -> None:
        self._app = app
        self._scan_state = scan_state
        self._records = records
        self._unclaimed = list(notifications)
        """The notifications that no chat has been matched with yet."""
        self._hooks = hooks
        self._missing = MissingChats(app, scan_state, records)
        self._left_open = LeftOpen(app, scan_state, records.chats)
        self._camera: BubbleCamera | None = None
        self._doubted: set[tuple[str, str, str]] = set()

    async def tap(
        self, row: Row, page: ChatList | Search, *, was_left_open: bool = False, may_wait: bool = False
    ) -> OpenChat | None:
        """Open a chat by tapping its row. None if the tap opened nothing.

        With `was_left_open`, new messages have no badge. The owner may have read them, so they get no reply.
        With `may_wait`, it can raise `NeedsList`, and the scan then opens the row again.
        """
        assert row.tap
        now = self._app.session.clock.now()
        entry = listed(row, now)
        others = [listed(other, now) for other in whole_rows(page.rows) if other.bounds != row.bounds]
        before = self._scan_state.rows_titled(entry.title)
        # An edit or a deletion changes only a row's preview. The old row must not count as a namesake.
        is_reworded = [(each.time, each.unread) for each in before] == [(entry.time, 0)] and not entry.unread
        known = [other for other in before if other not in (entry, *others) and not is_reworded]
        if isinstance(page, ChatList):
            known = await self._missing.without_outdated(known, page)
        above = [listed(other, now) for other in whole_rows(page.rows) if other.bounds.top < row.bounds.top]
        visit = await self._scan_state.begin_visit(entry.title, entry)
        await self._app.tap(row.tap)
        title_above = above[-1].title if above else ""
        return await self._read_when_open(
            visit, others + known, title_above, was_left_open=was_left_open, may_wait=may_wait
        )

    async def start(self, *intent: str, title: str = "", jid: str | None = None) -> OpenChat | None:
        """Open a chat by an intent. None if WhatsApp does not act on it."""
        visit = await self._scan_state.begin_visit(comparable(title), jid=jid)
        if await self._app.session.start_activity(*intent):
            return await self._read_when_open(visit, [])
        await self._scan_state.cancel(visit)
        return None

    async def read_chat_left_open(self, page: ChatScreen) -> bool:
        """Read the chat that was showing when WhatsApp came to the front. That has marked it as read.

        False if it may be a renamed chat. Only the list can tell, so it has to be read from there.
        """
        if await self._may_be_never(page):
            return False
        scan_state, title = self._scan_state, comparable(page.title)
        rows, was_scanned = scan_state.rows_titled(title), scan_state.fully_scanned_at is not None
        on_purpose = was_scanned and await self._would_open(rows)
        visit = await scan_state.begin_visit(title)
        await scan_state.end_launch()
        expected = replace(self._as_left_open(self._expectation(visit, [])), just_opened=False, may_wait=True)
        if len(rows) == 1 and rows[0].unread and not expected.unread:
            # It was left unread, as a muted chat is. What is above its badge's count is not new.
            row = rows[0]
            expected = replace(expected, unread=row.unread, preview=row.preview, time=row.time, reopened=True)
        with suppress(NeedsList):
            await self._read_to_end(page, visit, expected, on_purpose=on_purpose)
            return True
        return False

    async def _may_be_never(self, page: ChatScreen) -> bool:
        """Whether a chat that came up by itself may be a renamed `never` chat."""
        title, records = clean(page.title), self._records
        was_tapped = any(each.unread and each.time for each in self._scan_state.visits_to(comparable(title)))
        doubts = await records.identities.possible_titles(records.phone)
        is_held = any(each.needs_owner and may_be_titled(title, each.title) for each in doubts)
        return is_held or (
            not was_tapped and await records.rules.may_be_renamed_never(records.phone, title, None)
        )

    async def note_no_chat_open(self) -> None:
        await self._scan_state.end_launch()

    async def read_again(self, opened: OpenChat, page: ChatScreen, just_sent: str | None = None) -> OpenChat:
        """Store what a newer look at the open chat shows, and leave its end in sight."""
        expected = Expectation(unbadged=True, just_opened=False, chat=opened.chat, just_sent=just_sent)
        return await self._read_to_end(page, opened.visit, expected, on_purpose=not opened.chat.uninvited)

    async def _read_to_end(
        self, page: ChatScreen, visit: Visit, expected: Expectation, *, on_purpose: bool
    ) -> OpenChat:
        """Read and store until nothing more arrives. The chat's row may not show what arrives meanwhile."""
        for _ in range(_MAX_READINGS):
            if not is_drawn(page):
                page = await self._app.watch_chat(page, is_drawn)
            if expected.chat or not page.unread_divider:
                page = await self._app.to_latest(page)
            try:
                opened = await self._read(page, visit, expected, on_purpose=on_purpose)
            except NeedsList:
                await self._scan_state.record_missed(visit, was_left=True)
                raise
            end = page if opened.page.scroll_to_bottom else opened.page
            page = await self._app.to_latest(await self._app.as_last_seen(opened.page))
            if not has_moved(end, page):
                return replace(opened, page=page) if opened.page.scroll_to_bottom else opened
            visit, on_purpose = opened.visit, not opened.chat.uninvited
            expected = Expectation(
                unbadged=True, just_opened=False, chat=opened.chat, just_sent=expected.just_sent
            )
        return opened

    async def _would_open(self, rows: Sequence[ListedChat]) -> bool:
        """Whether a scan would have opened a chat with one of these rows."""
        for row in rows:
            if row.muted or (row.unread and self._hooks and not await self._hooks.may_open(row, None)):
                return False
        return True

    async def _read_when_open(
        self,
        visit: Visit,
        others: Sequence[ListedChat],
        title_above: str | None = None,
        *,
        was_left_open: bool = False,
        may_wait: bool = False,
    ) -> OpenChat | None:
        """Wait for the chat, and read it. A new message would push `title_above` under a tap."""
        page = await self._app.watch_for(ChatScreen)
        if page is None:
            # The chat may still open, so the visit is kept until a scan has ended.
            return None
        on_purpose, has_own_row = not was_left_open, True
        if not abbreviates(visit.title, page.title):
            # The list moved under the tap, or the title was not known beforehand.
            page = page if is_drawn(page) else await self._app.watch_chat(page, is_drawn)
            title = comparable(page.title)
            if title_above is not None and await self._may_be_never(page):
                await self._scan_state.put_off(title, JoinedPages(page).unread_count or 0)
                await self._scan_state.record_missed(visit)
                return None
            others = [row for row in others if row.title == title]
            rows = others or self._scan_state.rows_titled(title)
            # With no row and no badge it is archived, or has never written.
            on_purpose = bool(rows or page.unread_divider) and await self._would_open(rows)
            own_row, others = (others[0], []) if len(others) == 1 else (None, others)
            has_own_row = len(others) < 2
            intended, visit = visit, await self._scan_state.begin_visit(title, own_row, visit.jid)
            if title_above is None or page.unread_divider or abbreviates(title_above, title):
                await (self._scan_state.record_missed if intended.unread else self._scan_state.cancel)(
                    intended
                )
            else:
                # The owner may have come here from whichever chat the tap did open.
                self._scan_state.inherited.append(intended)
        expected = replace(self._expectation(visit, others), may_wait=may_wait, has_own_row=has_own_row)
        expected = self._as_left_open(expected) if was_left_open else expected
        if self._scan_state.fully_scanned_at is not None:
            expected = replace(expected, unwatched_times=await self._left_open.unwatched_times())
        return await self._read_to_end(page, visit, expected, on_purpose=on_purpose)

    def _as_left_open(self, expected: Expectation) -> Expectation:
        """In a chat that was left on screen, messages arrive without a badge. Any of them may be new."""
        if self._scan_state.is_first_meeting:
            return replace(expected, unbadged=True)
        return replace(expected, unbadged=True, listed=expected.listed or ())

    def _expectation(self, visit: Visit, others: Sequence[ListedChat]) -> Expectation:
        namesake_previews = tuple(row.preview for row in others if row.title == visit.title)
        earlier = [
            each
            for each in self._scan_state.visits_resumed(visit.title)
            if each.id != visit.id and _may_concern(each, visit, namesake_previews)
        ]
        same_title = [each for each in earlier if each.title == visit.title]
        # A tap that was meant for this row, which still shows the same badge, cannot have opened it.
        unfinished = [each for each in earlier if each.chat_id is None and not _same_badge(each, visit)]
        # A badge counts only what came after any opening that went before it.
        taps = [each for each in unfinished if each.title or each.jid]
        first = taps[0] if taps and taps[0].title == visit.title and taps[0].unread else visit
        return Expectation(
            unread=first.unread,
            preview=first.preview,
            time=first.time,
            unbadged=bool(same_title or unfinished),
            interrupted=bool(taps),
            listed=self._scan_state.previews_read(visit.title),
            reopened=first is not visit,
            has_unstored=first is not visit
            and not self._scan_state.rows_titled(visit.title)
            and not any(each.chat_id and each.id > first.id for each in same_title),
            jid=visit.jid,
            has_new_title=self._missing.is_new_title(visit.title),
            namesake_previews=namesake_previews,
        )

    async def _read(
        self, page: ChatScreen, visit: Visit, expected: Expectation, *, on_purpose: bool
    ) -> OpenChat:
        if expected.chat:
            title = expected.chat.title
        else:
            if ".." in page.title:
                page = await self._app.with_emoji(page)
                # If they have opened a chat whose name differs only by emoji, these are that one's.
                await self._app.session.check_for_owner()
            title = clean(page.title)
        notifications = [each for each in self._unclaimed if clean(each.title or "") == title]
        records = self._records
        clues = await records.clues(title, expected, notifications)
        reader = ChatReader(self._app, page, clues, self._take_photos)
        match = await reader.run()
        pages, page = reader.pages, reader.pages.page
        match = await self._with_other_records(pages, visit, clues, match)
        # Without a record or a badge we only guess what is new, and a reply might not find the chat again.
        on_purpose &= bool(match.chat or match.notified or expected.unread or pages.unread_count)
        on_purpose &= not match.has_unwatched
        async with records.chats.database.transaction():
            read_only = page.read_only_notice is not None
            chat = await records.store_chat(match, clues, read_only=read_only, by_accident=not on_purpose)
            if self._hooks and page.read_only_notice is not None:
                had_box = match.chat is not None and not match.chat.read_only
                await self._hooks.note_read_only(chat, page.read_only_notice, had_box=had_box)
            is_never = await records.is_never(chat)
            kept = await records.without_words(chat, pages) if is_never else pages
            stored = await records.store_bubbles(chat, kept, match)
            if self._camera and not is_never:
                await self._camera.store(chat, pages, match.fresh_from, stored)
            # A chat that fits several records gets a new one each time, which must not make us open it again.
            has_news = stored > 0 and not (match.ambiguous and match.fresh_from >= len(pages.bubbles))
            if self._disproves_row(visit, expected, pages, has_news=has_news):
                # The row that was tapped is out of date, or a namesake's, so it proves nothing later.
                visit = replace(visit, preview="", time="")
            visit = await self._scan_state.record_stored(visit, chat.id)
        if match.notification:
            self._unclaimed.remove(match.notification)
        # The row would not show one more message of this minute: it shows the draft, or only "Photo" again.
        if has_news and (page.draft or (_ends_with_attachment(pages) and on_purpose and not is_never)):
            self._scan_state.to_open_again.add(visit.title)
        if stored:
            records.on_stored(chat)
        if expected.chat and chat.id != expected.chat.id:
            # Only the owner can have gone to a namesake's chat, and nothing meant for ours may happen here.
            raise self._app.session.yield_to_owner()
        return OpenChat(chat, page, visit, match.ambiguous)

    async def _with_other_records(
        self, pages: JoinedPages, visit: Visit, clues: Clues, match: ChatMatch
    ) -> ChatMatch:
        """The match with the record that the chat had under an old title, and with its notified messages."""
        expected = clues.expected
        if not clues.candidates:
            match = await self._missing.recognise(pages, clues, match)
        if match.chat and match.chat.title != clues.title:
            clues = await self._records.with_old_title(clues, match.chat)
        is_notified = any(each.chat.title == clues.title for each in clues.notified)
        if is_notified and expected.namesake_previews and not (match.chat or match.notification):
            clues = await self._refresh_namesake_clues(pages, visit, clues)
        joined = with_notified(pages, clues, match)
        if (
            joined.notified
            and is_guessed(pages, joined)
            and joined.notified.key in await self._showing_tags()
        ):
            # Opening its chat would have cleared that notification.
            joined = match
        match = await self._missing.unless_still_listed(joined, match, clues)
        match = await self._records.without_lookalike(match, pages)
        is_unplaced = is_notified and not (match.chat or match.notified)
        if is_unplaced and expected.may_wait and not expected.just_opened:
            # Only the list shows whether a namesake may have raised the notification with this title.
            raise NeedsList
        visited = {each.chat_id for each in self._scan_state.visits if each.title != visit.title}
        if match.chat and match.chat.id in visited and match.stored_until is not None:
            # It was open under its old title, so messages may have come with no badge.
            match = replace(match, fresh_from=match.stored_until)
        return match

    async def _refresh_namesake_clues(self, pages: JoinedPages, visit: Visit, clues: Clues) -> Clues:
        """Remove the clues about namesakes that became out of date when this chat opened."""
        expected, notifications = clues.expected, clues.notifications
        # An earlier opening of a namesake may have cleared its notification, which then proves nothing.
        if notifications and not (expected.interrupted or may_be_on_record(clues)):
            showing = await self._showing_tags()
            notifications = [each for each in notifications if each.tag in showing]
        previews = other_previews(visit.preview, expected.namesake_previews, pages)
        expected = replace(expected, namesake_previews=previews)
        return replace(clues, expected=expected, notifications=notifications)

    async def _showing_tags(self) -> set[str | None]:
        return {each.tag for each in await self._app.session.device.notifications(self._app.package)}

    async def _take_photos(self, pages: JoinedPages, first_new: int) -> None:
        self._camera = self._camera or (self._hooks.camera(self._app) if self._hooks else None)
        if self._camera:
            await self._camera.shoot(pages, first_new)

    def _disproves_row(
        self, visit: Visit, expected: Expectation, pages: JoinedPages, *, has_news: bool
    ) -> bool:
        if expected.chat:
            return has_news
        if _may_have_shown(visit, expected, pages):
            return False
        # A row may also show a draft or a reaction, so with nothing new it is doubted only once.
        row = (visit.title, visit.preview, visit.time)
        is_first_doubt = row not in self._doubted
        self._doubted.add(row)
        return has_news or is_first_doubt


def _ends_with_attachment(pages: JoinedPages) -> bool:
    return any(last.direction == "in" and last.kind != "text" for last in pages.bubbles[-1:])


def _may_have_shown(visit: Visit, expected: Expectation, pages: JoinedPages) -> bool:
    bubbles = pages.bubbles
    # A row only describes a photo. That proves too little when no badge is left to show a wrong guess.
    is_described = bool(bubbles) and bubbles[-1].kind != "text" and not expected.reopened
    return is_described or any(abbreviates(visit.preview, bubble.text) for bubble in bubbles)


def _may_concern(earlier: Visit, visit: Visit, namesake_previews: Sequence[str]) -> bool:
    """Whether an earlier visit may have opened this chat.

    One that missed did so only if the badge shrank, or if the row has new words and no badge for them.
    One that was left has taken a badge for sure, though later messages may have raised a larger one.
    """
    took_badge = earlier.was_left and earlier.unread > 0 and earlier.preview not in namesake_previews
    has_new_words = bool(earlier.preview) and earlier.preview != visit.preview and not visit.unread
    has_lost_badge = visit.unread < earlier.unread or has_new_words or took_badge
    return not earlier.missed or (earlier.title == visit.title and has_lost_badge)


def _same_badge(one: Visit, other: Visit) -> bool:
    return one.unread > 0 and (one.title, one.preview, one.unread) == (
        other.title,
        other.preview,
        other.unread,
    )
