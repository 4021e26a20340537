"""The names of currencies and units in English, Spanish and Portuguese, in small letters with no accents."""

import re
from collections.abc import Iterable
from decimal import Decimal

_DOLLARS = "USD CAD AUD NZD SGD HKD"
_PESOS = "MXN ARS COP CLP UYU DOP CUP PHP"
_CURRENCY_NAMES = {
    "EUR": "€ euro euros 欧元",
    "GBP": "£ pound pounds quid libra libras",
    "BRL": "r$ real reais reales conto contos",
    "USD": "us$ u$s u$d u$ 美元",
    "MXN": "mx$",
    "CAD": "ca$ c$",
    "AUD": "au$ a$",
    "PEN": "s/ s/. sol soles",
    "INR": "₹",
    "INR PKR LKR NPR": "rs rs. rupee rupees rupia rupias",
    "JPY CNY": "¥ yen yenes yuan 元 块 円",
    "CHF": "franc francs francos",
    "NGN": "₦ naira",
    "ZAR": "rand",
    "GTQ": "quetzales",
    "BOB VES": "bs bs. bolivianos bolivares",
    "PYG": "₲ gs gs. guaranies",
    "CRC": "₡ colones",
    "AOA": "kz kwanzas",
    "MZN": "meticais",
    "AED MAD": "dirham dirhams",
    "KES": "ksh shillings",
    _DOLLARS: "dollar dollars dolar dolares buck bucks",
    _PESOS: "peso pesos",
    f"{_DOLLARS} {_PESOS}": "$",
}
CURRENCIES = {
    name: frozenset(codes.split()) for codes, names in _CURRENCY_NAMES.items() for name in names.split()
}
_OTHER_CODES = ["SEK", "NOK", "DKK", "PLN", "CZK", "HUF", "ILS", "IDR", "MYR", "THB", "KRW", "BTC", "USDT"]
CURRENCIES |= {
    code.lower(): frozenset([code])
    for code in (*" ".join(_CURRENCY_NAMES).split(), *_OTHER_CODES)
    if code not in ("CUP", "PEN", "BOB", "MAD")  # They are also everyday words.
}

_UNIT_NAMES = {
    ("minute", "1"): "min mins minute minutes minuto minutos",
    ("minute", "60"): "h hs hr hrs hour hours hora horas",
    ("minute", "1440"): "day days dia dias",
    ("minute", "10080"): "week weeks semana semanas",
    ("month", "1"): "month months mes meses",
    ("month", "12"): "year years yr yrs ano anos",
    ("night", "1"): "night nights noche noches noite noites",
    ("gram", "1"): "g gr gram grams gramo gramos grama gramas",
    ("gram", "1000"): "kg kgs kilo kilos kilogram kilograms kilogramos quilo quilos",
    ("millilitre", "1"): "ml",
    ("millilitre", "10"): "cl",
    ("millilitre", "1000"): "l lt litre litres liter liters litro litros",
    ("metre", "0.001"): "mm",
    ("metre", "0.01"): "cm centimetros",
    ("metre", "1"): "m metre metres meter meters metro metros",
    ("metre", "1000"): "km kms kilometre kilometres kilometer kilometers kilometros quilometros",
    ("mile", "1"): "mile miles millas milhas",
    ("inch", "1"): "inch inches pulgadas polegadas",
    ("ounce", "1"): "oz ounces",
    ("ounce", "16"): "lb lbs",
    ("person", "1"): "people person persons guests persona personas invitados pessoa pessoas convidados",
    ("instalment", "1"): "instalments installments cuotas parcelas vezes",
}
UNITS = {name: (unit, Decimal(size)) for (unit, size), names in _UNIT_NAMES.items() for name in names.split()}


def any_of(names: Iterable[str]) -> str:
    """A pattern for the names, none of them as a part of a longer word."""
    listed = sorted(names, key=len, reverse=True)
    ends = "|".join(re.escape(name) + ("(?![a-z])" if name[-1].isalpha() else "") for name in listed)
    return f"(?:(?:(?<![a-z])|(?![a-z]))(?:{ends}))"


CURRENCY_SIGN = "[$£¤¥֏؋৳฿៛\u20a0-\u20c0]"
CURRENCY = f"(?:{any_of(CURRENCIES)}|{CURRENCY_SIGN})"
CENTS = any_of(["cent", "cents", "centimos", "centavos", "centimes", "cts", "pence", "¢"])
PERCENT = r"(?:%|per ?cent\b|por ?cien(?:to)?\b|por ?cento\b|pct\b)"
UNIT = any_of(UNITS)


def currencies_named(name: str) -> frozenset[str]:
    """The ISO codes that a sign, a word or a code may stand for."""
    return CURRENCIES.get(name.lower(), frozenset([name.upper()] if name else []))
