"""Normalises a text, so that a figure is found in any alphabet, and despite invisible marks."""

import re
import unicodedata
from functools import lru_cache

_SIGNS = {"٫": ".", "٬": ",", "٪": "%", "’": "'", "⁄": "/", **dict.fromkeys("‐‑‒–—−", "-")}
# These letters and symbols are drawn as nothing.
_BLANKS = "\u115f\u1160\u3164\uffa0\u2800"
_ABBREVIATIONS = "av avda dr dra sr sra mr mrs st no nº núm tel rs approx aprox ref apt jan dec dic dez r c"
_SENTENCE_END = re.compile(
    "".join(rf"(?<!\b(?i:{word})\.)" for word in _ABBREVIATIONS.split())
    + r"(?<!^\d\.)(?<=[.!?])[ \t]++(?![a-zà-ÿ])|(?<=[。！？])(?![A-Za-z])|\n",
    re.MULTILINE,
)


def plain(text: str) -> str:
    """The text with nothing invisible in it, and the numerals of every script as ASCII digits."""
    return text if text.isascii() else "".join(map(_plain, unicodedata.normalize("NFC", text)))


@lru_cache(4096)
def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if category in ("Cf", "Mn", "Me") or character in _BLANKS:
        return ""
    if category.startswith("N"):
        value = unicodedata.numeric(character, 0)
        return f"{value:.0f}" if value == int(value) else f"{value:.2f}".lstrip("0")
    return "".join(_SIGNS.get(each, each) for each in unicodedata.normalize("NFKC", character))


def sentences(text: str) -> list[tuple[int, int]]:
    """Where each sentence starts and ends. A line's end also ends a sentence."""
    edges = [0, *(edge for gap in _SENTENCE_END.finditer(text) for edge in gap.span()), len(text)]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]
