"""Comparing the names, numbers and jids that chats go by."""

import re
import unicodedata

from gateway.phone.dump import emoji_of
from gateway.text.marks import clean
from gateway.whatsapp.text import comparable

_PHONE_NUMBER = re.compile(r"\+?[\d ()\u2011-]{7,}")
_NUMBER_DOMAIN = "@s.whatsapp.net"
# What WhatsApp and bridges put between a group, its member and a counter, as in "Bob @ Family (2)".
_SEPARATOR = re.compile(r" ?@ ?|[:：,] | [-–—|·•/>»] | (?:in|en|em|no|na|from|de) |[()\[\]]")
_MOST_PARTS = 12
# A shorter title that ends in an ellipsis was written so.
_SHORTEST_CUT = 12


def name_of(title: str) -> str:
    """A title without its case, emoji, "~" or a number's spacing. Several chats may share one."""
    name = unicodedata.normalize("NFC", comparable(title)).casefold().removeprefix("~").strip()
    return re.sub(r"\D", "", name) if _PHONE_NUMBER.fullmatch(name) else name


def may_be_titled(shown: str, title: str) -> bool:
    """Whether these are one title, allowing for what a row loses: emoji, and the end of a long one."""
    one, other = (unicodedata.normalize("NFC", comparable(each)) for each in (shown, title))
    is_cut = _is_cut_from(one, other) or _is_cut_from(other, one)
    is_same_number = one.startswith("+") and other.startswith("+") and name_of(one) == name_of(other)
    return (one == other or is_cut or is_same_number) and _emoji_agree(shown, title)


def is_called(typed: str, title: str) -> bool:
    """Whether the owner or a bridge may have written this title so."""
    return (name_of(typed) == name_of(title) and _emoji_agree(typed, title)) or may_be_titled(typed, title)


def is_spelled(typed: str, title: str) -> bool:
    """Whether a typed name is this very title. Case counts only if the owner typed a capital."""
    typed, title = (unicodedata.normalize("NFC", " ".join(clean(each).split())) for each in (typed, title))
    is_same_number = name_of(typed).isdecimal() and name_of(typed) == name_of(title)
    return is_same_number or typed in (title, title.casefold())


def is_named_in(sentence: str, title: str) -> bool:
    name, words = name_of(title), unicodedata.normalize("NFC", comparable(sentence)).casefold()
    if name.isdigit():
        return any(name_of(number) == name for number in _PHONE_NUMBER.findall(words))
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", words))


def names_within(title: str) -> list[str]:
    """The names that an alert's title may be made of. A name may itself hold a separator."""
    cuts = list(_SEPARATOR.finditer(title))[:_MOST_PARTS]
    starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(title)]
    return [title[start:end] for start in starts for end in ends if title[start:end].strip()]


def is_number_of(title: str, jid: str | None) -> bool:
    """Whether a title is this jid's phone number. Brazil and Mexico show one digit more or less."""
    shown, digits = name_of(title).removeprefix("00"), (jid or "").removesuffix(_NUMBER_DOMAIN)
    if not (shown.isdecimal() and digits.isdecimal()):
        return False
    shorter, longer = sorted((shown, digits), key=len)
    return longer == shorter or longer in (f"55{shorter[2:4]}9{shorter[4:]}", f"521{shorter[2:]}")


def jids_differ(one: str | None, other: str | None) -> bool:
    """Whether they are certainly two chats. One person has both a number and an `@lid`."""
    if not (one and other) or one == other:
        return False
    return {f"@{each.partition('@')[2]}" for each in (one, other)} != {_NUMBER_DOMAIN, "@lid"}


def _is_cut_from(shown: str, title: str) -> bool:
    start = shown.rstrip("…. ")
    return shown.endswith("…") and len(start) >= _SHORTEST_CUT and title.startswith(start)


def _emoji_agree(one: str, other: str) -> bool:
    first, second = emoji_of(one), emoji_of(other)
    return first.startswith(second) or second.startswith(first)
