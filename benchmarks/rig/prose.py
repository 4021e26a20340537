"""Generated text whose words follow Zipf's law, so that some are in most messages, as in real text."""

import random
from itertools import accumulate

VOCABULARY = 30_000


class Prose:
    def __init__(self, words=None, separator=" "):
        self.chance = random.Random(1)
        self.words = words or [
            "".join(self.chance.choices("bcdfgklmnprstvaeiou", k=7)) for _ in range(VOCABULARY)
        ]
        """The commonest first."""
        self._separator = separator
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def sentence(self, length):
        return self._separator.join(self.chance.choices(self.words, cum_weights=self._weights, k=length))
