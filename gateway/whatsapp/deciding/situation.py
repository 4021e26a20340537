"""Gathering, from the record, what the policy and the model need to know of one chat."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.store.words import folded
from agent.system.clock import DAY, HOUR
from gateway.text.words import stems_in
from gateway.whatsapp.deciding.policy import (
    QuestionAndReply,
    Situation,
    seconds_into_day,
    written_at,
    written_before,
)
from gateway.whatsapp.deciding.signature import undisclosed
from gateway.whatsapp.deciding.thread_turn import Said, Source
from gateway.whatsapp.model import Author, Chat, ChatMessage, SendState, comparable
from gateway.whatsapp.store.decisions import Decision
from gateway.whatsapp.store.phones import IncidentKind
from gateway.whatsapp.store.store import WhatsAppStore

_CONTEXT_MESSAGES = 12
_MAY_HAVE_GONE = "state IN ('queued', 'sent', 'pending', 'unknown')"
_IS_APPROVED_DRAFT = "EXISTS (SELECT 1 FROM cards WHERE send_id = sends.id AND NOT owners_words)"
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


async def read_batch(store: WhatsAppStore, chat: Chat) -> Batch | None:
    undecided = await store.chats.undecided(chat.id)
    if not undecided:
        return None
    waiting = news = [message for message in undecided if message.author is Author.CONTACT]
    overtaken = await store.decisions.latest(chat.id)
    if overtaken and overtaken.send_id and await _is_superseded(store, overtaken.send_id):
        waiting = await store.decisions.written(chat.id, overtaken.first_message, undecided[-1].id)
    else:
        overtaken = None
    messages = await store.chats.recent(chat.id, len(undecided) + len(waiting) + _CONTEXT_MESSAGES)
    automatic = {comparable(text) for text in store.config().whatsapp.business_texts}
    owners = [
        each for each in messages if each.author is Author.OWNER and comparable(each.text) not in automatic
    ]
    return Batch(chat, messages, news, waiting, owners, overtaken)


async def situation_of(store: WhatsAppStore, batch: Batch) -> Situation:
    chat, latest, now = batch.chat, batch.waiting[-1], store.clock.now()
    card = await store.cards.waiting_in(chat.id)
    owner_wrote_at = await _owner_wrote_at(store, batch)
    undated = latest.written_at is None and await store.backlog.is_undated(chat)
    this_hour = await _count_replies(store, "phone = ? AND changed_at > ?", chat.phone, now - HOUR)
    here_since = "chat_id = ? AND changed_at > ?"
    return Situation(
        chat=chat,
        waiting=batch.waiting,
        mode=await store.modes.mode_in(chat),
        age=None if undated else now - written_at(latest),
        owner_answered=any(message.id > latest.id for message in batch.owners),
        seconds_since_owner=None if owner_wrote_at is None else now - owner_wrote_at,
        owner_was_asked=card is not None,
        hold=card.hold_at(now) if card else None,
        restricted=await store.incidents.has(chat.phone, IncidentKind.ACCOUNT),
        sent_this_hour=await _count_replies(store, here_since, chat.id, now - HOUR),
        sent_this_day=await _count_replies(store, here_since, chat.id, now - DAY),
        exchanges=await _exchanges(store, batch),
        replies_left_this_hour=store.config().whatsapp.replies_per_hour - this_hour,
        may_be_greeting=_may_be_greeting(store, batch),
    )


async def is_introduced(store: WhatsAppStore, chat: Chat) -> bool:
    return bool(await _count_replies(store, "chat_id = ? AND state IN ('sent', 'pending')", chat.id))


async def has_gone(store: WhatsAppStore, send_id: int | None) -> bool:
    """Whether an automatic message has reached its chat, or still may."""
    return bool(await _count_replies(store, "id = ?", send_id))


async def was_stopped_today(store: WhatsAppStore, chat: Chat) -> bool:
    """Whether the contact has had the line that says that the chat now waits for the owner."""
    since = store.clock.now() - DAY
    return bool(
        await _count_replies(store, "chat_id = ? AND changed_at > ? AND key LIKE 'stop:%'", chat.id, since)
    )


async def has_written(store: WhatsAppStore, chat: Chat) -> bool:
    """Whether any of the model's words may be in the chat, sent automatically or approved."""
    found = await store.database.one(
        f"""SELECT 1 FROM sends WHERE chat_id = ? AND {_MAY_HAVE_GONE}
            AND (ordered_by = 'assistant' OR {_IS_APPROVED_DRAFT})""",
        [chat.id],
    )
    return found is not None


async def as_said(store: WhatsAppStore, batch: Batch) -> dict[int, Said]:
    """The batch's messages by id, each with its true author. All that the outbox sent is stored as ours."""
    rows = await store.database.all(
        f"""SELECT message_id, {_IS_APPROVED_DRAFT} FROM sends
            WHERE chat_id = ? AND ordered_by = 'owner' AND message_id >= ?""",
        [batch.chat.id, batch.messages[0].id],
    )
    is_draft = {row[0]: bool(row[1]) for row in rows}

    def said(message: ChatMessage) -> Said:
        author, source = message.author, None
        if message.id in is_draft:
            author, source = Author.OWNER, Source.DRAFT if is_draft[message.id] else None
        elif author is Author.OWNER and message not in batch.owners:
            source = Source.BUSINESS
        return Said(message.words, author, message.kind, message.quoted, source, message.marks)

    return {message.id: said(message) for message in (*batch.waiting, *batch.messages)}


