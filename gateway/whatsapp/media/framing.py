"""Whether a dump shows a bubble in its place, with nothing lying over it."""

from dataclasses import dataclass

from gateway.phone.dump import Bounds, read_windows
from gateway.whatsapp.driver.transcript import same_words
from gateway.whatsapp.screens.ids import Ids
from gateway.whatsapp.screens.model import Bubble, Conversation, Screen
from gateway.whatsapp.screens.read import read_screen


@dataclass(frozen=True)
class Frame:
    screen: Screen
    covers: tuple[Bounds, ...]
    """What other windows show: a notification, a chat head, the keyboard."""
    extent: Bounds

    def shows(self, page: Conversation, bubble: Bubble) -> bool:
        now = self.screen
        return (
            isinstance(now, Conversation)
            and same_words(now.title, page.title)
            and any(_is_same(bubble, each) for each in now.messages)
            and not any(_overlap(bubble.bounds, cover) for cover in self.covers)
        )


def frame_of(xml: str, ids: Ids, package: str) -> Frame:
    """Raises UnreadableDump."""
    windows = read_windows(xml, {})
    chat = next((each for each in windows if each.package == package and each.part().has(ids.title)), None)
    # Many windows span the screen and are transparent, so what counts is what they say and take taps on.
    covers = tuple(
        node.bounds
        for window in windows
        if window is not chat
        for node in window.part().nodes
        if node.text or node.description or node.flag("clickable")
    )
    extent = Bounds(0, 0, *(max(window.bounds[edge] for window in windows) for edge in (2, 3)))
    return Frame(read_screen(xml, ids, package=package), covers, extent)


def _is_same(one: Bubble, other: Bubble) -> bool:
    placed = (one.kind, one.bounds, one.time) == (other.kind, other.bounds, other.time)
    return placed and same_words(one.text, other.text)


def _overlap(one: Bounds, other: Bounds) -> bool:
    across = one.left < other.right and other.left < one.right
    return across and one.top < other.bottom and other.top < one.bottom
