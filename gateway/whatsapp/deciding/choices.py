"""The thread tools, what a thread must be shown to get each, and the choice that each one stands for.

A tool only notes what the model chose. docs/architecture.md lists the steps to add one.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import BeforeValidator, Field

from agent.bundled import prompt
from agent.system.errors import DeskhandError
from agent.tool import Effect, Output, Tool, tool, tools_of
from agent.turn import Context
from gateway.booking.openings import Openings
from gateway.shop.catalog import Catalog, Picked
from gateway.text.markdown import in_whatsapp_marks
from gateway.whatsapp.store.orders import Order

_DONE = Output("Done.", ends_turn=True)
NOTHING = Picked()
PICKED_BYTES = 2_400
FOUND_BYTES = 900
"""With the instructions and the tools, both together keep a call under 3,000 tokens."""


@dataclass(frozen=True, kw_only=True)
class Shown:
    """What one thread is shown of the business: prices, documents, the contact's records, and free time."""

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


@dataclass(frozen=True)
class Wanted:
    id: str
    quantity: float | None = None


@dataclass(frozen=True)
class _Choice:
    found: Picked = field(default=NOTHING, kw_only=True, repr=False)
    """What the model's one search showed it."""
    language: str = field(default="", kw_only=True)
    """The contact's, if the model named it."""


@dataclass(frozen=True)
class AnswerContact(_Choice):
    text: str
    items: tuple[Wanted, ...] = ()
    file: str = ""


@dataclass(frozen=True)
class AskOwner(_Choice):
    reason: str
    proposal: str = ""
    holding_line: str = ""
    wants_person: bool = False
    items: tuple[Wanted, ...] = ()
    proposal_if_no: str = ""


@dataclass(frozen=True)
class TellOwner(_Choice):
    summary: str
    urgent: bool
    acknowledgement: str = ""


@dataclass(frozen=True)
class Leave(_Choice):
    reason: str


@dataclass(frozen=True)
class TakeOrder(_Choice):
    items: tuple[Wanted, ...]
    details: str
    text: str = ""


@dataclass(frozen=True)
class OfferTimes(_Choice):
    service: str
    starts: tuple[str, ...]
    text: str = ""


@dataclass(frozen=True)
class Book(_Choice):
    service: str
    start: str
    text: str = ""


@dataclass(frozen=True)
class MoveBooking(_Choice):
    booking: int
    start: str
    text: str = ""


@dataclass(frozen=True)
class CancelBooking(_Choice):
    booking: int
    text: str = ""


BookingChange = Book | MoveBooking | CancelBooking
ThreadChoice = AnswerContact | AskOwner | TellOwner | Leave | TakeOrder | OfferTimes | BookingChange


def _as_one_text(value: object) -> object:
    """Not every provider takes an object with free keys, so the schema asks for text. Models send both."""
    if isinstance(value, dict):
        return "; ".join(f"{key}: {each}" for key, each in value.items() if each)
    return "; ".join(map(str, value)) if isinstance(value, list) else value


_Details = Annotated[str, BeforeValidator(_as_one_text)]
_Starts = Annotated[list[str], Field(max_length=20)]


def _for_contact(text: str | None) -> str:
    return in_whatsapp_marks((text or "").strip())


class Chosen:
    """One turn's tools, and what the model did with them."""

    def __init__(self, shown: Shown) -> None:
        self.shown = shown
        self.made: list[ThreadChoice] = []
        self.found: Picked | None = None

    def choose(self, choice: ThreadChoice) -> Output:
        self.made.append(replace(choice, found=self.found) if self.found else choice)
        return _DONE

    def tools(self) -> dict[str, Tool]:
        """A feature that is not set up adds none."""
        shown = self.shown
        offered: dict[type[_Tools], object] = {
            _Answering: True,
            _Pricing: shown.has_prices,
            _PricingWithFiles if shown.has_prices else _AnsweringWithFiles: shown.files,
            _Ordering: shown.takes_orders,
            _Searching: shown.search,
            _Booking: shown.openings,
            _Rebooking: shown.openings and shown.openings.own,
        }
        return tools_of(*(kind(self) for kind, is_offered in offered.items() if is_offered))


class _Tools:
    def __init__(self, chosen: Chosen) -> None:
        self._chosen = chosen
        self._choose = chosen.choose


class _Answering(_Tools):
    @tool(Effect.STEER)
    async def reply(self, context: Context, text: str) -> Output:
        """Answer the contact."""
        return self._choose(AnswerContact(_for_contact(text)))

    @tool(Effect.STEER)
    async def ask_owner(
        self,
        context: Context,
        reason: str,
        proposed_answer: str | None = None,
        answer_if_no: str | None = None,
        holding_line: str | None = None,
        wants_person: bool | None = None,
    ) -> Output:
        """Hand the decision to the owner.

        Args:
            reason: One line.
            proposed_answer: To the contact, in the owner's voice. Sent only if the owner approves.
            answer_if_no: For a yes-or-no question. proposed_answer is then the yes.
            holding_line: Sent to the contact now: you are checking with the owner.
            wants_person: They asked for a human.
        """
        proposal, holding = _for_contact(proposed_answer), _for_contact(holding_line)
        if_no = _for_contact(answer_if_no)
        return self._choose(AskOwner(reason, proposal, holding, bool(wants_person), (), if_no))

    @tool(Effect.STEER)
    async def tell_owner(
        self, context: Context, summary: str, urgent: bool | None = None, acknowledgement: str | None = None
    ) -> Output:
        """Pass news to the owner in one line.

        Args:
            acknowledgement: To the contact: you have passed it on. Never for a code or a scam.
        """
        return self._choose(TellOwner(summary, bool(urgent), _for_contact(acknowledgement)))

    @tool(Effect.STEER)
    async def leave(self, context: Context, reason: str | None = None) -> Output:
        """Do nothing."""
        return self._choose(Leave(reason or ""))


