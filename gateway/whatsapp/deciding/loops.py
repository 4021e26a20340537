"""Whether a chat goes round in circles, as it does when a bot answers our answers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.whatsapp.deciding.words import stems_in, words_in

MOST_ANSWERS_TO_THE_SAME = 3
MOST_EQUAL_REPLIES = 4
_MOST_SHORT_IN_A_ROW = 5
_SHORT_WORDS = 2
_SHARED_WORDS = 0.8
_LOOKED_BACK = 9
_WORD_WITH_A_FIGURE = re.compile(r"(?<![\w-])[\w-]*\d[\w-]*", re.ASCII)


@dataclass(frozen=True)
class Exchange:
    heard: str
    """The contact's messages."""
    reply: str


def goes_in_circles(earlier: Sequence[Exchange], heard: str, reply: str) -> bool:
    """`earlier` is what was answered automatically, oldest first. `reply` would answer `heard`."""
    earlier = earlier[-_LOOKED_BACK:]
    same_heard = [_is_nearly_same(each.heard, heard) for each in earlier]
    same_reply = [words_in(each.reply) == words_in(reply) for each in earlier]
    return _is_too_often(heard, same_heard, MOST_ANSWERS_TO_THE_SAME) or _is_too_often(
        reply, same_reply, MOST_EQUAL_REPLIES
    )


def _is_too_often(text: str, same: list[bool], most: int) -> bool:
    # People say "yes" many times in one talk, so a short text counts only with nothing else in between.
    if len(text.split()) <= _SHORT_WORDS and len(text) < 20:
        return sum(same[-_MOST_SHORT_IN_A_ROW:]) == _MOST_SHORT_IN_A_ROW
    return sum(same) >= most


def _is_nearly_same(one: str, other: str) -> bool:
    """Ticket numbers and other figures do not count, unless they are all that there is."""
    bare = [_WORD_WITH_A_FIGURE.sub("", text) for text in (one, other)]
    words = [words_in(text) for text in bare]
    if not any(words):
        return one == other
    first, second = (set(stems_in(text)) for text in bare)
    shared = len(first & second)
    return words[0] == words[1] or (shared > _SHORT_WORDS and shared >= _SHARED_WORDS * len(first | second))
