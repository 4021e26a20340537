"""Making WhatsApp's texts comparable, whether they came from a dump, a notification or us."""

import re

from gateway.phone.dump import dotted

_MARKS = re.compile("[\u061c\u200b\u200c\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
# Persian and Indic spelling need U+200C inside a word; WhatsApp also uses it to hold an icon's place.
_STRAY_MARKS = re.compile(f"(?!(?<=\\S)\u200c(?=\\w)){_MARKS.pattern}")
_NUMBER = re.compile(r"\d{1,9}(?:[.,\u066c\u00a0\u202f]\d{3}){0,2}")


def clean(text: str) -> str:
    """The text as a person reads it: no invisible marks, plain spaces, no padding."""
    return _STRAY_MARKS.sub("", text).replace("\u00a0", " ").replace("\u202f", " ").strip()


def comparable(text: str) -> str:
    """A form in which a dumped text and the true one are equal. Not for showing."""
    return " ".join(_MARKS.sub("", dotted(text)).split())


def first_number(text: str) -> int | None:
    """The first whole number in the text, in any script's digits."""
    found = _NUMBER.search(text)
    return int(re.sub(r"\D", "", found[0])) if found else None
