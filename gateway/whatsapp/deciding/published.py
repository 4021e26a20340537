"""Reading what the owner published: its figures, and which item each price belongs to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import lru_cache

from gateway.figures.addresses import implied_by
from gateway.figures.days import NO_DAYS, Clause, Days, clauses_in, days_in
from gateway.figures.model import Figure, FigureKind, Scanned
from gateway.figures.plain import sentences
from gateway.figures.scan import scan
from gateway.figures.units import CURRENCIES, UNITS
from gateway.text.words import SMALL_WORDS
from gateway.whatsapp.store.facts import last_day_in

_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+")


def _stem(word: str) -> str:
    """Singular and plural meet, and so do "deliver" and "delivery". Different items must not."""
    if word in UNITS:
        return "".join(map(str, UNITS[word]))
    word = re.sub(r"(?:oes|aes|ao)$", "a", word)
    return re.sub(r"(?<=\w{3})(?:ies|ing|ed|es|(?<!s)s|[ye])$", "", word)


def _stems(words: str) -> frozenset[str]:
    return frozenset(map(_stem, words.split()))


# They say nothing about which item is meant. "No" and "without" do.
_FILLER = _stems(
    " ".join(SMALL_WORDS - {"no", "not", "nao", "t", "s", "m"})
    + """ é 1 one x cost costs price priced prices charge fee each only yes sure course currently now today
    right hi hello thanks come comes go goes sell offer get buy pay available total back set
    lovely fresh delicious start starts per apiece usual standard plus item piece unit flat
    cuesta cuestan vale valen sale salen precio precios coste costo tiene tienen tenemos cobramos cada uno
    solo claro hola gracias nuestro nuestra nuestros nuestras queda quedan estan ahora hoy actualmente seria
    serian unidad vendemos ofrecemos supuesto tarifa desde partir
    custa custam sai saem fica ficam preco valor temos so apenas sim ola oi nosso nossa nossos nossas estao
    agora hoje unidade taxa custo oferecemos"""
) | frozenset(CURRENCIES)
_PRICE_FOLLOWS = re.compile(
    r"(?:\b(?:costs?|charge|pay|cuestan?|valen?|salen?|cobramos|custam?|saem|sai|ficam?|quedan?|comes? to)"
    r"(?: you| a| en| por| em)?|\b(?:price|fee|total|precio|preco|valor)(?: is| es| é| de| of|:)?)"
    r"(?: (?:just|only|about|solo|so|apenas|unos))? $"
)
_MAY_BE_PRICE = re.compile(
    r"(?:\b(?:is|are|be|es|son|é|sao|por|seria|serian|(?:it|that|them|yours) for)|'s|'re|[:=])"
    r"(?: (?:just|only|about|now|solo|so|apenas|unos))? ?$"
)
_CLAUSE_ENDS = re.compile(r" ?(?:$|[^\w\s]|(?:each|cada|and|y|e|for|per|por)\b)")
_COUNT_FOLLOWS = re.compile(
    r"\b(?:serves?|for|sizes?|to|since|in|of|under|over|ages?|aged|min|max|minimum|maximum|number|no|n|para"
    r"|talla|tamanho|hasta|ate|desde|en|em|de|numero|minimo|maximo|line|bus|linea|linha|room|code)\W*$"
)
_STREET = re.compile(
    r"\b(?:calle|c/|av|avda|avenida|plaza|paseo|carrera|camino|via|rua|praca|travessa|alameda|estrada|street"
    r"|st|road|rd|lane|avenue|ave|square|suite|floor|piso|andar|sala|address|direccion|endereco|cep|zip)\b"
)
_LIMITS = {
    "from": r"from|(?:starts?|starting) at|desde|a partir de",
    "over": r"over|above|more than|at least|minimum(?: \w+){0,3}|(?:mas|mais|acima|encima) de"
    r"|superior(?:es)? a|minimo(?: \w+){0,3}|arriba de",
    "under": r"under|below|less than|up to|(?:menos|abaixo) de|hasta|ate",
}
_SEPARATOR = re.compile(r"[,;|(!?]|\.(?!\d)| - | (?:and|but|or|while|y|pero|e|mas|ou) ")
_GREETING = re.compile(
    r"(?:\W*(?:(?:hi|hello|hey|hola|ola|oi|thanks|gracias|good|buen[oa]s|bo[am])(?: [a-z]+)?"
    r"|[a-z' ]{0,30}ass?ist[ae]nte?(?: here| d[aeo] [a-z]+)?)(?:[,:!]| -)){1,2}"
)
_FREE = re.compile(r"(?<!-)\bfree\b|\bgrat[iu]|no charge|sin cargo|de graca")
_CLOSED_THROUGHOUT = re.compile(r"(?:we're |we are |estamos )?(?:closed|cerrad|fechad)")
_ITEM_FOLLOWS = re.compile(r" (?:for|por|para|el|la|los|las|o|a|os|as) ")


@dataclass(frozen=True)
class Price:
    figure: Figure
    name: frozenset[str]
    """The words that stand with this price and no other."""
    context: frozenset[str]
    """Those of its heading and the rest of its sentence."""
    limit: str
    """ "from", "over" or "under", if the amount is not simply the price."""
    line: str


@dataclass(frozen=True)
class When:
    """The days on which a published time or closure holds."""

    days: Days = NO_DAYS
    """Empty if the owner named none."""
    is_opening_hours: bool = False
    until: date | None = None
    """The last day of a temporary fact."""


@dataclass(frozen=True)
class PublishedFigure:
    """A published figure other than a price."""

    figure: Figure
    line: str
    beside: frozenset[str]
    """The words around it."""
    is_in_name: bool = False
    """A house number, or the 2 of "Combo 2", means nothing without those words."""
    when: When = When()


@dataclass(frozen=True)
class Published:
    prices: tuple[Price, ...]
    facts: tuple[PublishedFigure, ...]
    free: frozenset[str]
    """The words of the sentences that call something free."""
    closures: tuple[When, ...]


def words_of(sentence: Scanned, start: int = 0, end: int | None = None) -> frozenset[str]:
    """The words of a stretch that can tell one item from another. Sizes count, and prices do not."""
    end = len(sentence.text) if end is None else end
    words, parts = set(), []
    for figure in sentence.figures:
        if start <= figure.start < figure.end <= end and figure.kind is not FigureKind.NUMBER:
            parts.append(sentence.text[start : figure.start])
            start = figure.end
            if figure.kind is not FigureKind.MONEY:
                words.add(_word_for(figure))
    rest = re.sub(r"'(?:s|re|ll|d|m|ve)\b", "", " ".join([*parts, sentence.text[start:end]]))
    return frozenset(words | set(map(_stem, _TOKEN.findall(rest)))) - _FILLER


def _word_for(figure: Figure) -> str:
    value = min(figure.values, key=str)
    if figure.kind is FigureKind.QUANTITY and isinstance(value, Decimal):
        # The same as the stem of the unit alone, so "per kilo" meets "1 kg".
        return f"{min(figure.units)}{value.normalize():f}"
    return f"{figure.kind}{value}"


def words_beside(sentence: Scanned, figure: Figure) -> frozenset[str]:
    near = _TOKEN.findall(sentence.before(figure))[-3:] + _TOKEN.findall(sentence.after(figure))[:2]
    return frozenset(map(_stem, near)) - _FILLER


def reads_as_price(sentence: Scanned, figure: Figure) -> bool:
    """Whether a number with no currency is an amount of money, as in "the cake is 25"."""
    if figure.number is None or figure.kind not in (FigureKind.NUMBER, FigureKind.TIME):
        return False
    before, ends_clause = sentence.before(figure), _CLAUSE_ENDS.match(sentence.after(figure))
    if _PRICE_FOLLOWS.search(before):
        return True
    has_cents = re.fullmatch(r"\d*[.,]\d\d", sentence.text[figure.start : figure.end])
    return figure.kind is FigureKind.NUMBER and bool(
        has_cents or (ends_clause and _MAY_BE_PRICE.search(before))
    )


def as_money(figure: Figure) -> Figure:
    return Figure(FigureKind.MONEY, frozenset([figure.number or Decimal(0)]), figure.start, figure.end)


def limit_of(sentence: Scanned, price: Figure) -> str:
    before = sentence.before(price)
    return next((limit for limit, words in _LIMITS.items() if re.search(rf"\b(?:{words}):? $", before)), "")


def stretches(sentence: Scanned) -> Iterator[tuple[Figure, int, int]]:
    """Each price with the part of the sentence that is about it."""
    prices = [figure for figure in sentence.figures if figure.kind is FigureKind.MONEY]
    greeting = _GREETING.match(sentence.text)
    start = greeting.end() if greeting else 0
    names_follow = bool(prices) and not words_of(sentence, start, prices[0].start)
    for price, following in zip(prices, [*prices[1:], None], strict=False):
        end = len(sentence.text)
        if following:
            gaps = list(_SEPARATOR.finditer(sentence.text, price.end, following.start))
            end = gaps[0].start() if gaps else following.start if names_follow else price.end
            if gaps and (names_follow or _ITEM_FOLLOWS.match(sentence.text, price.end)):
                end = next((gap.start() for gap in gaps if gap[0] in ",;"), gaps[-1].start())
        yield price, start, end
        start = end


def read_published(text: str, *, bare_prices: bool = True) -> Published:
    """Without `bare_prices`, a number with no currency is never a price."""
    lines = [(line, _scanned_sentences(line)) for line in text.splitlines()]
    figures = [figure for _, read in lines for _, sentence in read for figure in sentence.figures]
    names_currency = any(figure.kind is FigureKind.MONEY for figure in figures)
    is_24_hour = not re.search(r"(?i)\d ?[ap]\.?m\b", text)
    prices: list[Price] = []
    facts: list[PublishedFigure] = []
    closures: list[When] = []
    heading, until = "", None
    clauses_of_each = clauses_in(sentence for _, read in lines for _, sentence in read)
    for line, read in lines:
        previous = ""
        until = last_day_in(line) or until
        for written, scanned in read:
            sentence = _with_bare_prices(scanned, names_currency) if bare_prices else scanned
            prices += _prices(sentence, written, previous, heading)
            clauses = next(clauses_of_each)
            closures += [When(each.days, True, until) for each in clauses if each.is_closure]
            if (
                until
                and _CLOSED_THROUGHOUT.match(scanned.text)
                and not days_in([scanned])
                and not scanned.figures
            ):
                closures.append(When(NO_DAYS, True, until))
            facts += _facts(sentence, written, is_24_hour, _when_of_times(clauses, until))
            previous = written
        if line.startswith("##") or line.rstrip("* ").endswith(":"):
            heading = _tidied(line).rstrip(":")
        elif not line.strip() and prices and prices[-1].line.startswith(heading):
            heading = ""
    free = [words_of(each) for _, read in lines for _, each in read if _FREE.search(each.text)]
    return Published(tuple(prices), tuple(facts), frozenset[str]().union(*free), tuple(closures))


# The prose is the same for every reply, and reading it is most of the work.
read_prose = lru_cache(4)(read_published)


def _when_of_times(clauses: list[Clause], until: date | None) -> dict[Figure, When]:
    return {time: When(each.days, each.gives_hours, until) for each in clauses for time in each.times}


def _scanned_sentences(line: str) -> list[tuple[str, Scanned]]:
    line = _tidied(line)
    return [(line[start:end], scan(line[start:end])) for start, end in sentences(line)]


def _tidied(line: str) -> str:
    """Without Markdown's marks for lists, headings and tables."""
    cells = re.sub(r"^\s*(?:[-*•>]|#+|\d\d?[.)])\s+", "", line).replace("**", "").strip("| \t").split("|")
    return ": ".join(cell.strip() for cell in cells)


