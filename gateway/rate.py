"""A rate limit."""

from agent.system.clock import Clock


class Rate:
    """Allows `most` at once, and `most` more over each span of `seconds`."""

    def __init__(self, most: int, seconds: float, clock: Clock) -> None:
        self.refused = 0
        """How many calls in a row were refused."""
        self._most = most
        self._seconds = seconds
        self._clock = clock
        self._left = float(most)
        self._counted_at = clock.steady()

    def allows(self) -> bool:
        now = self._clock.steady()
        self._left = min(self._most, self._left + (now - self._counted_at) * self._most / self._seconds)
        self._counted_at = now
        self.refused = 0 if self._left >= 1 else self.refused + 1
        if not self.refused:
            self._left -= 1
        return not self.refused
