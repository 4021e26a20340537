"""Reading an open chat, from its end back to its first new message, and storing what was read."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Protocol

from gateway.phone.failure import FailureCode, PhoneFailure
from gateway.phone.notifications import Notification
from gateway.text.marks import clean
from gateway.whatsapp.android.adopting import align, misses_notified
from gateway.whatsapp.android.app import App, drag_distance
from gateway.whatsapp.android.bubble_writer import BubbleWriter, OwnBubble, shows_send
from gateway.whatsapp.android.matching import (
    Candidate,
    ChatMatch,
    Clues,
    Expectation,
    cleared_from,
    identify_chat,
)
from gateway.whatsapp.android.pages import (
    CONVINCING_RUN,
    JoinedPages,
    has_moved,
    is_revised,
    is_stored_as,
    short_step,
    without_words,
)
from gateway.whatsapp.android.screens.model import Bubble, ChatScreen
from gateway.whatsapp.comparing import comparable
from gateway.whatsapp.model import Author, Chat, ChatKind, ChatMessage, SendState
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.files import SendFiles
from gateway.whatsapp.store.notified import NotifiedChats, UnseenMessages
from gateway.whatsapp.store.orders import Contacts
from gateway.whatsapp.store.outbox import Outbox
from gateway.whatsapp.store.rules import ChatRules, Identities

MAX_PAGES = 1000
_MESSAGES_COMPARED = 30
# The most pages to read only to learn which chat this is, and whether it is a group.
_MAX_PAGES_OF_CONTEXT = 4
# The most pages to read to find the first new message, when no badge or divider shows it.
_MAX_PAGES_UNBADGED = 40
_MAX_STARTS = 4
# WhatsApp shows 3,072 more characters each time, and a message has at most 65,536.
_MAX_EXPANSIONS = 25
# A tap on "Read more" finds nothing while the chat is being drawn again.
_MAX_FAILED_TAPS = 2


class _PagesDoNotJoin(Exception):
    """The pages read so far cannot be trusted to join, so the reading starts again from the end."""


class ChatReader:
    def __init__(
        self,
        app: App,
        page: ChatScreen,
        clues: Clues,
        take_photos: Callable[[JoinedPages, int], Awaitable[None]],
    ) -> None:
        self._app = app
        self._clues = clues
        self._expected = clues.expected
        self._candidates = clues.candidates
        self._take_photos = take_photos
        self._has_divider = False
        self._drags = 0
        """The drags that have been made since the chat's end."""
        self._whole_drags_left = MAX_PAGES
        self._has_stalled = False
        self._pages_turned = 0.0
        """A short step counts for its share of a page."""
        self._at_start = not page.viewport.scrollable
        self._failed_taps: Counter[str | None] = Counter()
        self._saw_whole_end = True
        self.pages = JoinedPages(page)

    async def run(self) -> ChatMatch:
        if not self._shows_end():
            await self._start_at_end()
        starts = passes = 0
        while starts < _MAX_STARTS:
            try:
                await self._complete_page()
                await self._read_back()
                if not self._cut_below() or passes == _MAX_EXPANSIONS:
                    return self._match()
                passes += 1
            except _PagesDoNotJoin:
                starts += 1
                self.pages.page = await self._app.again(self.pages.page)
            await self._start_at_end()
        raise PhoneFailure(FailureCode.UNREADABLE, "Two pages of a chat could not be joined")

    async def _start_at_end(self) -> None:
        app, page = self._app, self.pages.page
        self._has_divider |= self.pages.divider is not None
        if not page.scroll_to_bottom and not self._shows_end():
            # WhatsApp shows the button only at some distance from the end.
            page = await app.scroll_back(page, drag_distance(page.viewport.bounds))
            page = page if page.scroll_to_bottom else await app.fling_to_latest(page)
        page = await app.to_latest(page)
        if page.scroll_to_bottom:
            raise PhoneFailure(FailureCode.UNREADABLE, "A chat did not scroll to its end")
        self.pages, self._at_start, self._drags = JoinedPages(page), not page.viewport.scrollable, 0
        self._saw_whole_end = not any(bubble.clipped_bottom for bubble in page.messages[-1:])

    def _match(self) -> ChatMatch:
        return identify_chat(self.pages, self._clues, at_start=self._at_start)

    async def _read_back(self) -> None:
        began = needed_until = self._pages_turned
        while not self._at_start and (pages := self._pages_turned - began) < MAX_PAGES:
            may_search = pages < _MAX_PAGES_UNBADGED
            searches = (
                self._misses_unbadged,
                self._misses_answered,
                self._misses_notified,
                self._misses_cleared,
            )
            is_needed = self._misses_unread() or (may_search and any(misses() for misses in searches))
            has_spare = self._pages_turned - needed_until < _MAX_PAGES_OF_CONTEXT
            if not is_needed and not (has_spare and self._wants_context()):
                return
            self._at_start = not await self._turn_page()
            if is_needed:
                needed_until = self._pages_turned

    def _misses_unread(self) -> bool:
        pages = self.pages
        too_few = _incoming(pages.bubbles) < self._expected.unread
        return pages.divider is None and (self._has_divider or too_few)

    def _misses_unbadged(self) -> bool:
        match = self._match()
        if not self._expected.unbadged:
            return match.fresh_from == 0 and self.pages.divider is None
        if match.fresh_from == 0 or (self._candidates and match.stored_until is None):
            return True
        return self._may_end_earlier()

    def _misses_answered(self) -> bool:
        """A send is waiting, and some of the messages that it answers are still out of sight."""
        if not any(each.answered for each in self._candidates):
            return False
        match = self._match()
        answered = next((each.answered for each in self._candidates if each.chat == match.chat), 0)
        return bool(answered and match.stored_until) and not self.pages.reaches(
            answered, match.stored_until or 0
        )

    def _misses_notified(self) -> bool:
        return bool(self._clues.notified) and misses_notified(self.pages, self._clues, self._match())

    def _misses_cleared(self) -> bool:
        """Whether a message whose badge a reply by the link has cleared may be further up."""
        if not self._clues.link_replies or self._match().stored_until is not None:
            return False
        return not cleared_from(self.pages, self._clues, None)

    def _may_end_earlier(self) -> bool:
        chat = self._match().chat
        records = [each.last_messages for each in self._candidates if chat in (None, each.chat)]
        return any(map(self.pages.fits_loosely, records))

    def _surely_stored(self) -> int:
        """How many bubbles are certainly stored, whatever earlier pages may show."""
        is_open = self._misses_unread() or (self.pages.divider is None and self._may_end_earlier())
        return 0 if is_open else self._match().stored_until or 0

    def _wants_context(self) -> bool:
        match, pages = self._match(), self.pages
        bubbles, has_news = pages.bubbles, match.fresh_from < len(pages.bubbles)
        if match.kind is ChatKind.UNKNOWN and has_news:
            return True
        if match.stored_until is not None:
            # A message or two may be the same in a namesake's chat.
            return bool(self._expected.namesake_previews) and match.stored_until < CONVINCING_RUN
        if self._candidates or (has_news and match.fresh_from == 0 and bubbles[0].clipped_top):
            return True
        # Unread messages lie below the owner's last one, so a divider cannot be above it.
        divider_may_be_above = pages.divider is None or self._expected.interrupted
        return divider_may_be_above and _incoming(bubbles) == len(bubbles)

    def _shows_end(self) -> bool:
        pages, page = self.pages, self.pages.page
        if not page.viewport.scrollable:
            return True
        unread = _incoming(pages.bubbles[pages.divider or 0 :])
        below = pages.offset + len(page.messages) < len(pages.bubbles)
        if below or page.scroll_to_bottom or unread < (pages.unread_count or 0):
            return False
        return bool(page.messages) and not page.messages[-1].clipped_bottom

    def _cut_below(self) -> bool:
        """Whether to read the end again: an expanded text or a new message may be partly out of sight."""
        bubbles = self.pages.bubbles
        ends_cut = self._saw_whole_end and any(bubble.clipped_bottom for bubble in bubbles[-1:])
        return ends_cut or any(map(self._is_cut, bubbles[self._first_new() :]))

    def _is_cut(self, bubble: Bubble) -> bool:
        is_worth_a_tap = self._failed_taps[bubble.text] < _MAX_FAILED_TAPS
        return bubble.read_more is not None and bubble.direction == "in" and is_worth_a_tap

    def _first_new(self) -> int:
        if (self.pages.divider is None and not self._surely_stored()) or self._misses_cleared():
            return 0
        return self._match().fresh_from

    async def _turn_page(self) -> bool:
        before = self.pages.page
        step = short_step(before) if self._whole_drags_left <= 0 else None
        whole = drag_distance(before.viewport.bounds)
        page = await self._app.scroll_back(before, step or whole)
        self._pages_turned += step / whole if step else 1
        self._follow(page, step or whole)
        if has_moved(before, page):
            self._whole_drags_left -= 1
            self._drags += 1
        if self.pages.doubtful and not step:
            # On the next reading, the drags before this one are certain to go their whole length.
            self._whole_drags_left = self._drags - 1
            raise _PagesDoNotJoin
        # A bubble taller than the screen looks the same all the way through.
        inside_one = any(each.clipped_top and each.clipped_bottom and not each.time for each in page.messages)
        moved = inside_one or has_moved(before, page)
        if not moved and _goes_on_above(page) and not self._has_stalled:
            # The look was stale, or the drag put identical bubbles exactly where others had been.
            self._has_stalled, self._whole_drags_left = True, 0
            raise _PagesDoNotJoin
        await self._complete_page()
        return moved

    async def _complete_page(self) -> None:
        """Get the whole and true text of the page's new bubbles."""
        await self._restore_emoji()
        if any(bubble.kind == "image" for bubble in self.pages.page.messages):
            await self._take_photos(self.pages, self._first_new())
        for _ in range(_MAX_EXPANSIONS):
            page, skipped = self.pages.page, max(self._first_new() - self.pages.offset, 0)
            cut = next(filter(self._is_cut, _new_or_edited(page, skipped)), None)
            if cut is None or cut.read_more_label is None:
                return
            above = page.messages[: page.messages.index(cut)]
            instance = sum(bubble.read_more_label == cut.read_more_label for bubble in above)
            await self._app.session.tap_described(cut.read_more_label, instance)
            after = await self._app.watch_chat(page, partial(has_moved, page))
            if not has_moved(page, after):
                self._failed_taps[cut.text] += 1
            self._follow(after)
            await self._restore_emoji()

    async def _restore_emoji(self) -> None:
        page = self.pages.page
        on_record = max(self._surely_stored() - self.pages.offset, 0)
        ours = comparable(self._expected.just_sent or "")
        unknown = [
            each
            for each in _new_or_edited(page, on_record)
            if not ours or comparable(each.text or "") != ours
        ]
        if any(_has_dots(bubble) for bubble in unknown):
            restored = await self._app.with_emoji(page)
            if isinstance(self._app.screen, ChatScreen) and has_moved(page, self._app.screen):
                raise _PagesDoNotJoin
            self._follow(restored)

    def _follow(self, page: ChatScreen, dragged: int = 0) -> None:
        if not self.pages.follow(page, dragged):
            raise _PagesDoNotJoin