def _with_bare_prices(sentence: Scanned, names_currency: bool) -> Scanned:
    """An owner who never writes a currency gives prices as "Haircut 15"."""

    def is_price(figure: Figure) -> bool:
        if figure.kind is not FigureKind.NUMBER or _STREET.search(sentence.text[: figure.end + 30][-90:]):
            return False
        if _COUNT_FOLLOWS.search(sentence.before(figure)) and figure.number == int(figure.number or 0):
            return bool(_PRICE_FOLLOWS.search(sentence.before(figure)))
        ends_clause = not names_currency and _CLAUSE_ENDS.match(sentence.after(figure))
        return bool(ends_clause) or reads_as_price(sentence, figure)

    if any(figure.kind is FigureKind.MONEY for figure in sentence.figures):
        return sentence
    return replace(sentence, figures=tuple(as_money(f) if is_price(f) else f for f in sentence.figures))


def _prices(sentence: Scanned, line: str, previous: str, heading: str) -> Iterator[Price]:
    parts = [(price, words_of(sentence, start, end)) for price, start, end in stretches(sentence)]
    if not parts:
        return
    context = words_of(scan(heading))
    if not parts[0][1] and previous:
        # "We make birthday cakes. They cost €25."
        line, parts[0] = f"{previous} {line}", (parts[0][0], words_of(scan(previous)))
    if ":" in sentence.text[: parts[0][0].start] and len(parts) > 1:
        context |= words_of(sentence, 0, sentence.text.index(":"))
    line = f"{heading}: {line}" if context - parts[0][1] and heading else line
    for at, (price, name) in enumerate(parts):
        # In "Pizza small €8, large €12" the second price is also for pizza.
        inherits = at and (not name or name & QUALIFIERS or limit_of(sentence, price))
        shared = context | (parts[0][1] - QUALIFIERS if inherits else frozenset())
        name = name or (parts[at - 1][1] if at else context)
        yield Price(price, name, shared - name, limit_of(sentence, price), line)


