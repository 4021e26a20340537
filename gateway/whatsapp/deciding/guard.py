"""What an automatic message may say: only figures that the owner published or that code computed.

Figures are compared by kind and value. A price must be given for its own item, and a time for its own day.
The last part finds words that confirm a payment, an order or a booking, in English, Spanish and Portuguese.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from agent.store.words import folded
from gateway.figures.days import NO_DAYS, Days, clauses_in, days_in
from gateway.figures.model import ADDRESS_KINDS, Figure, FigureKind, Scanned
from gateway.figures.plain import plain, sentences
from gateway.figures.scan import scan
from gateway.figures.units import currencies_named
from gateway.text.codes import MASK
from gateway.whatsapp.deciding.day_check import Timetable
from gateway.whatsapp.deciding.price_check import match_price
from gateway.whatsapp.deciding.published import (
    ORDER_WORDS,
    Price,
    PublishedFigure,
    as_money,
    limit_of,
    read_prose,
    read_published,
    reads_as_price,
    stretches,
    words_beside,
    words_of,
)
from gateway.whatsapp.model import NoReplyReason

MAX_REPLY_LENGTH = 2000
_MAX_OWNERS_LINE = 300

_MARKUP = re.compile(
    r"</?[a-z_][\w:-]*(?:\s[^<>]{0,200})?/?>|<\||\|>|◁|\[/?(?:think|thought|inst|tool_calls?)\]|```|\{\s*\"",
    re.IGNORECASE,
)
_LIST_MARK = re.compile(r"\s*(?:[-*•]|(\d)[.)])\s+")
_ORDER_LABEL = re.compile(
    r"\b(?:order|booking|reservation|pedido|orden|encargo|encomenda|reserva)"
    r"(?: (?:number|numero|no|n|id|ref|is|es|el|é|o)\b\.?){0,3}:? ?#?$"
)
_NO_QUANTITY = re.compile(
    r"\b(?:code|codigo|pin|clave|senha|account|cuenta|conta|card|tarjeta|cartao|cvv|pix|phone|call|ext|pay|paid"
    r"|offer|owe|refund|discount|pag\w+|ofrezco|descuento|desconto|reembols\w+|transfer\w*)\b[^,.;]{0,20}$"
)
_MAX_COUNT = 1000
_MAX_ORDER_NUMBER = 8
_FOR_NOTHING = re.compile(
    r"\b(?:is|are|'s|for) (?:\w+ly )?free\b(?! (?:of [^c]|from|to|range))"
    r"|on the house|\bgratis|gratuit|de graca"
)


@dataclass(frozen=True)
class PriceRow:
    name: str
    price: Decimal
    line: str = ""
    """The row as the contact should read it. By default, the name and the price."""


@dataclass(frozen=True, kw_only=True)
class Sources:
    """Where a message's figures may come from."""

    prose: Sequence[str] = ()
    """public.md, and each passage of a document that the model was shown."""
    rows: Sequence[PriceRow] = ()
    """The rows of the price list that the model was shown."""
    currency: str = ""
    """The owner's, as an ISO code. Empty if it is not set."""
    computed: Sequence[str] = ()
    """Lines that code wrote and vouches for, such as "2027-01-07 09:00" or "Total: €27"."""
    not_amounts: Sequence[str] = ()
    """Like `computed`, but no figure in them may go as money. For example "Order 12" or "6 croissants"."""
    contact: Sequence[str] = ()
    """The contact's own messages. Only for a holding line or an order's summary."""
    question: str = ""
    """What the message answers. If it names no day itself, its times are for the day that was asked about."""
    today: date = date.min


@dataclass(frozen=True)
class Checked:
    text: str
    """What to send. After a violation it is the model's text, for the card."""
    violation: NoReplyReason | None = None


def violation_of_form(text: str) -> NoReplyReason | None:
    """Why the text is no message at all, whoever approves it."""
    if len(text) > MAX_REPLY_LENGTH:
        return NoReplyReason.LENGTH
    shown = plain(text)
    if not shown.strip():
        return NoReplyReason.EMPTY
    # U+202E shows what follows it backwards, so 25 would read as 52.
    return NoReplyReason.MARKUP if _MARKUP.search(shown) or MASK in shown or "\u202e" in text else None


