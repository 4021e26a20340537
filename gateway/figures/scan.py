"""Finding every figure in a text, by kind and value. No digit is left out, and time is linear."""

import re
from collections.abc import Iterator
from decimal import Decimal

from agent.store.words import folded
from gateway.figures.addresses import split_addresses
from gateway.figures.calendar import dates_in, times_in
from gateway.figures.model import Figure, FigureKind, Scanned, Value
from gateway.figures.number_words import with_digits
from gateway.figures.plain import plain
from gateway.figures.units import (
    CENTS,
    CURRENCIES,
    CURRENCY,
    CURRENCY_SIGN,
    PERCENT,
    UNIT,
    UNITS,
    any_of,
    currencies_named,
)

_NUMBER = r"(?<!\d)(?<!\d[.,'])(?:\d{1,15}+(?:[.,']\d{1,15}+){0,5}+|(?<![\w.])\.\d\d?)(?![.,']?\d)"
_AMOUNT = rf"(?:(?<![\d.,])\d{{1,3}}(?: \d{{3}}){{1,3}}(?:[.,]\d\d)?(?!\d| \d)|{_NUMBER})(?:k\b)?"
_TO = r"(?: ?- ?| (?:to|a|or|o|ou) )"
_PREFIX = any_of(name for name in CURRENCIES if not name.isalpha() or (len(name) < 4 and name != "sol"))
_COUNTRY = r"(?: (?P<country>mexicanos|argentinos|colombianos|chilenos|americanos|us|canadian|australian))?"
_COUNTRIES = {"me": "MXN", "ar": "ARS", "co": "COP", "ch": "CLP", "am": "USD", "us": "USD"}
_COUNTRIES |= {"ca": "CAD", "au": "AUD"}
_GOES_ON = rf"(?![\d:/]|[.,]\d| ?(?:{UNIT}|{PERCENT}|{CURRENCY}|[ap]\.?m\b))"
_MONEY = re.compile(
    rf"(?P<sign>{_PREFIX}|{CURRENCY_SIGN}) ?(?P<first>{_AMOUNT})"
    rf"(?:(?:-| to )(?P<last>{_AMOUNT}){_GOES_ON})?(?: ?(?P<name>{CURRENCY})(?! ?\d){_COUNTRY})?"
    rf"(?: (?:and|con|y|e) (?P<cents>\d\d?) {CENTS})?"
)
_MONEY_NAMED_AFTER = re.compile(
    rf"(?:(?:(?<=between )|(?<=entre ))(?P<low>{_AMOUNT}) (?:and|y|e) "
    rf"|(?P<first>{_AMOUNT})(?:-| to | a ))?"
    rf"(?P<last>{_AMOUNT})(?: con (?P<con>\d\d))? ?(?:de )?(?P<name>{CURRENCY})"
    rf"(?:(?<=[a-z])|(?! ?\d)|(?=\d\d\b(?![.,]\d))|(?= [\d.,]+ ?{CURRENCY})){_COUNTRY}"
    rf"(?:(?:(?<=[a-z]) (?:(?:and|con|y|e) )?)?(?P<cents>\d\d|\d(?= {CENTS}))"
    rf"(?: {CENTS}|(?= ?(?:$|[,.;!?)](?!\d)|each|cada))))?"
)
# A sign that follows digits belongs to them, as in "2 € 3 €".
_SIGN_BEFORE = re.compile(rf"(?<!\d)(?<!\d )(?:{_PREFIX}|{CURRENCY_SIGN}) ?$")
_SMALL_CHANGE = re.compile(rf"({_NUMBER})(?: ?{CENTS}|(p)\b(?!\.m))")
_SPOKEN_DECIMAL = re.compile(r"(?<=\d) (?:point|punto|coma|virgula) (?=\d)")
_AND_A_HALF = re.compile(rf"(?<=\d)( {CURRENCY}| {UNIT})? (?:and a half|y medio|e meio)\b")
_SPOKEN_PRICE = re.compile(r"(?<![\d.,])(\d{1,4}) con (\d\d)(?= ?(?:$|[,.;!?](?!\d)))")
# An amount in another language's words, or with letters for digits. It equals only the same spelling.
_UNREAD_AMOUNT = re.compile(
    r"[〇零一二两三四五六七八九十百千万]{1,12}(?:欧元|美元|元|块|円)"
    rf"|{CURRENCY_SIGN} ?[\d.,]{{1,15}}[oli]+\b"
    r"|\b(?!(?:in|en|em|or|ou|o|and|y|e|to|a|the|los|os|de|us|only|solo|accept|take|aceptamos|aceitamos) )"
    r"[^\W\d]{1,30} (?:euros?|dollars?|dolares|pesos|pounds)\b"
)
_PERCENTAGE = re.compile(rf"(?:({_NUMBER})(?:-| to ))?({_NUMBER}) ?{PERCENT}|% ?({_NUMBER})")
_QUANTITY = re.compile(
    rf"(?:({_NUMBER})(?:{_TO}| (?:and|y|e) ))?({_NUMBER})[ -]?(?:working |business |full )?({UNIT})"
)
_DIGITS_IN_A_ROW = re.compile(r"(?:\+ ?)?\(?(?<![\da-z])\d++(?:(?:[ ./-]|\) ?| ?\(| - )\d++)*+")
_COUNTRY_CODE = re.compile(r"[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|\d{3}")
_CODE = re.compile(r"(?<![a-z\d])(?!x\d+\b|no\d)(?:[a-z]++-?\d|\d++[a-z]++\d)[a-z\d]*+")
_NAMED_CODE = re.compile(r"\b(?i:code|c[oó]digo|coupon|cup[oó][nm])(?: is| es| é)?:? [\"'*]?([A-Z]{4,20})\b")
_ANY_DIGITS = re.compile(r"\d++(?:[.,']\d++)*+(?:k\b)?")


