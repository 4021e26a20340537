"""Opening a chat. Any chat that opens loses its badge, so it is read and stored before anything else.

A "visit" is stored before each opening. After a crash, it tells the next round which chat to read again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from gateway.phone.notifications import Notification
from gateway.text.marks import clean
from gateway.whatsapp.android.app import App, is_drawn
from gateway.whatsapp.android.hooks import RoundHooks
from gateway.whatsapp.android.matching import (
    Candidate,
    ChatMatch,
    Expectation,
    abbreviates,
    identify_chat,
    listed,
    whole_rows,
)
from gateway.whatsapp.android.pages import (
    JoinedPages,
    has_moved,
    is_revised,
    is_stored_as,
    same_words,
    without_words,
)
from gateway.whatsapp.android.reading import ChatReader
from gateway.whatsapp.android.screens.model import Bubble, ChatList, ChatScreen, Row, Search
from gateway.whatsapp.model import (
    Author,
    Chat,
    ChatKind,
    ChatMessage,
    ListedChat,
    Send,
    SendState,
    Visit,
    comparable,
    jids_differ,
)
from gateway.whatsapp.store.chats import Chats, Identities
from gateway.whatsapp.store.outbox import Outbox
from gateway.whatsapp.store.phones import ScanState
from gateway.whatsapp.store.rules import ChatRules

_MESSAGES_COMPARED = 30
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
        chats: Chats,
        outbox: Outbox,
        phone: str,
        notifications: Sequence[Notification],
        on_stored: Callable[[Chat], None],
        hooks: RoundHooks | None = None,
    ) -> None:
        self._app = app
        self._scan_state = scan_state
        self._chats = chats
        self._identities = Identities(chats)
        self._rules = ChatRules(chats.database)
        self._outbox = outbox
        self._phone = phone
        self._unclaimed = list(notifications)
        self._hooks = hooks
        self._camera = hooks.camera(app) if hooks else None
        self._on_stored = on_stored
        self._doubted: set[tuple[str, str, str]] = set()

    async def tap(self, row: Row, page: ChatList | Search) -> OpenChat | None:
        """Open a chat by tapping its row. None if the tap opened nothing."""
        assert row.tap
        now = self._app.loan.clock.now()
        entry = listed(row, now)
        others = [listed(other, now) for other in whole_rows(page.rows) if other.bounds != row.bounds]
        before = self._scan_state.rows_titled(entry.title)
        # An edit or a deletion changes only a row's preview. The old row must not count as a namesake.
        is_reworded = [(each.time, each.unread) for each in before] == [(entry.time, 0)] and not entry.unread
        known = [other for other in before if other != entry and not is_reworded]
        above = [listed(other, now) for other in whole_rows(page.rows) if other.bounds.top < row.bounds.top]
        visit = await self._scan_state.begin_visit(entry.title, entry)
        await self._app.tap(row.tap)
        return await self._arrive(visit, others + known, next_up=above[-1].title if above else "")

    async def start(self, *intent: str, title: str = "", jid: str | None = None) -> OpenChat | None:
        """Open a chat by an intent. None if WhatsApp does not act on it."""
        visit = await self._scan_state.begin_visit(comparable(title), jid=jid)
        if await self._app.loan.start_activity(*intent):
            return await self._arrive(visit, [])
        await self._scan_state.cancel(visit)
        return None

    async def found_open(self, page: ChatScreen) -> OpenChat:
        """Read the chat that was showing when WhatsApp came to the front. That has marked it as read."""
        scan_state, title = self._scan_state, comparable(page.title)
        rows, was_scanned = scan_state.rows_titled(title), scan_state.fully_scanned_at is not None
        invited = was_scanned and await self._would_open(rows)
        visit = await scan_state.begin_visit(title)
        await scan_state.end_launch()
        # In a chat that was left on screen, messages arrive without a badge.
        expected = replace(self._expectation(visit, []), unbadged=True, just_opened=False)
        return await self._read_to_end(page, visit, expected, invited=invited)

    async def found_none_open(self) -> None:
        await self._scan_state.end_launch()

    async def catch_up(self, opened: OpenChat, page: ChatScreen, just_sent: str | None = None) -> OpenChat:
        """Store what a newer look at the open chat shows, and leave its end in sight."""
        expected = Expectation(unbadged=True, just_opened=False, chat=opened.chat, just_sent=just_sent)
        return await self._read_to_end(page, opened.visit, expected, invited=not opened.chat.uninvited)

    async def _read_to_end(
        self, page: ChatScreen, visit: Visit, expected: Expectation, *, invited: bool
    ) -> OpenChat:
        """Read and store until nothing more arrives. The chat's row may not show what arrives meanwhile."""
        for _ in range(_MAX_READINGS):
            if not is_drawn(page):
                page = await self._app.watch_chat(page, is_drawn)
            if expected.chat or not page.unread_divider:
                page = await self._app.to_latest(page)
            opened = await self._read(page, visit, expected, invited=invited)
            end = page if opened.page.scroll_to_bottom else opened.page
            page = await self._app.to_latest(await self._app.as_last_seen(opened.page))
            if not has_moved(end, page):
                return replace(opened, page=page) if opened.page.scroll_to_bottom else opened
            visit, invited = opened.visit, not opened.chat.uninvited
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

    async def _arrive(
        self, visit: Visit, others: Sequence[ListedChat], *, next_up: str | None = None
    ) -> OpenChat | None:
        """Wait for the chat, and read it. `next_up` is the row that a new message would push under a tap."""
        page = await self._app.watch_for(ChatScreen)
        if page is None:
            # The chat may still open, so the visit is kept until a scan has ended.
            return None
        invited = True
        if not abbreviates(visit.title, page.title):
            # The list moved under the tap, or the title was not known beforehand.
            page = page if is_drawn(page) else await self._app.watch_chat(page, is_drawn)
            title = comparable(page.title)
            others = [row for row in others if row.title == title]
            rows = others or self._scan_state.rows_titled(title)
            # With no row and no badge it is archived, or has never written.
            invited = bool(rows or page.unread_divider) and await self._would_open(rows)
            own_row, others = (others[0], []) if len(others) == 1 else (None, others)
            intended, visit = visit, await self._scan_state.begin_visit(title, own_row, visit.jid)
            if next_up is None or page.unread_divider or abbreviates(next_up, title):
                await (self._scan_state.record_missed if intended.unread else self._scan_state.cancel)(
                    intended
                )
            else:
                # The owner may have come here from whichever chat the tap did open.
                self._scan_state.inherited.append(intended)
        return await self._read_to_end(page, visit, self._expectation(visit, others), invited=invited)

    def _expectation(self, visit: Visit, others: Sequence[ListedChat]) -> Expectation:
        earlier = [
            each for each in self._scan_state.visits if each.id != visit.id and _may_concern(each, visit)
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
            jid=visit.jid,
            rivals=tuple(row.preview for row in others if row.title == visit.title),
        )

    async def _read(
        self, page: ChatScreen, visit: Visit, expected: Expectation, *, invited: bool
    ) -> OpenChat:
        if expected.chat:
            title = expected.chat.title
        else:
            if ".." in page.title:
                page = await self._app.with_emoji(page)
                # If they have opened a chat whose name differs only by emoji, these are that one's.
                await self._app.loan.check_for_owner()
            title = clean(page.title)
        notifications = [each for each in self._unclaimed if clean(each.title or "") == title]
        candidates = await self._candidates(title, [expected.jid, *(each.jid for each in notifications)])
        reading = ChatReader(self._app, self._camera, page, title, expected, candidates, notifications)
        finding = await reading.run()
        page = reading.transcript.page
        if not candidates:
            finding = await self._as_renamed(reading.transcript, title, expected, notifications, finding)
        # Without a record or a badge we only guess what is new, and a reply might not find the chat again.
        invited &= bool(finding.chat or expected.unread or reading.transcript.unread_count)
        async with self._chats.database.transaction():
            read_only = page.read_only_notice is not None
            placed = await self._with_record(finding, title, has_rivals=bool(expected.rivals))
            chat = await file_chat(self._chats, self._phone, title, placed, read_only, uninvited=not invited)
            await self._identities.bind_waiting(self._phone, title, chat.jid, chat)
            if self._hooks and page.read_only_notice is not None:
                had_box = finding.chat is not None and not finding.chat.read_only
                await self._hooks.note_read_only(chat, page.read_only_notice, had_box=had_box)
            is_never = await self._rules.is_never(chat)
            kept = await self._without_words(chat, reading.transcript) if is_never else reading.transcript
            stored = await file_bubbles(self._chats, self._outbox, chat, kept, finding)
            if self._camera and not is_never:
                await self._camera.file(chat, reading.transcript, finding.fresh_from, stored)
            if self._disproves_row(visit, expected, reading.transcript, has_news=stored > 0):
                # The row that was tapped is out of date, or a namesake's, so it proves nothing later.
                visit = replace(visit, preview="", time="")
            visit = await self._scan_state.record_stored(visit, chat.id)
        if finding.notification:
            self._unclaimed.remove(finding.notification)
        if stored and page.draft:
            self._scan_state.hidden_by_draft.add(visit.title)
        if stored:
            self._on_stored(chat)
        if expected.chat and chat.id != expected.chat.id:
            # Only the owner can have gone to a namesake's chat, and nothing meant for ours may happen here.
            raise self._app.loan.yield_to_owner()
        return OpenChat(chat, page, visit, finding.ambiguous)

    async def _as_renamed(
        self,
        transcript: JoinedPages,
        title: str,
        expected: Expectation,
        notifications: Sequence[Notification],
        finding: ChatMatch,
    ) -> ChatMatch:
        """Recognise a renamed chat: a new title shows the last messages of a chat whose title has left the
        list.
        """
        times = [time for each in transcript.bubbles if each.time for time in (each.time, clean(each.time))]
        gone = {
            chat.id: chat
            for chat in await self._identities.last_written_at(self._phone, times)
            if self._scan_state.has_left(chat.title) and not jids_differ(finding.jid, chat.jid)
        }
        candidates = [await self._candidate(replace(chat, title=title)) for chat in gone.values()]
        renamed = identify_chat(transcript, title, expected, candidates, notifications, at_start=False)
        return replace(renamed, chat=gone[renamed.chat.id]) if renamed.chat else finding

    async def _with_record(self, finding: ChatMatch, title: str, *, has_rivals: bool) -> ChatMatch:
        """The match with the stored chat that its messages belong in, renamed if its title has changed."""
        identities = self._identities
        chat = finding.chat or await identities.record_to_fill(
            self._phone, title, finding.jid, has_rivals=has_rivals
        )
        if chat is None:
            return finding
        if finding.jid and finding.jid != chat.jid:
            await identities.absorb_unopened(chat, finding.jid)
        if chat.title != title:
            chat = await identities.rename(chat, title)
        return replace(finding, chat=chat, jid=finding.jid or chat.jid)

    async def _without_words(self, chat: Chat, transcript: JoinedPages) -> JoinedPages:
        stored = (await self._candidate(chat)).last_messages
        ours = [each.text for each in stored if each.author is Author.DESKHAND]
        ours += [send.text for send in await self._outbox.unconfirmed(chat.id)]
        return without_words(transcript, ours=ours)

    def _disproves_row(
        self, visit: Visit, expected: Expectation, transcript: JoinedPages, *, has_news: bool
    ) -> bool:
        if expected.chat:
            return has_news
        if _may_have_shown(visit, expected, transcript):
            return False
        # A row may also show a draft or a reaction, so with nothing new it is doubted only once.
        row = (visit.title, visit.preview, visit.time)
        is_first_doubt = row not in self._doubted
        self._doubted.add(row)
        return has_news or is_first_doubt

    async def _candidates(self, title: str, jids: Sequence[str | None]) -> list[Candidate]:
        chats = await self._chats.chats_titled(self._phone, title)
        for jid in filter(None, jids):
            if (renamed := await self._chats.chat_with_jid(self._phone, jid)) and renamed not in chats:
                chats.append(renamed)
        unopened = {rule.chat_id for rule in await self._rules.on_phone(self._phone) if rule.unopened}
        return [await self._candidate(chat) for chat in chats if chat.id not in unopened]

    async def _candidate(self, chat: Chat) -> Candidate:
        answered = await self._outbox.count_answered(chat.id)
        return Candidate(chat, await self._last_messages(chat, _MESSAGES_COMPARED + answered), answered)

    async def _last_messages(self, chat: Chat, limit: int) -> list[ChatMessage]:
        """At least `limit` messages, and enough to include the start of a final run of identical ones."""
        while len(last := await self._chats.shown(chat.id, limit)) == limit:
            if (last[0].text, last[0].time) not in [(each.text, each.time) for each in last[-3:]]:
                break
            limit *= 4
        return last


