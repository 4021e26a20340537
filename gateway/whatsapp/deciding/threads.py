"""Building the `Thread` that a model is shown, from the store."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from agent.identity import Identity
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.text.codes import masked
from gateway.whatsapp.business.service import Business
from gateway.whatsapp.comparing import comparable
from gateway.whatsapp.deciding.attachments import Understood
from gateway.whatsapp.deciding.choices import Shown
from gateway.whatsapp.deciding.situation import Batch, thread_messages
from gateway.whatsapp.deciding.thread_turn import Thread, ThreadMessage
from gateway.whatsapp.model import Author, Chat, ChatMessage
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.facts import facts_at
from gateway.whatsapp.store.orders import customer_key
from gateway.whatsapp.store.phones import IncidentKind
from gateway.whatsapp.store.previews import MessagePreview
from gateway.whatsapp.store.store import WhatsAppStore

MAX_ORDERS_SHOWN = 3
MAX_SAMPLES = 4
_SAMPLED_MESSAGES = 60
_DRAFTED_MESSAGES = 16


@dataclass(frozen=True)
class Threads:
    store: WhatsAppStore
    business: Business
    clock: Clock
    config: SettingsFile
    home: Home
    identity: Callable[[], Identity]

    async def thread_of(
        self, batch: Batch, owner_was_asked: bool, understood: Understood | None = None
    ) -> Thread:
        store, chat = self.store, batch.chat
        said = await thread_messages(store.outbox, batch)
        new = [said[message.id] for message in batch.waiting]
        if understood:
            new = [
                replace(
                    said[m.id],
                    transcript=understood.transcripts.get(m.id, ""),
                    photo=understood.photos.get(m.id),
                )
                for m in batch.waiting
            ]
        earlier = [said[message.id] for message in batch.messages if message.id < batch.waiting[0].id]
        return Thread(
            new=new,
            earlier=earlier,
            now=datetime.fromtimestamp(self.clock.now(), self.config().user.zone),
            identity=self.identity(),
            language=self.config.language,
            facts=await self.facts(chat.phone),
            note=await store.rules.note_on(chat),
            style=self.config().whatsapp.style,
            introduced=await store.outbox.may_show_automatic(chat.id),
            on_card=[
                ThreadMessage(each.words, kind=each.kind, marks=each.marks)
                for each in await self.on_card(batch)
            ],
            owner_was_asked=owner_was_asked,
            shown=await self._shown(chat, [each.transcript or each.text for each in (*earlier, *new)]),
        )

    async def in_owners_voice(self, thread: Thread, chat: Chat) -> Thread:
        """The samples have no figures, which could be a code or an old price."""
        said = await self.store.chats.recent(chat.id, _SAMPLED_MESSAGES)
        is_draft = await self.store.outbox.sent_for_owner(chat.id, said[0].id) if said else {}
        automatic = {comparable(text) for text in self.config().whatsapp.business_texts}
        samples = [
            text
            for each, text in zip(said, masked([each.text for each in said]), strict=True)
            if (each.author is Author.OWNER or is_draft.get(each.id) is False)
            and each.kind == "text"
            and comparable(text) not in automatic
            and not any(map(str.isdigit, text))
        ]
        return replace(thread, as_owner=True, samples=samples[-MAX_SAMPLES:])

    async def for_draft(self, chat: Chat, previews: Sequence[MessagePreview]) -> Thread:
        """The chat's last messages, whether or not they have been decided on."""
        stored = await self.store.chats.recent(chat.id, _DRAFTED_MESSAGES)
        said = [
            *(ThreadMessage(each.words, each.author, each.kind) for each in stored),
            *(ThreadMessage(each.text) for each in previews),
        ]
        thread = Thread(
            new=said,
            now=datetime.fromtimestamp(self.clock.now(), self.config().user.zone),
            identity=self.identity(),
            language=self.config.language,
            facts=await self.facts(chat.phone),
            note=await self.store.rules.note_on(chat),
            style=self.config().whatsapp.style,
            shown=await Shown.of(await self.business.shop.catalog(), [each.text for each in said], None),
        )
        return await self.in_owners_voice(thread, chat)

    async def on_card(self, batch: Batch) -> list[ChatMessage]:
        """The contact's earlier messages that a waiting card is about."""
        card = await self.store.cards.waiting_in(batch.chat.id)
        if not card:
            return []
        return await self.store.decisions.written(card.chat_id, card.first_message, batch.waiting[0].id - 1)

    async def facts(self, phone: str) -> str:
        """The public facts as they are now. While the file cannot be read, nothing counts as published."""
        try:
            facts = facts_at(self.home, datetime.fromtimestamp(self.clock.now(), self.config().user.zone))
        except DeskhandError as error:
            await self.store.incidents.begin(phone, IncidentKind.FACTS, detail=str(error))
            return ""
        await self.store.incidents.end(phone, IncidentKind.FACTS)
        return facts

    async def _shown(self, chat: Chat, messages: Sequence[str]) -> Shown:
        business = self.business
        orders = (await self.store.orders.of_chat(chat.id))[-MAX_ORDERS_SHOWN:]
        ordered = [line.id for order in orders[-1:] for line in order.lines]
        details = self.config().whatsapp.details_of_orders
        catalog = await business.shop.catalog()
        shown = await Shown.of(catalog, messages, details, ordered)
        if catalog.handouts and chat.jid and await self.store.files.passed_on(chat.phone):
            shown = replace(shown, files=catalog.handouts)
        openings = await (await business.chat_bookings.diary(chat)).openings(customer_key(chat.id))
        return replace(shown, orders=orders, rows=await self._own_rows(chat), openings=openings)

    async def _own_rows(self, chat: Chat) -> list[dict[str, str]] | None:
        customers = self.business.shop.customers
        if not await customers.is_loaded():
            return []
        proof = await self.store.contacts.proof_of(chat.id)
        rows = await customers.rows_for(proof.jid, proof.tag) if proof else []
        # With an @lid whose tag matches no row, we cannot say that they have none.
        return rows if rows or (proof and not proof.jid.endswith("@lid")) else None
