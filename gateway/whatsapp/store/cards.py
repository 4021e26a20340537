"""The cards that ask the owner for an answer.

A card's proposal never changes, so a tap can only send the words that were shown with its button.
New words make a new card, which replaces the chat's open one. A card may also show one other answer, which
takes the proposal's place only in the transaction that sends it.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from itertools import takewhile
from typing import Any

from agent.language import Sentence
from agent.store.database import Database, Row
from agent.system.clock import DAY, HOUR, Clock
from agent.system.errors import DeskhandError
from gateway.whatsapp.model import (
    NO_TERMS,
    Author,
    ChatKind,
    ChatMessage,
    NoReplyReason,
    OrderedBy,
    SendState,
    SendStep,
    Terms,
    terms_from,
)
from gateway.whatsapp.store.chats import Chats, message_from
from gateway.whatsapp.store.decisions import ON_PHONE
from gateway.whatsapp.store.outbox import Outbox, sendable

# "Your order is ready" and a reminder answer no question.
_IS_NO_ANSWER = "(key LIKE 'ready:%' OR key LIKE 'reminder:%')"

REMIND_AFTER_SECONDS = 2 * HOUR
# If the owner answers by a call, the chat does not show it. So a hold has to end by itself.
HOLD_SECONDS = DAY

_WAITING = "state IN ('open', 'claimed')"
# The plus stops SQLite from using the index of states, which lists every card that was ever approved.
_APPROVED = "+state = 'approved'"
_SEND_STATE = "(SELECT state FROM sends WHERE id = send_id)"


class CardState(StrEnum):
    OPEN = "open"
    CLAIMED = "claimed"
    """The owner said that they would handle it."""
    APPROVED = "approved"
    """What happened next is in its send."""
    UNSENT = "unsent"
    SKIPPED = "skipped"
    ANSWERED = "answered"
    """The owner answered on the phone, or told the assistant to write to the chat."""
    REPLACED = "replaced"


class OtherAnswer(StrEnum):
    REDRAFT = "redraft"
    """The owner's words, taken as an instruction."""
    NO = "no"


@dataclass(frozen=True)
class Card:
    id: int
    chat_id: int
    first_message: int
    last_message: int
    reason: str
    rule: NoReplyReason | None
    proposal: str
    owners_words: bool
    hold: NoReplyReason | None
    """Why the assistant stays out of the chat while this waits."""
    held_until: float | None
    """None while the hold lasts until the owner acts, which is only for a contact who asked for a person."""
    holding_id: int | None
    """The send that told the contact that we are checking."""
    raised_at: float
    state: CardState
    outdated: bool
    """The contact wrote again after the proposal was made."""
    send_id: int | None
    published: bool
    reminded: bool
    posted: bool
    changed: bool
    terms: Terms = NO_TERMS
    written_by: str | None = None
    pressed_by: str | None = None
    """The members of staff who wrote its proposal, and who sent, skipped or claimed it."""
    other: str = ""
    other_kind: OtherAnswer | None = None
    other_terms: Terms = NO_TERMS
    fact: str | None = None
    """What its answer could be published as. None until a model has been asked."""

    @property
    def is_waiting(self) -> bool:
        return self.state in (CardState.OPEN, CardState.CLAIMED)

    def hold_at(self, moment: float) -> NoReplyReason | None:
        return self.hold if self.held_until is None or moment < self.held_until else None

    @property
    def latest_draft(self) -> str:
        """With a redraft beside it, the proposal may be only an instruction."""
        return self.other if self.other_kind is OtherAnswer.REDRAFT and self.other else self.proposal

    @property
    def can_be_sent(self) -> bool:
        return self.is_waiting and bool(self.proposal) and not self.outdated