def _may_have_shown(visit: Visit, expected: Expectation, transcript: JoinedPages) -> bool:
    bubbles = transcript.bubbles
    # A row only describes a photo. That proves too little when no badge is left to show a wrong guess.
    is_described = bool(bubbles) and bubbles[-1].kind != "text" and not expected.reopened
    return is_described or any(abbreviates(visit.preview, bubble.text) for bubble in bubbles)


def _may_concern(earlier: Visit, visit: Visit) -> bool:
    """Whether an earlier visit may have opened this chat. One that missed did so only if the badge shrank."""
    return not earlier.missed or (earlier.title == visit.title and visit.unread < earlier.unread)


def _same_badge(one: Visit, other: Visit) -> bool:
    return one.unread > 0 and (one.title, one.preview, one.unread) == (
        other.title,
        other.preview,
        other.unread,
    )


async def file_chat(
    chats: Chats, phone: str, title: str, finding: ChatMatch, read_only: bool, *, uninvited: bool
) -> Chat:
    before = (
        finding.chat
        # An empty chat cannot be recognised, and a second record for it would look like a namesake.
        or await chats.blank_chat(phone, title)
        or await chats.add_chat(phone, title, finding.kind, finding.jid, read_only)
    )
    chat = replace(
        before, title=title, jid=finding.jid, kind=finding.kind, read_only=read_only, uninvited=uninvited
    )
    if chat != before:
        await chats.update_chat(chat)
    return chat


