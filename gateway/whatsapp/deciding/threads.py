"""Reading a chat from the store: its new messages, the `Situation` for the rules, the model's `Thread`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from agent.identity import Identity
from agent.system.clock import DAY, HOUR, Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.phone.settings import PhoneSettings
from gateway.text.codes import masked
from gateway.whatsapp.business.service import Business
from gateway.whatsapp.comparing import comparable
from gateway.whatsapp.deciding.choices import Shown
from gateway.whatsapp.deciding.policy import (
    Situation,
    seconds_into_day,
    without_signature,
    written_at,
    written_before,
)
from gateway.whatsapp.deciding.thread_turn import OwnerTextSource, Thread, ThreadMessage, Understood
from gateway.whatsapp.deciding.word_checks import QuestionAndReply
from gateway.whatsapp.model import Author, Chat, ChatMessage, Mode, SendState
from gateway.whatsapp.settings import SettingsFile, SettingsView
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.decisions import Decision
from gateway.whatsapp.store.facts import facts_at
from gateway.whatsapp.store.orders import customer_key
from gateway.whatsapp.store.outbox import Outbox
from gateway.whatsapp.store.phones import IncidentKind
from gateway.whatsapp.store.previews import MessagePreview
from gateway.whatsapp.store.store import WhatsAppStore

MAX_ORDERS_SHOWN = 3
MAX_SAMPLES = 4
_SAMPLED_MESSAGES = 60
_DRAFTED_MESSAGES = 16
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
        restricted=await store.incidents.is_restricted(chat.phone),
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


@dataclass(frozen=True)
class Threads:
    store: WhatsAppStore
    business: Business
    clock: Clock
    config: SettingsFile
    home: Home
    identity: Callable[[], Identity]

    async def thread_of(self, batch: Batch, owner_was_asked: bool, understood: Understood) -> Thread:
        store, chat = self.store, batch.chat
        said = await thread_messages(store.outbox, batch)
        transcripts, photos = understood.transcripts, understood.photos
        new = [
            replace(said[each.id], transcript=transcripts.get(each.id, ""), photo=photos.get(each.id))
            for each in batch.waiting
        ]
        earlier = [said[message.id] for message in batch.messages if message.id < batch.waiting[0].id]
        return replace(
            await self._thread(chat, new),
            earlier=earlier,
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
        thread = await self._thread(chat, said)
        shown = await Shown.of(await self.business.shop.catalog(), [each.text for each in said], None)
        return await self.in_owners_voice(replace(thread, shown=shown), chat)

    async def _thread(self, chat: Chat, new: Sequence[ThreadMessage]) -> Thread:
        return Thread(
            new=new,
            now=datetime.fromtimestamp(self.clock.now(), self.config().user.zone),
            identity=self.identity(),
            language=self.config.language,
            facts=await self.facts(chat.phone),
            note=await self.store.rules.note_on(chat),
            style=self.config().whatsapp.style,
        )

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
        catalog = await business.shop.catalog()
        details = self.config().whatsapp.details_of_orders if catalog.items else None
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
