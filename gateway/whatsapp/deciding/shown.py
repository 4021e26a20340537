"""What one thread is shown of the business: prices, documents, the contact's own records, and free time."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from agent.bundled import prompt
from gateway.booking.openings import Openings
from gateway.shop.catalog import Catalog, Picked
from gateway.whatsapp.store.orders import Order

NOTHING = Picked()
PICKED_BYTES = 2_400
FOUND_BYTES = 900
"""With the instructions and the tools, both together keep a call under 3,000 tokens."""


@dataclass(frozen=True, kw_only=True)
class Shown:
    whole: Picked = NOTHING
    """The same for every chat."""
    picked: Picked = NOTHING
    """For this thread, from what is too large to show whole."""
    search: Callable[[str], Awaitable[Picked]] | None = None
    has_prices: bool = False
    currency: str = ""
    order_details: Sequence[str] | None = None
    """What the owner needs with an order. None if they take no orders."""
    orders: Sequence[Order] = ()
    rows: Sequence[Mapping[str, str]] | None = ()
    """The contact's own, from the private sheet. None if there is a sheet and their number is not proved."""
    openings: Openings | None = None
    files: Sequence[str] = ()
    """The published photos and PDFs, if they can be sent to this chat."""

    @classmethod
    async def of(
        cls,
        catalog: Catalog,
        messages: Sequence[str],
        order_details: Sequence[str] | None,
        keep: Iterable[str] = (),
    ) -> "Shown":
        """What any contact may be shown. `messages` are the thread's, oldest first."""

        async def search(words: str) -> Picked:
            return await catalog.pick([words], size=FOUND_BYTES)

        return cls(
            whole=catalog.whole,
            picked=NOTHING if catalog.is_whole else await catalog.pick(messages, keep, PICKED_BYTES),
            search=None if catalog.is_whole else search,
            has_prices=bool(catalog.items),
            currency=catalog.currency,
            order_details=order_details,
        )

    @property
    def takes_orders(self) -> bool:
        return self.has_prices and self.order_details is not None

    def instructions(self) -> list[str]:
        """For the system prompt, and the same for every chat."""
        needed = ", ".join(self.order_details or ()) or "nothing"
        parts = {
            "prices": self.has_prices,
            "orders": self.takes_orders,
            "bookings": self.openings,
            "written_by_code": self.takes_orders or self.openings,
        }
        texts = [prompt(f"channels/whatsapp_{name}") for name, applies in parts.items() if applies]
        return [text.replace("{details}", needed) for text in texts]

    def context(self, literal: Callable[[str], str]) -> list[str]:
        """For this thread alone. `literal` quotes text that a contact may have chosen."""
        lines = [self.picked.text, self.openings.text if self.openings else ""]
        if self.files:
            lines.append(f"Files that reply can send: {', '.join(map(literal, self.files))}")
        for order in self.orders:
            state = _ORDER_STATES.get(order.state, order.state)
            items = f"{order.items_text} ({', '.join(each.id for each in order.lines)})"
            total = f"total {order.bill.total:f} {order.currency}".strip()
            lines.append(f"Their order #{order.id} ({state}): {items}; {total}; {literal(order.details)}")
        if self.rows is None:
            lines.append("You cannot see the owner's records of this contact. If they ask, use ask_owner.")
        elif self.rows:
            lines.append("The owner's records of this contact, which you may tell them:")
            lines += [literal("; ".join(f"{k}: {v}" for k, v in row.items() if v)) for row in self.rows]
        return list(filter(None, lines))


_ORDER_STATES = {
    "open": "the owner has yet to accept it",
    "changing": "the owner proposed a change: once they agree, take the order again",
    "accepted": "accepted, not ready yet",
    "closed": "the owner answered it in person",
}
