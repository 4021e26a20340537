"""The invisible marks that apps put into what they show."""

import re

MARKS = re.compile("[\u061c\u200b\u200c\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
# Persian and Indic spelling need U+200C inside a word; WhatsApp also uses it to hold an icon's place.
_STRAY_MARKS = re.compile(f"(?!(?<=\\S)\u200c(?=\\w)){MARKS.pattern}")
CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")


def clean(text: str) -> str:
    """The text as a person reads it: no invisible marks, plain spaces, no padding."""
    return _STRAY_MARKS.sub("", text).replace("\u00a0", " ").replace("\u202f", " ").strip()


def one_line(text: str, length: int | None = None) -> str:
    flat = " ".join(CONTROLS.sub("", clean(text)).split())
    return flat if length is None or len(flat) <= length else f"{flat[:length].rstrip()}…"
