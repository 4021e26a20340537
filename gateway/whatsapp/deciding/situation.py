"""Reading from the store what the rules need to know about a chat.

`Modes` gives the mode in force and what it allows. `read_batch` and `situation_of` give the undecided
messages and the facts around them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from agent.system.clock import DAY, HOUR, Clock
from gateway.phone.notifications import Notification
from gateway.phone.settings import PhoneSettings
from gateway.whatsapp.comparing import comparable, is_called, is_named_in, name_of, names_within
from gateway.whatsapp.deciding import policy
from gateway.whatsapp.deciding.policy import (
    Situation,
    row_written_at,
    seconds_into_day,
    without_signature,
    written_at,
    written_before,
)
from gateway.whatsapp.deciding.thread_turn import OwnerTextSource, ThreadMessage
from gateway.whatsapp.deciding.word_checks import QuestionAndReply
from gateway.whatsapp.model import Author, Chat, ChatMessage, ChatRule, ListedChat, Mode, SendState, SendStep
from gateway.whatsapp.settings import SettingsView
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.decisions import Decision
from gateway.whatsapp.store.notified import NotifiedState
from gateway.whatsapp.store.old_rules import has_old_rules, move_old_rules
from gateway.whatsapp.store.outbox import Outbox
from gateway.whatsapp.store.phones import IncidentKind
from gateway.whatsapp.store.previews import MessagePreview
from gateway.whatsapp.store.store import WhatsAppStore
from gateway.whatsapp.store.waiting import WaitingList


class Modes:
    """Whether a chat may be opened, reported or written to, under the owner's modes."""

    def __init__(self, store: WhatsAppStore, clock: Clock, config: Callable[[], SettingsView]) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self.waiting = WaitingList(store, lambda: config().whatsapp.business_texts)

    async def migrate(self) -> None:
        """Bring the tables up to date. Moving the rules of 0.1.0 depends on the overall mode."""
        await self._store.migrate()
        if await has_old_rules(self._store.database):
            await move_old_rules(self._store.chats, self._overall_mode)
            await self._drop_unreported()

    async def may_open(self, phone: str, row: ListedChat, notification: Notification | None) -> bool:
        store = self._store
        if not (await self.mode_of(phone, row.title, notification.jid if notification else None)).opens_chats:
            return False
        written_at = row_written_at(row, notification, self._config().user.zone)
        released = await store.backlog.is_released(phone, row)
        if released is None and not await store.counters.is_surveyed(phone):
            released = not policy.is_backlog(written_at, await store.chats.met_at(phone) or row.seen_at)
            if row.unread and not released:
                await store.backlog.add(phone, row)
        if released is False:
            return False
        is_recent = written_at is not None and written_at > self._clock.now() - DAY
        await store.backlog.note_opening(phone, row, dated=is_recent)
        return True

    async def awaits_owner(self, phone: str, row: ListedChat) -> bool:
        """Whether a chat with no badge is worth a look, because the owner may have answered in it."""
        read = [each for each in await self.waiting.all() if each.phone == phone and each.messages]
        is_waiting = any(name_of(each.title) == name_of(row.title) for each in read)
        return is_waiting and (await self.mode_of(phone, row.title)).opens_chats

    async def note_read_only(self, chat: Chat, notice: str, *, had_box: bool) -> None:
        if policy.shows_restriction(chat, notice, had_box=had_box):
            await self._store.incidents.begin(chat.phone, IncidentKind.ACCOUNT)
            await self.withdraw_sends(chat.phone)

    def is_quiet(self) -> bool:
        settings = self._config().whatsapp
        return bool(settings.quiet_hours) and settings.is_quiet_at(
            datetime.fromtimestamp(self._clock.now(), self._config().user.zone).time()
        )

    async def mode_in(self, chat: Chat) -> Mode:
        """The mode in force in a chat that is on record."""
        return self._in_force(await self._store.rules.mode_in(chat, self._overall_mode))

    async def mode_of(self, phone: str, title: str, jid: str | None = None) -> Mode:
        """The mode in force for a row, a notification or an alert: the strictest that it may have.

        This also stores a notification's jid, so that the chat can be recognised after a rename.
        """
        if jid:
            await self._store.identities.hear(phone, title, jid)
        return self._in_force(await self._store.rules.mode_of(phone, title, jid, self._overall_mode))

    async def is_unreported(self, phone: str, preview: MessagePreview) -> bool:
        """Whether a message that was seen from outside may be from a `never` chat."""
        rules, title = self._store.rules, preview.title
        if preview.written_at is not None:
            # It is from a notification, which has the exact title. Its jid has been checked already.
            return any(
                each.mode is Mode.NEVER and each.may_cover(title, None)
                for each in await rules.on_phone(phone)
            )
        return await rules.may_be_never(phone, title) or await rules.may_name_never(
            phone, title, preview.text
        )

    async def may_be_renamed_never(self, phone: str, preview: MessagePreview) -> bool:
        """Whether a preview has a new title, and nothing shows that it is not a renamed `never` chat's."""
        rules, title = self._store.rules, preview.title
        if not await rules.may_be_renamed_never(phone, title, preview.jid):
            return False
        if preview.jid:
            return True
        if preview.tag:
            never = [each for each in await rules.on_phone(phone) if each.mode is Mode.NEVER and each.chat_id]
            return any([await self._store.notified.may_have_key(each, preview.tag) for each in never])
        # An alert has no jid, but a notification with the same title may have had one.
        for jid in {each.jid for each in await self._store.previews.of_title(title) if each.jid}:
            if not await rules.may_be_renamed_never(phone, title, jid):
                return False
        # A bridge may write a known title in its own way, or put it in one sentence with the message.
        known = await rules.known_titles(phone)
        if not title:
            return not any(is_named_in(preview.text, each) for each in known)
        return not any(is_called(name, each) for name in names_within(title) for each in known)

    async def is_watched(self, phone: str, title: str) -> bool:
        """Whether the owner put this chat itself in `watch`."""
        modes = {rule.mode for rule in await self._store.rules.possible(phone, title)}
        return Mode.WATCH in modes and Mode.NEVER not in modes

    async def set_rule(self, rule: ChatRule, *, mode_is_chosen: bool) -> None:
        async with self._store.transaction():
            await self._store.rules.put(rule)
            if rule.chat_id is None:
                await self._bind_to_relayed(rule)
            elif mode_is_chosen:
                chat = await self._store.chats.chat(rule.chat_id)
                await self._store.identities.settle(chat, await self._store.rules.of_chat(chat))
            if rule.mode is Mode.NEVER:
                await self._drop_unreported()

    async def _bind_to_relayed(self, rule: ChatRule) -> None:
        """If the link has relayed one chat of that name, the rule is that chat's, and follows a rename."""
        tags = await self._store.previews.link_tags(rule.title)
        if len(tags) != 1:
            return
        [(phone, tag)] = tags
        if not await self._store.notified.chat_with_key(phone, tag, None):
            title = (await self._store.previews.of_tag(phone, tag))[-1].title
            chat = await self._store.identities.add_unopened(phone, title)
            await self._store.identities.bind_waiting(phone, title, chat=chat)
            await self._store.notified.put(chat, NotifiedState(tag))

    async def _drop_unreported(self) -> None:
        """Erase the words of `never` chats that were seen from outside."""
        for phone, title in await self._store.backlog.titles():
            if await self._store.rules.may_be_never(phone, title):
                await self._store.backlog.erase_words(phone, title)

    @property
    def _overall_mode(self) -> Mode:
        return Mode(self._config().whatsapp.mode)

    async def opens_any_chat(self) -> bool:
        modes = [None, *(rule.mode for rule in await self._store.rules.all())]
        return any(self._in_force(mode).opens_chats for mode in modes)

    async def withdraw_sends(self, phone: str) -> None:
        """Withdraw the waiting sends that the rules no longer allow."""
        async with self._store.transaction():
            restricted = await self._store.incidents.has(phone, IncidentKind.ACCOUNT)
            for send in await self._store.outbox.unfinished(phone):
                chat = await self._store.chats.chat(send.chat_id) if send.chat_id else None
                mode = await self.mode_in(chat) if chat else self._in_force(None)
                if send.step is SendStep.WAITING and not policy.may_still_go(send, mode, restricted):
                    await self._store.outbox.finish(send, SendState.EXPIRED)

    def _in_force(self, own: Mode | None) -> Mode:
        settings = self._config().whatsapp
        return policy.mode_in_force(settings.mode, own, resting=settings.paused or self.is_quiet())