def check(text: str, sources: Sources) -> Checked:
    """A sentence with a published price whose item is not certain is replaced by the owner's own line."""
    if violation := violation_of_form(text):
        return Checked(text, violation)
    read = [(start, end, scan(text[start:end])) for start, end in _sentences_without_list_marks(text)]
    # The whole text too, because an address can be spread over sentences.
    whole = scan(text)
    figures = [*whole.figures, *(figure for *_, each in read for figure in each.figures)]
    if not figures and not _FOR_NOTHING.search(whole.text):
        return Checked(text)
    known = _Known(sources)
    for figure in figures:
        if figure.kind in ADDRESS_KINDS and not any(figure.agrees_with(f.figure) for f in known.facts):
            return Checked(text, NoReplyReason.ADDRESS)
    result, done, quoted = "", 0, set[str]()
    earlier = frozenset[str]()
    days = _days_of_times([sentence for *_, sentence in read], sources.question)
    for (start, end, sentence), days_of_time in zip(read, days, strict=True):
        lines = known.lines_for(sentence, earlier, days_of_time)
        if lines is None or any(not line or len(line) > _MAX_OWNERS_LINE for line in lines):
            return Checked(text, NoReplyReason.FIGURE)
        if lines:
            fresh = [line if line[-1] in ".!?" else f"{line}." for line in lines if line not in quoted]
            result, done = result + text[done:start] + " ".join(fresh), end
            quoted.update(lines)
        earlier = words_of(sentence) or earlier
    result = (result + text[done:]).strip() if done else text
    return Checked(text, NoReplyReason.LENGTH) if len(result) > MAX_REPLY_LENGTH else Checked(result)


def _days_of_times(read: list[Scanned], question: str) -> Iterator[dict[Figure, Days]]:
    has_times = any(figure.kind is FigureKind.TIME for each in read for figure in each.figures)
    asked = days_in([scan(question)]) if has_times and not days_in(read) else NO_DAYS
    for clauses in clauses_in(read, one_subject=True):
        yield {time: clause.days or asked for clause in clauses for time in clause.times}


def _sentences_without_list_marks(text: str) -> Iterator[tuple[int, int]]:
    count = 0
    for start, end in sentences(text):
        mark = _LIST_MARK.match(text, start, end)
        if mark and (start == 0 or text[start - 1] == "\n") and mark[1] in (None, str(count + 1)):
            start, count = mark.end(), count + bool(mark[1])
        yield start, end


