"""A chat's name, however it is written."""

import re
import unicodedata

from gateway.whatsapp.text import comparable

_PHONE_NUMBER = re.compile(r"\+?[\d ()\u2011-]{7,}")


def name_of(title: str) -> str:
    """The same for a chat's row, header and notification, and for what the owner would type."""
    name = unicodedata.normalize("NFC", comparable(title)).casefold().removeprefix("~").strip()
    return re.sub(r"\D", "", name) if _PHONE_NUMBER.fullmatch(name) else name


def is_named_in(sentence: str, title: str) -> bool:
    name, words = name_of(title), unicodedata.normalize("NFC", comparable(sentence)).casefold()
    if name.isdigit():
        return any(name_of(number) == name for number in _PHONE_NUMBER.findall(words))
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", words))
