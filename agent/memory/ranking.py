"""Orders past exchanges by the words of a question that they, and the turns around them, contain.

People name a subject once and then go on about it. "How was Lisbon?" may be followed by "We stayed at the
Avenida", which shares no word with "Which hotel did we use in Lisbon?".
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from agent.system.clock import HOUR

_USUAL_CHARS = 180
_ANSWER_WEIGHT = 0.75
"""Facts about the owner are more often in the owner's words than in the assistant's."""
_QUESTION_WEIGHT = 0.7
_NEIGHBOUR_WEIGHTS = {-2: 0.25, -1: 0.35, 1: 0.4, 2: 0.25}
"""What a word counts for in the turn that is so many turns after its own."""
_REPLY_WEIGHT = 0.9
"""What a word of the assistant's question counts for in the turn that answers it."""
_REPEAT_WEIGHT = 0.2
_PAST_QUESTIONS = 2
"""A past question is much like the new one and may tell nothing. Only so many come before other exchanges."""


class MatchingMessage(NamedTuple):
    """A message that has some of the question's words."""

    words: Sequence[int]
    """Their places in the list of weights."""
    id: int
    conversation: str
    turn: int
    at: float
    is_owners: bool
    chars: int
    ends_in_question: bool
    has_statement: bool
    next_id: int | None
    """A message of the next turn, if that came soon after."""

    @property
    def only_asks(self) -> bool:
        return self.is_owners and self.ends_in_question and not self.has_statement

    @property
    def weight(self) -> float:
        """As in BM25, long messages count less, because they contain a word by chance more often."""
        by_kind = _QUESTION_WEIGHT if self.only_asks else 1 if self.is_owners else _ANSWER_WEIGHT
        return by_kind / (1 + 0.5 * min(self.chars / _USUAL_CHARS, 3))


@dataclass
class _Turn:
    id: int
    at: float
    own: list[MatchingMessage] = field(default_factory=list)
    credits: dict[int, float] = field(default_factory=dict)
    """How much each word counts here."""

    def credit(self, words: Sequence[int], weight: float) -> None:
        for word in words:
            before = self.credits.get(word, 0)
            self.credits[word] = max(before, weight) + _REPEAT_WEIGHT * min(before, weight)

    @property
    def is_past_question(self) -> bool:
        """All of its matching words are in a question of the owner's."""
        asked = {word for match in self.own if match.only_asks for word in match.words}
        return bool(asked) and all(asked.issuperset(match.words) for match in self.own)


def best_messages(matches: Sequence[MatchingMessage], weights: Sequence[float], least: float) -> list[int]:
    """One message's id for each turn, best first. The words in and around a turn must weigh `least`."""
    scored = [
        (sum(weights[word] * credit for word, credit in turn.credits.items()), turn.id, turn)
        for turn in _credited_turns(matches)
        if sum(weights[word] for word in turn.credits) >= least
    ]
    ranked = [turn for *_, turn in sorted(scored, key=lambda each: each[:2], reverse=True)]
    surplus = {turn.id for turn in [each for each in ranked if each.is_past_question][_PAST_QUESTIONS:]}
    return sorted((turn.id for turn in ranked), key=surplus.__contains__)


def _credited_turns(matches: Sequence[MatchingMessage]) -> Iterator[_Turn]:
    conversations: defaultdict[str, dict[int, _Turn]] = defaultdict(dict)
    for match in matches:
        turn = conversations[match.conversation].setdefault(match.turn, _Turn(match.id, match.at))
        turn.own.append(match)
        turn.credit(match.words, match.weight)
    for match in matches:
        if match.next_id:
            conversations[match.conversation].setdefault(match.turn + 1, _Turn(match.next_id, match.at))
    for match in matches:
        turns = conversations[match.conversation]
        for distance, weight in _NEIGHBOUR_WEIGHTS.items():
            if (near := turns.get(match.turn + distance)) and abs(near.at - match.at) < HOUR:
                is_reply = distance == 1 and match.ends_in_question and not match.is_owners
                near.credit(match.words, (_REPLY_WEIGHT if is_reply else weight) * match.weight)
    for turns in conversations.values():
        yield from turns.values()