_CONTEXT_MESSAGES = 12
# Bubbles show whole minutes.
_BUBBLE_TIME_ERROR = 60


@dataclass(frozen=True)
class Batch:
    """A chat's undecided messages, as they stood at one moment."""

    chat: Chat
    messages: list[ChatMessage]
    """The undecided messages, plus a few earlier ones from either side."""
    news: list[ChatMessage]
    """The contact's undecided messages."""
    waiting: list[ChatMessage]
    """The messages to answer: `news`, plus earlier ones whose reply was dropped because of it."""
    owners: list[ChatMessage]
    """The messages that the owner typed."""
    overtaken: Decision | None
    """The previous decision, if its reply was dropped because a newer message came."""

    @property
    def last_id(self) -> int:
        return self.messages[-1].id


async def read_batch(store: WhatsAppStore, chat: Chat, business_texts: Sequence[str]) -> Batch | None:
    undecided = await store.chats.undecided(chat.id)
    if not undecided:
        return None
    waiting = news = [message for message in undecided if message.author is Author.CONTACT]
    overtaken = await store.decisions.latest(chat.id)
    if (
        overtaken
        and overtaken.send_id
        and (await store.outbox.get(overtaken.send_id)).state is SendState.SUPERSEDED
    ):
        waiting = await store.decisions.written(chat.id, overtaken.first_message, undecided[-1].id)
    else:
        overtaken = None
    messages = await store.chats.recent(chat.id, len(undecided) + len(waiting) + _CONTEXT_MESSAGES)
    automatic = {comparable(text) for text in business_texts}
    owners = [
        each for each in messages if each.author is Author.OWNER and comparable(each.text) not in automatic
    ]
    return Batch(chat, messages, news, waiting, owners, overtaken)