def _facts(
    sentence: Scanned, line: str, is_24_hour: bool, times: dict[Figure, When]
) -> Iterator[PublishedFigure]:
    for figure in sentence.figures:
        if figure.kind is FigureKind.MONEY:
            continue
        when = times.get(figure, When())
        clock = re.fullmatch(r"(\d+):(\d\d)", sentence.text[figure.start : figure.end])
        if is_24_hour and clock and len(figure.values) > 1 and int(clock[1]) > 6:
            figure = replace(figure, values=frozenset([int(clock[1]) * 60 + int(clock[2])]))
        near = sentence.before(figure) + sentence.after(figure)
        is_house = figure.kind is FigureKind.NUMBER and _STREET.search(near)
        yield PublishedFigure(figure, line, words_beside(sentence, figure), bool(is_house), when)
        if figure.kind is FigureKind.LINK:
            yield from (PublishedFigure(implied, line, frozenset()) for implied in implied_by(figure))


QUALIFIERS = _stems(
    """small medium large big mini half whole slice portion kid kids child children student senior
    extra deposit dozen 12 6 kg hour month year night person double single free off discount
    pequeno pequena mediano mediana grande medio media entero entera porcion racion nino ninos infantil senal
    doble gratis descuento meia meio inteiro inteira fatia crianca sinal duplo adicional desconto"""
)
"""A price that is published with one of these is wrong without it."""

ORDER_WORDS = _stems("order purchase pedido orden encargo encomenda compra")
"""A total is given with these. They are also in "Minimum order €15", but alone they name no item."""
