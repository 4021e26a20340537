"""How long after a touch to take the first look. One that is too early costs a second look.

For example, a look at 0.1 s showed the old screen and one at 0.3 s the new one. The next is tried at 0.2 s.
"""

from dataclasses import dataclass, field

_LONGEST_WAIT = 0.4
# A look that takes this many times as long as the quickest was held up.
_SLOW_LOOK = 1.3
# A smaller gain is not worth the risk of a second look.
_LEAST_GAIN = 0.01


@dataclass
class LookTiming:
    """Times are the seconds from a touch to the start of a look."""

    _soonest_hit: float | None = None
    _latest_miss: float | None = None
    _durations: list[float] = field(default_factory=list)

    @property
    def first_look(self) -> float:
        hit, miss = self._soonest_hit or 0, self._latest_miss
        gain = 0 if miss is None else (hit - miss) / 2
        return hit - gain if gain >= _LEAST_GAIN else hit

    def note_duration(self, seconds: float) -> None:
        self._durations.append(seconds)

    def note_miss(self, began: float) -> None:
        """The look did not show the new screen yet."""
        self._latest_miss = max(began, self._latest_miss or 0)

    def note_hit(self, began: float) -> None:
        # A time from a look that was held up would slow every later step of the round.
        if max(self._durations[-2:]) <= min(self._durations) * _SLOW_LOOK:
            known = _LONGEST_WAIT if self._soonest_hit is None else self._soonest_hit
            self._soonest_hit = min(began, known)