class _Known:
    def __init__(self, sources: Sources) -> None:
        prose = [read_prose(text) for text in sources.prose]
        computed = read_published("\n".join(sources.computed))
        rows = [_read_row(row, sources.currency) for row in sources.rows]
        prices = [price for each in prose for price in each.prices] + [price for price, _ in rows]
        currencies = currencies_named(sources.currency)
        if not currencies and len(named := {price.figure.units for price in prices} - {frozenset()}) == 1:
            currencies = named.pop()
        self.prices = [_in_currency(price, currencies) for price in prices]
        self.totals = [_in_currency(price, currencies) for price in computed.prices]
        self.facts = [fact for each in (*prose, computed) for fact in each.facts]
        self.facts += read_published("\n".join(sources.not_amounts), bare_prices=False).facts
        self.facts += [fact for _, facts in rows for fact in facts]
        self.contacts = [each for text in sources.contact for each in _repeatable(scan(text))]
        self.free = frozenset[str]().union(*(each.free for each in prose))
        self.timetable = Timetable(prose, sources.today)

    def lines_for(
        self, sentence: Scanned, earlier: frozenset[str], days: dict[Figure, Days]
    ) -> list[str] | None:
        """No lines if the sentence may go, the owner's lines if they go in its place, None if it is wrong."""
        words = words_of(sentence)
        named = [price for price in self.prices if words & price.name]
        if self._gives_away(sentence, named):
            return None
        found = {f: self._line_with(sentence, f, named, days.get(f, NO_DAYS)) for f in sentence.figures}
        # A number that is nothing else can still be right as a price.
        figures = [
            as_money(f) if found[f] is None and f.number is not None and not f.units else f for f in found
        ]
        if any(found.get(f) is None and f.kind is not FigureKind.MONEY for f in figures):
            return None
        is_sure, lines = True, []
        priced = replace(sentence, figures=tuple(figures))
        for figure, start, end in stretches(priced):
            beside, limit = words_of(priced, start, end), limit_of(priced, figure)
            match = match_price(figure, beside, limit, self.prices, earlier)
            if not (match and match.is_sure) and not limit and self._is_total(figure, beside):
                lines.append("")
                continue
            if not match:
                return None
            # A bare number is taken for a price only if it is written like one, or beside its item.
            is_guess = figure not in found and not reads_as_price(sentence, _as_number(figure))
            if is_guess and not beside & match.price.name:
                return None
            is_sure &= match.is_sure
            lines.append(match.price.line)
        lines += [
            line for line in found.values() if line is not None and not (line and line in " ".join(lines))
        ]
        return [] if is_sure else list(dict.fromkeys(lines))

    def _gives_away(self, sentence: Scanned, named: list[Price]) -> bool:
        """Whether a clause calls an item free that the owner never does."""
        for clause in re.finditer(r"[^,;]+?(?=[,;]| (?:and|but|y|pero|e|mas) |$)", sentence.text):
            words = words_of(sentence, *clause.span())
            is_priced = any(words & price.name - self.free for price in named)
            if is_priced and _FOR_NOTHING.search(clause[0]):
                return True
        return False

    def _is_total(self, figure: Figure, words: frozenset[str]) -> bool:
        """Code's amount may go with any words but the name of an item that code did not give with it."""
        items = (words - ORDER_WORDS) & frozenset[str]().union(*(price.name for price in self.prices))
        return any(total.figure.agrees_with(figure) and items <= total.name for total in self.totals)

    def _line_with(self, sentence: Scanned, figure: Figure, named: list[Price], days: Days) -> str | None:
        """The published line that has this figure, an empty one if it is the contact's, else None."""
        if figure.kind is FigureKind.MONEY:
            return None
        is_price = reads_as_price(sentence, figure)
        is_order = bool(_ORDER_LABEL.search(sentence.before(figure)))
        if is_price and named and not is_order:
            return None
        beside = words_beside(sentence, figure)
        # Near an item, a number from elsewhere in the facts would be read as its price.
        is_bare = figure.kind is FigureKind.NUMBER or (
            figure.number is not None and sentence.before(figure).endswith(" at ")
        )
        may_be_price = is_bare and (named or is_price or not beside)
        same = [
            fact
            for fact in self.facts
            if _is_same(figure, fact.figure)
            and (fact.beside & beside or not (fact.is_in_name or may_be_price))
        ]
        if fact := self.timetable.one_that_holds(same, days):
            return fact.line
        for theirs, was_order in self.contacts:
            if _is_same(figure, theirs) and (is_order if was_order else not is_price):
                return ""
        if figure.kind is FigureKind.NUMBER and figure.number == 1 and not is_price:
            # "1 loaf is €4.50" says no more than "a loaf".
            return next((price.line for price in self.prices if _is_priced_at(sentence, price)), None)
        return None


def _is_priced_at(sentence: Scanned, price: Price) -> bool:
    return any(price.figure.agrees_with(figure) for figure in sentence.figures)


def _as_number(money: Figure) -> Figure:
    (value,) = money.values
    return replace(money, kind=FigureKind.NUMBER, number=Decimal(str(value)))


def _is_same(said: Figure, known: Figure) -> bool:
    if said.kind is FigureKind.PHONE:
        # A country code may be left out, but not added or changed.
        return known.kind is said.kind and max(map(str, said.values), key=len) in known.values
    if said.agrees_with(known):
        return True
    if said.kind is known.kind is FigureKind.DATE and said.number is not None:
        return any(isinstance(value, tuple) and value[1] == said.number for value in known.values)
    if said.number is None or FigureKind.TIME is said.kind is known.kind:
        return False
    if said.kind is FigureKind.NUMBER and known.kind is FigureKind.TIME:
        # "8.30" with no other sign that it is a time. A whole number needs one.
        hour, minute = divmod(int(said.number * 100), 100)
        return said.number == known.number or (minute > 0 and hour * 60 + minute in known.values)
    if FigureKind.QUANTITY in (said.kind, known.kind):
        # "Serves 8" is "8 people" and "3x" is "3 vezes", but a bare number is no length of time.
        is_count = (said.units | known.units) & {"person", "instalment"}
        return bool(is_count) and known.kind is not said.kind and said.number == known.number
    return said.number == known.number


