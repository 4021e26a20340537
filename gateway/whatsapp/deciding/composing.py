"""From a model's choice to the message that would go: its words, checked, and the lines that code writes.

Everything here is a pure function of the thread, so `whatsapp try` and `eval` use it too.
"""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache

from agent.language import LANGUAGES, Language
from agent.system.errors import DeskhandError
from gateway.booking import wording
from gateway.figures.model import FigureKind
from gateway.figures.plain import sentences
from gateway.figures.scan import scan
from gateway.shop.money import BadOrder, Bill, bill_for, written
from gateway.text.codes import codes_in
from gateway.text.marks import one_line
from gateway.whatsapp.business.orders import summary_of
from gateway.whatsapp.deciding import guard, policy
from gateway.whatsapp.deciding.choices import (
    AnswerContact,
    AskOwner,
    Book,
    Leave,
    MoveBooking,
    OfferTimes,
    TakeOrder,
    TellOwner,
    ThreadChoice,
    Wanted,
)
from gateway.whatsapp.deciding.day_check import Timetable
from gateway.whatsapp.deciding.guard import confirms_booking
from gateway.whatsapp.deciding.policy import Situation
from gateway.whatsapp.deciding.published import ORDER_WORDS, read_prose, words_of
from gateway.whatsapp.deciding.thread_turn import Thread, Understood
from gateway.whatsapp.deciding.word_checks import repeats_note
from gateway.whatsapp.model import NO_TERMS, NoReplyReason, QuotedItem, Terms, quoted_in
from gateway.whatsapp.store.orders import Order, OrderState

MAX_QUANTITY = 500
"""More of one item is a slip, or a deal for the owner to make."""
_DETAILS_LENGTH = 300
_SAYS_TOTAL = re.compile(
    r"total|altogether|in all|comes? to|\border|pedido|encargo|encomenda|ao todo|\bsuman?\b", re.IGNORECASE
)
_MONEY_COLUMN = re.compile(r"(?i)total|amount|balance|due|price|pre[cç]i?o|valor|saldo|importe|monto")


@dataclass(frozen=True)
class Draft:
    text: str
    fault: NoReplyReason | None = None
    """Why it may not go by itself, whatever the mode."""
    terms: Terms = NO_TERMS


