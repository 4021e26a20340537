"""Telling which chat each row of the list is, and noticing renames, before any row is opened.

A new title may be an old chat that was renamed. So it is not opened until the row of each chat with a rule
has been found, unless a jid shows that it is another chat. Say "Ana" is `never`, and "Ana Ruiz" appears:

- The row "Ana" is found. "Ana Ruiz" is another chat, and is handled as usual.
- "Ana" is gone, and "Ana Ruiz" has her preview and time, her number or her jid. It takes over her record.
- "Ana" is gone, and a search finds her row among the archived chats. "Ana Ruiz" is another chat.
- "Ana" is gone, and nothing links the two. "Ana Ruiz" is held under her mode, and the owner is asked.
- There is a row "Ana", but another chat may have taken that title: "Ana Ruiz" shows her old row, or her row
  changed without a badge while her jid is unknown. Both are held under her mode, and the owner is asked.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from gateway.phone.dump import emoji_of
from gateway.phone.notifications import Notification
from gateway.text.marks import clean
from gateway.whatsapp.android.app import App, can_scroll
from gateway.whatsapp.android.rows import is_same_row, listed, whole_rows
from gateway.whatsapp.android.screens.model import ChatList, Row
from gateway.whatsapp.android.search import search_for
from gateway.whatsapp.android.storing import ChatRecords
from gateway.whatsapp.comparing import (
    abbreviates,
    comparable,
    fingerprint,
    is_called,
    is_number_of,
    jids_differ,
    may_be_titled,
)
from gateway.whatsapp.model import Chat, ChatRule, ListedChat, PossibleTitle, Visit
from gateway.whatsapp.store.phones import PassedRow, ScanState


class RenameTracker:
    def __init__(
        self, app: App, scan_state: ScanState, records: ChatRecords, notifications: Sequence[Notification]
    ) -> None:
        self._app = app
        self._scan_state = scan_state
        self._records = records
        self._phone = scan_state.phone
        self._notifications = notifications
        self._identities = records.identities
        self._rules: list[ChatRule] = []
        self._possible: list[PossibleTitle] = []
        self._heard_closed: set[int] = set()
        """The closed chats whose notification's tag is on record."""
        self._known = {each.title for each in scan_state.rows()}
        self._known |= {each.title for each in scan_state.visits if not is_put_off(each)}
        self._true_titles: dict[Row, str] = {}
        """The titles of the page's rows, with their emoji."""
        self._seen: dict[str, int] = {}
        """Each title of this scan, with how many different rows may have had it."""
        self._rows_seen: set[tuple[str, ListedChat]] = set()
        self._failed_searches = 0
        self._has_heard = False
        self._passed_by = False
        self._questioned: set[tuple[str, ListedChat]] = set()
        self._is_page_stale = False
        """The list changed during a search, so a tap on one of the page's rows could open another chat."""

    @property
    def rescan(self) -> bool:
        """A row that this scan passed by may be due by now."""
        return self._passed_by

    @property
    def is_checking(self) -> bool:
        """The scan has to go on, because a row that has not come into sight may show a rename."""
        return self._has_title_to_check() or bool(self._failed_searches or self._unproved())

    def _has_title_to_check(self) -> bool:
        return any(each.state == "checking" for each in self._possible)

    def is_in_doubt(self, title: str) -> bool:
        return any(may_be_titled(title, each.title) for each in self._possible)

    def begin(self) -> None:
        self._seen, self._rows_seen, self._passed_by = {}, set(), False

    def title_of(self, row: Row) -> str:
        """With its emoji, where they matter."""
        return self._true_titles.get(row) or comparable(row.title or "")

    def must_wait(self, row: Row) -> bool:
        checking = (each for each in self._possible if each.state == "checking")
        waits = any(may_be_titled(self.title_of(row), each.title) for each in checking)
        # Opening this row would tie the rule to its chat, which may only have taken the title.
        waits |= any(
            may_be_titled(self.title_of(row), rule.title)
            for rule in self._unproved()
            if not rule.keeps_closed
        )
        waits |= self._is_page_stale and bool(row.unread)
        self._passed_by |= waits
        return waits

    def notification_of(self, title: str, entry: ListedChat) -> Notification | None:
        """The notification that certainly belongs to this row, if there is one."""
        titled = [each for each in self._notifications if may_be_titled(title, each.title or "")]
        if len(titled) > 1 or any(
            may_be_titled(title, rule.title) for rule in self._rules if rule.keeps_closed
        ):
            # A closed chat may have lost its notification, and its namesake's would then open it.
            titled = [each for each in titled if _is_previewed(each, entry)]
            rivals = [row for seen, row in self._rows_seen if seen == title and row.preview == entry.preview]
            titled = (
                titled
                if len(rivals) < 2 and self._seen.get(title, 1) <= len(self._rows_titled(title))
                else []
            )
        return titled[0] if len(titled) == 1 else None

    def visits_to(self, row: Row) -> list[Visit]:
        """A visit that stored another chat is no reason to open a closed namesake, or to report it."""
        title, visits = self.title_of(row), self._scan_state.visits_to(comparable(row.title or ""))
        closed = {rule.chat_id for rule in self._rules if rule.keeps_closed and rule.may_cover(title, None)}
        if not closed or not emoji_of(title):
            return visits
        return [visit for visit in visits if visit.chat_id in (None, *closed)]

    async def look_at(self, page: ChatList) -> None:
        await self._hear()
        await self._reload()
        await self._fetch_titles(page)
        rows = [(self.title_of(row), listed(row, 0)) for row in whole_rows(page.rows)]
        self._scan_state.recognise(entry for _, entry in rows)
        self._rows_seen.update(rows)
        self._scan_state.rows_passed.update(
            PassedRow(row.title, row.preview or "", row.time or "", bool(row.pinned))
            for row in page.rows
            if row.title
        )
        for title, count in Counter(self.title_of(row) for row in page.rows if row.title).items():
            self._seen[title] = max(count, self._seen.get(title, 0))
        for title, entry in rows:
            await self._follow(title, entry)
        await self._note_present()
        for title, entry in rows:
            if await self._is_new(title, entry) or self._has_taken_a_row(title, entry):
                await self._question(title, entry)
        self._is_page_stale = False
        if (rows or not page.rows) and not can_scroll(page) and await self._note_gone():
            self._is_page_stale = (await self._app.to_list()).rows != page.rows

    async def reach_end(self, page: ChatList) -> None:
        """The scan has gone from the top of the list to its end."""
        if not can_scroll(page):
            return
        is_missed = self._has_title_to_check() or any(
            rule.presence == "listed" and not self._is_present(rule.title) for rule in self._rules
        )
        if is_missed and not self._failed_searches:
            # A message may have lifted the row to the top behind us, perhaps under a new title.
            self._failed_searches, self._passed_by = 1, True
        else:
            self._failed_searches = 0
            self._passed_by |= await self._note_gone()

    async def _hear(self) -> None:
        for each in () if self._has_heard else self._notifications:
            if each.jid:
                await self._identities.hear(self._phone, clean(each.title or ""), each.jid)
        self._has_heard = True

    async def _reload(self) -> None:
        self._rules = [rule for rule in await self._records.rules.on_phone(self._phone) if rule.is_set]
        self._possible = await self._identities.possible_titles(self._phone)
        closed = [rule.chat_id for rule in self._rules if rule.chat_id and rule.keeps_closed]
        self._heard_closed = {each for each in closed if await self._records.notified.state(each)}

    async def _fetch_titles(self, page: ChatList) -> None:
        titles = [each for rule in self._rules for each in (rule.title, *rule.other_titles)]
        dotted = [comparable(row.title) for row in page.rows if row.title and ".." in row.title]
        is_new = bool(self._rules) and not self._known.issuperset(dotted)
        self._true_titles = {}
        if is_new or any(is_called(shown, title) for shown in dotted for title in titles):
            true = await self._app.with_emoji(page)
            self._true_titles = {
                row: clean(other.title or "") for row, other in zip(page.rows, true.rows, strict=False)
            }

    async def _follow(self, title: str, entry: ListedChat) -> None:
        """Bring the records up to date with a row, where that needs no other row."""
        notification = self.notification_of(title, entry)
        jid = notification.jid if notification else None
        if notification and jid and (chat := await self._records.chats.chat_with_jid(self._phone, jid)):
            is_its_row = _is_previewed(notification, entry) or not self._rows_titled(chat.title)
            if is_its_row and not may_be_titled(title, chat.title):
                await self._identities.rename(chat, clean(notification.title or ""))
                await self._reload()
        if any(rule.waits_for(title, jid) for rule in self._rules):
            await self._identities.bind_waiting(self._phone, title, jid)
            await self._reload()

    def _rows_titled(self, title: str) -> list[ListedChat]:
        return [row for seen, row in self._rows_seen if may_be_titled(seen, title)]

    def _is_present(self, title: str) -> bool:
        return any(may_be_titled(seen, title) for seen in self._seen)

    async def _note_present(self) -> None:
        for rule in self._rules:
            if rule.chat_id and rule.presence != "listed" and self._is_present(rule.title):
                await self._identities.set_presence(rule, "listed")
        for each in self._possible:
            chat = await self._records.chats.chat(each.chat_id)
            if each.state != "checking" or not self._is_present(chat.title):
                continue
            if self._may_have_lost_its_title(await self._records.rules.of_chat(chat), each.title):
                await self._identities.put_possible(replace(each, state="held"))
            else:
                await self._identities.drop_possible(each)
        if self._rules or self._possible:
            await self._reload()

    async def _is_new(self, title: str, entry: ListedChat) -> bool:
        # A row looks the same after a rename that changes only an emoji.
        has_other_emoji = bool(emoji_of(title)) and any(
            may_be_titled(entry.title, rule.title) and not self._is_present(rule.title)
            for rule in self._rules
        )
        if title in self._known or (entry.title in self._known and not has_other_emoji):
            return False
        self._known |= {title, entry.title} if emoji_of(title) or ".." not in title else set()
        return bool(self._rules or self._earlier_titles(entry)) and not await self._identities.titled(
            self._phone, title
        )

    def _earlier_titles(self, entry: ListedChat) -> set[str]:
        return {row.title for row in self._scan_state.rows_at_start if is_same_row(row, entry)}

    async def _question(self, title: str, entry: ListedChat) -> None:
        """Write down each chat that a new title may be, before the scan stores the title as a known one."""
        notification = self.notification_of(title, entry)
        jid = notification.jid if notification else None
        same_row = {
            chat.id
            for earlier in self._earlier_titles(entry)
            for chat in await self._identities.titled(self._phone, earlier)
            if not self._is_present(chat.title) and not jids_differ(jid, chat.jid)
        }
        matching = dict.fromkeys(same_row, True)
        for rule in self._rules:
            if not rule.chat_id or jids_differ(jid, rule.jid):
                continue
            if self._is_present(rule.title):
                if self._may_have_lost_its_title(rule, title):
                    matching.setdefault(rule.chat_id, False)
            elif is_number_of(title, rule.jid) or (jid and jid == rule.likely_jid):
                matching[rule.chat_id] = True
            elif self._was_listed(rule) or self._may_be_renamed_again(rule):
                matching.setdefault(rule.chat_id, False)
        for chat_id, matches in matching.items():
            if not any((each.chat_id, each.title) == (chat_id, title) for each in self._possible):
                await self._identities.put_possible(PossibleTitle(chat_id, title, "checking", matches))
        if matching:
            await self._reload()
            await self._note_present()

    def _may_be_renamed_again(self, rule: ChatRule) -> bool:
        """Whether a title that the chat may have been given is not in the list either."""
        return not all(
            self._is_present(each.title) for each in self._possible if each.chat_id == rule.chat_id
        )

    def _rows_at_start(self, rule: ChatRule) -> list[ListedChat]:
        return [row for row in self._scan_state.rows_at_start if may_be_titled(row.title, rule.title)]

    def _changed_rows(self, rule: ChatRule) -> list[ListedChat]:
        """The rows with the title of a chat that is known only by its row, if none shows its last message."""
        before, now = self._rows_at_start(rule), self._rows_titled(rule.title)
        is_known_by_row = rule.unopened or rule.keeps_closed
        is_unchanged = any(_shows_same_words(old, new) for old in before for new in now)
        return now if is_known_by_row and before and not is_unchanged else []

    def _unproved(self) -> list[ChatRule]:
        """The rules whose row has changed while no jid shows that it is still the same chat.

        The rest of the list may have the old row under a new title, so the scan has to see it all.
        """
        rules = () if self._scan_state.has_seen_all else (rule for rule in self._rules if not rule.jid)
        return [rule for rule in rules if any(not row.muted for row in self._changed_rows(rule))]

    def _may_have_lost_its_title(self, rule: ChatRule, title: str) -> bool:
        """Whether the chat may now be called `title`, although a row still has its old title."""
        if not (changed := self._changed_rows(rule)) or may_be_titled(title, rule.title):
            return False
        if any(
            is_same_row(old, new) for old in self._rows_at_start(rule) for new in self._rows_titled(title)
        ):
            return True
        # A badge is taken to be the chat's own. Otherwise, each new customer who wrote with it would wait.
        return not (rule.jid or rule.likely_jid or any(row.unread or row.muted for row in changed))

    def _has_taken_a_row(self, title: str, entry: ListedChat) -> bool:
        """Whether a known title shows the old row of a chat with a rule, as when two chats swap names."""
        if (title, entry) in self._questioned or entry in self._scan_state.rows_at_start:
            return False
        self._questioned.add((title, entry))
        rules = (rule for rule in self._rules if not rule.jid and (rule.unopened or rule.keeps_closed))
        return any(is_same_row(row, entry) for rule in rules for row in self._rows_at_start(rule))

    def _was_listed(self, rule: ChatRule) -> bool:
        had_row = any(may_be_titled(row.title, rule.title) for row in self._scan_state.rows_at_start)
        # A chat that has raised a notification had a row, even if no scan saw it.
        was_heard = rule.chat_id in self._heard_closed
        return rule.presence == "listed" or (rule.presence is None and (had_row or was_heard))

    async def _note_gone(self) -> bool:
        """Every row of the list has been seen. Return True if a search has taken the screen off the list."""
        self._scan_state.has_seen_all = True
        for rule in self._rules:
            if rule.chat_id:
                await self._check_alone(rule)
        searched = [await self._conclude(chat_id) for chat_id in {each.chat_id for each in self._possible}]
        if self._rules or self._possible:
            await self._reload()
        return any(searched)

    async def _check_alone(self, rule: ChatRule) -> None:
        assert rule.chat_id
        titles = [seen for seen in self._seen if may_be_titled(seen, rule.title)]
        if not titles:
            if rule.presence == "listed":
                await self._identities.set_presence(rule, "missing")
        elif len(titles) == 1 and self._seen[titles[0]] == len(self._rows_titled(rule.title)) == 1:
            if emoji_of(titles[0]) and not emoji_of(rule.title):
                await self._identities.rename(await self._records.chats.chat(rule.chat_id), titles[0])
            if rule.likely_jid and not rule.jid and not rule.other_titles:
                await self._identities.confirm_jid(rule)

    async def _conclude(self, chat_id: int) -> bool:
        """Find out what became of a chat whose row is gone. Return True if that took a search."""
        chat = await self._records.chats.chat(chat_id)
        if self._is_present(chat.title):
            return False
        for each in self._possible:
            if each.chat_id == chat_id and each.matches and self._had_twin(chat, each.title):
                await self._identities.put_possible(replace(each, matches=False))
        await self._reload()
        possible = [each for each in self._possible if each.chat_id == chat_id]
        matching = [each for each in possible if each.matches and self._is_present(each.title)]
        claims = [
            each for each in self._possible if matching and each.matches and each.title == matching[0].title
        ]
        rule = await self._records.rules.of_chat(chat)
        # A title that was in the list before may only have a row with the same words.
        was_there = any(
            may_be_titled(row.title, each.title) and not may_be_titled(row.title, chat.title)
            for row in self._scan_state.rows_at_start
            for each in matching
        )
        # The same words are too little proof to release another new title from a closed chat's mode.
        has_rival = len(possible) > 1 and not any(
            each.state == "notified" or is_number_of(each.title, rule.jid) for each in matching
        )
        if len(matching) == 1 and claims == matching and not (rule.keeps_closed and (was_there or has_rival)):
            # Another chat may have got the same words in the same minute as one that was then archived.
            if await self._is_archived(rule):
                await self._identities.drop_possible(matching[0])
            else:
                await self._identities.rename(chat, matching[0].title)
            return True
        if rule.id and rule.presence is None:
            await self._identities.set_presence(rule, "missing")
        checking = [each for each in possible if each.state == "checking"]
        needs_search = bool(checking) and rule.is_set
        is_held = needs_search and not await self._is_archived(rule)
        for each in checking:
            if is_held:
                await self._identities.put_possible(replace(each, state="held"))
            else:
                await self._identities.drop_possible(each)
        return needs_search

    def _had_twin(self, chat: Chat, title: str) -> bool:
        """Whether another row that has gone had the same words as this new one, so that it may be either."""
        earlier = {each for row in self._rows_titled(title) for each in self._earlier_titles(row)}
        return any(not (may_be_titled(each, chat.title) or self._is_present(each)) for each in earlier)

    async def _is_archived(self, rule: ChatRule) -> bool:
        """A search also finds archived chats, and opens none. A namesake would have another last message."""
        return any(
            may_be_titled(result.title, rule.title) and _shows_same_words(row, result.row)
            for result in await search_for(self._app, rule.title)
            for row in self._rows_at_start(rule)
        )


def is_put_off(visit: Visit) -> bool:
    """Whether its chat was found open and was not read. Such a visit had no row."""
    return bool(visit.missed and visit.title) and not (visit.preview or visit.time)


def _shows_same_words(before: ListedChat, now: ListedChat) -> bool:
    return before.preview in (now.preview, fingerprint(now.preview))


def _is_previewed(notification: Notification, entry: ListedChat) -> bool:
    return bool(notification.incoming) and abbreviates(entry.preview, notification.incoming[-1].text)
