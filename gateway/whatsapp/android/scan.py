"""Scanning the chat list for rows that have to be opened.

A new message moves its chat to the top. So, below the pinned rows, a scan can stop at the first rows that are
the same as last time.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from agent.system.clock import DAY
from gateway.phone.failure import FailureCode, PhoneFailure
from gateway.phone.notifications import Notification
from gateway.whatsapp.android.app import App, can_scroll, distance_to_top
from gateway.whatsapp.android.hooks import RoundHooks
from gateway.whatsapp.android.left_open import LeftOpen
from gateway.whatsapp.android.missing_chats import MissingChats
from gateway.whatsapp.android.renames import RenameTracker, is_put_off
from gateway.whatsapp.android.rows import listed, may_be_at, previews, whole_rows
from gateway.whatsapp.android.screens.model import ChatList, Row
from gateway.whatsapp.android.storing import ChatRecords
from gateway.whatsapp.android.unopened import UnopenedChats
from gateway.whatsapp.comparing import abbreviates, comparable
from gateway.whatsapp.deciding.policy import seconds_into_day
from gateway.whatsapp.model import Chat, ListedChat, OpenFailure, Visit
from gateway.whatsapp.store.phones import ScanState

# Limits for contacts who never stop writing. What is left waits for the next round.
MAX_READS_OF_A_CHAT = 4
MAX_PAGES = 2000
# After this many, WhatsApp itself has changed, and opening more chats would only clear their badges.
MAX_BADGES_LOST = 3


class Scan:
    def __init__(
        self,
        app: App,
        scan_state: ScanState,
        records: ChatRecords,
        notifications: Sequence[Notification],
        hooks: RoundHooks,
        unopened: UnopenedChats,
        *,
        full: bool,
    ) -> None:
        self._app = app
        self.state = scan_state
        self._chats, self._notified = records.chats, records.notified
        self._recognition = RenameTracker(app, scan_state, records, notifications)
        self._missing = MissingChats(app, scan_state, records)
        self._left_open = LeftOpen(app, scan_state, records.chats)
        self._new_rows: set[ListedChat] = set()
        """Rows of today with a new title and no badge, which this scan has passed by."""
        self._hooks = hooks
        self._unopened = unopened
        self._tried_twice: set[str] = set()
        self._keep_unread_visits()
        self.full = full
        """The scan must go to the end of the list."""
        self.reads: Counter[str] = Counter()
        self.cut_short = False
        self.left_closed: dict[ListedChat, None] = {}
        self.left_open: set[ListedChat] = set()
        """The rows whose last message may have arrived in a chat that was left open, where nobody saw it."""
        self.to_find: dict[int, Chat] = {}
        """Chats that the scan has not opened, as when muted, though a reply by the link took their badge."""
        self.has_opened_a_chat = False
        self.walking = False
        self.clean = False
        """A scan from the top has ended, and no chat has been opened since it began."""
        self._at_top = False
        self._at_end = False
        self._opened_since_top = False
        self._seen: set[ListedChat] = set()
        self._awaited: set[str] = set()
        self._reported_lost: set[str] = set()
        self._pages = 0
        self._to_look_at: list[Chat] = []
        self._looked_at: set[ListedChat] = set()

    async def begin(self, page: ChatList) -> ChatList:
        """Go to the top of the list and start a scan."""
        if not self._at_top:
            page = await self._app.to_top(page)
        if _is_filtered(page):
            # A filter that the owner left on would hide unread chats. The first one shows them all.
            await self._app.tap(page.filters[0].bounds)
            page = await self._app.wait_for(ChatList, lambda now: not _is_filtered(now))
        self._at_top, self._at_end, self.walking, self.clean = True, False, True, False
        self._seen, self._new_rows, self.to_find = set(), set(), {}
        self._awaited = {row.title for row in self.state.rows() if row.unread and await self._allowed(row)}
        self._to_look_at = await self._hooks.to_look_at()
        self._awaited |= {comparable(chat.title) for chat in self._to_look_at}
        self._awaited |= {visit.title for visit in self._put_off()}
        return page

    async def due_on(self, page: ChatList) -> list[Row]:
        """The rows on this page that have to be opened."""
        if self._at_top:
            self._opened_since_top = False
            # A chat may have been renamed since the last look, so its old title must not count as present.
            self._recognition.begin()
        await self._recognition.look_at(page)
        if ids := {chat.id for chat in self._to_look_at}:
            # The look may have renamed some of them.
            self._to_look_at = list((await self._chats.by_id(ids)).values())
        rows = [(row, self._listed(row)) for row in whole_rows(page.rows)]
        due: list[Row] = []
        quiet: list[ListedChat] = []
        for row, entry in rows:
            self._awaited.discard(entry.title)
            if self._recognition.must_wait(row):
                continue
            namesakes = sum(other.title == entry.title for _, other in rows)
            if not await self._must_open(row, entry):
                # A stored row with no badge would count as read.
                quiet += [entry] if entry.unread or not self._put_off(entry.title) else []
            elif self.reads[entry.title] < MAX_READS_OF_A_CHAT * namesakes:
                due.append(row)
                # If the list moves under a tap, the loss of this badge shows where the tap landed.
                quiet += [entry] if entry.unread else []
            else:
                self.cut_short = True
        for entry in quiet:
            self._seen.add(entry)
            still_there = [each for each in self.state.rows_titled(entry.title) if each in self._seen]
            self.state.set_rows(entry.title, [*still_there, entry])
        return due

    @property
    def is_over(self) -> bool:
        """It has ended, and no title is still in doubt. Until then, a search could open a `never` chat."""
        return not (self.walking or self._recognition.rescan)

    async def search_next(self) -> bool:
        """Make a search that a chat's reading waits for. False if there is none."""
        self._keep_unread_visits()
        return await self._missing.search_next()

    async def drop_gone(self) -> bool:
        """Search for a waiting chat that has left the list before it was ever read. False if there is none.

        It was deleted, or renamed and read as a new chat, since its notified words had changed too.
        """
        for entry in await self._hooks.waiting_unread():
            if entry.id in self._unopened.archived:
                continue
            if await self._missing.has_left(entry.title, entry.written[-1]):
                if await self._missing.search(entry.title):
                    self._unopened.archived.add(entry.id)
                else:
                    await self._hooks.report_gone(entry)
                # A message that came during the search has raised no notification.
                self.clean = self._at_top = False
                return True
        return False

    def note_opening(self, title: str | None = None) -> None:
        """A chat is being opened, to read it if a title is given."""
        self.has_opened_a_chat, self._opened_since_top, self.clean = True, True, False
        if title is not None:
            self.reads[title] += 1
            self.state.visits = self.state.visits_resumed(title)

    def note_read(self, row: Row) -> None:
        self._looked_at.add(replace(listed(row, 0), unread=0))
        self._unopened.note_opened(listed(row, 0))
        self._keep_unread_visits()

    async def read_later(self, title: str) -> None:
        """A chat that was left open has not been read. Its row is opened once the rules allow that."""
        if not self._put_off(comparable(title)):
            await self.state.put_off(comparable(title))
        await self.state.end_launch()
        self._keep_unread_visits()

    def _put_off(self, title: str | None = None) -> list[Visit]:
        visits = self.state.visits if title is None else self.state.visits_to(title)
        return [each for each in visits if is_put_off(each) and each.id not in self._unopened.visit_ids]

    def _keep_unread_visits(self) -> None:
        self.state.unread_visit_ids = self._unopened.visit_ids | {each.id for each in self._put_off()}

    async def _give_up_put_off(self) -> None:
        """Such a chat has turned out to be closed, or has no row. One that is still in doubt waits."""
        for visit in self._put_off():
            if not self._recognition.is_in_doubt(visit.title):
                await self._report_lost_badge(ListedChat(visit.title, "", "", 0, False, 0))
                await self.state.cancel(visit)

    def suspect_any_row(self) -> None:
        """Some chat may have lost its badge unseen, so each row that has changed is opened."""
        scan_state = self.state
        scan_state.inherited += [
            each for each in scan_state.visits if each.chat_id is None and not each.missed
        ]

    async def skip_unreadable(self, row: Row, page: ChatList, cause: OpenFailure) -> bool:
        """Go back to the list from a row that could not be read. True if its messages lost their badge."""
        entry, after = listed(row, 0), await self._app.to_list()
        has_moved = _places(after) != _places(page)
        if has_moved:
            self.suspect_any_row()
        # The tap may have landed on another row, or on nothing.
        if (has_moved or cause is OpenFailure.NO_RESPONSE) and entry.title not in self._tried_twice:
            self._tried_twice.add(entry.title)
            return False
        visits = self._unfinished_visits(entry.title)
        for visit in visits:
            await self.state.record_missed(visit)
        has_badge = bool(entry.unread) and any(listed(each, 0) == entry for each in whole_rows(after.rows))
        lost_in = visits[0].id if visits and not has_badge else None
        is_news = self._unopened.note_failure(entry, cause, self._app.session.clock.now(), lost_in=lost_in)
        self._keep_unread_visits()
        if is_news:
            await self._hooks.report_unopened(row.title or "", cause, has_badge=has_badge)
        is_lost = is_news and not has_badge
        if is_lost and len(self._unopened.lost_in_a_row) >= MAX_BADGES_LOST:
            raise self.unreadable_chats()
        return is_lost

    def unreadable_chats(self) -> PhoneFailure:
        self._app.renamed = "screen"
        return PhoneFailure(FailureCode.UNREADABLE, "Chats do not open on a screen that can be read")

    async def skip_recipient(self, title: str, cause: OpenFailure) -> None:
        """A chat could not be opened for a send. If that took a badge, the scan goes on to try its row."""
        await self._app.to_list()
        if self._unopened.is_first_report(comparable(title)):
            await self._hooks.report_unopened(title, cause, has_badge=False)
        for visit in self._unfinished_visits(comparable(title)):
            if not visit.unread and visit not in self.state.inherited:
                await self.state.cancel(visit)

    def _unfinished_visits(self, title: str) -> list[Visit]:
        return [each for each in self.state.visits_to(title) if each.chat_id is None and not each.missed]

    def ends_on(self, page: ChatList) -> bool:
        if self._at_end or not can_scroll(page) or self._pages >= MAX_PAGES:
            return True
        last = whole_rows(page.rows)[-2:]
        as_before = all(not row.pinned and self._listed(row) in self.state.settled for row in last)
        return bool(last) and as_before and not (self.full or self._awaited or self._recognition.is_checking)

    async def advance(self, page: ChatList) -> ChatList:
        """Leave a page that has nothing due: scroll on, or end the scan."""
        if not self.ends_on(page):
            self._pages += 1
            after = await self._next_page(page)
            self._at_end = after.rows == page.rows
            self._at_top &= self._at_end
            return after
        self.walking = False
        if self._at_end:
            await self._recognition.reach_end(page)
        may_have_passed_one = bool(self._new_rows) and await self._missing.any_has_left()
        self.clean = not (self._opened_since_top or self._recognition.rescan or may_have_passed_one)
        self.cut_short |= self._pages >= MAX_PAGES
        if not self.cut_short:
            whole = self._at_end or not can_scroll(page)
            now = self._app.session.clock.now()
            if self.clean:
                await self._give_up_put_off()
            await self.state.settle(self._seen, whole_list_at=now if whole else None, end_visits=self.clean)
            self.full = False
            for chat in self._to_look_at if self.clean else ():
                if await self._notified.unseen_link_replies([chat.id]):
                    self.to_find[chat.id] = chat
                else:
                    # Its row was not found, or did not show its messages. Later rounds would look in vain.
                    await self._notified.set_needs_look(chat.id, False)
        return page

    async def note_looked_for(self, chat: Chat, *, was_found: bool) -> None:
        async with self._chats.database.transaction():
            await self._notified.set_needs_look(chat.id, False)
            if not was_found and await self._notified.unseen_link_replies([chat.id]):
                await self._hooks.report_unopened(chat.title, OpenFailure.NOT_FOUND, has_badge=False)

    async def _next_page(self, page: ChatList) -> ChatList:
        """Scroll down. The next page begins with this page's last row, which proves that none was skipped."""
        assert page.viewport
        if not (rows := whole_rows(page.rows)):
            return await self._app.scroll(page, down=True)
        distance = distance_to_top(page.viewport.bounds, rows[-1].bounds)
        after = await self._app.scroll(page, down=True, distance=distance)
        if any(row.title == rows[-1].title for row in after.rows):
            return after
        return await self._app.scroll(after, down=False, distance=distance // 2)

    def _listed(self, row: Row) -> ListedChat:
        entry = listed(row, self._app.session.clock.now())
        known = next((each for each in self.state.rows_titled(entry.title) if each == entry), None)
        return listed(row, known.seen_at) if known else entry

    async def _allowed(self, entry: ListedChat, row: Row | None = None) -> bool:
        title = self._recognition.title_of(row) if row else entry.title
        notification = self._recognition.notification_of(title, entry)
        return not entry.muted and await self._hooks.may_open(replace(entry, title=title), notification)

    async def _must_open(self, row: Row, entry: ListedChat) -> bool:
        if self._unopened.is_paused(entry, self._app.session.clock.now()):
            return False
        if self._unopened.has_unread(entry):
            return await self._allowed(entry, row)
        if (put_off := self._put_off(entry.title)) and not entry.unread:
            if not any(visit.unread for visit in put_off):
                self.left_open.add(entry)
            return await self._allowed(entry, row)
        return await self._has_news(row, entry)

    async def _has_news(self, row: Row, entry: ListedChat) -> bool:
        if entry.unread:
            # A badge with no number is the owner's own reminder.
            if row.marked_unread and not self._recognition.notification_of(
                self._recognition.title_of(row), entry
            ):
                return False
            if await self._allowed(entry, row):
                return True
            if not entry.muted:
                self.left_closed[entry] = None
            if self._was_opened_unread(row, entry):
                await self._report_lost_badge(entry)
            return False
        return await self._has_news_without_badge(row, entry)

    async def _has_news_without_badge(self, row: Row, entry: ListedChat) -> bool:
        if await self._has_unseen_messages(entry) or await self._may_be_renamed(row, entry):
            is_tapped = self._may_have_been_tapped(entry) or self._recognition.visits_to(row)
            if not (row.has_tick or is_tapped) and await self._left_open.may_show(entry):
                self.left_open.add(entry)
            return True
        if entry in self.state.rows_titled(entry.title):
            return False
        if self._recognition.visits_to(row):
            return not (await self._shows_what_was_read(entry) or await self._is_old_namesake(entry))
        before = self.state.rows_titled(entry.title)
        has_changed = before and all(each.preview != entry.preview for each in before)
        if has_changed and (await self._hooks.awaits_owner(entry) or await self._is_revised(row, entry)):
            return True
        if row.has_tick or entry.muted:
            return False
        if not self._may_have_been_tapped(entry):
            if not await self._left_open.may_show(entry):
                return entry in self.left_open
            self.left_open.add(entry)
        if await self._allowed(entry, row):
            return True
        if self._recognition.is_in_doubt(entry.title):
            await self.state.put_off(entry.title)
        else:
            await self._report_lost_badge(entry)
        return False

    async def _has_unseen_messages(self, entry: ListedChat) -> bool:
        """Whether it may be a notified chat whose badge the owner, or a reply by the link, has cleared."""
        titled = {chat.id for chat in self._to_look_at if abbreviates(entry.title, chat.title)}
        if not titled or entry.muted or entry in self._looked_at:
            return False
        return bool(await self._hooks.to_look_at(among=titled))

    async def _may_be_renamed(self, row: Row, entry: ListedChat) -> bool:
        """Whether it may be a chat that wrote lately, under a new title. Only its messages can tell."""
        if self.reads[entry.title] or not await self._missing.is_new_today(entry):
            return False
        if await self._missing.any_has_left():
            return await self._allowed(entry, row)
        self._new_rows.add(entry)
        return False

    async def _is_revised(self, row: Row, entry: ListedChat) -> bool:
        """Whether the last message was edited or deleted.

        The row then has new words, the old time and no badge.
        """
        if row.has_tick or row.preview_sender:
            return False
        return any(
            abbreviates(entry.title, title) and may_be_at(entry.time, last.time) and not previews(entry, last)
            for title, last in await self._chats.last_words_since(entry.seen_at - DAY)
        ) and await self._allowed(entry, row)

    def _was_opened_unread(self, row: Row, entry: ListedChat) -> bool:
        """Whether the chat was opened before this badge came, so that the badge leaves out some messages."""
        if any(visit.was_left or not visit.missed for visit in self._recognition.visits_to(row)):
            return True
        before = self.state.rows_titled(entry.title)
        return self._is_interrupted() and len(before) == 1 and before[0].unread > entry.unread

    async def _report_lost_badge(self, entry: ListedChat) -> None:
        if entry.title not in self._reported_lost:
            self._reported_lost.add(entry.title)
            await self._hooks.report_lost_badge(entry)

    def _is_interrupted(self) -> bool:
        """Whether a tap's chat was never stored. If the list moved, that tap may have opened any row."""
        return any(visit.chat_id is None and not visit.missed for visit in self.state.inherited)

    async def _shows_what_was_read(self, entry: ListedChat) -> bool:
        """Whether the row shows the last message that we read. A message to an open chat gets no badge."""
        for visit in self.state.visits_to(entry.title):
            # After an interrupted round, the chat may have stayed open and got the same words again.
            if visit.chat_id is not None and visit not in self.state.inherited:
                last = await self._chats.shown(visit.chat_id, 1)
                if (visit.preview, visit.time) == (entry.preview, entry.time) or any(
                    previews(entry, message) for message in last
                ):
                    return True
        return False

    async def _is_old_namesake(self, entry: ListedChat) -> bool:
        """Whether the row is from an earlier day, and the chat that we visited has another row."""
        visited = {visit.chat_id for visit in self.state.visits_to(entry.title)}
        if seconds_into_day(entry.time) is not None or len(visited) > 1 or self._is_interrupted():
            return False
        return any([await self._shows_what_was_read(row) for row in self.state.rows_titled(entry.title)])

    def _may_have_been_tapped(self, entry: ListedChat) -> bool:
        # Before the first full scan, an unknown row further down is only one that we had not reached.
        return self._is_interrupted() and (
            self.state.fully_scanned_at is not None
            or self._at_top
            or bool(self.state.rows_titled(entry.title))
        )


def _is_filtered(page: ChatList) -> bool:
    """Whether a filter is hiding chats. The first filter shows them all."""
    return any(chip.selected or chip.highlighted for chip in page.filters[1:])


def _places(page: ChatList) -> list[tuple[str | None, int]]:
    return [(row.title, row.bounds.top) for row in page.rows]
