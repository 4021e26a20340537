"""A message's terms: the prices, order or booking that its words depend on, checked again before they go."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Literal

from pydantic import TypeAdapter

from agent.language import Language
from agent.store.database import Database
from gateway.shop.money import Bill, Line
from gateway.shop.records import Item


@dataclass(frozen=True)
class QuotedItem:
    id: str
    name: str
    price: Decimal
    quantity: Decimal = Decimal(1)


def quoted_in(bill: Bill) -> tuple[QuotedItem, ...]:
    return tuple(QuotedItem(each.item.id, each.item.name, each.price, each.quantity) for each in bill.lines)


def bill_of(items: Sequence[QuotedItem], currency: str) -> Bill:
    lines = tuple(
        Line.of(Item(each.name, each.price, id=each.id), each.quantity, each.price) for each in items
    )
    return Bill(lines, sum((line.amount for line in lines), Decimal(0)), currency)


@dataclass(frozen=True)
class BookingStep:
    action: Literal["confirm", "cancel", "tell", "remind"]
    """`confirm` names a hold. It and `cancel` are done when the words are queued, and then become `tell`."""
    id: int
    version: int


@dataclass(frozen=True)
class Terms:
    language: Language = "en"
    """The contact's."""
    currency: str = ""
    billed: tuple[QuotedItem, ...] = ()
    """The lines that code wrote."""
    has_total: bool = True
    words: str = ""
    """The model's words above those lines."""
    mentioned: tuple[QuotedItem, ...] = ()
    """The rows whose price is in the model's words."""
    prose: tuple[str, ...] = ()
    """The published lines that have an amount which is in the model's words."""
    accepts_order: int | None = None
    changes_order: int | None = None
    booking: BookingStep | None = None
    file: str = ""
    """The name of the published file that goes with the words."""

    @property
    def has_prices(self) -> bool:
        return bool(self.billed or self.mentioned or self.prose)

    @property
    def does_more_than_answer(self) -> bool:
        """Sending the words also settles an order or a booking, or sends a file."""
        return bool(self.accepts_order or self.changes_order or self.booking or self.file)

    @property
    def text(self) -> str:
        """The words, with the lines below them."""
        bill = bill_of(self.billed, self.currency)
        lines = bill.written(self.language, self.has_total) if self.billed else ""
        return f"{self.words}\n\n{lines}".strip()

    def stored(self) -> str | None:
        """None if there is nothing to check."""
        if self.has_prices or self.does_more_than_answer:
            return _adapter().dump_json(self, exclude_defaults=True).decode()
        return None


NO_TERMS = Terms()


@cache
def _adapter() -> TypeAdapter[Terms]:
    return TypeAdapter(Terms)


def terms_from(stored: str | None) -> Terms:
    return _adapter().validate_json(stored) if stored else NO_TERMS


class SendTerms:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(self, send_id: int, terms: Terms) -> None:
        if stored := terms.stored():
            await self._database.run("REPLACE INTO send_terms VALUES (?, ?)", [send_id, stored])

    async def of(self, send_id: int) -> Terms:
        row = await self._database.one("SELECT terms FROM send_terms WHERE send_id = ?", [send_id])
        return terms_from(row[0] if row else None)

    async def all(self, chat_id: int | None = None) -> dict[int, Terms]:
        """By send id, oldest first."""
        rows = await self._database.all(
            """SELECT send_id, terms FROM send_terms CROSS JOIN sends ON id = send_id
               WHERE coalesce(chat_id = ?, 1) ORDER BY send_id""",
            [chat_id],
        )
        return {send_id: terms_from(terms) for send_id, terms in rows}

    async def remove(self, send_id: int) -> None:
        await self._database.run("DELETE FROM send_terms WHERE send_id = ?", [send_id])
