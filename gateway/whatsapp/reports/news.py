"""What the owner has not heard yet, gathered from the record."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from gateway.whatsapp.books.backlog import OldChat
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.books.decisions import LEFT_TO_OWNER, Action, Decision
from gateway.whatsapp.books.glimpses import Glimpse
from gateway.whatsapp.books.troubles import EVERYDAY, Outage, Subject
from gateway.whatsapp.deciding.policy import Rule
from gateway.whatsapp.records import Chat, Message, Send, SendState

_WENT_WRONG = (SendState.FAILED, SendState.EXPIRED, SendState.UNKNOWN)
_ROUTINE = (Rule.GROUP, Rule.OWNER_ANSWERED)

MOST_CHARACTERS = 9000
"""Of relayed messages in one digest, and of one chat's messages. It is about three Telegram messages."""
_HEADING_CHARACTERS = 20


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
    def is_left_to_owner(self) -> bool:
        """The model said that the owner should know, or no model judged the messages at all."""
        return any(
            each.action is Action.TELL or (each.action is Action.REPORT and each.rule not in _ROUTINE)
            for each in self.decisions
        )

    @property
    def has_unsent_reply(self) -> bool:
        return any(each.state is SendState.QUEUED for each in self.sends)

    @property
    def needs_owner(self) -> bool:
        return self.is_urgent or self.is_left_to_owner or self.has_unsent_reply


@dataclass
class News:
    phone: str
    outages: list[Outage]
    chats: list[ChatNews]
    relayed: list[Glimpse]
    """Each is shown whole."""
    backlog: list[OldChat]
    carded: list[Chat]
    """Chats that have had a card since the last digest. They are named only beside other news."""
    overdue: list[Chat]
    decisions: list[Decision]
    send_ids: list[int]
    postponed: list[Glimpse] = field(default_factory=list)
    """Relayed messages that do not fit. Their chats are named, and they stay due for a further digest."""

    def only(self, chats: list[ChatNews], relayed: Sequence[Glimpse] = ()) -> "News":
        """The part that goes ahead of the rest."""
        decisions = [decision for chat in chats for decision in chat.decisions]
        send_ids = [send.id for chat in chats for send in chat.sends]
        postponed = self.postponed if relayed else []
        return News(self.phone, [], chats, list(relayed), [], [], [], decisions, send_ids, postponed)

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
        is_direct = any(each.sender is None for each in self.relayed)
        return changed or is_direct or bool(self.overdue) or any(chat.needs_owner for chat in self.chats)


async def gather(books: Books, phone: str) -> News:
    decisions = await books.decisions.unreported(phone)
    send_ids = await books.decisions.unreported_sends(phone)
    relayed, postponed = _split_to_fit(await books.glimpses.due(phone))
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
        postponed=postponed,
    )


def _split_to_fit(glimpses: list[Glimpse]) -> tuple[list[Glimpse], list[Glimpse]]:
    """Those that go now, and the rest. Chats take turns, so that a flood from some holds up no other."""
    counts: Counter[str] = Counter()
    turns: list[tuple[bool, int, int, Glimpse]] = []
    for glimpse in glimpses:
        heading = 0 if counts[glimpse.title] else len(glimpse.title) + _HEADING_CHARACTERS
        turns.append(
            (glimpse.sender is not None, counts[glimpse.title], heading + len(glimpse.text), glimpse)
        )
        counts[glimpse.title] += 1
    room, chosen = MOST_CHARACTERS, set()
    for _, _, size, glimpse in sorted(turns, key=lambda turn: turn[:3]):
        if (room := room - size) < 0:
            break
        chosen.add(glimpse.id)
    return [each for each in glimpses if each.id in chosen], [
        each for each in glimpses if each.id not in chosen
    ]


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
        # A card speaks for itself. Messages that the owner has seen come up again only with an answer, with
        # the model's word for the owner, or to say that no answer is coming.
        has_outcome = decision.send_id or decision.action is Action.TELL or decision.rule in LEFT_TO_OWNER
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