def _goes_on_above(page: ChatScreen) -> bool:
    return not page.system_notices and any(bubble.clipped_top for bubble in page.messages)


def _new_or_edited(page: ChatScreen, on_record: int) -> list[Bubble]:
    return [bubble for index, bubble in enumerate(page.messages) if index >= on_record or bubble.edited]


def _incoming(bubbles: Sequence[Bubble]) -> int:
    return sum(bubble.direction == "in" for bubble in bubbles)


def _has_dots(bubble: Bubble) -> bool:
    sender = bubble.sender if bubble.names_sender else None
    texts = (bubble.text, sender, bubble.filename, bubble.quoted and bubble.quoted.text, *bubble.details)
    return any(".." in (text or "") for text in texts)


class ReadingObserver(Protocol):
    def note_message(self, chat_id: int, written_at: float | None) -> None:
        """Inside the transaction: the contact has written, or changed a message."""

    def note_read(self, chat_id: int, *, has_surprise: bool) -> None:
        """Inside the transaction. A surprise is something above a notified message that was not on record."""


class ChatRecords:
    """The stored side of one phone's chats: what a screen is compared with, and where its messages go."""

    def __init__(
        self,
        phone: str,
        chats: Chats,
        outbox: Outbox,
        mark_sent: Callable[[Outbox, OwnBubble], Awaitable[None]],
        on_stored: Callable[[Chat], None] = lambda _: None,
        observer: ReadingObserver | None = None,
    ) -> None:
        self.phone = phone
        self.chats = chats
        self.outbox = outbox
        self.files = SendFiles(chats.database)
        self.identities = Identities(chats)
        self.notified = NotifiedChats(chats)
        self._observer = observer
        self.on_stored = on_stored
        """Called once a chat's new messages have been committed."""
        self.rules = ChatRules(chats.database)
        self._mark_sent = partial(mark_sent, outbox)

    async def clues(self, title: str, expected: Expectation, notifications: Sequence[Notification]) -> Clues:
        jids = [expected.jid, *(each.jid for each in notifications)]
        notified = await self.notified.with_unseen(self.phone, title, jids)
        never_seen = {each.chat.id for each in notified if each.is_only_notified}
        candidates = [each for each in await self._candidates(title, jids) if each.chat.id not in never_seen]
        chat_ids = [*(each.chat.id for each in candidates), *(each.chat.id for each in notified)]
        replies = await self.notified.unseen_link_replies(chat_ids)
        return Clues(title, expected, candidates, notifications, notified, replies)

    async def _candidates(self, title: str, jids: Sequence[str | None]) -> list[Candidate]:
        chats = await self.chats.chats_titled(self.phone, title)
        for jid in filter(None, jids):
            if (renamed := await self.chats.chat_with_jid(self.phone, jid)) and renamed not in chats:
                chats.append(renamed)
        unopened = {rule.chat_id for rule in await self.rules.on_phone(self.phone) if rule.unopened}
        return [await self.candidate(chat) for chat in chats if chat.id not in unopened]

    async def candidate(self, chat: Chat) -> Candidate:
        answered = await self.outbox.count_answered(chat.id)
        return Candidate(chat, await self._last_messages(chat, _MESSAGES_COMPARED + answered), answered)

    async def _last_messages(self, chat: Chat, limit: int) -> list[ChatMessage]:
        """At least `limit` messages, and enough to include the start of a final run of identical ones."""
        while len(last := await self.chats.shown(chat.id, limit)) == limit:
            if (last[0].text, last[0].time) not in [(each.text, each.time) for each in last[-3:]]:
                break
            limit *= 4
        return last

    async def _with_record(self, match: ChatMatch, title: str, *, has_rivals: bool) -> ChatMatch:
        """The match with the stored chat that its messages belong in, renamed if its title has changed."""
        identities, notified = self.identities, match.notified.chat if match.notified else None
        chat = match.chat or await identities.record_to_fill(
            self.phone, title, match.jid, has_rivals=has_rivals, notified=notified
        )
        if match.notified and (chat is None or chat.id != match.notified.chat.id):
            chat, match = await self._join_notified(match, match.notified, chat)
        if chat is None:
            return match
        if match.jid and match.jid != chat.jid:
            await identities.absorb_unopened(chat, match.jid)
        if chat.title != title:
            chat = await identities.rename(chat, title)
        return replace(match, chat=chat, jid=match.jid or chat.jid)

    async def _join_notified(
        self, match: ChatMatch, notified: UnseenMessages, chat: Chat | None
    ) -> tuple[Chat, ChatMatch]:
        """The screen has shown that a record made from a notification is this chat's."""
        if chat is None:
            return notified.chat, match
        if not await self.notified.can_merge(notified, chat):
            return chat, replace(match, jid=chat.jid)
        await self.notified.merge(notified.chat, into=chat)
        if self._observer:
            self._observer.note_read(notified.chat.id, has_surprise=True)
        await self.notified.decide_again(chat)
        return await self.chats.chat(chat.id), match

    async def without_lookalike(self, match: ChatMatch, pages: JoinedPages) -> ChatMatch:
        """A record that was read after a notification came, and lacks its messages, is a namesake's."""
        chat, notified = match.chat, match.notified
        if not (chat and notified) or chat.id == notified.chat.id:
            return match
        is_lacking = align(pages.bubbles, match.stored_until or 0, notified.messages).same
        if not is_lacking or await self.notified.can_merge(notified, chat):
            return match
        return replace(match, chat=None, stored_until=None, jid=notified.chat.jid or match.jid)

    async def without_words(self, chat: Chat, pages: JoinedPages) -> JoinedPages:
        stored = (await self.candidate(chat)).last_messages
        ours = [each.text for each in stored if each.author is Author.DESKHAND]
        ours += [send.text for send in await self.outbox.unconfirmed(chat.id)]
        return without_words(pages, ours=ours)

    async def is_never(self, chat: Chat) -> bool:
        return await self.rules.is_never(chat)

    async def store_chat(self, match: ChatMatch, clues: Clues, *, read_only: bool, by_accident: bool) -> Chat:
        chats, phone, title = self.chats, self.phone, clues.title
        match = await self._with_record(match, title, has_rivals=bool(clues.expected.namesake_previews))
        before = (
            match.chat
            # An empty chat cannot be recognised, and a second record for it would look like a namesake.
            or await chats.blank_chat(phone, title)
            or await chats.add_chat(phone, title, match.kind, match.jid, read_only)
        )
        chat = replace(
            before, title=title, jid=match.jid, kind=match.kind, read_only=read_only, uninvited=by_accident
        )
        if chat != before:
            await chats.update_chat(chat)
        await Contacts(chats.database).note_proof(chat, match.notification)
        await self.identities.bind_waiting(phone, title, chat.jid, chat)
        return chat

    async def store_bubbles(self, chat: Chat, pages: JoinedPages, match: ChatMatch) -> int:
        """Store the bubbles that are new or have changed, and return how many there were."""
        unconfirmed = await self.outbox.unconfirmed(chat.id)
        start = match.stored_until or 0
        for send in unconfirmed:
            bubble = next((each for each in reversed(pages.bubbles[:start]) if shows_send(each, send)), None)
            if send.state is SendState.PENDING and bubble and bubble.delivery == "sent":
                await self._mark_sent(OwnBubble(send, bubble, send.message_id))
        unseen = await self.notified.unseen(chat.id)
        # A message that was notified during the reading may be missing only because the look is older.
        known = {each.position for each in match.notified.messages} if match.notified else set()
        writer = BubbleWriter(self.chats, self._mark_sent, chat, pages, match, unconfirmed)
        has_changes = await _store_changes(self.chats, chat, pages.bubbles[:start])
        await writer.write(unseen, known)
        if unseen:
            await self._withdraw_outdated(chat, writer)
        await self.notified.note_read(chat)
        if self._observer and (has_changes or writer.has_contacts_news):
            self._observer.note_message(chat.id, None if has_changes else writer.last_written_at)
        if self._observer:
            self._observer.note_read(chat.id, has_surprise=writer.has_surprise)
        return has_changes + writer.count

    async def _withdraw_outdated(self, chat: Chat, writer: BubbleWriter) -> None:
        """A reply that was decided from a notification stands only if the screen adds nothing to it."""
        state = await self.notified.state(chat.id)
        if state and state.was_withdrawn and not writer.was_unread and not writer.has_owners_answer:
            await self.notified.cancel_automatic(chat, SendState.EXPIRED)
            return
        if writer.was_unread:
            await self.notified.decide_again(chat, if_expired=True)
        if writer.has_surprise or chat.read_only:
            await self.notified.decide_again(chat)
            if writer.owner_wrote_above:
                await self.notified.cancel_automatic(chat, SendState.SUPERSEDED)


async def _store_changes(chats: Chats, chat: Chat, on_record: Sequence[Bubble]) -> int:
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
