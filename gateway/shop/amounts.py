"""Reading a cell as one amount and at most one currency mark. Anything else is not a price."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache

from agent.store.words import folded

_PESOS = "ARS CLP COP CUP DOP MXN UYU PHP"
_DOLLARS = "USD AUD BBD BSD BZD CAD FJD GYD HKD JMD NAD NZD SGD TTD TWD XCD"
# Each mark, and the currencies that it can mean.
_MARKS = {
    "$": f"{_PESOS} {_DOLLARS} BRL CVE NIO",
    "pesos": _PESOS,
    **dict.fromkeys(("dollars", "dolares"), _DOLLARS),
    **dict.fromkeys(("us$", "u$s", "u$d", "u$", "$us"), "USD"),
    **dict.fromkeys(("r$", "reais"), "BRL"),
    **dict.fromkeys(("€", "euro", "euros"), "EUR"),
    **dict.fromkeys(("s/", "s/.", "soles"), "PEN"),
    **dict.fromkeys(("bs", "bs."), "BOB VES"),
    **dict.fromkeys(("gs", "gs.", "₲"), "PYG"),
    **dict.fromkeys(("rs", "rs."), "INR PKR LKR NPR MUR"),
    **dict.fromkeys(("kr", "kr."), "SEK NOK DKK ISK"),
    "£": "GBP EGP",
    "¥": "JPY CNY",
    "₹": "INR",
    "₦": "NGN",
    "₡": "CRC",
    "₱": "PHP",
    "₺": "TRY",
    "mx$": "MXN",
    "ar$": "ARS",
    "rd$": "DOP",
    "$u": "UYU",
    "c$": "CAD NIO",
    "ca$": "CAD",
    "a$": "AUD",
    "rp": "IDR",
    "rm": "MYR",
    "ksh": "KES",
    "kz": "AOA",
    "zł": "PLN",
    "₩": "KRW",
    "₪": "ILS",
}
# These are a currency only before the number: "2 L" is a size.
_LETTERS = {"r": "ZAR", "q": "GTQ", "l": "HNL"}
_CELL = re.compile(r"([^\d]*?) ?(\d(?:[\d.,'’ ]*\d)?|(?<![^\W\d])[.,]\d\d?)(?:[.,]-)? ?([^\d]*)")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,'’ ])\d{3}(?:\1\d{3})*|[1-9]\d?(,)(?:\d\d,)+\d{3}")
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_LARGEST = 10**12


class Number(str):
    """A cell that a workbook holds as a number, so its point is certainly a decimal point."""


@dataclass(frozen=True)
class Amount:
    value: Decimal
    mark: str = ""
    doubt: str = ""
    """A separator that may mark thousands or decimals, as in 1.300. `value` reads it as thousands."""
    as_decimals: Decimal | None = None
    decimal_mark: str = ""
    group_mark: str = ""


@cache
def iso_codes() -> frozenset[str]:
    from babel.core import get_global

    history = get_global("territory_currencies").values()
    return frozenset(
        code for each in history for code, _, ended, is_tender in each if is_tender and not ended
    )


def currency_code(text: str) -> str:
    """Validate the currency setting."""
    if (code := text.strip().upper()) and code not in iso_codes():
        raise ValueError("must be a currency's ISO code, such as USD or BRL")
    return code


def currencies_of(mark: str) -> frozenset[str]:
    """The currencies that a mark can mean. Empty if the text is not a currency mark."""
    if known := _MARKS.get(mark.lower()) or _MARKS.get(folded(mark)) or _LETTERS.get(mark.lower()):
        return frozenset(known.split())
    return frozenset({mark.upper()}) & iso_codes() if len(mark) == 3 else frozenset()


def mark_in(text: str) -> str:
    """The currency that a header or a title names, as in "Price (USD)"."""
    for word in re.findall(r"[^\s()\[\]_:,]+", text):
        # Other codes are words too, such as ALL, CUP and TOP.
        is_code = re.fullmatch("usd|eur|gbp|brl|mxn|ars|cop|clp|uyu|cad|aud|inr|chf", word.lower())
        if is_code or folded(word) in _MARKS:
            return str(word)
    return ""


def amount_in(cell: str) -> Amount | None:
    return _amount(cell.translate(_NARROW), isinstance(cell, Number)) if 0 < len(cell) < 40 else None


@lru_cache(maxsize=4096)
def _amount(cell: str, is_number: bool) -> Amount | None:
    # Spreadsheets write '12 or ="12" to keep a number as text.
    if not (found := _CELL.fullmatch(re.sub(r"""^'|^="(.*)"$""", r"\1", cell))):
        return None
    before, digits, after = (part.strip() for part in found.groups())
    marks = [each for each in (before, after) if each]
    if len(marks) == 1 and (both := re.fullmatch(r"([A-Z]{3}) ?(\$)", marks[0])):
        marks = list(both.groups())
    if not all(map(currencies_of, marks)) or (after.lower() in (*_LETTERS, "cup") and not is_number):
        return None
    if len(marks) == 2 and not currencies_of(marks[0]) & currencies_of(marks[1]):
        return None
    mark = min(marks, key=lambda each: len(currencies_of(each)), default="")
    amount = Amount(Decimal(digits), mark) if is_number else _written(digits, mark)
    return amount if amount and amount.value < _LARGEST else None


def _written(digits: str, mark: str) -> Amount | None:
    def value(whole: str, decimals: str = "") -> Decimal:
        return Decimal(f"{re.sub('[^0-9]', '', whole) or 0}.{decimals}")

    if not digits.replace("’", "'").isascii():
        return None
    if digits.isdigit():
        return None if digits.startswith("00") else Amount(Decimal(digits), mark)
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        return Amount(value(digits), mark, digits[-4], value(digits[:-4], digits[-3:]))
    if grouped := _GROUPED.fullmatch(digits):
        return Amount(value(digits), mark, group_mark=grouped[1] or grouped[2])
    if not (parts := re.fullmatch(r"(.*)([.,])(\d+)", digits)):
        return None
    whole, point, decimals = parts.groups()
    if whole.isdigit() or not whole:
        return Amount(value(whole, decimals), mark, decimal_mark=point)
    if not (grouped := _GROUPED.fullmatch(whole)) or len(decimals) > 4:
        return None
    if (group := grouped[1] or grouped[2]) == point:  # Mistyped, as in 1.400.00.
        return Amount(value(whole, decimals), mark, point) if len(decimals) == 2 else None
    return Amount(value(whole, decimals), mark, decimal_mark=point, group_mark=group)


def marks_thousands(separator: str, column: list[Amount]) -> bool:
    """Whether the other cells use this separator for thousands, and none uses it for decimals."""
    if any(each.decimal_mark == separator for each in column):
        return False
    return any(each.group_mark == separator or each.decimal_mark for each in column)
