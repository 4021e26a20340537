"""What a screen dump shows. While the screen changes, that is older than the real screen."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from agent.system.clock import Clock
from gateway.simulator.faults import Faults, Latency
from gateway.simulator.screens.view import KEYBOARD_TOP, NAVIGATION_BAR_TOP, ViewNode

# The last part of a transition shows the new screen before its lists are filled.
HALF_DRAWN_SHARE = 0.3


@dataclass
class Display:
    clock: Clock
    latency: Latency
    faults: Faults
    draw: Callable[[], list[ViewNode]]
    changed: Callable[[], None]

    def __post_init__(self) -> None:
        self.keyboard_delay = 0.0
        self._keyboard_at = math.inf
        self.changes = 0
        self._changing = False
        self._old: list[ViewNode] = []
        self._new_screen = False
        self._ends = 0.0
        self._stale_reads = 0

    @property
    def keyboard(self) -> bool:
        return self.clock.now() >= self._keyboard_at

    @keyboard.setter
    def keyboard(self, shown: bool) -> None:
        self._keyboard_at = -math.inf if shown else math.inf

    @property
    def bottom(self) -> int:
        """Where an app's content ends."""
        return KEYBOARD_TOP if self.keyboard else NAVIGATION_BAR_TOP

    @contextmanager
    def change(self, *, new_screen: bool = True) -> Iterator[None]:
        """Wrap each change of the screen in this. Taps see the change at once, and dumps see it later."""
        if self._changing:
            yield
            return
        if self.latency.screen or self.faults.stale_reads:
            self._old = self.draw()
            self._new_screen = new_screen
            self._ends = self.clock.now() + self.latency.screen
            self._stale_reads = self.faults.stale_reads
        self.changes += 1
        self._changing = True
        try:
            if new_screen:
                self.keyboard = False
            yield
        finally:
            self._changing = False
            self.changed()

    def show_keyboard(self, shown: bool = True) -> None:
        if shown and self.keyboard_delay:
            self._keyboard_at = min(self._keyboard_at, self.clock.now() + self.keyboard_delay)
        elif self.keyboard != shown:
            with self.change(new_screen=False):
                self.keyboard = shown

    def read(self) -> list[ViewNode]:
        """The windows as accessibility reports them now."""
        if self.faults.empty_hierarchy:
            return []
        left = self._ends - self.clock.now()
        if self._stale_reads:
            self._stale_reads -= 1
            nearly_done = not self._stale_reads and self.faults.stale_reads > 1
        elif left > 0:
            nearly_done = left < self.latency.screen * HALF_DRAWN_SHARE
        else:
            return self.draw()
        return self._half_drawn() if nearly_done and self._new_screen else self._old

    @property
    def counting_reads(self) -> bool:
        return self._stale_reads > 0

    def _half_drawn(self) -> list[ViewNode]:
        windows = self.draw()
        for node in windows[0].walk():
            if node.widget in ("ListView", "RecyclerView"):
                node.children = []
        return windows
