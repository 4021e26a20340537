"""Fitting text for a person, a model or a store. Standard library only: the thin client imports this."""

import unicodedata


def brief(text: str, width: int) -> str:
    """The start of the text, on one line."""
    line = " ".join(text[: width * 4].split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def ends(text: str, size: int, gap: str = " […] ") -> str:
    """Shorten the text to `size` characters: half from its start and half from its end."""
    return text if len(text) <= size else f"{text[: size // 2]}{gap}{text[-size // 2 :]}"


def storable(text: str) -> str:
    """Replace lone surrogates. File names and JSON can hold them, but providers and stores cannot."""
    return text.encode(errors="replace").decode()


def spelt(character: str) -> str:
    return character.encode("unicode_escape").decode()


def exact(text: str) -> str:
    """For what the owner approves: whatever a screen would hide or reorder is spelt out.

    The joiner stays, since emoji are built with it.
    """
    return "".join(spelt(each) if _is_hidden(each) else each for each in text)


def _is_hidden(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp") and character not in "\n\t\u200d"