class Composer:
    """`facts` are the public facts as they are after the turn, which is what the guard goes by."""

    def __init__(self, thread: Thread, choice: ThreadChoice, facts: str) -> None:
        self._thread, self._shown, self._facts = thread, thread.shown, facts
        parts = (thread.shown.whole, thread.shown.picked, choice.found)
        self._items = {item.id: item for part in parts for item in part.items}
        self._passages = [passage.text for part in parts for passage in part.passages]
        self.language = _language_of(choice, thread)
        """The contact's."""

    def reason_against(self, draft: Draft, situation: Situation) -> NoReplyReason | None:
        thread, shown = self._thread, self._shown
        names = [item.name for item in self._items.values()]
        own = [*shown.context(str), *self._passages, *names] if thread.note else []
        return policy.reason_to_withhold(
            situation,
            draft.text,
            draft.fault,
            thread.note,
            "\n".join([self._facts, *own, thread.known_words]),
        )

    def answer(self, choice: AnswerContact) -> Draft:
        try:
            bill = self._bill(choice.items) if choice.items else None
        except BadOrder:
            return Draft("", NoReplyReason.ITEM)
        words = self._words(choice.text, bill) if choice.text or not bill else self.by_code("")
        words = replace(words, terms=replace(words.terms, file=choice.file))
        return self._with_bill(words, bill, choice.items)

    def proposal(self, choice: AskOwner) -> Draft:
        """The owner reads it first, so its words stay as they are. Its prices must still hold at the press.

        The card warns of what an owner would take for code's work: a price, or a booking that was not made.
        """
        try:
            bill = self._bill(choice.items) if choice.items else None
        except BadOrder:
            return Draft("", NoReplyReason.ITEM)
        text, warning = choice.proposal, None
        has_money = any(each.kind is FigureKind.MONEY for each in scan(text).figures)
        if self._misstates_booking(text):
            warning = NoReplyReason.UNCONFIRMED
        elif has_money and self._shown.has_prices:
            is_wrong = self._words(text, bill, may_repeat=True).fault is NoReplyReason.FIGURE
            warning = NoReplyReason.FIGURE if is_wrong else None
        return self._with_bill(Draft(text, warning, self._terms(text)), bill, choice.items)

    def holding_line(self, text: str) -> Draft:
        return self._words(text, may_repeat=True)

    def order(self, choice: TakeOrder) -> tuple[Order | None, Draft]:
        """The order, and its summary for the contact."""
        try:
            bill = self._bill(choice.items)
        except BadOrder:
            return None, Draft("", NoReplyReason.ITEM)
        details = one_line(choice.details, _DETAILS_LENGTH)
        checked = self._words(details, may_repeat=True)
        order = Order(
            lines=quoted_in(bill),
            currency=bill.currency,
            details=details,
            repeats_details=not checked.fault and checked.text == details and not checked.terms.has_prices,
            language=self.language,
        )
        summary = self.by_code(summary_of(order), choice.text)
        terms = replace(summary.terms, billed=order.lines)
        fault = NoReplyReason.LENGTH if len(summary.text) > guard.MAX_REPLY_LENGTH else None
        return order, Draft(summary.text, fault, terms)

    def offer(self, choice: OfferTimes) -> Draft:
        """Only times that are free are listed. If none is, the nearest that are."""
        openings = self._shown.openings
        assert openings
        try:
            service, minutes = openings.setup.service(choice.service)
            wanted = next(iter(choice.starts), None)
            starts = self.when_open(openings.free_among(service, choice.starts), minutes)
            starts = starts or self.when_open(openings.nearest(service, wanted), minutes)
        except DeskhandError:
            starts = []
        if not starts:
            return Draft("", NoReplyReason.BOOKING)
        return self.by_code(wording.offer(service, starts, self.language), choice.text)

    def when_open(self, starts: Sequence[datetime], minutes: int) -> list[datetime]:
        """The diary does not know of a fact such as "We close at 15:00 today"."""
        timetable = Timetable([read_prose(self._facts)], self._thread.now.date())
        return [start for start in starts if timetable.allows(start, timedelta(minutes=minutes))]

    def by_code(self, text: str, remark: str = "") -> Draft:
        """Code's text, after the model's remark. A remark that the guard stops is only left out."""
        words = self._words(remark, is_remark=True) if remark else None
        if not words or words.fault or len(words.text) + len(text) >= guard.MAX_REPLY_LENGTH:
            return Draft(text, None, self._terms(""))
        return replace(words, text=f"{words.text}\n\n{text}")

    def _bill(self, wanted: Sequence[Wanted]) -> Bill:
        """Only from the rows that the model was shown."""
        asked = [asdict(each) if each.quantity is not None else {"id": each.id} for each in wanted]
        bill = bill_for(asked, self._items, self._shown.currency)
        if any(line.quantity > MAX_QUANTITY for line in bill.lines):
            raise BadOrder(f"A quantity is at most {MAX_QUANTITY}.")
        return bill

    def _with_bill(self, words: Draft, bill: Bill | None, wanted: Sequence[Wanted]) -> Draft:
        if not bill:
            return words
        has_total = any(each.quantity is not None for each in wanted)
        terms = replace(words.terms, words=words.text, billed=quoted_in(bill), has_total=has_total)
        too_long = NoReplyReason.LENGTH if len(terms.text) > guard.MAX_REPLY_LENGTH else None
        return Draft(terms.text, words.fault or too_long, terms)

    def _words(
        self, text: str, bill: Bill | None = None, *, may_repeat: bool = False, is_remark: bool = False
    ) -> Draft:
        currency = self._shown.currency
        rows = [
            guard.PriceRow(
                each.name, each.price, f"{each.name}: {written(each.price, currency, self.language)}"
            )
            for each in self._items.values()
            if each.price is not None
        ]
        details = [each.description for each in self._items.values() if each.description]
        sources = guard.Sources(
            prose=[self._facts, "\n\n".join(self._passages)],
            rows=rows,
            currency=currency,
            computed=[] if is_remark else self._totals(text, bill),
            not_amounts=details if is_remark else [*details, *self._other_figures(bill)],
            contact=self._thread.contacts_words if may_repeat else (),
            question="\n".join(each.transcript or each.text for each in self._thread.new),
            today=self._thread.now.date(),
        )
        checked = guard.check(text, sources)
        fault = checked.violation or self._false_claim(checked.text)
        return Draft(checked.text, fault, self._terms(checked.text))

    def _totals(self, text: str, bill: Bill | None) -> list[str]:
        """The amounts that code vouches for. Each has a line with no item, to pass as no item's price."""
        bills = filter(None, [bill, *(order.bill for order in self._shown.orders)])
        lines = [
            f"Total: {b.total:f} {b.currency}" for b in bills if _is_given_as(_SAYS_TOTAL, b.total, text)
        ]
        for row in self._shown.rows or ():
            for column, cell in row.items():
                label = re.compile(f"{_SAYS_TOTAL.pattern}|{re.escape(column)}", re.IGNORECASE)
                is_money = _MONEY_COLUMN.search(column) or not cell.isdecimal()
                if is_money and any(_is_given_as(label, amount, text) for amount in _amounts_in(cell)):
                    lines.append(f"{column}: {cell}")
        return lines

    def _other_figures(self, bill: Bill | None) -> list[str]:
        shown = self._shown
        lines = [f"{column}: {cell}" for row in shown.rows or () for column, cell in row.items() if cell]
        for order in shown.orders:
            lines += [f"Order {order.id}", order.details if order.repeats_details else ""]
        for each in filter(None, [bill, *(order.bill for order in shown.orders)]):
            lines += [f"{line.quantity:f} {line.item.name}" for line in each.lines]
        if shown.openings:
            lines.append(shown.openings.text)
        return lines

    def _false_claim(self, text: str) -> NoReplyReason | None:
        if guard.confirms_payment(text):
            return NoReplyReason.PAYMENT
        is_false = self._misstates_order(text) or self._misstates_booking(text)
        return NoReplyReason.UNCONFIRMED if is_false else None

    def _misstates_order(self, text: str) -> bool:
        shown = self._shown
        # The owner's own rows may say anything of an order, so with those the words rest on the model.
        if shown.rows or not (shown.takes_orders or shown.rows is None):
            return False
        state = shown.orders[-1].state if shown.orders else None
        if guard.says_order_is_ready(text):
            return state is not OrderState.READY
        if state is not OrderState.ACCEPTED:
            return guard.confirms_order(text)
        ordered = words_of(scan(shown.orders[-1].items_text))
        others = words_of(scan(" ".join(item.name for item in self._items.values()))) - ordered - ORDER_WORDS
        adds_item = guard.confirms_order(text) and any(map(str.isalpha, others & words_of(scan(text))))
        return adds_item or guard.changes_order(text)

    def _misstates_booking(self, text: str) -> bool:
        if not (openings := self._shown.openings):
            return False
        is_expected = openings.own or self._shown.rows or self._shown.orders
        return guard.confirms_booking(text) or (guard.expects_them(text) and not is_expected)

    def _terms(self, text: str) -> Terms:
        """The rows and the published lines from which the text's amounts may have come."""
        terms = Terms(self.language, self._shown.currency)
        if not (amounts := _amounts_in(text)):
            return terms
        prose = "\n".join([self._thread.facts, self._facts, *self._passages]).splitlines()
        return replace(
            terms,
            mentioned=tuple(
                QuotedItem(item.id, item.name, item.price)
                for item in self._items.values()
                if item.price is not None and item.price in amounts
            ),
            prose=tuple(dict.fromkeys(line for line in prose if amounts & _amounts_in(line))),
        )


