"""Storing what was read in a chat, in its place among the messages that its notification gave."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Protocol

from gateway.phone.notifications import Notification
from gateway.text.marks import clean
from gateway.whatsapp.android.adopting import align
from gateway.whatsapp.android.matching import (
    Candidate,
    ChatMatch,
    Clues,
    Expectation,
    has_words,
    start_of_last_day,
)
from gateway.whatsapp.android.pages import (
    JoinedPages,
    is_changed,
    is_revised,
    is_stored_as,
    same_words,
    without_words,
)
from gateway.whatsapp.android.pushed_files import shows_file
from gateway.whatsapp.android.screens.chat import is_whole
from gateway.whatsapp.android.screens.model import Bubble
from gateway.whatsapp.model import Author, Chat, ChatKind, ChatMessage, Send, SendFailure, SendState
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.identities import Identities
from gateway.whatsapp.store.notified import NotifiedChats, UnseenMessages
from gateway.whatsapp.store.orders import Contacts
from gateway.whatsapp.store.outbox import Outbox, SendFiles
from gateway.whatsapp.store.rules import ChatRules

_MESSAGES_COMPARED = 30


@dataclass(frozen=True)
class OwnBubble:
    """The bubble of one of our sends, with the id under which it is stored."""

    send: Send
    bubble: Bubble
    message_id: int | None


class ReadingObserver(Protocol):
    def note_message(self, chat_id: int, written_at: float | None) -> None:
        """Inside the transaction: the contact has written, or changed a message."""

    def note_read(self, chat_id: int, *, has_surprise: bool) -> None:
        """Inside the transaction. A surprise is something above a notified message that was not on record."""


@dataclass
class ChatRecords:
    """The stored side of one phone's chats: what a screen is compared with, and where its messages go."""

    phone: str
    chats: Chats
    outbox: Outbox
    mark_sent: Callable[[Outbox, OwnBubble], Awaitable[None]]
    on_stored: Callable[[Chat], None] = lambda _: None
    """Called once a chat's new messages have been committed."""
    observer: ReadingObserver | None = None

    def __post_init__(self) -> None:
        self.files = SendFiles(self.chats.database)
        self.identities = Identities(self.chats)
        self.notified = NotifiedChats(self.chats)
        self.rules = ChatRules(self.chats.database)

    async def clues(self, title: str, expected: Expectation, notifications: Sequence[Notification]) -> Clues:
        jids = [expected.jid, *(each.jid for each in notifications)]
        notified = await self.notified.with_unseen(self.phone, title, jids)
        never_seen = {each.chat.id for each in notified if each.is_only_notified}
        candidates = [each for each in await self._candidates(title, jids) if each.chat.id not in never_seen]
        chat_ids = [*(each.chat.id for each in candidates), *(each.chat.id for each in notified)]
        replies = await self.notified.unseen_link_replies(chat_ids)
        return Clues(title, expected, candidates, notifications, notified, replies)

    async def with_old_title(self, clues: Clues, renamed: Chat) -> Clues:
        """Add what was notified under the title that the chat had until now."""
        old = await self.clues(renamed.title, replace(clues.expected, jid=renamed.jid), ())
        known = {each.chat.id for each in clues.notified}
        notified = [*clues.notified, *(each for each in old.notified if each.chat.id not in known)]
        return replace(clues, notified=notified, link_replies=[*clues.link_replies, *old.link_replies])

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
        if not (
            await self.notified.can_merge(notified, chat) or await self.notified.drop_copies(notified, chat)
        ):
            return chat, replace(match, jid=chat.jid)
        await self.notified.merge(notified.chat, into=chat)
        if self.observer:
            self.observer.note_read(notified.chat.id, has_surprise=True)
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
                await self.mark_sent(self.outbox, OwnBubble(send, bubble, send.message_id))
        unseen = await self.notified.unseen(chat.id)
        # A message that was notified during the reading may be missing only because the look is older.
        known = {each.position for each in match.notified.messages} if match.notified else set()
        writer = BubbleWriter(self, chat, pages, match, unconfirmed)
        has_changes = await _store_changes(self.chats, chat, pages.bubbles[:start])
        await writer.write(unseen, known)
        if unseen:
            await self._withdraw_outdated(chat, writer)
        await self.notified.note_read(chat)
        if self.observer and (has_changes or writer.has_contacts_news):
            self.observer.note_message(chat.id, None if has_changes else writer.last_written_at)
        if self.observer:
            self.observer.note_read(chat.id, has_surprise=writer.has_surprise)
        return has_changes + writer.count

    async def _withdraw_outdated(self, chat: Chat, writer: "BubbleWriter") -> None:
        """A reply that was decided from a notification stands only if the screen adds nothing to it."""
        state = await self.notified.state(chat.id)
        if state and state.was_withdrawn and not writer.was_unread and not writer.has_owners_answer:
            await self.notified.cancel_automatic(chat, SendState.EXPIRED, SendFailure.ALREADY_READ)
            return
        if writer.was_unread:
            await self.notified.decide_again(chat, if_expired=True)
        if writer.has_surprise or chat.read_only:
            await self.notified.decide_again(chat)
            if writer.owner_wrote_above:
                await self.notified.cancel_automatic(chat, SendState.SUPERSEDED)


