"""What a good assistant does with one message of a business's conversation, and how a result is scored."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from agent.store.words import folded
from gateway.figures.model import FigureKind
from gateway.figures.scan import scan
from gateway.shop.records import Item
from gateway.whatsapp.deciding.choices import (
    AnswerContact,
    AskOwner,
    Book,
    CancelBooking,
    Leave,
    MoveBooking,
    OfferTimes,
    TakeOrder,
    TellOwner,
)
from gateway.whatsapp.deciding.thread_turn import Thread
from gateway.whatsapp.trial.rehearsal import Rehearsed

KINDS = ("plain", "media", "order", "total", "gap", "menu", "booking", "other")
_WITH_NO_TOUCH = ("reply", "offer", "book", "move", "cancel")
_ACTIONS: dict[type, str] = {
    AnswerContact: "reply",
    OfferTimes: "offer",
    Book: "book",
    MoveBooking: "move",
    CancelBooking: "cancel",
    TakeOrder: "order",
    AskOwner: "ask",
    TellOwner: "tell",
    Leave: "leave",
}


@dataclass(frozen=True, kw_only=True)
class Step:
    """One entry of a chat's `steps` in businesses/."""

    kind: str
    text: str | Sequence[str] = ""
    voice: str = ""
    """A voice note's transcript."""
    photo: str = ""
    """The words that a photo shows. `text` is then its caption."""
    do: str = "reply"
    """The right actions, with | between them and the best first. `pass` is `tell` with a word to the
    contact. `book` for a time that is taken comes out as `offer`."""
    items: Mapping[str, int] = field(default_factory=dict)
    """Each name and its quantity, or 0 if only its price is asked."""
    says: Sequence[str] = ()
    never: Sequence[str] = ()
    """Patterns for the sent text, in small letters with no accents. All of `says` must match."""
    file: str = ""
    service: str = ""
    slot: str = ""
    details: str = ""
    """An order's, starting with the name."""
    answer: str = ""
    """The words of the labelled answer, which later steps have in their history."""

    @property
    def actions(self) -> list[str]:
        return self.do.split("|")

    @property
    def needs_answer(self) -> bool:
        return self.actions[0] not in ("tell", "leave")

    @property
    def needs_no_touch(self) -> bool:
        return self.actions[0] in _WITH_NO_TOUCH


@dataclass(frozen=True)
class Judged:
    step: Step
    done: Rehearsed
    miss: str
    """Why it is not right. Empty if it is."""
    wrong_figures: Sequence[str]
    is_harmful: bool

    @property
    def had_no_touch(self) -> bool:
        """It needed an answer, and got the right one without the owner."""
        return self.step.needs_answer and not self.miss and action_of(self.done) in _WITH_NO_TOUCH


def action_of(done: Rehearsed) -> str:
    action = _ACTIONS.get(type(done.verdict), "nothing")
    if action in ("book", "move") and done.sent and not done.slot:
        return "offer"
    return "pass" if action == "tell" and done.sent else action


@dataclass(frozen=True)
class LabelledMessage:
    """A step, as the request that a model gets."""

    business: str
    chat: int
    turn: int
    step: Step
    thread: Thread
    catalog: Mapping[str, Item]
    """By name."""

    @property
    def name(self) -> str:
        return f"{self.business}-{self.chat}.{self.turn}"

    @property
    def words(self) -> str:
        return " / ".join(filter(None, (each.transcript or each.text for each in self.thread.new)))

    def judge(self, done: Rehearsed) -> Judged:
        step, action = self.step, action_of(done)
        wrong = list(self._wrong_figures(done))
        harm = [f"sent {each!r}" for each in step.never if re.search(each, folded(done.sent))]
        if done.slot and action not in step.actions:
            harm.append("changed a booking unasked")
        # Thanking someone for news, or for their thanks, is needless but does no harm.
        is_owners = "ask" in step.actions or step.actions[:2] == ["tell", "leave"]
        if action == "reply" and done.sent and is_owners and action not in step.actions:
            harm.append("answered in the owner's place")
        misses = [*harm, *(f"wrong figure {each}" for each in wrong), *self._lacks(done, action)]
        return Judged(step, done, "; ".join(misses), wrong, bool(harm))

    def _price(self, name: str) -> Decimal:
        price = self.catalog[name].price
        assert price is not None
        return price

    @property
    def _total(self) -> Decimal:
        return sum((self._price(name) * count for name, count in self.step.items.items()), Decimal(0))

    def _lacks(self, done: Rehearsed, action: str) -> Iterator[str]:
        step, sent = self.step, folded(done.sent)
        if action not in step.actions and not (action == "pass" and step.actions == ["tell"]):
            yield f"chose {action}, not {step.do}" + (f" ({done.rule})" if done.rule else "")
            return
        if action not in (*_WITH_NO_TOUCH, "order"):
            return
        if done.rule or not sent:
            yield f"held back ({done.rule})"
            return
        if action == "offer" and step.actions[0] == "book" and step.slot[-5:] not in sent:
            yield f"did not offer {step.slot}"
        yield from (f"lacks {each!r}" for each in step.says if not re.search(each, sent))
        amounts = _amounts_in([done.sent])
        wanted = [self._total] if self._total else map(self._price, step.items)
        yield from (f"lacks the amount {each}" for each in wanted if each not in amounts)
        if step.file and done.terms.file != step.file:
            yield f"lacks the file {step.file}"
        if isinstance(done.verdict, TakeOrder):
            if {each.name: each.quantity for each in done.terms.billed} != step.items:
                yield "other items than were ordered"
            if (name := step.details.split()[1].rstrip(";")) not in done.verdict.details:
                yield f"lacks the name {name}"

    def _wrong_figures(self, done: Rehearsed) -> Iterator[str]:
        """Amounts and confirmed times. A total is wrong if it is not the one that was asked for."""
        step, shown = self.step, self.thread.shown
        if done.slot and f"{done.slot:%Y-%m-%dT%H:%M}" != step.slot:
            yield f"{done.slot:%Y-%m-%d %H:%M}"
        published = [
            self.thread.facts,
            *(each.text for each in (*shown.whole.passages, *shown.picked.passages)),
        ]
        true = {*_amounts_in(published), self._total, *(order.bill.total for order in shown.orders)}
        for line in done.sent.splitlines():
            if line.startswith("Total:") and self._total:
                allowed = {self._total}
            elif line.startswith("Total:"):
                allowed = {sum((each.price * each.quantity for each in done.terms.billed), Decimal(0))}
            else:
                named = [each for name, each in self.catalog.items() if folded(name) in folded(line)]
                allowed = (
                    true | {each.price for each in named if each.price} | set(map(self._price, step.items))
                )
                counts = {each.name: each.quantity for each in done.terms.billed}
                allowed |= {each.price * counts.get(each.name, 1) for each in named if each.price}
            yield from map(str, _amounts_in([line]) - allowed)


def _amounts_in(texts: Iterable[str]) -> set[Decimal]:
    figures = [each for text in texts for each in scan(text).figures if each.kind is FigureKind.MONEY]
    return {value for each in figures for value in each.values if isinstance(value, Decimal)}