def _language_of(choice: ThreadChoice, thread: Thread) -> Language:
    named = choice.language.strip().lower()[:2]
    if named in LANGUAGES:
        return named
    said = [*thread.contacts_words, getattr(choice, "text", ""), getattr(choice, "proposal", "")]
    found = named or policy.language_of("\n".join(said), thread.language)
    return found if found in LANGUAGES else "en"


@lru_cache(2048)
def _amounts_in(text: str) -> frozenset[Decimal]:
    """A bare number counts too, since it may be a price."""
    figures = scan(text).figures
    money = {value for each in figures if each.kind is FigureKind.MONEY for value in each.values}
    numbers = {each.number for each in figures if each.kind is FigureKind.NUMBER}
    return frozenset(value for value in money | numbers if isinstance(value, Decimal))


def _is_given_as(label: re.Pattern[str], amount: Decimal, text: str) -> bool:
    """Otherwise "delivery is €9" would pass whenever the items come to €9."""
    having = [text[start:end] for start, end in sentences(text) if amount in _amounts_in(text[start:end])]
    return bool(having) and all(map(label.search, having))


_CODE_OR_SCAM = re.compile(
    r"\b(?:scam|phish|fraud|spam|suspici|imperson|estafa|timo\b|sospech|suplant|golp|suspeit|falso|fake"
    r"|code|c[oó]digo|otp\b|pin\b|password|contraseña|senha)",
    re.IGNORECASE,
)
_PAYMENT = re.compile(
    r"\b(?:receipt|payment|transfer|recibo|compro[bv]ante|comprovativo|justificante|pago|pagamento|pix\b)",
    re.IGNORECASE,
)


