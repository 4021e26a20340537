"""Making WhatsApp's texts comparable, whether they came from a dump, a notification or us."""

import re
import zlib

from agent.store.words import folded
from gateway.phone.dump import dotted
from gateway.text.marks import MARKS

_FINGERPRINT = re.compile("🙈 [0-9a-f]{4}")
# A long message is shown cut short.
_FINGERPRINTED_LENGTH = 100
_NUMBER = re.compile(r"\d{1,9}(?:[.,\u066c\u00a0\u202f]\d{3}){0,2}")


def comparable(text: str) -> str:
    """A form in which a dumped text and the true one are equal. Not for showing."""
    return " ".join(MARKS.sub("", dotted(text)).split())


def first_number(text: str) -> int | None:
    """The first whole number in the text, in any script's digits."""
    found = _NUMBER.search(text)
    return int(re.sub(r"\D", "", found[0])) if found else None


def searchable(text: str, detail: str | None) -> str | None:
    """What a search compares. None for plain ASCII, whose case SQL's LIKE ignores by itself."""
    return folded(f"{text} {detail or ''}") if detail or not text.isascii() else None


def fingerprint(text: str) -> str:
    """Kept in place of a `never` chat's words: enough to know them again, too little to work them out."""
    if not text or is_fingerprint(text):
        return text
    return f"🙈 {zlib.crc32(comparable(text)[:_FINGERPRINTED_LENGTH].encode()) & 0xFFFF:04x}"


def is_fingerprint(text: str) -> bool:
    return bool(_FINGERPRINT.fullmatch(text))