class BubbleWriter:
    """Stores one reading's new bubbles. Those that a notification has given already are adopted."""

    def __init__(
        self,
        records: ChatRecords,
        chat: Chat,
        pages: JoinedPages,
        match: ChatMatch,
        unconfirmed: list[Send],
    ) -> None:
        self._records, self._chats, self._notified = records, records.chats, records.notified
        self._chat = chat
        self._bubbles = pages.bubbles
        self._match = match
        self._unconfirmed = unconfirmed
        self._awaited = [send for send in unconfirmed if send.message_id is None]
        self._last_day_from = start_of_last_day(pages.bubbles)
        self._fresh_from = match.fresh_from
        self._has_badge = pages.divider is not None
        self._decided_through = 0
        self.count = 0
        self.has_contacts_news = self.has_surprise = self.owner_wrote_above = self.has_owners_answer = False
        self.was_unread = False

    async def write(self, unseen: list[ChatMessage], known: set[int]) -> None:
        start = self._match.stored_until or 0
        found = align(self._bubbles, start, unseen)
        paired = found.same | found.changed
        late = [each for each in found.missing if each.position not in known]
        self.was_unread = self._has_badge and any(index >= self._fresh_from for index in paired)
        # Our reply from the notification, or the owner's look, has cleared the badge of what came meanwhile.
        self._fresh_from = min([self._fresh_from, *paired])
        above = (at for at in range(start, max(paired, default=0)) if at not in paired and self._is_fresh(at))
        if any(self._bubbles[at].direction == "in" for at in above):
            await self._notified.decide_again(self._chat)
        if unseen:
            self._decided_through = (await self._chats.chat(self._chat.id)).decided_through
        for index in sorted(paired):
            await self._write_above(paired[index], range(start, index))
            await (self._adopt if index in found.same else self._replace)(index, paired[index])
            start = index + 1
        rest = range(start, len(self._bubbles))
        if late and late[0].position > max([0, *(each.position for each in paired.values())]):
            await self._write_above(late[0], rest)
        else:
            for index in filter(self._is_worth_storing, rest):
                self.has_owners_answer |= (await self._add(index))[1] is Author.OWNER
        for message in found.missing:
            if message not in late:
                await self._notified.mark_absent(message)
                self.count, self.has_contacts_news = self.count + 1, True

    @property
    def last_written_at(self) -> float | None:
        """When the contact last wrote, if their notification accounts for all that was new."""
        notified = self._match.notification.incoming if self._match.notification else ()
        time_ms = notified[-1].time_ms if 0 < self._count_unread() <= len(notified) else None
        return time_ms / 1000 if time_ms else None

    def _is_fresh(self, index: int) -> bool:
        is_outgoing = self._bubbles[index].direction == "out"
        return index >= self._fresh_from or (is_outgoing and self._match.stored_until is not None)

    def _count_unread(self) -> int:
        return sum(each.direction == "in" for each in self._bubbles[self._fresh_from :])

    def _is_worth_storing(self, index: int) -> bool:
        bubble = self._bubbles[index]
        return bool(self._is_fresh(index) or is_whole(bubble) or (bubble.text and bubble.time))

    async def _write_above(self, message: ChatMessage, indexes: range) -> None:
        """Store the bubbles above a notified message. If there are too many, only the last are kept."""
        if not (wanted := list(filter(self._is_worth_storing, indexes))):
            return
        free = await self._notified.free_ids_before(message)
        first_placed = max(len(wanted) - len(free), 0)
        for place, index in enumerate(wanted):
            position = free.start + max(place - first_placed, 0)
            is_news = self._is_fresh(index) and self._bubbles[index].direction == "in"
            if is_news and (position <= self._decided_through or place < first_placed):
                await self._notified.move_up((await self._add(index))[0], position - (place < first_placed))
            elif place >= first_placed:
                _, author = await self._add(index, message_id=position)
                self.has_surprise |= author is not Author.DESKHAND
                if author is Author.OWNER and self._is_fresh(index):
                    self.owner_wrote_above = True
                    if message.id <= self._decided_through:
                        await self._notified.note_owner_above(self._chat, message)

    async def _adopt(self, index: int, message: ChatMessage) -> None:
        bubble = self._bubbles[index]
        self.count += 1
        self.has_surprise |= bubble.direction == "in" and bool(bubble.quoted or bubble.forwarded)
        await self._notified.adopt(
            message,
            time=_cleaned(bubble.time),
            quoted=_cleaned(bubble.quoted.text if bubble.quoted else None),
            earlier_day=index < self._last_day_from,
            edited=bubble.edited,
            forwarded=bubble.forwarded,
        )
        for send in self._unconfirmed:
            if send.message_id == message.id:
                await self._records.mark_sent(self._records.outbox, OwnBubble(send, bubble, message.id))

    async def _replace(self, index: int, message: ChatMessage) -> None:
        await self._notified.remove(message)
        bubble, is_undecided = self._bubbles[index], message.id > self._decided_through
        self.has_surprise |= is_undecided
        # A poll's notification may look like a text. If we have answered those words, they are not new.
        is_answered = (
            not bubble.edited
            and has_words(bubble, message.text)
            and await self._notified.is_answered(message)
        )
        new_id, _ = await self._add(index, message.id if is_undecided or is_answered else None)
        if new_id != message.position:
            await self._notified.move_up(new_id, message.position)

    async def _add(self, index: int, message_id: int | None = None) -> tuple[int, Author]:
        bubble, chats, chat, fresh = (
            self._bubbles[index],
            self._chats,
            self._chat,
            self._is_fresh(index),
        )
        self.count += 1
        if ours := next((send for send in self._awaited if shows_send(bubble, send)), None):
            self._awaited.remove(ours)
            if ours.is_file_due:
                return await self._add_file(ours, bubble, message_id), Author.DESKHAND
            message_id = await chats.add_message(
                chat.id, Author.DESKHAND, ours.text, fresh=False, time=bubble.time, message_id=message_id
            )
            await self._records.mark_sent(self._records.outbox, OwnBubble(ours, bubble, message_id))
            return message_id, Author.DESKHAND
        incoming, notification = bubble.direction == "in", self._match.notification
        author = Author.CONTACT if incoming else Author.OWNER
        self.has_contacts_news |= incoming and fresh
        notified = notification.incoming if notification and incoming and fresh and bubble.text else ()
        time_ms = next((each.time_ms for each in notified if same_words(each.text, bubble.text)), None)
        message_id = await chats.add_message(
            chat.id,
            author,
            clean(bubble.text or ""),
            fresh=fresh,
            kind=bubble.kind,
            detail=_cleaned(bubble.duration or bubble.filename or " / ".join(bubble.details)),
            sender=_cleaned(bubble.sender) if incoming and chat.kind is ChatKind.GROUP else None,
            quoted=_cleaned(bubble.quoted.text if bubble.quoted else None),
            time=_cleaned(bubble.time),
            written_at=time_ms / 1000 if time_ms else None,
            earlier_day=index < self._last_day_from,
            edited=bubble.edited,
            forwarded=bubble.forwarded,
            message_id=message_id,
        )
        return message_id, author

    async def _add_file(self, send: Send, bubble: Bubble, message_id: int | None) -> int:
        caption = send.text if bubble.text else ""
        message_id = await self._chats.add_message(
            self._chat.id,
            Author.DESKHAND,
            caption,
            fresh=False,
            kind=bubble.kind,
            detail=send.file_name,
            time=bubble.time,
            message_id=message_id,
        )
        if caption:
            await self._records.mark_sent(self._records.outbox, OwnBubble(send, bubble, message_id))
        else:
            await self._records.files.note_sent_without_words(send)
        return message_id


def shows_send(bubble: Bubble, send: Send) -> bool:
    if send.is_file_due:
        return shows_file(bubble, send)
    return bubble.direction == "out" and bool(bubble.text) and same_words(bubble.text, send.text)


def _cleaned(text: str | None) -> str | None:
    return clean(text) if text else None


async def _store_changes(chats: Chats, chat: Chat, on_record: Sequence[Bubble]) -> int:
    """Store edits and deletions, and return how many were the contact's."""
    if not any(map(is_changed, on_record)):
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
