"""Any app's screen as a short list of what can be read and touched."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from gateway.phone.dump import SYSTEM_UI, Bounds, Node, all_of, read_windows
from gateway.phone.session import Point
from gateway.text.codes import masked
from gateway.text.marks import clean

_FIELDS = ("EditText", "AutoCompleteTextView")
_SHARES = (0.5, 0.25, 0.75, 0.1, 0.9)

TrueWords = Mapping[tuple[Bounds, str], str]
"""What a node really says, by its place and by what the dump made of its emoji."""


@dataclass(frozen=True)
class OutlineItem:
    """A control with all the words inside it or, if it has no kind, words that stand alone."""

    kind: str
    words: tuple[str, ...]
    state: str
    package: str
    id: str
    bounds: Bounds
    point: Point | None = field(compare=False)
    """Where a tap reaches it, clear of whatever lies on top."""

    @property
    def label(self) -> str:
        return " | ".join(self.words) or (f"<{self.id}>" if self.id else "")


@dataclass(frozen=True)
class Outline:
    app: str
    items: tuple[OutlineItem, ...]
    bounds: Bounds
    ids: frozenset[tuple[str, str]] = field(compare=False)
    """Each node's package and id."""
    focus: tuple[str, str] | None = field(compare=False)
    """The package and id of the field that takes typing."""

    @property
    def controls(self) -> list[OutlineItem]:
        return [item for item in self.items if item.kind]

    def text(self, first_number: int = 1) -> str:
        lines, number = [f"App: {self.app}"], first_number
        for item, label in zip(self.items, masked([item.label for item in self.items]), strict=True):
            remarks = ", ".join(filter(None, [item.kind.removeprefix("button"), item.state]))
            parts = [str(number) if item.kind else "-", remarks and f"({remarks})", label]
            lines.append(" ".join(filter(None, parts)))
            number += bool(item.kind)
        return "\n".join(lines)

    def is_like(self, other: "Outline") -> bool:
        """Whether the app shows the same, but for figures that tick, such as a clock's."""
        return self.app == other.app and self._gist() == other._gist()

    def _gist(self) -> list[str]:
        return [
            re.sub(r"\d+(?::\d\d)+|\d+ ?%", "", item.label) for item in self.items if item.package == self.app
        ]


def outline_of(xml: str, true_words: TrueWords | None = None) -> Outline:
    """Raises UnreadableDump."""
    windows = read_windows(xml, {})
    nodes = all_of(windows).nodes
    touchable = [node for node in nodes if _kind(node) not in ("", "list")]
    words: dict[Node, list[str]] = {}
    for node in nodes:
        own = list(_words(node, true_words or {}))
        if _kind(node) or own:
            holder = node if _kind(node) else next(_touchable_above(node), node)
            words.setdefault(holder, []).extend(own)
    items = [
        OutlineItem(
            _kind(node),
            _distinct(said),
            _state(node),
            node.package,
            node.id,
            node.bounds,
            _point(node, touchable),
        )
        for node, said in words.items()
    ]
    main = max(windows, key=lambda each: (each.package != SYSTEM_UI, each.bounds.width * each.bounds.height))
    focus = next(
        ((node.package, node.id) for node in touchable if _takes_text(node) and node.flag("focused")), None
    )
    ids = frozenset((node.package, node.id) for node in nodes)
    return Outline(main.package, tuple(items), main.bounds, ids, focus)


def _kind(node: Node) -> str:
    if node.bounds.width <= 0 or node.bounds.height <= 0:
        return ""
    if node.flag("password"):
        return "password"
    if _takes_text(node):
        return "field"
    if node.flag("scrollable"):
        return "list"
    return "button" if any(map(node.flag, ("clickable", "long-clickable", "checkable"))) else ""


def _takes_text(node: Node) -> bool:
    return node.widget.endswith(_FIELDS) or node.flag("password")


def _state(node: Node) -> str:
    states = {
        "on" if node.flag("checked") else "off": node.flag("checkable"),
        "selected": node.flag("selected"),
        "disabled": node.attributes.get("enabled") == "false",
    }
    return ", ".join(name for name, holds in states.items() if holds and _kind(node))


def _words(node: Node, true_words: TrueWords) -> Iterator[str]:
    # Android shows a password's last letter, or all of it on request, and a description may repeat it.
    texts = (node.attributes.get("hint", ""),) if node.flag("password") else (node.text, node.description)
    for text in texts:
        if flat := " ".join(clean(true_words.get((node.bounds, text), text)).split()):
            yield flat


def _distinct(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(words))


def _touchable_above(node: Node) -> Iterator[Node]:
    """The control that a tap on these words would work. A list in between takes the tap itself."""
    above = node.parent
    while above and _kind(above) != "list":
        if _kind(above):
            yield above
        above = above.parent


def _point(node: Node, touchable: Sequence[Node]) -> Point | None:
    if node not in touchable:
        return None
    place, box = touchable.index(node), node.bounds
    # Within a window, later is on top. Windows come in no set order, so any other app's may be.
    others = [*touchable[place + 1 :], *(each for each in touchable[:place] if each.package != node.package)]
    for across, down in product(_SHARES, repeat=2):
        x, y = box.left + int(box.width * across), box.top + int(box.height * down)
        if not any(
            each.bounds.left <= x < each.bounds.right and each.bounds.top <= y < each.bounds.bottom
            for each in others
        ):
            return x, y
    return None
