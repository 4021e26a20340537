"""Customers' orders, and what is known of a contact for certain: their number and their language."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any

from agent.language import Language
from agent.store.database import Database, Row
from agent.system.clock import Clock
from gateway.phone.notifications import Notification, tag_of
from gateway.shop.money import Bill
from gateway.whatsapp.model import Chat, QuotedItem, bill_of


class OrderState(StrEnum):
    OPEN = "open"
    """It waits for the owner. A chat has at most one order that is open or changing."""
    CHANGING = "changing"
    """The owner has proposed a change, and it waits for the customer."""
    ACCEPTED = "accepted"
    READY = "ready"
    DECLINED = "declined"
    CLOSED = "closed"
    """The owner answered it on the phone instead."""
    CANCELLED = "cancelled"


@dataclass(frozen=True, kw_only=True)
class Order:
    id: int = 0
    chat_id: int = 0
    state: OrderState = OrderState.OPEN
    lines: tuple[QuotedItem, ...]
    currency: str
    details: str
    """The model's words, such as the name and the day."""
    repeats_details: bool
    """Whether they passed the guard, and so may be said to the customer."""
    language: Language
    card_id: int | None = None
    changed_at: float = 0
    accepted_at: float | None = None

    @property
    def bill(self) -> Bill:
        return bill_of(self.lines, self.currency)

    @property
    def items_text(self) -> str:
        return ", ".join(f"{each.quantity.normalize():f} × {each.name}" for each in self.lines)


class Orders:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def get(self, order_id: int) -> Order | None:
        # As text, since SQLite cannot take a number of more than 64 bits.
        return next(iter(await self._select("id = ?", str(order_id))), None)

    async def unsettled_in(self, chat_id: int) -> Order | None:
        return next(iter(await self._select("chat_id = ? AND state IN ('open', 'changing')", chat_id)), None)

    async def of_chat(self, chat_id: int | None) -> list[Order]:
        """Oldest first. None means every chat."""
        return await (self._select("chat_id = ?", chat_id) if chat_id else self._select("1"))

    async def accepted(self) -> list[Order]:
        """Oldest first, whatever has become of them since."""
        return await self._select("accepted_at IS NOT NULL")

    async def to_make(self) -> list[Order]:
        """Those that are accepted and not ready, oldest first."""
        return await self._select("accepted_at IS NOT NULL AND state = 'accepted'")

    async def latest_finished(self, most: int) -> list[Order]:
        """Those that were accepted and are no longer to be made, newest first."""
        finished = "SELECT id FROM orders WHERE accepted_at IS NOT NULL AND state != 'accepted'"
        return (await self._select(f"id IN ({finished} ORDER BY id DESC LIMIT ?)", most))[::-1]

    async def put(self, order: Order) -> Order:
        """It takes the place, and the number, of its chat's unsettled order."""
        old = await self.unsettled_in(order.chat_id)
        fields = asdict(order) | {"id": old.id if old else None, "changed_at": self._clock.now()}
        fields["lines"] = json.dumps(fields["lines"], ensure_ascii=False, default=str)
        [row] = await self._database.all(
            f"REPLACE INTO orders ({', '.join(fields)}) VALUES (:{', :'.join(fields)}) RETURNING *", fields
        )
        return _order(row)

    async def set_state(self, order: Order, state: OrderState) -> None:
        now = self._clock.now()
        accepted_at = {OrderState.ACCEPTED: now, OrderState.OPEN: None}.get(state, order.accepted_at)
        await self._database.run(
            "UPDATE orders SET state = ?, changed_at = ?, accepted_at = ? WHERE id = ?",
            [state, now, accepted_at, order.id],
        )

    async def set_card(self, order: Order, card_id: int) -> None:
        await self._database.run("UPDATE orders SET card_id = ? WHERE id = ?", [card_id, order.id])

    async def _select(self, condition: str, *values: object) -> list[Order]:
        rows = await self._database.all(f"SELECT * FROM orders WHERE {condition} ORDER BY id", values)
        return [_order(row) for row in rows]


def _order(row: Row) -> Order:
    fields: dict[str, Any] = dict(row)
    lines: Sequence[dict[str, str]] = json.loads(row["lines"])
    fields["lines"] = tuple(
        QuotedItem(each["id"], each["name"], Decimal(each["price"]), Decimal(each["quantity"]))
        for each in lines
    )
    fields["state"] = OrderState(row["state"])
    return Order(**fields)


@dataclass(frozen=True)
class Proof:
    """From a chat's own notification. If the jid is an @lid, the tag may still be the hash of a number."""

    jid: str
    tag: str


def customer_key(chat_id: int) -> str:
    """Bookings belong to the chat, whatever its title."""
    return f"chat:{chat_id}"


def chat_id_of(customer: str | None) -> int:
    return int((customer or "0").removeprefix("chat:"))


class Contacts:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def note_proof(self, chat: Chat, notification: Notification | None) -> None:
        """Only for a notification that can belong to no other chat."""
        if notification and notification.direct and notification.tag and notification.jid == chat.jid:
            await self._database.run(
                """INSERT INTO contacts (chat_id, jid, tag) VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET jid = ?2, tag = ?3 WHERE jid IS NOT ?2 OR tag IS NOT ?3""",
                [chat.id, chat.jid, notification.tag],
            )

    async def proof_of(self, chat_id: int | None) -> Proof | None:
        row = await self._database.one(
            """SELECT chats.jid, tag FROM contacts JOIN chats ON id = chat_id AND chats.jid = contacts.jid
               WHERE chat_id = ?""",
            [chat_id],
        )
        return Proof(*row) if row else await self._proof_by_key(chat_id)

    async def _proof_by_key(self, chat_id: int | None) -> Proof | None:
        """A chat whose messages are stored from its notifications is known by their tag."""
        row = await self._database.one(
            "SELECT coalesce(jid, ''), key FROM notified_chats JOIN chats ON id = chat_id WHERE chat_id = ?",
            [chat_id],
        )
        if not row:
            return None
        jid, tag = row
        return Proof(jid, tag) if not jid or jid.endswith("@lid") or tag_of(jid) == tag else None

    async def note_language(self, chat_id: int, language: Language) -> None:
        await self._database.run(
            """INSERT INTO contacts (chat_id, language) VALUES (?1, ?2)
               ON CONFLICT DO UPDATE SET language = ?2""",
            [chat_id, language],
        )

    async def language_of(self, chat_id: int) -> Language | None:
        row = await self._database.one("SELECT language FROM contacts WHERE chat_id = ?", [chat_id])
        return row[0] if row else None
