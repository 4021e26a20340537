"""Gathering, from the record, what the policy and the model need to know of one chat."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent.system.clock import DAY, HOUR
from gateway.phone.settings import PhoneSettings
from gateway.whatsapp.deciding.policy import (
    QuestionAndReply,
    Situation,
    seconds_into_day,
    written_at,
    written_before,
)
from gateway.whatsapp.deciding.signature import undisclosed
from gateway.whatsapp.deciding.thread_turn import Said, Source
from gateway.whatsapp.model import Author, Chat, ChatMessage, Mode, SendState, comparable
from gateway.whatsapp.settings import SettingsView
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.decisions import Decision
from gateway.whatsapp.store.outbox import Outbox
from gateway.whatsapp.store.phones import IncidentKind
from gateway.whatsapp.store.store import WhatsAppStore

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
    """The contact's undecided ones."""
    waiting: list[ChatMessage]
    """The news, after any messages whose reply it overtook."""
    owners: list[ChatMessage]
    """Those that the owner typed."""
    overtaken: Decision | None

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
        owner_answered=any(message.id > latest.id for message in batch.owners),
        seconds_since_owner=None if owner_wrote_at is None else now - owner_wrote_at,
        owner_was_asked=card is not None,
        hold=card.hold_at(now) if card else None,
        restricted=await store.incidents.has(chat.phone, IncidentKind.ACCOUNT),
        sent_this_hour=await outbox.automatic_in_chat(chat.id, now - HOUR),
        sent_this_day=await outbox.automatic_in_chat(chat.id, now - DAY),
        exchanges=[QuestionAndReply(question, undisclosed(reply)) for question, reply in answered],
        replies_left_this_hour=settings.whatsapp.replies_per_hour - this_hour,
        may_be_greeting=_may_be_greeting(settings.phones.get(chat.phone), batch),
    )


async def as_said(outbox: Outbox, batch: Batch) -> dict[int, Said]:
    """The batch's messages by id, each with its true author. All that the outbox sent is stored as ours."""
    is_draft = await outbox.sent_for_owner(batch.chat.id, batch.messages[0].id)

    def said(message: ChatMessage) -> Said:
        author, source = message.author, None
        if message.id in is_draft:
            author, source = Author.OWNER, Source.DRAFT if is_draft[message.id] else None
        elif author is Author.OWNER and message not in batch.owners:
            source = Source.BUSINESS
        return Said(message.words, author, message.kind, message.quoted, source, message.marks)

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
    """When the owner last wrote in the chat, if that was since we met the phone."""
    latest = batch.waiting[-1]
    owners = [message for message in batch.owners if message.id < latest.id]
    if not owners:
        return None
    last = owners[-1]
    moment = written_before(last, latest)
    met_at = await chats.met_at(batch.chat.phone) or 0
    is_new = last.fresh or (last.time is not None and moment > met_at + _BUBBLE_TIME_ERROR)
    return moment if is_new else None