async def situation_of(
    store: WhatsAppStore, batch: Batch, mode: Mode, settings: SettingsView, now: float
) -> Situation:
    chat, latest, outbox = batch.chat, batch.waiting[-1], store.outbox
    card = await store.cards.waiting_in(chat.id)
    owner_wrote_at = await _owner_wrote_at(store.chats, batch)
    undated = latest.written_at is None and await store.backlog.is_undated(chat)
    this_hour = await outbox.automatic_on_phone(chat.phone, now - HOUR)
    answered = await outbox.answered_automatically(
        chat.id, now - DAY, batch.owners[-1].id if batch.owners else 0
    )
    return Situation(
        chat=chat,
        waiting=batch.waiting,
        mode=mode,
        age=None if undated else now - written_at(latest),
        owner_answered=all(any(map(each.is_answered_by, batch.owners)) for each in batch.waiting),
        seconds_since_owner=None if owner_wrote_at is None else now - owner_wrote_at,
        owner_was_asked=card is not None,
        hold=card.hold_at(now) if card else None,
        restricted=await store.incidents.has(chat.phone, IncidentKind.ACCOUNT),
        sent_this_hour=await outbox.automatic_in_chat(chat.id, now - HOUR),
        sent_this_day=await outbox.automatic_in_chat(chat.id, now - DAY),
        exchanges=[QuestionAndReply(question, without_signature(reply)) for question, reply in answered],
        replies_left_this_hour=settings.whatsapp.replies_per_hour - this_hour,
        may_be_greeting=_may_be_greeting(settings.phones.get(chat.phone), batch),
    )


async def thread_messages(outbox: Outbox, batch: Batch) -> dict[int, ThreadMessage]:
    """The batch's messages by id, each with its true author.

    The store marks all that the outbox sent as Deskhand's, even what the owner wrote or approved.
    """
    is_draft = await outbox.sent_for_owner(batch.chat.id, batch.messages[0].id)

    def said(message: ChatMessage) -> ThreadMessage:
        author, source = message.author, None
        if message.id in is_draft:
            author, source = Author.OWNER, OwnerTextSource.DRAFT if is_draft[message.id] else None
        elif author is Author.OWNER and message not in batch.owners:
            source = OwnerTextSource.BUSINESS
        return ThreadMessage(message.words, author, message.kind, message.quoted, source, message.marks)

    return {message.id: said(message) for message in (*batch.waiting, *batch.messages)}


def _may_be_greeting(phone: PhoneSettings | None, batch: Batch) -> bool:
    """Whether, on a Business phone, the owner's last bubble came at once after the contact's opening one."""
    if not (phone and phone.is_business and batch.owners):
        return False
    bubble = batch.owners[-1]
    before = [each for each in batch.messages if each.id < bubble.id and each.author is not Author.OWNER]
    if not before or before[-1] not in (batch.messages[0], batch.waiting[0]):
        return False
    asked_at, answered_at = seconds_into_day(before[-1].time), seconds_into_day(bubble.time)
    return asked_at is None or answered_at is None or (answered_at - asked_at) % DAY <= _BUBBLE_TIME_ERROR


async def _owner_wrote_at(chats: Chats, batch: Batch) -> float | None:
    """When the owner last wrote in the chat, if that was after the phone was first connected."""
    latest = batch.waiting[-1]
    owners = [message for message in batch.owners if message.id < latest.id]
    if not owners:
        return None
    last = owners[-1]
    moment = written_before(last, latest)
    met_at = await chats.met_at(batch.chat.phone) or 0
    is_new = last.fresh or (last.time is not None and moment > met_at + _BUBBLE_TIME_ERROR)
    return moment if is_new else None
