"""The mode in force for each chat, and what it allows: opening the chat, reporting it, sending to it."""

from datetime import datetime
from typing import TYPE_CHECKING

from agent.system.clock import DAY, Clock
from gateway.phone.notifications import Notification
from gateway.whatsapp.deciding import policy
from gateway.whatsapp.deciding.policy import row_written_at
from gateway.whatsapp.model import Chat, ChatRule, ListedChat, Mode, SendState, SendStep, name_of
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.old_rules import has_old_rules, move_old_rules
from gateway.whatsapp.store.phones import IncidentKind
from gateway.whatsapp.store.previews import MessagePreview

if TYPE_CHECKING:
    from gateway.whatsapp.store.store import WhatsAppStore


class Modes:
    def __init__(self, store: "WhatsAppStore", clock: Clock, config: SettingsFile) -> None:
        self._store = store
        self._clock = clock
        self._config = config

    async def upgrade_old_rules(self) -> None:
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
            if not released:
                await store.backlog.add(phone, row)
        if released is False:
            return False
        is_recent = written_at is not None and written_at > self._clock.now() - DAY
        await store.backlog.note_opening(phone, row, dated=is_recent)
        return True

    async def awaits_owner(self, phone: str, row: ListedChat) -> bool:
        """Whether a chat with no badge is worth a look, because the owner may have answered in it."""
        store, name = self._store, name_of(row.title)
        chats = await store.chats.by_id({each.chat_id for each in await store.waiting_for_owner()})
        is_waiting = any(chat.phone == phone and name_of(chat.title) == name for chat in chats.values())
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

        A notification's jid is learnt on the way, so that the chat is known again after a rename.
        """
        if jid:
            await self._store.identities.hear(phone, title, jid)
        return self._in_force(await self._store.rules.mode_of(phone, title, jid, self._overall_mode))

    async def is_unreported(self, phone: str, preview: MessagePreview) -> bool:
        """Whether a message that was seen from outside may be from a `never` chat."""
        rules, title = self._store.rules, preview.title
        if preview.written_at is not None:
            # It is from a notification, which spells the title truly and has been judged by its jid.
            return any(
                each.mode is Mode.NEVER and each.may_cover(title, None)
                for each in await rules.on_phone(phone)
            )
        return await rules.may_be_never(phone, title) or await rules.may_name_never(
            phone, title, preview.text
        )

    async def is_watched(self, phone: str, title: str) -> bool:
        """Whether the owner put this chat itself in `watch`."""
        modes = {rule.mode for rule in await self._store.rules.possible(phone, title)}
        return Mode.WATCH in modes and Mode.NEVER not in modes

    async def set_rule(self, rule: ChatRule, *, mode_is_chosen: bool) -> None:
        async with self._store.transaction():
            await self._store.rules.put(rule)
            if rule.chat_id and mode_is_chosen:
                chat = await self._store.chats.chat(rule.chat_id)
                await self._store.identities.settle(chat, await self._store.rules.of_chat(chat))
            if rule.mode is Mode.NEVER:
                await self._drop_unreported()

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
        """Take out of the outbox what the rules no longer allow."""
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
