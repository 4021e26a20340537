"""All that the desk keeps, over one database. The daemon and the command line both work from it."""

from collections.abc import Sequence
from datetime import datetime

from agent.clock import Clock
from agent.language import Language
from agent.store.database import Database
from gateway.whatsapp.books.backlog import Backlog
from gateway.whatsapp.books.cards import Card, Cards
from gateway.whatsapp.books.decisions import Decision, Decisions
from gateway.whatsapp.books.desks import Desks
from gateway.whatsapp.books.glimpses import Glimpse, Glimpses
from gateway.whatsapp.books.rules import ChatRules
from gateway.whatsapp.books.troubles import Subject, Troubles
from gateway.whatsapp.deciding import policy
from gateway.whatsapp.deciding.policy import Mode
from gateway.whatsapp.ledger import MIGRATIONS, Ledger
from gateway.whatsapp.outbox import Outbox
from gateway.whatsapp.records import Chat, Message, SendState, Step
from gateway.whatsapp.settings import DeskConfig


class Books:
    def __init__(self, database: Database, clock: Clock, config: DeskConfig) -> None:
        self.database = database
        self.clock = clock
        self.config = config
        self.ledger = Ledger(database, clock)
        self.outbox = Outbox(database, clock)
        self.desks = Desks(database, clock)
        self.glimpses = Glimpses(database, clock)
        self.decisions = Decisions(database, clock)
        self.cards = Cards(database, clock, self.ledger, self.outbox)
        self.rules = ChatRules(database)
        self.backlog = Backlog(database)
        self.troubles = Troubles(database)

    async def migrate(self) -> None:
        await self.database.migrate("whatsapp", MIGRATIONS)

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
        return await self.mode_of(chat.phone, chat.title, chat.jid)

    async def note_on(self, chat: Chat) -> str:
        """The owner's note, if this is certainly the chat that it was set on."""
        has_namesake = len(await self.ledger.chats_titled(chat.phone, chat.title)) > 1
        return "" if has_namesake else (await self.rules.of(chat.title)).note

    async def is_unreported(self, phone: str, title: str, text: str, jid: str | None = None) -> bool:
        """Whether a message that an alert or a notification showed may be from a `never` chat."""
        never = [rule.title for rule in await self.rules.all() if rule.mode is Mode.NEVER]
        return any(map(Glimpse(title, None, text).is_about, never))

    async def is_watched(self, phone: str, title: str) -> bool:
        """Whether the owner put this chat itself in `watch`."""
        return (await self.rules.of(title)).mode is Mode.WATCH

    async def mode_of(self, phone: str, title: str, jid: str | None = None) -> Mode:
        """The mode in force for a row, a notification or an alert: the strictest that it may have."""
        own = (await self.rules.of(title)).mode
        # The owner trusted one chat of this name, and there is no telling which.
        if (
            own is Mode.AUTO
            and Mode(self.config().whatsapp.mode) is not own
            and await self.rules.has_namesakes(title)
        ):
            own = Mode.DRAFT
        return self._in_force(own)

    async def opens_any_chat(self) -> bool:
        modes = [None, *(rule.mode for rule in await self.rules.all())]
        return any(self._in_force(mode).opens_chats for mode in modes)

    async def waiting_for_owner(self) -> list[Card | Decision]:
        """The chats that have a card, and then the others that were left to the owner."""
        cards = await self.cards.pending()
        carded = {card.chat_id for card in cards}
        return [*cards, *(each for each in await self.decisions.unanswered() if each.chat_id not in carded)]

    async def threads(self, about: Sequence[Card | Decision]) -> list[tuple[Chat, list[Message]]]:
        """The chat of each, and what the contact wrote, in two queries however many they are."""
        chats = await self.ledger.chats({each.chat_id for each in about})
        written = await self.decisions.written_in_each(
            [(each.chat_id, each.first_message, each.last_message) for each in about]
        )
        return [(chats[each.chat_id], messages) for each, messages in zip(about, written, strict=True)]

    async def withdraw_sends(self, phone: str) -> None:
        """Take out of the outbox what the rules no longer allow."""
        async with self.database.transaction():
            restricted = await self.troubles.has(phone, Subject.ACCOUNT)
            for send in await self.outbox.unfinished(phone):
                chat = await self.ledger.chat(send.chat_id) if send.chat_id else None
                mode = await self.mode_in(chat) if chat else self._in_force(None)
                if send.step is Step.WAITING and not policy.may_still_go(send, mode, restricted):
                    await self.outbox.finish(send, SendState.EXPIRED)

    def _in_force(self, own: Mode | None) -> Mode:
        settings = self.config().whatsapp
        return policy.mode_in_force(settings.mode, own, resting=settings.paused or self.is_quiet())