async def file_bubbles(
    chats: Chats, outbox: Outbox, chat: Chat, transcript: JoinedPages, finding: ChatMatch
) -> int:
    """Store the bubbles that are new or have changed."""
    unconfirmed = await outbox.unconfirmed(chat.id)
    start = finding.stored_until or 0
    for send in unconfirmed:
        bubble = next((each for each in reversed(transcript.bubbles[:start]) if _carries(each, send)), None)
        if send.state is SendState.PENDING and bubble and bubble.delivery == "sent":
            await outbox.finish(send, SendState.SENT, message_id=send.message_id)
    awaited = [send for send in unconfirmed if send.message_id is None]
    stored = await _file_changes(chats, chat, transcript.bubbles[:start])
    last_day_from = _start_of_last_day(transcript.bubbles)
    for index, bubble in enumerate(transcript.bubbles[start:], start):
        fresh = index >= finding.fresh_from or (
            bubble.direction == "out" and finding.stored_until is not None
        )
        if not (fresh or bubble.wholly_visible or (bubble.text and bubble.time)):
            continue
        stored += 1
        ours = next((send for send in awaited if _carries(bubble, send)), None)
        if ours is None:
            await _file_bubble(chats, chat, bubble, finding.notification, fresh, index < last_day_from)
            continue
        awaited.remove(ours)
        message_id = await chats.add_message(
            chat.id, Author.DESKHAND, ours.text, fresh=False, time=bubble.time
        )
        state = SendState.PENDING if bubble.delivery == "pending" else SendState.SENT
        await outbox.finish(ours, state, message_id=message_id)
    return stored


