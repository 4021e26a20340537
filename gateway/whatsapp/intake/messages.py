"""A whole notification is a message. `MessageIntake.take` stores it once, over adb or the link.

What is not whole is not stored. It waits for the screen, and the listener has it relayed meanwhile. On a
phone that has only a link, it waits for the owner's answer instead.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from agent.system.clock import Clock
from gateway.phone.notifications import tag_of
from gateway.text.marks import clean
from gateway.whatsapp.comparing import is_number_of, jids_differ, name_of
from gateway.whatsapp.deciding import policy
from gateway.whatsapp.deciding.modes import Modes
from gateway.whatsapp.deciding.tasks import DecisionTasks
from gateway.whatsapp.intake.entries import FULL_LIST, Difference, NotifiedChat, NotifiedEntry, compare
from gateway.whatsapp.model import Author, Chat, ChatKind, ChatMessage, ChatRule, Mode, SendState, SendStep
from gateway.whatsapp.store.notified import ListedEntry, NotifiedState
from gateway.whatsapp.store.store import WhatsAppStore

_CLEARING_SECONDS = 1.0
_LAG_SECONDS = 10.0
"""How far one source may be behind the other, or behind the screen."""


@dataclass(frozen=True)
class IntakeResult:
    chat: Chat | None = None
    is_whole: bool = False
    """Every entry is on record as a message, so nothing has to be relayed."""
    has_news: bool = False
    """Something was stored just now, and the chat has to be decided on."""
    differs: bool = False
    """It was set aside as an older list. It may be a newer one with an edit, so it allows no reply."""
    has_unstored: bool = False
    """Entries above an answer were passed over. They are relayed, unless they have been."""


@dataclass
class MessageIntake:
    """One phone's. Call each method in a transaction."""

    phone: str
    store: WhatsAppStore
    modes: Modes
    clock: Clock
    tasks: DecisionTasks
    has_screen: Callable[[], bool]

    def __post_init__(self) -> None:
        self.only_relays = False
        """WhatsApp's screen has changed, so only the link can reply. A round would only clear badges."""
        self._began_at = self.clock.steady()
        self._withdrawn_at: dict[int, float] = {}
        self._last_change: dict[str, tuple[str, float]] = {}
        """For each key: the source that last changed its list, and when."""

    async def take(self, record: NotifiedChat, *, may_be_late: bool = False) -> IntakeResult:
        """Store what is new. With `may_be_late`, a newer list may have been taken already."""
        chat = await self._find(record)
        has_route = not self.only_relays or self.store.incidents.is_link_up(self.phone)
        if not (has_route and record.is_direct and record.title):
            return await self._leave_to_screen(record, chat)
        may_decide = await self._may_decide(record, chat)
        if not (may_decide or await self._is_watched(record, chat)):
            return await self._leave_to_screen(record, chat)
        if chat:
            await self.end_old_hold(chat)
        state = (await self.store.notified.state(chat.id) if chat else None) or NotifiedState(record.key)
        listed = [each.listed for each in record.entries]
        is_gap = record.after_gap or not state.is_showing
        difference = compare(state.entries, listed, after_gap=is_gap)
        is_continued = not state.entries or bool(difference.kept and not difference.changed)
        if (difference.vanished or not is_continued) and (
            may_be_late or self._lags(record.key, record.source)
        ):
            is_whole = may_decide and (may_be_late or bool(difference.new_from))
            return IntakeResult(chat, is_whole=is_whole, differs=True)
        if not state.is_showing and not _proves_same(difference, listed):
            # The chat was read, or only its notification dismissed. The same words again may be new.
            if difference.kept and difference.new_from == len(listed):
                return await self._leave_to_screen(record, chat)
            difference = Difference(kept=difference.kept)
        may_store = may_decide or not _has_contacts_news(record, difference)
        if may_store and await self._is_whole(record, chat, difference):
            return await self._store_entries(record, await self._record_for(record, chat), state, difference)
        if self.has_screen() or all(each.is_ours for each in record.entries):
            return await self._leave_to_screen(record, chat)
        chat = chat or await self.store.identities.add_unopened(self.phone, record.title)
        return await self._leave_to_owner(record, await self._record_for(record, chat), state, difference)

    async def keys_showing(self) -> set[str]:
        return set(await self.store.notified.showing(self.phone))

    async def note_withdrawn(self, key: str) -> None:
        """A notification has gone. Unless we caused that, the owner may have read or answered the chat."""
        chat = await self.store.notified.chat_with_key(self.phone, key, None)
        state = await self.store.notified.state(chat.id) if chat else None
        if chat and state and state.is_showing:
            is_ours = await self._has_just_replied(chat) or await self.store.notified.is_being_opened(chat)
            was_withdrawn = state.was_withdrawn or not is_ours
            await self.store.notified.put(chat, replace(state, is_showing=False, was_withdrawn=was_withdrawn))
            self._withdrawn_at[chat.id] = self.clock.steady()

    async def note_not_in_dump(self, key: str) -> None:
        """The dump may be older than what the link has just posted. The link reports withdrawals itself."""
        if not (self._lags(key, "adb") and self.store.incidents.is_link_up(self.phone)):
            await self.note_withdrawn(key)

    async def end_old_hold(self, chat: Chat) -> None:
        """The owner opened a chat that was owed no answer. It is held only while they may be in it."""
        state = await self.store.notified.state(chat.id)
        if not state or state.is_showing or not state.was_withdrawn:
            return
        if (
            self.clock.steady()
            < self._withdrawn_at.get(chat.id, self._began_at) + policy.OWNER_ACTIVE_SECONDS
        ):
            return
        is_owed = any(each.chat and each.chat.id == chat.id for each in await self.modes.waiting.all())
        if not (is_owed or await self.store.cards.waiting_in(chat.id)):
            await self.store.notified.put(chat, replace(state, was_withdrawn=False))

    async def _has_just_replied(self, chat: Chat) -> bool:
        """A reply by the link may clear the notification. If it only goes later, we did not cause that."""
        if any(send.step is SendStep.REPLYING for send in await self.store.outbox.unconfirmed(chat.id)):
            return True
        now, last = self.clock.now(), await self.store.chats.recent(chat.id, 1)
        return any(
            each.author is Author.DESKHAND and abs(now - each.seen_at) < _CLEARING_SECONDS for each in last
        )

    def _lags(self, key: str, source: str) -> bool:
        last_source, moment = self._last_change.get(key, (source, -math.inf))
        return last_source != source and self.clock.steady() < moment + _LAG_SECONDS

    # Which chat it is

    async def _find(self, record: NotifiedChat) -> Chat | None:
        """By its key or jid. A title joins a record to them only if it is the number, or nothing was read."""
        store = self.store
        if record.jid:
            await store.identities.hear(self.phone, record.title, record.jid)
        else:
            await store.identities.bind_waiting(self.phone, record.title)
        if chat := await self.store.notified.chat_with_key(self.phone, record.key, record.jid):
            return chat
        titled = await store.chats.chats_titled(self.phone, record.title)
        if len(titled) != 1 or titled[0].jid or await self.store.notified.state(titled[0].id):
            return None
        is_its_number = is_number_of(record.title, record.jid) or record.key == tag_of(
            f"{name_of(record.title)}@s.whatsapp.net"
        )
        rule = await store.rules.of_chat(titled[0])
        # The owner typed this name, and this is the first chat that has been seen to have it.
        is_first = rule.unopened and rule.presence is None and rule.likely_jid in (None, record.jid)
        return titled[0] if is_its_number or is_first else None

    async def _may_decide(self, record: NotifiedChat, chat: Chat | None) -> bool:
        mode = await self.modes.mode_of(self.phone, record.title, record.jid or (chat and chat.jid) or None)
        if chat:
            return mode.opens_chats and (await self.modes.mode_in(chat)).opens_chats
        if not mode.opens_chats or await self.store.rules.is_known(self.phone, record.title):
            return mode.opens_chats
        # Only the chat list can show that a new title is not a stricter chat's, after a rename.
        for rule in await self.store.rules.on_phone(self.phone):
            if rule.mode not in (None, Mode.AUTO, mode) and await self._may_be_renamed(rule, record):
                return False
        return True

    async def _is_watched(self, record: NotifiedChat, chat: Chat | None) -> bool:
        """As in quiet hours. Its list is still followed, since the owner's own sends depend on it."""
        if chat is None or await self.modes.mode_of(self.phone, record.title, record.jid) is Mode.NEVER:
            return False
        return await self.modes.mode_in(chat) is Mode.WATCH

    async def _may_be_renamed(self, rule: ChatRule, record: NotifiedChat) -> bool:
        if rule.chat_id is None or await self.store.notified.state(rule.chat_id):
            return False
        if record.jid:
            return not jids_differ(record.jid, rule.jid or rule.likely_jid)
        return await self.store.notified.may_have_key(rule, record.key)

    async def _record_for(self, record: NotifiedChat, chat: Chat | None) -> Chat:
        chats = self.store.chats
        if chat is None:
            return await chats.add_chat(self.phone, record.title, ChatKind.DIRECT, record.jid)
        # After a reply, the title may be the owner's own label.
        if chat.title != record.title and not record.entries[-1].is_ours:
            chat = await self.store.identities.rename(chat, record.title)
        is_free = record.jid and not chat.jid and not await chats.chat_with_jid(self.phone, record.jid)
        known = replace(chat, kind=ChatKind.DIRECT, jid=record.jid if is_free else chat.jid)
        if known != chat:
            await chats.update_chat(known)
        return known

    # Whether it is whole

    async def _is_whole(self, record: NotifiedChat, chat: Chat | None, difference: Difference) -> bool:
        entries = record.entries
        new = entries[difference.new_from :]
        edited = [entries[index] for index in difference.changed if not entries[index].is_deleted]
        if not entries or not all(each.is_whole or each.is_ours for each in (*new, *edited)):
            return False
        if not difference.new_from and (len(entries) >= FULL_LIST or (record.unread or 0) > len(entries)):
            return False
        met_at = await self.store.chats.met_at(self.phone) or self.clock.now()
        if any(policy.is_backlog(each.time or record.posted_at or met_at, met_at) for each in new):
            return False
        if chat is None:
            return not all(each.is_ours for each in entries)
        return bool(difference.new_from) or not await self._may_have_been_read(record, chat)

    async def _may_have_been_read(self, record: NotifiedChat, chat: Chat) -> bool:
        """A notification may reach us just after a round has stored its messages from the screen."""
        first, shown = record.entries[0], await self.store.chats.shown(chat.id, 2 * FULL_LIST)

        def may_be_first(message: ChatMessage) -> bool:
            if message.text != clean(first.text) or first.is_ours == (message.author is Author.CONTACT):
                return False
            # The link gives only the time of the post, which is a little after the message's.
            if first.time and message.written_at:
                return first.time <= message.written_at
            return (first.time or self.clock.now()) < message.seen_at + _LAG_SECONDS

        return any(map(may_be_first, shown))

    async def _leave_to_screen(self, record: NotifiedChat, chat: Chat | None) -> IntakeResult:
        if chat:
            state = await self.store.notified.state(chat.id)
            # A missed call has a notification of its own, which says nothing about that of the messages.
            if not (state and (state.is_partial or record.call_key)):
                await self.store.notified.put(
                    chat, replace(state or NotifiedState(record.key), is_partial=True)
                )
        return IntakeResult(chat)

    async def _leave_to_owner(
        self, record: NotifiedChat, chat: Chat, state: NotifiedState, difference: Difference
    ) -> IntakeResult:
        """No screen will show the rest. The chat is only relayed until the owner's answer is in its list."""
        new = range(difference.new_from, len(record.entries))
        if ours := [index for index in new if record.entries[index].is_ours]:
            answered = replace(record, entries=record.entries[: ours[-1] + 1])
            await self._store_entries(answered, chat, state, difference, only_ours=True)
            return replace(
                await self.take(replace(record, after_gap=False)), has_news=True, has_unstored=True
            )
        after = replace(
            state,
            entries=state.entries if difference.new_from else (),
            is_showing=True,
            is_partial=True,
            was_withdrawn=state.was_withdrawn or _was_replaced(record, state, difference),
        )
        if after != state:
            await self.store.notified.put(chat, after)
        return IntakeResult(chat)

    # Storing

    async def _store_entries(
        self,
        record: NotifiedChat,
        chat: Chat,
        state: NotifiedState,
        difference: Difference,
        *,
        only_ours: bool = False,
    ) -> IntakeResult:
        entries, chats = record.entries, self.store.chats
        new = entries[difference.new_from :]
        revised = [(was, entries[index]) for index, was in difference.changed.items() if not only_ours]
        await self._revise(chat, [*revised, *((was, None) for was in difference.vanished)])
        known = difference.kept | difference.changed
        listed = [
            replace(entries[index].listed, time=entries[index].time or was.time, position=was.position)
            for index, was in sorted(known.items())
        ]
        for entry in new:
            position = await self._add(chat, entry, record) if entry.is_ours or not only_ours else 0
            listed.append(replace(entry.listed, position=position))
        has_news = bool(new or revised or difference.vanished)
        is_overtaken = False
        if revised or difference.vanished or not all(each.is_ours for each in new):
            # The owner's tap on a warning was for that one reply. The next one is held again.
            is_overtaken = await self.store.notified.has_overruled_send(chat)
            self.tasks.note_message(chat.id, None if revised or difference.vanished else new[-1].time)
        if has_news:
            self._last_change[record.key] = record.source, self.clock.steady()
            if chat.uninvited:
                await chats.update_chat(chat := replace(chat, uninvited=False))
            await self.store.outbox.retire_stale(self.phone)
        after = replace(
            state,
            entries=tuple(listed),
            is_showing=True,
            is_partial=False,
            was_withdrawn=state.was_withdrawn or is_overtaken or _was_replaced(record, state, difference),
            needs_look=state.needs_look or has_news,
        )
        if after != state:
            await self.store.notified.put(chat, after)
        return IntakeResult(chat, is_whole=True, has_news=has_news)

    async def _revise(self, chat: Chat, changes: Sequence[tuple[ListedEntry, NotifiedEntry | None]]) -> None:
        unseen = (
            {each.position: each for each in await self.store.notified.unseen(chat.id)} if changes else {}
        )
        for was, now in changes:
            if (message := unseen.get(was.position)) and message.kind != "deleted":
                kind, text = ("text", clean(now.text)) if now and not now.is_deleted else ("deleted", "")
                await self.store.chats.revise(message, kind, text)

    async def _add(self, chat: Chat, entry: NotifiedEntry, record: NotifiedChat) -> int:
        text, written_at = clean(entry.text), entry.time or record.posted_at
        if not entry.is_ours:
            return await self.store.notified.add_message(chat, Author.CONTACT, text, written_at)
        for send in await self.store.outbox.unconfirmed(chat.id):
            may_have_gone = send.state is SendState.UNKNOWN or send.step is SendStep.REPLYING
            if (
                may_have_gone
                and send.message_id is None
                and not send.is_file_due
                and _shows(entry, send.text)
            ):
                if text != clean(send.text):
                    # Its start is not the owner's message, but does not prove ours. The screen settles it.
                    return 0
                message_id = await self.store.notified.add_message(
                    chat, Author.DESKHAND, send.text, written_at
                )
                # It proves that WhatsApp has stored the reply, not that it has left the phone.
                await self.store.outbox.finish(send, SendState.PENDING, message_id=message_id)
                return message_id
        for stored in await self.store.notified.unseen(chat.id):
            if stored.author is Author.DESKHAND and _shows(entry, stored.text):
                # A list that does not join the last one has brought our reply again.
                return stored.position
        return await self.store.notified.add_message(chat, Author.OWNER, text, written_at)


def _has_contacts_news(record: NotifiedChat, difference: Difference) -> bool:
    new = record.entries[difference.new_from :]
    return bool(difference.changed or difference.vanished) or not all(each.is_ours for each in new)


def _was_replaced(record: NotifiedChat, state: NotifiedState, difference: Difference) -> bool:
    """A list that does not continue the last one shows that the last one went while we were not looking."""
    if not (state.is_showing and state.entries) or difference.new_from or record.entries[0].is_ours:
        return False
    # Our reply also starts a new list, but after a gap that cannot be told from the owner's reading.
    return record.after_gap or not state.entries[-1].is_ours


def _shows(entry: NotifiedEntry, text: str) -> bool:
    shown = clean(entry.text)
    return shown == clean(text) or (not entry.is_whole and len(shown) > 100 and text.startswith(shown[:-1]))


def _proves_same(difference: Difference, listed: Sequence[ListedEntry]) -> bool:
    """Whether times show that the entries which two lists share are the same messages."""
    known = difference.kept | difference.changed
    return all(was.time and listed[index].time for index, was in known.items())
