"""All the WhatsApp stores, over one database. This package holds all SQL on the WhatsApp tables."""

from collections.abc import Callable, Sequence

from agent.store.database import Database
from agent.system.clock import Clock
from gateway.booking.records import MIGRATIONS as BOOKING_MIGRATIONS
from gateway.shop.records import MIGRATIONS as SHOP_MIGRATIONS
from gateway.whatsapp.model import Chat, ChatMessage
from gateway.whatsapp.store.cards import Card, Cards
from gateway.whatsapp.store.chats import MIGRATIONS, ChatMedia, Chats
from gateway.whatsapp.store.decisions import Decision, Decisions
from gateway.whatsapp.store.dictated import DictatedMessages
from gateway.whatsapp.store.history import History
from gateway.whatsapp.store.identities import Identities
from gateway.whatsapp.store.notified import NotifiedChats
from gateway.whatsapp.store.orders import Contacts, Orders
from gateway.whatsapp.store.outbox import Outbox, SendCheck, SendFiles
from gateway.whatsapp.store.phones import Incidents, PhoneCounters
from gateway.whatsapp.store.previews import Backlog, Previews
from gateway.whatsapp.store.rules import ChatRules


class WhatsAppStore:
    def __init__(
        self,
        database: Database,
        clock: Clock,
        is_still_true: SendCheck | None = None,
        is_link_up: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """Only the daemon, which sends and has the links, needs to give the last two."""
        self.database = database
        self.transaction = database.transaction
        self.chats = Chats(database, clock)
        self.outbox = Outbox(database, clock, is_still_true)
        self.files = SendFiles(database)
        self.counters = PhoneCounters(database, clock)
        self.previews = Previews(database, clock)
        self.decisions = Decisions(database, clock)
        self.cards = Cards(database, clock, self.chats, self.outbox)
        self.media = ChatMedia(database)
        self.history = History(database)
        self.rules = ChatRules(database)
        self.identities = Identities(self.chats)
        self.notified = NotifiedChats(self.chats)
        self.dictated = DictatedMessages(database)
        self.backlog = Backlog(database)
        self.incidents = Incidents(database, is_link_up)
        self.orders = Orders(database, clock)
        self.contacts = Contacts(database)

    async def migrate(self) -> None:
        """The shop's and the bookings' tables too, since every decision reads them."""
        await self.database.migrate("whatsapp", MIGRATIONS)
        await self.database.migrate("shop", SHOP_MIGRATIONS)
        await self.database.migrate("booking", BOOKING_MIGRATIONS)

    async def threads(self, about: Sequence[Card | Decision]) -> list[tuple[Chat, list[ChatMessage]]]:
        """The chat of each, and what the contact wrote, in two queries however many they are."""
        chats = await self.chats.by_id({each.chat_id for each in about})
        written = await self.decisions.written_in_each(
            [(each.chat_id, each.first_message, each.last_message) for each in about]
        )
        return [(chats[each.chat_id], messages) for each, messages in zip(about, written, strict=True)]
