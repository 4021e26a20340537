"""Opening a chat. Whichever one opens has lost its badge, so it is read and stored before anything else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from gateway.phone.notifications import Notification
from gateway.whatsapp.driver.app import App
from gateway.whatsapp.driver.evidence import Candidate, Expectation
from gateway.whatsapp.driver.filing import file_bubbles, file_chat
from gateway.whatsapp.driver.reading import Reading
from gateway.whatsapp.driver.rows import abbreviates, listed, whole_rows
from gateway.whatsapp.driver.trail import Trail
from gateway.whatsapp.driver.transcript import Transcript
from gateway.whatsapp.ledger import Ledger
from gateway.whatsapp.outbox import Outbox
from gateway.whatsapp.records import Chat, ListedChat, Visit
from gateway.whatsapp.screens.model import ChatList, Conversation, Row, Search
from gateway.whatsapp.text import clean, comparable

_MESSAGES_COMPARED = 30


@dataclass(frozen=True)
class OpenChat:
    """A chat that is on screen, with everything on its page on record."""

    chat: Chat
    page: Conversation
    visit: Visit
    ambiguous: bool


class Opener:
    def __init__(
        self,
        app: App,
        trail: Trail,
        ledger: Ledger,
        outbox: Outbox,
        phone: str,
        notifications: Sequence[Notification],
        on_stored: Callable[[Chat], None],
    ) -> None:
        self._app = app
        self._trail = trail
        self._ledger = ledger
        self._outbox = outbox
        self._phone = phone
        self._unclaimed = list(notifications)
        self._on_stored = on_stored

    async def tap(self, row: Row, page: ChatList | Search) -> OpenChat | None:
        """None if the tap opened nothing."""
        assert row.tap
        now = self._app.loan.clock.now()
        entry = listed(row, now)
        others = [listed(other, now) for other in whole_rows(page.rows) if other is not row]
        known = [other for other in self._trail.rows_titled(entry.title) if other != entry]
        visit = await self._trail.begin_visit(entry.title, entry)
        await self._app.tap(row.tap)
        return await self._arrive(visit, others + known)

    async def start(self, *intent: str, title: str = "", jid: str | None = None) -> OpenChat | None:
        """Open a chat by an intent. None if WhatsApp does not act on it."""
        visit = await self._trail.begin_visit(comparable(title), jid=jid)
        if await self._app.loan.start_activity(*intent):
            return await self._arrive(visit, [])
        await self._trail.cancel(visit)
        return None

    async def found_open(self, page: Conversation) -> OpenChat:
        """WhatsApp came to the front inside this chat, which marks it read."""
        visit = await self._trail.begin_visit(comparable(page.title))
        expected = self._expectation(visit, [])
        # In a chat that was left on screen, messages land without a badge.
        return await self._read(page, visit, replace(expected, unbadged=True, just_opened=False))

    async def catch_up(self, opened: OpenChat, page: Conversation) -> OpenChat:
        """Store what a newer look at the open chat shows."""
        return await self._read(
            page, opened.visit, Expectation(unbadged=True, just_opened=False, chat=opened.chat)
        )

    async def _arrive(self, visit: Visit, others: Sequence[ListedChat]) -> OpenChat | None:
        page = await self._app.watch_for(Conversation)
        if page is None:
            # It may still be on its way, so the visit stands until a scan has cleared it.
            return None
        if not abbreviates(visit.title, page.title):
            # The list moved under the tap, or the title was not known beforehand.
            title = comparable(page.title)
            others = [row for row in others if row.title == title]
            own_row, others = (others[0], []) if len(others) == 1 else (None, others)
            intended, visit = visit, await self._trail.begin_visit(title, own_row, visit.jid)
            await self._trail.cancel(intended)
        return await self._read(page, visit, self._expectation(visit, others))

    def _expectation(self, visit: Visit, others: Sequence[ListedChat]) -> Expectation:
        earlier = [each for each in self._trail.visits if each.id != visit.id]
        same_title = [each for each in earlier if each.title == visit.title]
        # A tap that was meant for this row, which still shows the same badge, cannot have opened it.
        unfinished = [each for each in earlier if each.chat_id is None and not _same_badge(each, visit)]
        first = next((each for each in unfinished if each.title == visit.title and each.unread), visit)
        return Expectation(
            unread=first.unread,
            preview=first.preview,
            unbadged=bool(same_title or unfinished),
            interrupted=bool(unfinished),
            reopened=first is not visit,
            jid=visit.jid,
            rivals=tuple(row.preview for row in others if row.title == visit.title),
        )

    async def _read(self, page: Conversation, visit: Visit, expected: Expectation) -> OpenChat:
        if not _is_drawn(page):
            page = await self._app.watch_chat(page, _is_drawn)
        if page.scroll_to_bottom and not (page.unread_divider and expected.chat is None):
            page = await self._app.to_latest(page)
        if expected.chat:
            title = expected.chat.title
        else:
            page = await self._app.with_emoji(page) if ".." in page.title else page
            title = clean(page.title)
        notifications = [each for each in self._unclaimed if clean(each.title or "") == title]
        candidates = await self._candidates(title, [expected.jid, *(each.jid for each in notifications)])
        reading = Reading(self._app, page, title, expected, candidates, notifications)
        finding = await reading.run()
        page = reading.transcript.page
        async with self._ledger.database.transaction():
            chat = await file_chat(
                self._ledger, self._phone, title, finding, page.read_only_notice is not None
            )
            stored = await file_bubbles(self._ledger, self._outbox, chat, reading.transcript, finding)
            if stored and (expected.chat or not _may_have_shown(visit, reading.transcript)):
                # The row that was tapped is out of date, or a namesake's, so it proves nothing later.
                visit = replace(visit, preview="", time="")
            visit = await self._trail.record_stored(visit, chat.id)
        if finding.notification:
            self._unclaimed.remove(finding.notification)
        if stored:
            self._on_stored(chat)
        return OpenChat(chat, page, visit, finding.ambiguous)

    async def _candidates(self, title: str, jids: Sequence[str | None]) -> list[Candidate]:
        chats = await self._ledger.chats_titled(self._phone, title)
        for jid in filter(None, jids):
            if (renamed := await self._ledger.chat_with_jid(self._phone, jid)) and renamed not in chats:
                chats.append(renamed)
        return [Candidate(chat, await self._ledger.recent(chat.id, _MESSAGES_COMPARED)) for chat in chats]


def _may_have_shown(visit: Visit, transcript: Transcript) -> bool:
    bubbles = transcript.bubbles
    return bubbles[-1].kind != "text" or any(abbreviates(visit.preview, bubble.text) for bubble in bubbles)


def _is_drawn(page: Conversation) -> bool:
    return bool(page.messages or page.system_notices)


def _same_badge(one: Visit, other: Visit) -> bool:
    return one.unread > 0 and (one.title, one.preview, one.unread) == (
        other.title,
        other.preview,
        other.unread,
    )