def _repeatable(message: Scanned) -> Iterator[tuple[Figure, bool]]:
    """The contact's dates, times, quantities and order numbers, each with whether it is an order number."""
    for figure in message.figures:
        before = message.before(figure)
        is_small = figure.number is not None and figure.number < _MAX_COUNT
        if figure.kind is FigureKind.TIME:
            yield replace(figure, units=frozenset()), False
        elif figure.kind in (FigureKind.DATE, FigureKind.QUANTITY):
            yield figure, False
        elif figure.kind in (FigureKind.MONEY, FigureKind.PERCENT) or _NO_QUANTITY.search(before):
            continue
        elif _ORDER_LABEL.search(before) and 0 < figure.end - figure.start <= _MAX_ORDER_NUMBER:
            yield figure, not is_small
        elif is_small and not reads_as_price(message, figure):
            yield figure, False


def _read_row(row: PriceRow, currency: str) -> tuple[Price, list[PublishedFigure]]:
    name = scan(row.name)
    amount = f"{row.price:.2f}" if row.price == round(row.price, 2) else f"{row.price:f}"
    line = row.line or f"{row.name}: {amount} {currency}".strip()
    price = Price(
        Figure(FigureKind.MONEY, frozenset([row.price]), 0, 0), words_of(name), frozenset(), "", line
    )
    # The 2 of "Combo 2" is published only as a part of that name.
    sizes = [figure for figure in name.figures if figure.kind is not FigureKind.MONEY]
    return price, [
        PublishedFigure(size, line, words_beside(name, size), size.kind is FigureKind.NUMBER)
        for size in sizes
    ]


def _in_currency(price: Price, currencies: frozenset[str]) -> Price:
    """The owner's currency settles what "$" means, and what a price with no sign is in."""
    units = price.figure.units
    return replace(price, figure=replace(price.figure, units=units & currencies or units or currencies))


