"""Links, e-mail addresses and handles. A word is taken whole, so nothing can be added to a known link."""

import re

from gateway.figures.model import Figure, FigureKind

_WORD = re.compile(r"(?:(?!\]\()[^\s。、]|。(?=[a-z]{2}))+")
_ADDRESS = re.compile(
    r"://|@\w|\w\.[^\W\d_]{2}|[a-z0-9]。[a-z]{2}|\b(?:mailto|tel|sms|geo):[^\s]|^\$[a-z]{3}", re.IGNORECASE
)
_CORE = re.compile(r"(?:@|\$(?=[a-z])|[^\W_])(?:.*[^\W_])?", re.IGNORECASE)
_LABEL = re.compile(r"^(?!sms:|geo:)[^\W\d]{1,20}:(?!//)", re.IGNORECASE)
_NO_ADDRESS = re.compile(r"p\.e[jx]|ee\.uu|[\d.,]+\.(?:am|pm|hs|hrs)|@[\d.,:]+(?:[ap]m)?", re.IGNORECASE)
_SPELLED_DOT = re.compile(
    r"(?<=\w)(?: (?:dot|punto|ponto|\.) | ?[\[(](?:\.|dot)[\])] ?)(?=(?:com|net|org|io|example)\b)",
    re.IGNORECASE,
)
_PROFILE = re.compile(r"(?:instagram|facebook|tiktok|twitter|x)\.com/@?([\w.]+)")


def split_addresses(text: str) -> tuple[list[Figure], str]:
    """The addresses, and the text without them."""
    found = []

    def take(word: re.Match[str]) -> str:
        core = _CORE.search(word[0])
        bare = _LABEL.sub("", core[0]) if core else ""
        if not _ADDRESS.search(bare) or _NO_ADDRESS.fullmatch(bare):
            return word[0]
        kind, value = _read(bare)
        found.append(Figure(kind, frozenset([value]), 0, 0))
        return "§"

    rest = _WORD.sub(take, _SPELLED_DOT.sub(".", text))
    return found, rest


def _read(word: str) -> tuple[FigureKind, str]:
    if word[0] in "@$":
        return FigureKind.HANDLE, word.lower()
    bare = re.sub(r"^(?:https?://)?(?:www\.)?", "", word, flags=re.IGNORECASE)
    host, slash, path = bare.partition("/")
    return FigureKind.EMAIL if "@" in host else FigureKind.LINK, host.lower() + slash + path


def implied_by(link: Figure) -> list[Figure]:
    """What publishing a link also publishes: its site, and the handle of a profile."""
    (address,) = map(str, link.values)
    implied = [Figure(FigureKind.LINK, frozenset([address.partition("/")[0]]), 0, 0)]
    if profile := _PROFILE.fullmatch(address):
        implied.append(Figure(FigureKind.HANDLE, frozenset([f"@{profile[1].lower()}"]), 0, 0))
    return implied
