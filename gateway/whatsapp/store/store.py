"""All that the desk keeps, over one database. The daemon and the command line both work from it."""

from collections.abc import Sequence
from datetime import datetime

from agent.language import Language
from agent.store.database import Database
from agent.system.clock import Clock
from gateway.whatsapp.deciding import policy
from gateway.whatsapp.model import Chat, ChatMessage, Mode, SendState, SendStep, may_be_titled
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.cards import Card, Cards
from gateway.whatsapp.store.chats import MIGRATIONS, Chats, Identities
from gateway.whatsapp.store.decisions import Decision, Decisions
from gateway.whatsapp.store.old_rules import move_old_rules
from gateway.whatsapp.store.outbox import Outbox
from gateway.whatsapp.store.phones import IncidentKind, Incidents, PhoneCounters
from gateway.whatsapp.store.previews import MessagePreview, Previews
from gateway.whatsapp.store.rules import Backlog, ChatRule, ChatRules


class WhatsAppStore:
    def __init__(self, database: Database, clock: Clock, config: SettingsFile) -> None:
        self.database = database
        self.clock = clock
        self.config = config
        self.ledger = Chats(database, clock)
        self.outbox = Outbox(database, clock)
        self.desks = PhoneCounters(database, clock)
        self.glimpses = Previews(database, clock)
        self.decisions = Decisions(database, clock)
        self.cards = Cards(database, clock, self.ledger, self.outbox)
        self.rules = ChatRules(database)
        self.identities = Identities(self.ledger)
        self.backlog = Backlog(database)
        self.troubles = Incidents(database)

    async def migrate(self) -> None:
        await self.database.migrate("whatsapp", MIGRATIONS)
        if await self.database.one("SELECT 1 FROM old_chat_rules"):
            await move_old_rules(self.ledger, self._overall_mode)
            await self._drop_unreported()

    @property
    def language(self) -> Language:
        return self.config().user.language

    def local_time(self, moment: float | None = None) -> datetime:
        return datetime.fromtimestamp(moment or self.clock.now(), self.config().user.zone)

    def is_quiet(self) -> bool:
        settings = self.config().whatsapp
        return bool(settings.quiet_hours) and settings.is_quiet_at(self.local_time().time())

    async def mode_in(self, chat: Chat) -> Mode:
        """The mode in force in a chat that is on record."""
        return self._in_force(await self.rules.mode_in(chat, self._overall_mode))

    async def mode_of(self, phone: str, title: str, jid: str | None = None) -> Mode:
        """The mode in force for a row, a notification or an alert: the strictest that it may have.

        A notification's jid is learnt on the way, so that the chat is known again after a rename.
        """
        if jid:
            await self.identities.hear(phone, title, jid)
        return self._in_force(await self.rules.mode_of(phone, title, jid, self._overall_mode))

    async def note_on(self, chat: Chat) -> str:
        """The owner's note, if this is certainly the chat that it was set on."""
        return await self.rules.note_on(chat)

    async def is_unreported(self, phone: str, glimpse: MessagePreview) -> bool:
        """Whether a message that was seen from outside may be from a `never` chat."""
        rules, title = self.rules, glimpse.title
        if glimpse.written_at is not None:
            # It is from a notification, which spells the title truly and has been judged by its jid.
            return any(
                each.mode is Mode.NEVER and each.may_cover(title, None)
                for each in await rules.on_phone(phone)
            )
        return await rules.may_be_never(phone, title) or await rules.may_name_never(
            phone, title, glimpse.text
        )

    async def is_watched(self, phone: str, title: str) -> bool:
        """Whether the owner put this chat itself in `watch`."""
        modes = {rule.mode for rule in await self.rules.possible(phone, title)}
        return Mode.WATCH in modes and Mode.NEVER not in modes

    async def glimpses_of(self, title: str) -> list[MessagePreview]:
        """Glimpses are filed under a folded name, so those of a title that only looks alike are left out."""
        glimpses = await self.glimpses.of_chat(title)
        return [
            each
            for each in glimpses
            if may_be_titled(each.title, title.removeprefix("~").strip()) or each.title == title
        ]

    async def set_rule(self, rule: ChatRule, *, mode_is_chosen: bool) -> None:
        async with self.database.transaction():
            await self.rules.put(rule)
            if rule.chat_id and mode_is_chosen:
                chat = await self.ledger.chat(rule.chat_id)
                await self.identities.settle(chat, await self.rules.of_chat(chat))
            if rule.mode is Mode.NEVER:
                await self._drop_unreported()

    async def _drop_unreported(self) -> None:
        """What was seen of `never` chats from outside."""
        for phone, title in await self.database.all(
            "SELECT phone, title FROM glimpses UNION SELECT phone, title FROM backlog"
        ):
            if await self.rules.may_be_never(phone, title):
                await self.database.run("DELETE FROM glimpses WHERE phone = ? AND title = ?", [phone, title])
                await self.backlog.hide_previews(phone, title)

    @property
    def _overall_mode(self) -> Mode:
        return Mode(self.config().whatsapp.mode)

    async def opens_any_chat(self) -> bool:
        modes = [None, *(rule.mode for rule in await self.rules.all())]
        return any(self._in_force(mode).opens_chats for mode in modes)

    async def waiting_for_owner(self) -> list[Card | Decision]:
        """The chats that have a card, and then the others that were left to the owner."""
        cards = await self.cards.pending()
        carded = {card.chat_id for card in cards}
        return [*cards, *(each for each in await self.decisions.unanswered() if each.chat_id not in carded)]

    async def threads(self, about: Sequence[Card | Decision]) -> list[tuple[Chat, list[ChatMessage]]]:
        """The chat of each, and what the contact wrote, in two queries however many they are."""
        chats = await self.ledger.chats({each.chat_id for each in about})
        written = await self.decisions.written_in_each(
            [(each.chat_id, each.first_message, each.last_message) for each in about]
        )
        return [(chats[each.chat_id], messages) for each, messages in zip(about, written, strict=True)]

    async def withdraw_sends(self, phone: str) -> None:
        """Take out of the outbox what the rules no longer allow."""
        async with self.database.transaction():
            restricted = await self.troubles.has(phone, IncidentKind.ACCOUNT)
            for send in await self.outbox.unfinished(phone):
                chat = await self.ledger.chat(send.chat_id) if send.chat_id else None
                mode = await self.mode_in(chat) if chat else self._in_force(None)
                if send.step is SendStep.WAITING and not policy.may_still_go(send, mode, restricted):
                    await self.outbox.finish(send, SendState.EXPIRED)

    def _in_force(self, own: Mode | None) -> Mode:
        settings = self.config().whatsapp
        return policy.mode_in_force(settings.mode, own, resting=settings.paused or self.is_quiet())