def as_allowed(choice: ThreadChoice, thread: Thread, understood: Understood) -> ThreadChoice:
    """The model's choice, less what it may not do by itself."""
    if isinstance(choice, TellOwner):
        said = [each.transcript or each.text for each in (*thread.earlier[-1:], *thread.new)]
        # A code in a photo, or a scam, shows only in what the model says of it.
        is_unsafe = understood.has_code or any(codes_in(said)) or _CODE_OR_SCAM.search(choice.summary)
        return replace(choice, acknowledgement="") if is_unsafe else choice
    if not understood.transcripts:
        return choice
    # A stored order or booking would show the transcript's content to later turns.
    match choice:
        case TakeOrder():
            ask = AskOwner(choice.details, items=choice.items, found=choice.found)
        case Book():
            ask = AskOwner(f"{choice.service}, {choice.start}")
        case MoveBooking():
            ask = AskOwner(choice.start)
        case AnswerContact() | AskOwner() | Leave():
            return choice
        case _:
            ask = AskOwner("")
    return replace(ask, holding_line=_passed_on(thread), language=choice.language)


def settled(choice: ThreadChoice | NoReplyReason, understood: Understood) -> frozenset[int]:
    """The attachments that no longer wait for the owner. A receipt does, whatever was said about it."""
    if not isinstance(choice, AnswerContact):
        return frozenset(understood.photos)
    return frozenset(understood.transcripts) if _PAYMENT.search(choice.text) else understood.ids


def composer_for(thread: Thread, choice: ThreadChoice, facts: str) -> Composer:
    if not thread.transcript:
        return Composer(thread, choice, facts)
    published = replace(thread.shown, orders=(), rows=None, openings=None)
    return _AfterTranscript(replace(thread, shown=published), choice, facts)


class _AfterTranscript(Composer):
    """A transcript may come from another chat's audio file. So the only thing that it can cause without the
    owner is an answer from what is published."""

    def answer(self, choice: AnswerContact) -> Draft:
        draft, thread = super().answer(choice), self._thread
        rows = [f"{each.name} {each.description}" for each in self._items.values()]
        known = "\n".join([self._facts, *self._passages, *rows, thread.known_words])
        goes_further = (
            repeats_note(choice.text, thread.transcript, known)
            or any(each.quantity not in (None, 1) for each in choice.items)
            or confirms_booking(choice.text)
        )
        return replace(draft, fault=draft.fault or NoReplyReason.TRANSCRIPT) if goes_further else draft

    def holding_line(self, text: str) -> Draft:
        """The model's line would say what the note was about, so code writes it."""
        return Draft(_passed_on(self._thread, text))


def _passed_on(thread: Thread, models_words: str = "") -> str:
    said = "\n".join([*thread.contacts_words, thread.transcript, models_words])
    return policy.holding_line(said, thread.language)
