"""What the owner has not heard yet, gathered from the record."""

from dataclasses import dataclass, field

from gateway.whatsapp.books.backlog import OldChat
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.books.decisions import LEFT_TO_OWNER, Action, Decision
from gateway.whatsapp.books.glimpses import Glimpse
from gateway.whatsapp.books.troubles import EVERYDAY, Outage, Subject
from gateway.whatsapp.deciding.policy import Rule
from gateway.whatsapp.records import Chat, Message, Send, SendState

_WENT_WRONG = (SendState.FAILED, SendState.EXPIRED, SendState.UNKNOWN)
_NEEDS_OWNER = (*LEFT_TO_OWNER, Rule.WANTS_PERSON, Rule.OWNER_HANDLING)


@dataclass
class ChatNews:
    title: str
    chat_id: int | None
    messages: list[Message] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    sends: list[Send] = field(default_factory=list)

    @property
    def is_urgent(self) -> bool:
        return any(each.urgent for each in self.decisions) or any(
            each.state in _WENT_WRONG for each in self.sends
        )

    @property
    def needs_owner(self) -> bool:
        return self.is_urgent or any(
            each.action is Action.TELL or each.rule in _NEEDS_OWNER for each in self.decisions
        )


@dataclass
class News:
    phone: str
    outages: list[Outage]
    chats: list[ChatNews]
    relayed: list[Glimpse]
    backlog: list[OldChat]
    carded: list[Chat]
    """Chats that have had a card since the last digest. They are named only beside other news."""
    overdue: list[Chat]
    decisions: list[Decision]
    send_ids: list[int]

    @property
    def is_empty(self) -> bool:
        return not (self.outages or self.chats or self.relayed or self.backlog or self.overdue)

    @property
    def is_urgent(self) -> bool:
        began = any(not each.ended and each.subject not in EVERYDAY for each in self.outages)
        return began or any(chat.is_urgent for chat in self.chats)

    @property
    def needs_owner(self) -> bool:
        changed = any(each.subject not in EVERYDAY for each in self.outages)
        return changed or bool(self.relayed or self.overdue) or any(chat.needs_owner for chat in self.chats)


async def gather(books: Books, phone: str) -> News:
    decisions = await books.decisions.unreported(phone)
    send_ids = await books.decisions.unreported_sends(phone)
    relayed = await books.glimpses.due(phone)
    outages = await books.troubles.untold(phone)
    if not relayed and not any(each.subject is Subject.BLANK_ALERT for each in outages):
        outages = [each for each in outages if each.ended or each.subject not in EVERYDAY]
    carded = dict.fromkeys(each.chat_id for each in decisions if each.action is Action.CARD)
    return News(
        phone=phone,
        outages=outages,
        chats=await _chats(books, decisions, send_ids),
        relayed=relayed,
        backlog=await books.backlog.untold(phone) if await books.desks.is_surveyed(phone) else [],
        carded=[await books.ledger.chat(each) for each in carded if await books.cards.waiting_in(each)],
        overdue=[await books.ledger.chat(card.chat_id) for card in await books.cards.overdue(phone)],
        decisions=decisions,
        send_ids=send_ids,
    )


async def mark_reported(books: Books, phone: str, news: News) -> None:
    await books.decisions.mark_reported(news.decisions)
    await books.decisions.mark_sends_reported(news.send_ids)
    await books.glimpses.mark(news.relayed, "told")
    for outage in news.outages:
        await books.troubles.mark_told(outage)
    if news.backlog:
        await books.backlog.mark_told(phone)
    for chat in news.overdue:
        await books.cards.mark_reminded(chat.id)


async def _chats(books: Books, decisions: list[Decision], send_ids: list[int]) -> list[ChatNews]:
    chats: dict[int | str, ChatNews] = {}

    async def news_of(chat_id: int | None, recipient: str = "") -> ChatNews:
        title = (await books.ledger.chat(chat_id)).title if chat_id else recipient
        return chats.setdefault(chat_id or recipient, ChatNews(title, chat_id))

    for decision in decisions:
        stretch = decision.chat_id, decision.first_message, decision.last_message
        messages = await books.decisions.written(*stretch, untold=True)
        # A card speaks for itself. Messages that the owner has seen come up again only with an answer, or to
        # say that none is coming.
        has_outcome = decision.send_id or decision.rule in LEFT_TO_OWNER
        if decision.action is not Action.CARD and (messages or has_outcome):
            news = await news_of(decision.chat_id)
            news.messages += messages
            news.decisions.append(decision)
    for send_id in sorted({*send_ids, *(each.send_id for each in decisions if each.send_id)}):
        send = await books.outbox.get(send_id)
        is_on_a_card = send.state is not SendState.UNKNOWN and await books.cards.showing(send_id)
        if not is_on_a_card and send.state is not SendState.SUPERSEDED:
            (await news_of(send.chat_id, send.recipient or "")).sends.append(send)
    return list(chats.values())