async def _file_changes(chats: Chats, chat: Chat, on_record: Sequence[Bubble]) -> int:
    """Store edits and deletions, and return how many were the contact's."""
    if not any(bubble.edited or bubble.kind == "deleted" for bubble in on_record):
        return 0
    messages = await chats.shown(chat.id, len(on_record))
    from_the_end = zip(reversed(on_record), reversed(messages), strict=False)
    changed = [
        pair for pair in takewhile(lambda pair: is_stored_as(*pair), from_the_end) if is_revised(*pair)
    ]
    for bubble, message in reversed(changed):
        await chats.revise(
            message, "deleted" if bubble.kind == "deleted" else message.kind, clean(bubble.text or "")
        )
    return sum(message.author is Author.CONTACT for _, message in changed)


def _start_of_last_day(bubbles: Sequence[Bubble]) -> int:
    """The index of the first bubble of the last day. A bubble has a day only if its divider was in sight."""
    days = [bubble.day for bubble in bubbles]
    last = next(filter(None, reversed(days)), None)
    return days.index(last) if last else 0


def _carries(bubble: Bubble, send: Send) -> bool:
    return bubble.direction == "out" and bool(bubble.text) and same_words(bubble.text, send.text)


async def _file_bubble(
    chats: Chats,
    chat: Chat,
    bubble: Bubble,
    notification: Notification | None,
    fresh: bool,
    earlier_day: bool,
) -> None:
    incoming = bubble.direction == "in"
    notified = notification.incoming if notification and incoming and fresh and bubble.text else ()
    time_ms = next((each.time_ms for each in notified if same_words(each.text, bubble.text)), None)
    await chats.add_message(
        chat.id,
        Author.CONTACT if incoming else Author.OWNER,
        clean(bubble.text or ""),
        fresh=fresh,
        kind=bubble.kind,
        detail=_cleaned(bubble.duration or bubble.filename or " / ".join(bubble.details)),
        sender=_cleaned(bubble.sender) if incoming and chat.kind is ChatKind.GROUP else None,
        quoted=_cleaned(bubble.quoted.text if bubble.quoted else None),
        time=_cleaned(bubble.time),
        written_at=time_ms / 1000 if time_ms else None,
        earlier_day=earlier_day,
        edited=bubble.edited,
        forwarded=bubble.forwarded,
    )


def _cleaned(text: str | None) -> str | None:
    return clean(text) if text else None
