"""Whether a price in a reply is given for its own item."""

from collections.abc import Sequence
from dataclasses import dataclass

from gateway.figures.model import Figure
from gateway.whatsapp.deciding.published import QUALIFIERS, Price


@dataclass(frozen=True)
class Match:
    is_sure: bool
    """The reply's words name this item and nothing else."""
    price: Price


def match_price(
    figure: Figure, words: frozenset[str], limit: str, prices: Sequence[Price], earlier: frozenset[str]
) -> Match | None:
    """The published price that the reply may mean. None if the reply is wrong, or could mean several.

    `words` stand with the figure in the reply, and `earlier` in the sentence before it.
    """
    same = [price for price in prices if price.figure.agrees_with(figure)]
    others = [price for price in prices if not price.figure.agrees_with(figure)]
    if not same:
        return None
    names_something = any(words & _all_words(price) for price in prices)
    clues = words if names_something else earlier
    best = max(same, key=lambda price: (price.limit == limit, _fit(price, clues)))
    rivals = [price for price in others if clues & _all_words(price) and price.line != best.line]
    if any(_is_better(rival, best, clues) for rival in rivals):
        return None
    if not clues & _all_words(best):
        return (
            Match(False, best) if len({price.line for price in same}) == 1 and not names_something else None
        )
    is_sure = (
        bool(words)
        and words <= _all_words(best)
        and best.name & QUALIFIERS <= words
        and limit == best.limit
        # The reply may not add a currency that the owner never gave.
        and bool(best.figure.units or not figure.units)
        and not any(_is_as_good(other, best, words) for other in others)
    )
    return Match(is_sure, best)


def _all_words(price: Price) -> frozenset[str]:
    return price.name | price.context


def _fit(price: Price, words: frozenset[str]) -> tuple[int, int]:
    return len(words & _all_words(price)), -len(price.name - words)


def _is_better(rival: Price, price: Price, words: frozenset[str]) -> bool:
    theirs, ours = words & _all_words(rival), words & _all_words(price)
    if theirs == ours:
        return rival.name <= words and not price.name <= words
    return theirs > ours and bool(words & rival.name)


def _is_as_good(other: Price, price: Price, words: frozenset[str]) -> bool:
    """Both "Croissant" and "Almond croissant" hold the word, but only the first is named in full."""
    if not words <= _all_words(other):
        return False
    return other.name <= words or not price.name <= words
