"""Finding the items or passages that a customer's words may mean, despite accents, plurals and typos.

Each word is first matched to the published words that are spelt like it. FTS5 then finds the texts that have
those words, and the best of them are ranked by how much of the question they cover.
"""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import chain, pairwise

from agent.memory.stems import stems_of
from agent.store.database import Database
from agent.store.words import indexed_words

_MAX_WORDS = 24
_MAX_TERMS = 60
_DETAIL_WEIGHT = 0.6
_LEAST_LIKENESS = 0.74
# Spellings that sound alike in Spanish or Portuguese.
_SOUNDS = [
    (r"(.)\1", r"\1"),
    ("c(?=[ei])|z", "s"),
    ("qu|c(?!h)", "k"),
    ("v", "b"),
    ("y", "i"),
    ("(?<!c)h", ""),
]

AskedBy = Mapping[str, list[tuple[str, float]]]
"""For each published term, the words of the question that may mean it, and what it is worth to them."""


def terms_of(text: str) -> list[str]:
    """In the singular, with "500ml" as two words."""
    words = re.sub(r"(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d)", " ", indexed_words(text)).split()
    return [_singular(word) for word in words]


def _singular(word: str) -> str:
    if len(word) < 4 or not word.endswith("s"):
        return word
    for ending, single in (("oes", "ao"), ("aes", "ao"), ("eis", "el"), ("ies", "y")):
        if word.endswith(ending) and word not in ("pies", "shoes"):
            return word.removesuffix(ending) + single
    return re.sub(r"(?<=[aeiou][lnr])es$|(?<=[cs]h)es$|(?<=x)es$|(?<!s)s$", "", word)


def _sound(word: str) -> str:
    for pattern, same in _SOUNDS:
        word = re.sub(pattern, same, word)
    return word


def _pairs(word: str) -> set[str]:
    padded = f" {word} "
    return {padded[at : at + 2] for at in range(len(padded) - 1)}


def _cover(name: frozenset[str], details: frozenset[str], asked_by: AskedBy) -> dict[str, float]:
    """How well a text with these terms serves each word of the question."""
    cover: dict[str, float] = {}
    for term in (each for each in asked_by if each in name or each in details):
        for word, worth in asked_by[term]:
            cover[word] = max(cover.get(word, 0), worth * (1 if term in name else _DETAIL_WEIGHT))
    return cover


def _likeness(sound: str, other: str) -> float:
    """From 0 to 1. A low figure may be only an upper bound, which takes much less time."""
    if sound == other:
        return 1.0
    is_start = min(len(sound), len(other)) > 3 and (other.startswith(sound) or sound.startswith(other))
    ratio = 2 * sum(map(other.__contains__, sound)) / (len(sound) + len(other))
    if ratio >= _LEAST_LIKENESS:
        ratio = SequenceMatcher(None, sound, other, autojunk=False).ratio()
    return max(ratio, 0.8) if is_start else ratio


