"""The mode in force in a chat, and what it allows."""

from collections.abc import Callable

from agent.system.clock import DAY, Clock
from gateway.phone.notifications import Notification
from gateway.whatsapp.comparing import is_called, is_named_in, name_of, names_within
from gateway.whatsapp.deciding import policy
from gateway.whatsapp.deciding.policy import (
    row_written_at,
)
from gateway.whatsapp.model import Chat, ChatRule, ListedChat, Mode, NoReplyReason, SendState, SendStep
from gateway.whatsapp.settings import SettingsView, quiet_hours_in_force
from gateway.whatsapp.store.notified import NotifiedState
from gateway.whatsapp.store.old_rules import has_old_rules, move_old_rules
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
        return bool(quiet_hours_in_force(self._config(), self._clock.now()))

    def why_closed(self) -> NoReplyReason:
        """What keeps a closed chat closed."""
        if self._config().whatsapp.paused:
            return NoReplyReason.PAUSED
        return NoReplyReason.QUIET_HOURS if self.is_quiet() else NoReplyReason.WATCHING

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
            return await rules.may_be_never(phone, title)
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
            restricted = await self._store.incidents.is_restricted(phone)
            for send in await self._store.outbox.unfinished(phone):
                chat = await self._store.chats.chat(send.chat_id) if send.chat_id else None
                mode = await self.mode_in(chat) if chat else self._in_force(None)
                if send.step is SendStep.WAITING and not policy.may_still_go(send, mode, restricted):
                    await self._store.outbox.finish(send, SendState.EXPIRED)

    def _in_force(self, own: Mode | None) -> Mode:
        settings = self._config().whatsapp
        return policy.mode_in_force(settings.mode, own, resting=settings.paused or self.is_quiet())