class _Pricing(_Tools):
    """With a price list, these take the place of the tools of the same name."""

    @tool(Effect.STEER)
    async def reply(self, context: Context, text: str, items: tuple[Wanted, ...] = ()) -> Output:
        """Answer the contact."""
        return self._choose(AnswerContact(_for_contact(text), items))

    @tool(Effect.STEER)
    async def ask_owner(
        self,
        context: Context,
        reason: str,
        proposed_answer: str | None = None,
        answer_if_no: str | None = None,
        holding_line: str | None = None,
        wants_person: bool | None = None,
        items: tuple[Wanted, ...] = (),
    ) -> Output:
        """Hand the decision to the owner.

        Args:
            reason: One line.
            proposed_answer: To the contact, in the owner's voice. Sent only if the owner approves.
            answer_if_no: For a yes-or-no question. proposed_answer is then the yes.
            holding_line: Sent to the contact now: you are checking with the owner.
            wants_person: They asked for a human.
            items: For the proposed answer.
        """
        proposal, holding = _for_contact(proposed_answer), _for_contact(holding_line)
        if_no = _for_contact(answer_if_no)
        return self._choose(AskOwner(reason, proposal, holding, bool(wants_person), items, if_no))


class _AnsweringWithFiles(_Tools):
    @tool(Effect.STEER)
    async def reply(self, context: Context, text: str, file: str | None = None) -> Output:
        """Answer the contact, with one of the listed files if they ask for it."""
        return self._choose(AnswerContact(_for_contact(text), file=_listed(file, self._chosen.shown)))


class _PricingWithFiles(_Tools):
    @tool(Effect.STEER)
    async def reply(
        self, context: Context, text: str, items: tuple[Wanted, ...] = (), file: str | None = None
    ) -> Output:
        """Answer the contact, with one of the listed files if they ask for it."""
        return self._choose(AnswerContact(_for_contact(text), items, _listed(file, self._chosen.shown)))


def _listed(file: str | None, shown: Shown) -> str:
    if file and file not in shown.files:
        raise DeskhandError(f"There is no such file. The files are: {', '.join(shown.files)}")
    return file or ""


class _Ordering(_Tools):
    _has_reminded = False

    @tool(Effect.STEER)
    async def take_order(
        self,
        context: Context,
        items: tuple[Wanted, ...],
        details: _Details = "",
        language: str = "",
        text: str = "",
    ) -> Output:
        """Pass a whole order to the owner."""
        if (asked := self._chosen.shown.order_details) and not (details.strip() or self._has_reminded):
            self._has_reminded = True
            raise DeskhandError(f"An order needs: {', '.join(asked)}. Use reply to ask for what is missing.")
        return self._choose(TakeOrder(items, details, _for_contact(text), language=language))


class _Searching(_Tools):
    @tool(Effect.STEER)
    async def search(self, context: Context, words: str) -> Output:
        """Look once for rows and passages that are not shown. Use the list's own language."""
        chosen = self._chosen
        if chosen.found is not None or not chosen.shown.search:
            raise DeskhandError("You have searched already. Choose now.")
        chosen.found = await chosen.shown.search(words)
        return Output(chosen.found.text or "Nothing matches.")


class _Booking(_Tools):
    @tool(Effect.STEER)
    async def offer_times(
        self, context: Context, service: str, starts: _Starts, language: str = "", text: str = ""
    ) -> Output:
        """List free times for the contact to choose from."""
        return self._choose(OfferTimes(service, tuple(starts), _for_contact(text), language=language))

    @tool(Effect.STEER)
    async def book(
        self, context: Context, service: str, start: str, language: str = "", text: str = ""
    ) -> Output:
        """Book the time that the contact asked for."""
        return self._choose(Book(service, start, _for_contact(text), language=language))


class _Rebooking(_Tools):
    @tool(Effect.STEER)
    async def move_booking(
        self, context: Context, booking: int, start: str, language: str = "", text: str = ""
    ) -> Output:
        """Move one of their bookings to another time."""
        return self._choose(MoveBooking(booking, start, _for_contact(text), language=language))

    @tool(Effect.STEER)
    async def cancel_booking(
        self, context: Context, booking: int, language: str = "", text: str = ""
    ) -> Output:
        """Cancel one of their bookings."""
        return self._choose(CancelBooking(booking, _for_contact(text), language=language))