class Cards:
    def __init__(self, database: Database, clock: Clock, chats: Chats, outbox: Outbox) -> None:
        self._database = database
        self._clock = clock
        self._chats = chats
        self._outbox = outbox

    async def get(self, card_id: int) -> Card:
        if found := await self._select("id = ?", card_id):
            return found[0]
        raise DeskhandError(f"There is no card {card_id}")

    async def get_each(self, card_ids: Iterable[int]) -> dict[int, Card]:
        cards = await self._select("id IN (SELECT value FROM json_each(?))", json.dumps(list(card_ids)))
        return {card.id: card for card in cards}

    async def waiting_in(self, chat_id: int) -> Card | None:
        return next(iter(await self._select(f"chat_id = ? AND {_WAITING}", chat_id)), None)

    async def latest_in(self, chat_id: int) -> Card | None:
        return next(
            iter(await self._select("id = (SELECT max(id) FROM cards WHERE chat_id = ?)", chat_id)), None
        )

    async def pending(self) -> list[Card]:
        """The cards whose contact has had no answer yet, oldest first."""
        queued = "SELECT id FROM sends WHERE step != 'done' AND state = 'queued'"
        return await self._select(f"{_WAITING} OR ({_APPROVED} AND send_id IN ({queued}))")

    async def approved_since(self, moment: float) -> list[Card]:
        changed = "SELECT id FROM sends WHERE phone IN (SELECT phone FROM chats) AND changed_at >= ?"
        return await self._select(f"{_APPROVED} AND send_id IN ({changed})", moment)

    async def to_show(self, phone: str) -> list[Card]:
        """Bring the phone's cards up to date. Return those that are new or have changed."""
        await self.close_answered_by_order(phone)
        await self.ask_again(phone)
        return await self._select(f"changed = 1 AND {ON_PHONE}", phone)

    async def changed_in(self, chat_ids: set[int]) -> list[Card]:
        in_chats = "chat_id IN (SELECT value FROM json_each(?))"
        return await self._select(f"changed = 1 AND {in_chats}", json.dumps(list(chat_ids)))

    async def overdue(self, phone: str) -> list[Card]:
        since = self._clock.now() - REMIND_AFTER_SECONDS
        return await self._select(
            f"state = 'open' AND NOT reminded AND raised_at <= ? AND {ON_PHONE}", since, phone
        )

    async def showing(self, send_id: int) -> list[Card]:
        return await self._select("send_id = ? OR holding_id = ?", send_id, send_id)

    async def add(
        self,
        chat_id: int,
        first_message: int,
        last_message: int,
        *,
        reason: str = "",
        rule: NoReplyReason | None = None,
        proposal: str = "",
        owners_words: bool = False,
        hold: NoReplyReason | None = None,
        held_until: float | None = None,
        holding_id: int | None = None,
        terms: Terms = NO_TERMS,
    ) -> Card:
        """A hold that is taken over from an older card ends when it would have ended there."""
        now = self._clock.now()
        if hold and hold is not NoReplyReason.WANTS_PERSON:
            held_until = held_until or now + HOLD_SECONDS
        async with self._database.transaction():
            if old := await self.waiting_in(chat_id):
                await self._change(old, state=CardState.REPLACED)
                first_message = min(first_message, old.first_message)
                holding_id = holding_id or old.holding_id
                if not hold and old.hold_at(now):
                    hold, held_until = old.hold, old.held_until
            about = [chat_id, first_message, last_message, reason, rule]
            card_id = await self._database.insert(
                """INSERT INTO cards (chat_id, first_message, last_message, reason, rule, proposal,
                                      owners_words, hold, held_until, holding_id, raised_at, terms)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                [*about, proposal, owners_words, hold, held_until, holding_id, now, terms.stored()],
            )
            return await self.get(card_id)

    async def propose(self, chat_id: int, text: str, terms: Terms = NO_TERMS) -> Card:
        """Edit: put the owner's own words on a card, to be confirmed with Send."""
        text = sendable(text)
        async with self._database.transaction():
            chat, recent = await self._chats.find(chat_id), await self._chats.recent(chat_id, 3)
            # All that a direct chat has written may have been only relayed by the link.
            if not (recent or (chat and chat.kind is ChatKind.DIRECT)):
                raise DeskhandError(Sentence("That chat is no longer on record"))
            first, last = (recent[0].id, recent[-1].id) if recent else (0, 0)
            return await self.add(chat_id, first, last, proposal=text, owners_words=True, terms=terms)

    async def send(self, card_id: int) -> Card:
        """Queue the proposal, once. The outbox drops it if the chat turns out to have moved on."""
        async with self._database.transaction():
            card = await self.get(card_id)
            if not card.can_be_sent:
                return card
            chat = await self._chats.chat(card.chat_id)
            queued = await self._outbox.unfinished(chat.phone)
            same = [each for each in queued if (each.chat_id, each.text) == (chat.id, card.proposal)]
            send = next(iter(same), None) or await self._outbox.queue(
                chat,
                card.proposal,
                key=f"card:{card.id}",
                ordered_by=OrderedBy.OWNER,
                after_message=card.last_message,
            )
            await self._withdraw_holding_line(card)
            return await self._change(card, state=CardState.APPROVED, send_id=send.id)

    async def offer(self, card_id: int, kind: OtherAnswer, text: str, terms: Terms) -> None:
        """Show another answer on the card, unless the card has been closed meanwhile."""
        await self._close(card_id, other=text, other_kind=kind, other_terms=terms.stored())

    async def take_other(self, card: Card) -> Card:
        """Make the other answer the proposal. Send it in the same transaction."""
        terms = card.other_terms.stored()
        return await self._change(card, proposal=card.other, terms=terms, owners_words=False, other="")

    async def set_fact(self, card: Card, fact: str) -> Card:
        return await self._change(card, fact=fact)

    async def skip(self, card_id: int) -> Card:
        return await self._close(card_id, state=CardState.SKIPPED)

    async def claim(self, card_id: int) -> Card:
        """I'll handle it: the assistant stays out of the chat until the owner writes, for a day at most."""
        card, now = await self.get(card_id), self._clock.now()
        hold = card.hold_at(now) or NoReplyReason.OWNER_HANDLING
        return await self._close(
            card_id, state=CardState.CLAIMED, hold=hold, held_until=now + HOLD_SECONDS, raised_at=now
        )

    async def follow(self, card: Card, last_message: int, outdates: bool) -> None:
        """Extend a waiting card to its chat's latest message."""
        if last_message > card.last_message:
            outdates = outdates or await self._chats.changed_since(card.chat_id, card.last_message)
            await self._change(card, last_message=last_message, outdated=card.outdated or outdates)

    async def close_answered(self, chat_id: int, owners_message: int) -> None:
        overtaken = f"{_APPROVED} AND {_SEND_STATE} = 'superseded'"
        condition = f"chat_id = ? AND last_message < ? AND ({_WAITING} OR {overtaken})"
        for card in await self._select(condition, chat_id, owners_message):
            await self._change(card, state=CardState.ANSWERED)

    async def close_answered_by_order(self, phone: str) -> None:
        """The owner may also answer by telling the assistant to write to the chat."""
        answered = f"""EXISTS (SELECT 1 FROM sends WHERE chat_id = cards.chat_id AND ordered_by = 'owner'
            AND message_id > last_message AND coalesce(after_message >= last_message, 1)
            AND NOT {_IS_NO_ANSWER} AND NOT EXISTS (SELECT 1 FROM cards c WHERE c.send_id = sends.id))"""
        for card in await self._select(
            f"{_WAITING} AND NOT owners_words AND {answered} AND {ON_PHONE}", phone
        ):
            await self._change(card, state=CardState.ANSWERED)

    async def answers_to(self, card: Card) -> list[ChatMessage]:
        """What the owner wrote on the phone, or dictated, between the card and the contact's next message."""
        rows = await self._database.all(
            f"""SELECT * FROM chat_messages WHERE chat_id = :chat AND id > :last AND (author != 'deskhand'
                OR id IN (SELECT message_id FROM sends
                          WHERE chat_id = :chat AND ordered_by = 'owner' AND NOT {_IS_NO_ANSWER}))
                ORDER BY id""",
            {"chat": card.chat_id, "last": card.last_message},
        )
        return list(takewhile(lambda each: each.author is not Author.CONTACT, map(message_from, rows)))

    async def ask_again(self, phone: str) -> None:
        """Make a new card for each approved answer that could not be sent."""
        unsent = f"{_APPROVED} AND changed = 1 AND {_SEND_STATE} IN ('failed', 'expired', 'superseded')"
        for card in await self._select(f"{unsent} AND {ON_PHONE}", phone):
            await self._change(card, state=CardState.UNSENT)
            latest = await self._chats.recent(card.chat_id, 1)
            again = await self.add(
                card.chat_id,
                card.first_message,
                max([card.last_message, *(message.id for message in latest)]),
                rule=NoReplyReason.NOT_SENT,
                proposal=card.proposal,
                owners_words=card.owners_words,
                hold=card.hold,
                held_until=card.held_until,
                holding_id=card.holding_id,
                terms=card.terms,
            )
            outdated = await self._chats.changed_since(card.chat_id, card.last_message)
            await self._change(again, send_id=card.send_id, outdated=outdated, written_by=card.written_by)

    async def drafted_at(self, card: Card) -> float:
        """When its words were first proposed, or last warned about."""
        if card.rule is NoReplyReason.EARLIER_DAY and card.state is CardState.OPEN:
            return card.raised_at
        # A claim renews `raised_at`, so the time of the message that it answers is used then.
        [(moment,)] = await self._database.all(
            """SELECT min(iif(state = 'claimed', coalesce(
                   (SELECT seen_at FROM chat_messages WHERE id = last_message), raised_at), raised_at))
               FROM cards WHERE chat_id = ? AND first_message = ? AND proposal = ?""",
            [card.chat_id, card.first_message, card.proposal],
        )
        return float(moment)

    async def warn_of_earlier_day(self, card: Card) -> None:
        """The warning is a new card, so that a double tap cannot pass it."""
        again = await self.add(
            card.chat_id,
            card.first_message,
            card.last_message,
            reason=card.reason,
            rule=NoReplyReason.EARLIER_DAY,
            proposal=card.proposal,
            owners_words=card.owners_words,
            terms=card.terms,
        )
        await self._change(again, send_id=card.send_id, written_by=card.written_by)

    async def release_claims(self) -> None:
        """Take ended holds off their cards, so that the cards no longer show them."""
        ended = f"{_WAITING} AND hold IS NOT NULL AND held_until <= ?"
        for card in await self._select(ended, self._clock.now()):
            await self._change(card, hold=None)

    async def set_terms(self, card: Card, terms: Terms) -> Card:
        return await self._change(card, terms=terms.stored())

    async def sign(self, card: Card, **names: str) -> Card:
        """Set `written_by` or `pressed_by`."""
        return await self._change(card, **names)

    async def mark_published(self, card: Card) -> Card:
        return await self._change(card, published=True)

    async def mark_reminded(self, chat_id: int) -> None:
        await self._database.run("UPDATE cards SET reminded = 1 WHERE chat_id = ?", [chat_id])

    async def mark_shown(self, card: Card, posted: bool) -> None:
        await self._database.run("UPDATE cards SET changed = 0, posted = ? WHERE id = ?", [posted, card.id])

    async def _withdraw_holding_line(self, card: Card) -> None:
        """With the answer on its way, there is no sense in saying that we are checking."""
        if card.holding_id and (holding := await self._outbox.get(card.holding_id)).step is SendStep.WAITING:
            await self._outbox.finish(holding, SendState.SUPERSEDED)

    async def _close(self, card_id: int, **fields: object) -> Card:
        async with self._database.transaction():
            card = await self.get(card_id)
            return await self._change(card, **fields) if card.is_waiting else card

    async def _change(self, card: Card, **fields: object) -> Card:
        assignments = ", ".join(f"{name} = :{name}" for name in fields)
        await self._database.run(
            f"UPDATE cards SET changed = 1, {assignments} WHERE id = :id", fields | {"id": card.id}
        )
        return await self.get(card.id)

    async def _select(self, condition: str, *values: object) -> list[Card]:
        rows = await self._database.all(f"SELECT * FROM cards WHERE {condition} ORDER BY id", values)
        return [_card(row) for row in rows]


def _card(row: Row) -> Card:
    fields: dict[str, Any] = dict(row)
    fields |= {name: row[name] and NoReplyReason(row[name]) for name in ("rule", "hold")}
    fields["state"] = CardState(row["state"])
    fields["other_kind"] = row["other_kind"] and OtherAnswer(row["other_kind"])
    fields |= {name: terms_from(row[name]) for name in ("terms", "other_terms")}
    return Card(**fields)