class Index:
    """The words of one FTS5 table. `texts` gives each rowid's name and details."""

    def __init__(self, table: str, texts: Mapping[int, tuple[str, str]]) -> None:
        self._table = table
        self._texts = {
            rowid: (frozenset(terms_of(name)), frozenset(terms_of(details)))
            for rowid, (name, details) in texts.items()
        }
        self._counts = Counter(word for name, details in self._texts.values() for word in name | details)
        self._by_sound: dict[str, list[str]] = defaultdict(list)
        for word in filter(str.isalpha, self._counts):
            self._by_sound[_sound(word)].append(word)
        self._by_pair: dict[str, list[str]] = defaultdict(list)
        for sound in self._by_sound:
            for pair in _pairs(sound):
                self._by_pair[pair].append(sound)
        # Each turn of a chat searches its earlier messages again.
        self._alike = lru_cache(maxsize=1024)(self._find_alike)

    async def find(self, database: Database, messages: Iterable[str], most: int) -> list[int]:
        """Rowids, the best first. Give the newest message first: older ones count for less."""
        wanted: dict[str, dict[str, float]] = {}
        for age, message in enumerate(messages):
            for word in self._telling_words(message[:2000]):
                if word not in wanted and len(wanted) < _MAX_WORDS:
                    wanted[word] = {each: worth * 0.6**age for each, worth in self._alike(word).items()}
        worths = {term: worth for alike in wanted.values() for term, worth in alike.items()}
        if not (terms := sorted(worths, key=lambda term: -worths[term])[:_MAX_TERMS]):
            return []
        rows = await database.all(
            f"SELECT rowid FROM {self._table} WHERE {self._table} MATCH ? "
            f"ORDER BY bm25({self._table}, 2, 1) LIMIT {most * 3}",
            [" OR ".join(f'"{term}"' for term in terms)],
        )
        asked_by = defaultdict(list)
        for word, alike in wanted.items():
            for term, worth in alike.items():
                asked_by[term].append((word, worth))
        found = [row[0] for row in rows if row[0] in self._texts]
        return self._ranked(found, asked_by, most)

    def _ranked(self, found: list[int], asked_by: AskedBy, most: int) -> list[int]:
        # Many texts have the same terms of the question. Those share one cover and one score.
        asked, kinds = frozenset(asked_by), dict[tuple[frozenset[str], ...], int]()
        kind_at = [
            kinds.setdefault((name & asked, details & asked), len(kinds))
            for name, details in map(self._texts.__getitem__, found)
        ]
        covers = [_cover(name, details, asked_by) for name, details in kinds]
        # A word counts for less after each match, so an order of several things finds them all.
        ranked: list[int] = []
        served: dict[str, float] = defaultdict(lambda: 1.0)
        # Scores only fall, so only the one on top needs to be worked out again.
        scores = {kind: sum(cover.values()) for kind, cover in enumerate(covers)}
        heap = [(-scores[kind], at) for at, kind in enumerate(kind_at)]
        heapq.heapify(heap)
        while heap and len(ranked) < most:
            _, at = heapq.heappop(heap)
            if (kind := kind_at[at]) not in scores:
                scores[kind] = sum([worth * served[word] for word, worth in covers[kind].items()])
            if heap and -scores[kind] > heap[0][0] * 0.85:
                heapq.heappush(heap, (-scores[kind], at))
                continue
            ranked.append(found[at])
            scores.clear()
            for word in covers[kind]:
                served[word] *= 0.9
        return ranked

    def _telling_words(self, message: str) -> list[str]:
        words = [word for word in indexed_words(message).split() if stems_of(word) or word.isdigit()]
        terms = terms_of(" ".join(words))
        # "coca cola" may be published as "cocacola".
        joined = [a + b for a, b in pairwise(terms) if a + b in self._counts]
        return terms + [word for word in joined if word.isalpha()]

    def _find_alike(self, word: str) -> dict[str, float]:
        """Published words, each with its likeness times its rarity."""
        likeness = {word: 1.0} if word in self._counts else {}
        if word.isalpha() and 2 < len(word) < 30:
            sound = _sound(word)
            shared = Counter(chain.from_iterable(self._by_pair.get(pair, ()) for pair in _pairs(sound)))
            near = sorted(shared.most_common(60), key=lambda each: -each[1] / (len(each[0]) + len(sound) + 2))
            for other in (each for each, pairs in near[:6] if pairs * 5 >= len(each) + len(sound)):
                if (ratio := _likeness(sound, other)) >= _LEAST_LIKENESS:
                    for each in self._by_sound[other]:
                        likeness.setdefault(each, ratio**2 * (0.6 if word in self._counts else 0.95))
        best = sorted(likeness, key=lambda each: -likeness[each])[:4]
        # A rare, similar word must not score higher than the word that was written.
        floor = self._counts.get(word, 0)
        return {
            each: likeness[each] * math.log(1 + len(self._texts) / max(self._counts[each], floor))
            for each in best
        }