async def _exchanges(store: WhatsAppStore, batch: Batch) -> list[QuestionAndReply]:
    rows = await store.database.all(
        f"""SELECT sends.text, (SELECT group_concat(text, char(10)) FROM chat_messages
                                WHERE chat_id = :chat AND author = 'contact'
                                AND id BETWEEN first_message AND last_message)
            FROM sends JOIN decisions ON send_id = sends.id
            WHERE sends.chat_id = :chat AND changed_at > :since AND {_MAY_HAVE_GONE}
            AND last_message > :owners
            AND sends.id > (SELECT coalesce(max(id), 0) FROM sends
                            WHERE chat_id = :chat AND ordered_by = 'owner')
            ORDER BY sends.id""",
        {
            "chat": batch.chat.id,
            "since": store.clock.now() - DAY,
            "owners": batch.owners[-1].id if batch.owners else 0,
        },
    )
    return [QuestionAndReply(row[1] or "", undisclosed(row[0])) for row in rows]


def _may_be_greeting(store: WhatsAppStore, batch: Batch) -> bool:
    """Whether, on a Business phone, the owner's last bubble came at once after the contact's opening one."""
    phone = store.config().phones.get(batch.chat.phone)
    if not (phone and phone.is_business and batch.owners):
        return False
    bubble = batch.owners[-1]
    before = [each for each in batch.messages if each.id < bubble.id and each.author is not Author.OWNER]
    if not before or before[-1] not in (batch.messages[0], batch.waiting[0]):
        return False
    asked_at, answered_at = seconds_into_day(before[-1].time), seconds_into_day(bubble.time)
    return asked_at is None or answered_at is None or (answered_at - asked_at) % DAY <= _BUBBLE_TIME_ERROR


async def _owner_wrote_at(store: WhatsAppStore, batch: Batch) -> float | None:
    """When the owner last wrote in the chat, if that was since we met the phone."""
    latest = batch.waiting[-1]
    owners = [message for message in batch.owners if message.id < latest.id]
    if not owners:
        return None
    last = owners[-1]
    moment = written_before(last, latest)
    met_at = await store.chats.met_at(batch.chat.phone) or 0
    is_new = last.fresh or (last.time is not None and moment > met_at + _BUBBLE_TIME_ERROR)
    return moment if is_new else None


async def _is_superseded(store: WhatsAppStore, send_id: int) -> bool:
    return (await store.outbox.get(send_id)).state is SendState.SUPERSEDED


async def _count_replies(store: WhatsAppStore, condition: str, *values: object) -> int:
    row = await store.database.one(
        f"SELECT count(*) FROM sends WHERE ordered_by = 'assistant' AND {_MAY_HAVE_GONE} AND {condition}",
        values,
    )
    return int(row[0]) if row else 0


_CHANGES_SOMETHING = re.compile(
    r"\d|n['’]t\b|[❌🚫👎]|\b(?:"
    r"actually|instead|rather|cancel\w*|chang\w+|resched\w+|postpon\w+|mov(?:e|ed|ing)|switch|forget"
    r"|ignore|scratch|never ?mind|nvm|no|not|nope|cannot|cant|wont|dont|sorry|oops|wait|meant?|wrong"
    r"|mistake|make (?:it|that)|add|more|less|fewer|another|other|else(?:where)?|already|later|earlier"
    r"|better|prefer|off|stop|only|sick|mejor|cambi\w+|anul\w+|olvid\w+|deja\w*|perdon\w*|disculp\w+"
    r"|espera|realidad|vez|lugar de|otr[oa]s?|ya|mas|menos|tarde|temprano|prefier\w+|equivo\w+|sean"
    r"|seremos|somos|anad\w+|agreg\w+|aplaz\w+|pasarl[oa]|nao|melhor|mud\w+|troc\w+|remarc\w+|desmarc\w+"
    r"|desist\w+|esquec\w+|deixa|desculp\w+|verdade|alias|inves|outr[oa]s?|ja|mais|cedo|prefir\w+|errei"
    r"|adia\w*|acrescent\w+|(?:mon|tues|wednes|thurs|fri|satur|sun|to)days?|mon|tue|wed|thu|fri|sat|sun"
    r"|tomorrow|tonight|week\w*|month|noon|morning|afternoon|evening|lunes|martes|miercoles|jueves|viernes"
    r"|sabado|domingo|hoy|manana|noche|semana|finde|mes|segunda|terca|quarta|quinta|sexta|hoje|amanha"
    r"|manha|noite|two|three|four|five|six|seven|eight|nine|ten|dos|tres|cuatro|cinco|seis|siete|ocho"
    r"|nueve|diez|dois|duas|quatro|sete|oito|nove|dez"
    r")\b"
)
# Greetings that hold a time of day, and politeness that holds a "no".
_PLEASANTRY = re.compile(
    r"\b(?:good (?:morning|afternoon|evening)|buenas (?:tardes|noches)|boa (?:tarde|noite)"
    r"|no (?:problem|worries|rush|hurry|hay (?:problema|prisa)))\b"
)
_ANY_QUESTION = frozenset(
    stems_in("hi hello thanks much like want need hola gracias cuanto quiero puedo ola oi quanto quero posso")
)


def are_beside(new: Sequence[ChatMessage], card_words: str) -> bool:
    """False at any sign of a change, a day, an amount or the card's own subject. In doubt it is false."""
    subject = set(stems_in(card_words)) - _ANY_QUESTION
    return all(
        message.kind == "text"
        and not (message.quoted or message.marks)
        and not _CHANGES_SOMETHING.search(_PLEASANTRY.sub("", folded(message.text)))
        and subject.isdisjoint(stems_in(message.text))
        for message in new
    )