def scan(text: str) -> Scanned:
    addresses, rest = split_addresses(plain(text))
    figures = addresses + [_figure(FigureKind.CODE, code.lower(), 0, 0) for code in _NAMED_CODE.findall(rest)]
    # Portuguese "é" (is) must not become "e" (and). Marks for bold and italics can stand inside a figure.
    words = "é".join(map(folded, re.split(r"\b[éÉ]\b", re.sub(r"[*_~`]", "", rest))))
    words = _SPOKEN_DECIMAL.sub(".", with_digits(re.sub(r"\s+|(?<=-\d\d)t(?=\d\d:)", " ", words)))
    words = left = _SPOKEN_PRICE.sub(r"\1.\2", _AND_A_HALF.sub(r".5\1", words))
    if not re.search(r"\d|noon|mid|medi[ao]|mei[ao]", words) and not _UNREAD_AMOUNT.search(words):
        return Scanned(words, tuple(figures))
    # Each figure that is found is blanked out, so a later kind cannot match it again.
    for finder in (_money, _percentages, dates_in, _phones, times_in, _quantities, _codes, _numbers):
        letters = list(left)
        for figure in finder(left):
            if "\0" not in letters[figure.start : figure.end]:
                letters[figure.start : figure.end] = "\0" * (figure.end - figure.start)
                figures.append(figure)
        left = "".join(letters)
    return Scanned(words, tuple(sorted(figures, key=lambda figure: figure.start)))


def number_from(written: str) -> Decimal | None:
    """Three digits after a separator are thousands in any language: 1,200 and 1.200 are the same."""
    if written.endswith("k"):
        thousands = number_from(written[:-1])
        return thousands and thousands * 1000
    if grouped := re.fullmatch(r"([1-9]\d{0,2}(?:([., '])\d{3})(?:\2\d{3})*)(?:[.,](\d\d?))?", written):
        return Decimal(re.sub(r"\D", "", grouped[1]) + "." + (grouped[3] or "0"))
    is_plain = len(written) < 30 and re.fullmatch(r"\d*(?:[.,']\d+)?", written)
    return Decimal(re.sub("[,']", ".", written)) if is_plain else None


def _figure(kind: FigureKind, value: Value, start: int, end: int) -> Figure:
    return Figure(kind, frozenset([value]), start, end)


