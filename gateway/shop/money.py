"""Lines and totals. A model names items and quantities, and this code writes every figure."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation, localcontext
from functools import lru_cache

from agent.language import Language
from agent.system.errors import DeskhandError
from gateway.shop.amounts import currencies_of
from gateway.shop.records import Item

MAX_QUANTITY = 10_000
MAX_LINES = 50

# Separators differ between the countries of one language, and the currency tells the country.
_COUNTRIES = {
    "es": "AR BO CL CO CR CU DO GT HN MX NI PA PE PY UY VE US",
    "en": "US GB AU CA NZ IN SG",
}


class BadOrder(DeskhandError):
    """Its message tells the model what to correct."""


@dataclass(frozen=True)
class Line:
    item: Item
    quantity: Decimal
    price: Decimal
    amount: Decimal

    @classmethod
    def of(cls, item: Item, quantity: Decimal, price: Decimal) -> "Line":
        """0.75 kg at 12.90 is 9.68, since nobody can pay 9.675. A price with more decimals keeps them."""
        amount = price * quantity
        if quantity % 1:
            places = max(2, len(f"{price.normalize():f}".partition(".")[2]))
            amount = amount.quantize(Decimal(10) ** -places, ROUND_HALF_UP)
        return cls(item, quantity, price, amount)


@dataclass(frozen=True)
class Bill:
    lines: tuple[Line, ...]
    total: Decimal
    currency: str

    def written(self, language: Language, with_total: bool = True) -> str:
        """The total is left out for one unit of one item."""

        def money(amount: Decimal) -> str:
            return written(amount, self.currency, language)

        lines = [
            f"{line.item.name}: {money(line.price)}"
            if line.quantity == 1
            else f"{_quantity_text(line.quantity, self.currency, language)} × {line.item.name} "
            f"({money(line.price)}): {money(line.amount)}"
            for line in self.lines
        ]
        has_total = with_total and (len(lines) > 1 or self.lines[0].quantity > 1)
        # The word is the same in all three languages.
        return "\n".join([*lines, f"Total: {money(self.total)}"] if has_total else lines)


def bill_for(wanted: Iterable[Mapping[str, object]], items: Mapping[str, Item], currency: str) -> Bill:
    """Make a bill from [{id, quantity}]. An id that is given twice becomes one line."""
    quantities: dict[str, Decimal] = {}
    for each in wanted:
        key = str(each.get("id"))
        quantities[key] = _quantity(quantities.get(key, 0) + _quantity(each.get("quantity", 1)))
    if not 0 < len(quantities) <= MAX_LINES:
        raise BadOrder(f"Name from 1 to {MAX_LINES} items.")
    lines = []
    with localcontext(prec=50):
        for key, quantity in quantities.items():
            if not (item := items.get(key)):
                raise BadOrder(f"No item has the id {key[:20]!r}.")
            if item.price is None or not item.is_available:
                lack = "has no published price" if item.is_available else "is not available"
                raise BadOrder(f"Item {key} {lack}.")
            lines.append(Line.of(item, quantity, item.price))
        return Bill(tuple(lines), sum((line.amount for line in lines), Decimal(0)), currency)


def _quantity(value: object) -> Decimal:
    try:
        quantity = Decimal(str(value))
        if 0 < quantity <= MAX_QUANTITY and quantity == round(quantity, 3):
            return Decimal(f"{quantity.normalize():f}")  # 2.0 would add a decimal to every amount.
    except InvalidOperation:
        pass
    raise BadOrder(f"A quantity is a number above 0 and up to {MAX_QUANTITY}, with at most three decimals.")


@lru_cache(maxsize=64)
def _locale(currency: str, language: Language) -> str:
    from babel.numbers import get_territory_currencies

    if language == "pt" and currency == "EUR":
        return "pt_PT"
    homes = (
        each for each in _COUNTRIES.get(language, "").split() if currency in get_territory_currencies(each)
    )
    return f"{language}_{home}" if (home := next(homes, None)) else language


@lru_cache(maxsize=256)
def _quantity_text(quantity: Decimal, currency: str, language: Language) -> str:
    from babel.numbers import format_decimal

    return format_decimal(quantity, "0.###", locale=_locale(currency, language))


# Babel is slow, and a shop's orders repeat the same prices.
@lru_cache(maxsize=4096)
def written(amount: Decimal, currency: str, language: Language) -> str:
    """With every decimal that the amount has. `currency` is an ISO code, a mark such as $, or empty."""
    from babel import Locale
    from babel.numbers import format_currency, format_decimal, get_currency_precision

    codes = currencies_of(currency)
    code = min(codes) if len(codes) == 1 else ""
    locale = _locale(code, language)
    places = len(f"{amount:f}".partition(".")[2].rstrip("0"))
    places = max(places, 2) if places else get_currency_precision(code) if code else 0
    digits = "0." + "0" * places if places else "0"
    if not code:
        gap = " " if currency[-1:].isalpha() else ""
        return f"{currency}{gap}{format_decimal(amount, f'#,##{digits}', locale=locale)}"
    pattern = Locale.parse(locale).currency_formats["standard"].pattern.replace("0.00", digits)
    text = format_currency(amount, code, pattern, locale=locale, currency_digits=False)
    return text.replace("\u00a0", " ").replace("\u202f", " ")