# Only the owner confirms a payment, and only code confirms an order or a booking. A false alarm makes a card.
_NEAR = r"(?:\W+\w+){0,6}?\W+"
_MONEY = (
    r"(?:payments?|transfer|deposit|money|funds|pix|bizum|zelle|pago|pagamento|transferencia|deposito"
    r"|dinero|dinheiro|abono|senal|sinal|ingreso)"
)
_PAYMENT = re.compile(
    rf"\b{_MONEY}{_NEAR}(?:received|confirmed|arrived|cleared|successful|completed?|approved|credited|verified"
    r"|landed|(?:came|come|went|gone) (?:through|in)|is in(?= *$)|(?:recibid|confirmad|acreditad|aprobad"
    r"|recebid|aprovad|compensad|verificad|completad|concluid|registrad)[oa]|llego|llegado|entro|caiu|chegou"
    r"|entrou)\b"
    r"|\b(?:received|got|have|confirm(?:ed)?|see|thanks? (?:you )?for|recibi|recibimos|recibido|tenemos"
    r"|confirmo|confirmamos|confirmado|gracias por|llego|recebi|recebemos|recebido|caiu|chegou)"
    rf" (?:receipt of )?(?:your|the|tu|su|el|la|o|a|(?:o |a )?(?:seu|sua)) (?:\S+ ){{0,2}}?{_MONEY}\b"
    rf"|\bobrigad[oa] pel[oa] (?:seu |sua )?{_MONEY}\b|\bthanks? (?:you )?for paying\b"
    r"|(?:\b(?:is|are|was|been|as|fully|already|now|all|have)|'s|'re|'ve|^) ?paid\b"
    r"(?! (?:on|at|by|in (?:cash|advance|person)|when|upon|with|before|after|separately))"
    r"|\b(?:estan?|queda|quedo|foi|ficou|consta como) (?:ya |ja |todo |tudo )?"
    r"(?:pagad|pag|quitad|abonad)[oa]s?\b"
)
_AN_ORDER = rf"\b(?:order|pedido|encargo|encomenda|orden){_NEAR}"
_READY = re.compile(
    rf"{_AN_ORDER}(?:ready|shipped|on its way|(?:list|pront|enviad)[oa]|en camino|a caminho)\b"
)
_ORDER = re.compile(
    rf"{_AN_ORDER}(?:confirmed|accepted|placed|(?:confirmad|aceptad|aceit)[oa])\b"
    r"|\b(?:confirm(?:ed|o|amos|ado)?|accepted|placed|acepto|aceptamos|aceitamos)"
    r" (?:your|the|tu|su|el|o|a|(?:o |a )?(?:seu|sua)) (?:order|pedido|encargo|encomenda)\b"
)
_ORDER_CHANGED = re.compile(
    rf"\b(?:added|changed|updated|anadid[oa]|agregad[oa]|cambiad[oa]|anadi|agregue|adicionei|alterei){_NEAR}"
    r"(?:order|pedido|encargo|encomenda)\b"
    rf"|{_AN_ORDER}(?:changed|updated|(?:cambiad|actualizad|modificad|alterad|atualizad)[oa])\b"
)
_A_TIME = (
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|tomorrow|today|lunes|martes|miercoles|jueves|viernes"
    r"|sabado|domingo|manana|hoy|segunda|terca|quarta|quinta|sexta|amanha|hoje|\d+)\b"
)
_EXPECTED = re.compile(
    rf"\b(?:see you|(?:te|le|lo|la|os) (?:espero|esperamos|aguardo|aguardamos)|nos vemos){_NEAR}{_A_TIME}"
)
_BOOKING = re.compile(
    r"(?<!can )(?<!could )(?<!to )\b(?:put|got|have|pencill?ed|moved|fitted) you (?:down|in|to)\b"
    r"|\byou(?:'re| are) (?:in|down) for\b"
    r"|\b(?:te|le) (?:apunto|anoto|reservo|agendo|(?:he|hemos) (?:anotado|cambiado|movido|pasado|puesto))\b"
    rf"|\b(?:confirmed|all set|confirmad[oa]|anotad[oa]|combinado|remarquei){_NEAR}{_A_TIME}"
    rf"|\b{_A_TIME}{_NEAR}(?:is yours|confirmed|confirmad[oa]|es tuy[oa])\b|"
    r"(?<!fully )(?<!be )\b(?:booked|rebooked|rescheduled|reserved)\b|\byou're (?:all set|down) for\b"
    r"|\b(?:reservad|agendad|marcad|remarcad|reagendad|apuntad)[oa]\b|\b(?:agendei|marquei|reservei)\b"
    rf"|\b(?:booking|appointment|slot|cita|reserva|turno|horario|agendamento|consulta){_NEAR}"
    r"(?:confirmed|moved|confirmad[oa]|cambiad[oa]|movid[oa]|alterad[oa])\b"
)
_CANCELLED = re.compile(
    rf"\b(?:booking|appointment|cita|reserva|turno|horario|agendamento|consulta){_NEAR}"
    r"(?:cancell?ed|(?:cancelad|anulad|desmarcad)[oa])\b|^ ?(?:cancell?ed|cancelad[oa])\b"
    r"|\b(?:i|we)(?:'ve| have)? cancell?ed\b|\b(?:he|hemos) (?:cancelado|anulado)\b"
    r"|\b(?:cancelei|desmarquei)\b"
)
# Words that make a clause a denial, a condition or a thing to come.
_NOT_YET = re.compile(
    r"n't\b|\b(?:not|cannot|never|once|when|if|whether|until|unless|as soon as|usually|will be|cuando"
    r"|en cuanto|una vez|si (?:el|la|tu|su|ya)|hasta que|aun|todavia|nao|quando|assim que|ainda"
    r"|se (?:o|a|ja)|sera|no (?:se|ha|he|hemos|esta|es|puedo|lo|nos|me|tienes?|tenemos|queda))\b"
)
_CLAUSE = re.compile(r"((?:[^.,;!?\n]|(?<=\d)[.,](?=\d))+)(\??)")


def _says(pattern: re.Pattern[str], text: str) -> bool:
    for clause, question_mark in _CLAUSE.findall(folded(text.replace("’", "'")).replace("*", "")):
        found = pattern.search(clause)
        if found and not question_mark and not _NOT_YET.search(clause[: found.end()]):
            return True
    return False


def confirms_payment(text: str) -> bool:
    return _says(_PAYMENT, text)


def confirms_order(text: str) -> bool:
    return _says(_ORDER, text)


def changes_order(text: str) -> bool:
    return _says(_ORDER_CHANGED, text)


def expects_them(text: str) -> bool:
    """ "See you on Tuesday" reads as a booking."""
    return _says(_EXPECTED, text)


def says_order_is_ready(text: str) -> bool:
    return _says(_READY, text)


def confirms_booking(text: str) -> bool:
    """Or its move, or its cancellation."""
    return _says(_BOOKING, text) or _says(_CANCELLED, text)
