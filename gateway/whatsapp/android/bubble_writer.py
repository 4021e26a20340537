"""Storing a chat's new bubbles, in their places among the messages that its notification gave."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from gateway.text.marks import clean
from gateway.whatsapp.android.adopting import align
from gateway.whatsapp.android.matching import ChatMatch, start_of_last_day
from gateway.whatsapp.android.pages import (
    JoinedPages,
    same_words,
)
from gateway.whatsapp.android.pushed_files import shows_file
from gateway.whatsapp.android.screens.chat import is_whole
from gateway.whatsapp.android.screens.model import Bubble
from gateway.whatsapp.model import Author, Chat, ChatKind, ChatMessage, Send
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.files import SendFiles
from gateway.whatsapp.store.notified import NotifiedChats


@dataclass(frozen=True)
class OwnBubble:
    """The bubble of one of our sends, with the id under which it is stored."""

    send: Send
    bubble: Bubble
    message_id: int | None


class BubbleWriter:
    """Stores one reading's new bubbles. Those that a notification has given already are adopted."""

    def __init__(
        self,
        chats: Chats,
        mark_sent: Callable[[OwnBubble], Awaitable[None]],
        chat: Chat,
        pages: JoinedPages,
        match: ChatMatch,
        unconfirmed: list[Send],
    ) -> None:
        self._chats = chats
        self._mark_sent = mark_sent
        self._notified = NotifiedChats(chats)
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
                await self._mark_sent(OwnBubble(send, bubble, message.id))

    async def _replace(self, index: int, message: ChatMessage) -> None:
        await self._notified.remove(message)
        bubble, is_undecided = self._bubbles[index], message.id > self._decided_through
        self.has_surprise |= is_undecided
        # A poll's notification may look like a text. If we have answered those words, they are not new.
        is_answered = (
            not bubble.edited
            and same_words((bubble.text or "").partition("\n")[0], message.text)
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
            await self._mark_sent(OwnBubble(ours, bubble, message_id))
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
            await self._mark_sent(OwnBubble(send, bubble, message_id))
        else:
            await SendFiles(self._chats.database).note_sent_without_words(send)
        return message_id


def shows_send(bubble: Bubble, send: Send) -> bool:
    if send.is_file_due:
        return shows_file(bubble, send)
    return bubble.direction == "out" and bool(bubble.text) and same_words(bubble.text, send.text)


def _cleaned(text: str | None) -> str | None:
    return clean(text) if text else None
