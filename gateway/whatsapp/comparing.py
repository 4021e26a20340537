"""How titles and texts are compared, when a screen, a notification and the owner each write them differently.

A jid is WhatsApp's own id for a chat, such as 34600111222@s.whatsapp.net. Only notifications show it.
"""

import re
import unicodedata
import zlib

from agent.store.words import folded
from gateway.phone.dump import dotted, emoji_of
from gateway.text.marks import MARKS, clean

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
    """A short hash that replaces a `never` chat's words. It can recognise them, but not reveal them."""
    if not text or is_fingerprint(text):
        return text
    return f"🙈 {zlib.crc32(comparable(text)[:_FINGERPRINTED_LENGTH].encode()) & 0xFFFF:04x}"


def is_fingerprint(text: str) -> bool:
    return bool(_FINGERPRINT.fullmatch(text))


_PHONE_NUMBER = re.compile(r"\+?[\d ()\u2011-]{7,}")

_NUMBER_DOMAIN = "@s.whatsapp.net"

# What WhatsApp and bridges put between a group, its member and a counter, as in "Bob @ Family (2)".
_SEPARATOR = re.compile(r" ?@ ?|[:：,] | [-–—|·•/>»] | (?:in|en|em|no|na|from|de) |[()\[\]]")

_MAX_PARTS = 12

# If a shorter title ends in an ellipsis, that is part of its name, and WhatsApp did not cut it.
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
    """Whether `typed` may be how the owner or a bridge writes this title."""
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
    cuts = list(_SEPARATOR.finditer(title))[:_MAX_PARTS]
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


# A preview stops at 128 characters, or earlier at an ellipsis.
_SHORTEST_SILENT_CUT = 100


def abbreviates(shown: str, text: str | None) -> bool:
    """Whether a row's preview or title is this text, perhaps cut short."""
    whole, start = comparable(text or ""), shown.removesuffix("…").rstrip()
    is_cut = start != shown or len(start) >= _SHORTEST_SILENT_CUT
    return bool(start) and (whole == shown or (is_cut and whole.startswith(start.rstrip("."))))
