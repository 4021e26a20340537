"""Keeps a note that was removed from coming back through the conversations that told of it."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from agent.memory.stems import stems_of

_FIGURE_CHARS = 3


class Forgotten:
    def __init__(self, successors: Mapping[str, str]) -> None:
        """Each removed note, with the one that took its place. What both say is no secret."""
        self._lines = {f"- {text}" for text in successors}
        self._sizes: dict[str, int] = {}
        self._gone: dict[str, set[str]] = {}
        self._by_stem: defaultdict[str, list[str]] = defaultdict(list)
        for text, successor in successors.items():
            stems = stems_of(text)
            self._sizes[text], self._gone[text] = len(stems), set(stems) - set(stems_of(successor))
            for stem in stems:
                self._by_stem[stem].append(text)

    def __bool__(self) -> bool:
        return bool(self._lines)

    def is_listed(self, line: str) -> bool:
        """Whether this line of a message's context is a removed note."""
        return line in self._lines

    def is_told_by(self, text: str, context: str = "") -> bool:
        """Two of a note's words give it away, or one figure. So does one word, if it was in the context."""
        if not self:
            return False
        stems, given = set(stems_of(text)), context.split("\n")
        shared = Counter(note for stem in stems for note in self._by_stem.get(stem, ()))
        return any(
            count >= min(2, self._sizes[note]) or any(map(_is_figure, telling)) or f"- {note}" in given
            for note, count in shared.items()
            if (telling := self._gone[note] & stems)
        )


def successors_of(removed: list[str], added: list[str]) -> dict[str, str]:
    """For each removed note, the added one that shares most of its words, if that is half of them."""
    by_stem = defaultdict(list)
    for text in added:
        for stem in stems_of(text):
            by_stem[stem].append(text)
    successors = {}
    for text in removed:
        stems = stems_of(text)
        # Rare words pick the candidates, so that a file rewritten whole takes no quadratic time.
        rarest = sorted((by_stem[stem] for stem in stems if stem in by_stem), key=len)[:3]
        candidates = dict.fromkeys(other for others in rarest for other in others[:10])
        shared = {other: len(set(stems) & set(stems_of(other))) for other in candidates}
        best = max(shared, key=shared.__getitem__, default="")
        successors[text] = best if 2 * shared.get(best, 0) >= len(stems) else ""
    return successors


def _is_figure(stem: str) -> bool:
    return len(stem) >= _FIGURE_CHARS and any(map(str.isdigit, stem))
