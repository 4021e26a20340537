"""What an automatic message may say: no figure, link or address that the owner has not published."""

import re
import unicodedata
from enum import StrEnum

from gateway.text.codes import MASK

MAX_REPLY_LENGTH = 2000

_MARKUP = re.compile(
    r"</?[a-z_][\w:-]*(?:\s[^<>]{0,200})?/?>|<\||\|>|◁|\[/?(?:think|thought|inst|tool_calls?)\]|```|\{\s*\"",
    re.IGNORECASE,
)
_ADDRESS = re.compile(
    r"://|\w@\w|\w\.[^\W\d_]{2}|[a-z0-9]。[a-z]{2}|\b(?:mailto|tel|sms|geo):\S", re.IGNORECASE
)
_AROUND_ADDRESS = ".,;:!?¡¿()[]<>\"'“”‘’«»*_~`"
_FIGURE = re.compile(r"[0-9]+(?:[.,:][0-9]+)*")
_FIGURES_IN_A_ROW = re.compile(rf"{_FIGURE.pattern}(?:[\s/()–-]{{1,3}}{_FIGURE.pattern})*")
_TIME_OF_DAY = re.compile(r"0?([0-9]{1,2})(?::00|(:[0-9]{2}))")


class GuardViolation(StrEnum):
    EMPTY = "empty"
    MARKUP = "markup"
    LENGTH = "length"
    ADDRESS = "address"
    FIGURE = "figure"


def flaw_in_form(text: str) -> GuardViolation | None:
    """Why the text is no message at all, whoever approves it."""
    if len(text) > MAX_REPLY_LENGTH:
        return GuardViolation.LENGTH
    plain = _plain(text)
    if not plain.strip():
        return GuardViolation.EMPTY
    return GuardViolation.MARKUP if _MARKUP.search(plain) or MASK in plain else None


def flaw_in(text: str, facts: str) -> GuardViolation | None:
    if flaw := flaw_in_form(text):
        return flaw
    addresses, rest = _split(_plain(text).split())
    # The owner may write a link in Markdown's brackets. A reply's words are taken whole.
    known_addresses, known_rest = _split(re.split(r"\s|\]\(", _plain(facts)))
    if not addresses <= known_addresses:
        return GuardViolation.ADDRESS
    known_runs = _runs(known_rest)
    known = {figure for run in known_runs for figure in run}
    for run in _runs(rest):
        # Two published figures make a range. More would spell a phone number or a code out of parts.
        if not set(run) <= known or (len(run) > 2 and not any(_within(run, each) for each in known_runs)):
            return GuardViolation.FIGURE
    return None


def _plain(text: str) -> str:
    """The text with nothing invisible in it, and the numerals of every script as ASCII digits."""
    return "".join(map(_plain_character, unicodedata.normalize("NFKC", text)))


def _plain_character(character: str) -> str:
    category = unicodedata.category(character)
    if category in ("Cf", "Mn", "Me"):
        return ""
    return f"{unicodedata.numeric(character, 0):.0f}" if category.startswith("N") else character


def _split(words: list[str]) -> tuple[set[str], str]:
    """The links and email addresses among the words, and the text without them."""
    addresses = {word: _canonical_address(word) for word in words if _ADDRESS.search(word)}
    return set(addresses.values()), " ".join("link" if word in addresses else word for word in words)


def _canonical_address(word: str) -> str:
    bare = re.sub(r"^(?:https?://|mailto:)?(?:www\.)?", "", word.strip(_AROUND_ADDRESS), flags=re.IGNORECASE)
    host, _, path = bare.partition("/")
    return f"{host.lower()}/{path.rstrip('/')}"


def _runs(text: str) -> list[list[str]]:
    return [list(map(_canonical_figure, _FIGURE.findall(run))) for run in _FIGURES_IN_A_ROW.findall(text)]


def _canonical_figure(figure: str) -> str:
    """09:00 is 9, and 12,50 is 12.50, since a reply may be in another language than the facts."""
    time = _TIME_OF_DAY.fullmatch(figure)
    return time[1] + (time[2] or "") if time else figure.replace(",", ".")


def _within(part: list[str], whole: list[str]) -> bool:
    return f" {' '.join(part)} " in f" {' '.join(whole)} "