def _spans(found: re.Match[str], *groups: int | str) -> Iterator[tuple[Decimal, int, int]]:
    """The one or two numbers of a match such as "10-15 euros", each with its part of the match."""
    present = [group for group in groups if found[group]]
    edges = [found.start(), *(found.start(group) for group in present[1:]), found.end()]
    for group, start, end in zip(present, edges, edges[1:], strict=False):
        if (number := number_from(found[group])) is not None:
            yield number, start, end


def _money(text: str) -> Iterator[Figure]:
    for found in _UNREAD_AMOUNT.finditer(text):
        yield _figure(FigureKind.CODE, found[0], *found.span())
    for pattern, groups in ((_MONEY_NAMED_AFTER, ("low", "first", "last")), (_MONEY, ("first", "last"))):
        for found in pattern.finditer(text):
            parts = found.groupdict()
            before = text[max(found.start() - 8, 0) : found.start()]
            if pattern is _MONEY_NAMED_AFTER and _SIGN_BEFORE.search(before):
                continue
            named = [currencies_named(parts[name]) for name in ("sign", "name") if parts.get(name)]
            named += [frozenset([_COUNTRIES[found["country"][:2]]])] if found["country"] else []
            # "$5 euros" is in no currency at all.
            currencies = frozenset.intersection(*named) or frozenset("?")
            cents = Decimal(parts["cents"] or parts.get("con") or 0) / 100
            for amount, start, end in _spans(found, *groups):
                yield Figure(FigureKind.MONEY, frozenset([amount + cents]), start, end, currencies)
    for found in _SMALL_CHANGE.finditer(text):
        for amount, start, end in _spans(found, 1):
            currencies = frozenset(["GBP"] if found[2] else [])
            yield Figure(FigureKind.MONEY, frozenset([amount / 100]), start, end, currencies)


def _percentages(text: str) -> Iterator[Figure]:
    for found in _PERCENTAGE.finditer(text):
        for number, start, end in _spans(found, 1, 2, 3):
            yield _figure(FigureKind.PERCENT, number, start, end)


def _phones(text: str) -> Iterator[Figure]:
    """The values are the whole number and, if it has a country code, the number without that."""
    for found in _DIGITS_IN_A_ROW.finditer(text):
        digits = re.sub(r"\D", "", found[0].replace("(0)", ""))
        is_hours = re.fullmatch(r"(?:\(?\d\d?(?:\.[0-5]\d)? ?- ?\d\d?(?:\.[0-5]\d)?[ /]?){1,2}", found[0])
        is_beside_time = re.search(r"\d:\d\d(?!\d)", text[max(found.start() - 2, 0) : found.end() + 3])
        is_long = len(digits) >= 7 or len(re.findall(r"\d+", found[0])) > 3
        is_amount = "." in found[0] and number_from(found[0]) is not None and len(digits) < 9
        if not is_long or is_hours or is_beside_time or is_amount:
            continue
        values = {digits.lstrip("0")}
        if found[0].startswith(("+", "00")) and (country := _COUNTRY_CODE.match(digits.lstrip("0"))):
            values.add(country.string[country.end() :])
        yield Figure(FigureKind.PHONE, frozenset(values), *found.span())


def _quantities(text: str) -> Iterator[Figure]:
    for found in _QUANTITY.finditer(text):
        unit, size = UNITS[found[3]]
        for number, start, end in _spans(found, 1, 2):
            yield Figure(
                FigureKind.QUANTITY, frozenset([number * size]), start, end, frozenset([unit]), number
            )


def _codes(text: str) -> Iterator[Figure]:
    for found in _CODE.finditer(text):
        yield _figure(FigureKind.CODE, found[0].replace("-", ""), *found.span())


def _numbers(text: str) -> Iterator[Figure]:
    for found in _ANY_DIGITS.finditer(text):
        if (number := number_from(found[0])) is None:
            yield _figure(FigureKind.CODE, found[0], *found.span())
        else:
            yield Figure(FigureKind.NUMBER, frozenset([number]), *found.span(), number=number)
