"""A hierarchy dump as a tree, whether uiautomator, uiautomator2 or Appium wrote it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple
from xml.parsers import expat

from agent.system.errors import DeskhandError

# The largest real dump that we have is 133 KB, and the deepest has 24 levels.
MAX_DUMP_CHARACTERS = 4_000_000
MAX_DEPTH = 120
MAX_NODES = 10_000

SYSTEM_UI = "com.android.systemui"
SYSTEM_PACKAGES = (SYSTEM_UI, "com.android.keyguard")
# The fields show a dot for each typed digit. Newer Pixels, Oppo and vivo have only a pad.
PIN_FIELDS = ("pinEntry", "fixedPinEntry", "passwordEntry")
PIN_IDS = (*PIN_FIELDS, "pin_pad_grid", "pinColorNumericKeyboard", "vivo_pin_keyboard")

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_BOUNDS = re.compile(r"\[(-?\d{1,10}),(-?\d{1,10})\]\[(-?\d{1,10}),(-?\d{1,10})\]")
_LONGEST_BOUNDS = 50
_EMPTY = "the screen dump is empty"

Names = tuple[str, ...]
TrueTexts = Mapping[str, Sequence[str | None]]


class UnreadableDump(DeskhandError):
    """The dump is empty, broken or past a limit, so it says nothing about the screen."""


class Bounds(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def centre(self) -> tuple[int, int]:
        return (self.left + self.right) // 2, (self.top + self.bottom) // 2

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top


@dataclass(eq=False, slots=True)
class Node:
    id: str
    resource_id: str
    instance: int
    package: str
    widget: str
    text: str
    description: str
    bounds: Bounds
    attributes: dict[str, str] = field(repr=False)
    parent: "Node | None" = field(repr=False)
    children: list["Node"] = field(default_factory=list, repr=False)

    def flag(self, name: str) -> bool:
        return self.attributes.get(name) == "true"

    @property
    def shows_hint(self) -> bool:
        """An empty box gives its placeholder as its text. Only some dumpers say so."""
        return self.flag("showing-hint") or self.text == self.attributes.get("hint")

    def part(self, without: Names = ()) -> "NodeGroup":
        """This node and all under it, less the branches that start at the given ids."""
        nodes, waiting = [], [self]
        while waiting:
            node = waiting.pop()
            if node.id not in without:
                nodes.append(node)
                waiting.extend(reversed(node.children))
        return NodeGroup(nodes)


class NodeGroup:
    """Some of a screen's nodes, in dump order, to be looked up by id."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes = list(nodes)
        self._first = {node.id: node for node in reversed(self.nodes)}

    def find(self, names: Names) -> Node | None:
        """The first node with the first of these ids that is there."""
        return next((self._first[name] for name in names if name in self._first), None)

    def find_all(self, names: Names) -> list[Node]:
        return [node for node in self.nodes if node.id in names]

    def has(self, *roles: Names) -> bool:
        return any(name in self._first for names in roles for name in names)

    def text(self, names: Names) -> str | None:
        node = self.find(names)
        return node.text if node else None

    def bounds(self, names: Names) -> Bounds | None:
        node = self.find(names)
        return node.bounds if node else None


def read_windows(xml: str, true_texts: TrueTexts) -> list[Node]:
    """The root of each window. Raises UnreadableDump."""
    if len(xml) > MAX_DUMP_CHARACTERS:
        raise UnreadableDump(
            f"the screen dump is longer than the limit of {MAX_DUMP_CHARACTERS:,} characters"
        )
    # Starting at the root drops what adb printed first, and any DOCTYPE, so no entity can be declared.
    start = xml.find("<hierarchy")
    if start < 0:
        raise UnreadableDump("this is not a screen dump: it has no <hierarchy>" if xml.strip() else _EMPTY)
    tree = _Tree(true_texts)
    parser = expat.ParserCreate()
    parser.StartElementHandler = tree.enter
    parser.EndElementHandler = tree.leave
    try:
        parser.Parse(xml[start : xml.rfind(">") + 1].encode(errors="replace"), True)
    except expat.ExpatError as error:
        raise UnreadableDump(
            f"the screen dump is broken or cut short: {expat.ErrorString(error.code)}"
        ) from None
    if not tree.windows:
        raise UnreadableDump(_EMPTY)
    return tree.windows


def all_of(windows: Iterable[Node]) -> NodeGroup:
    return NodeGroup(node for window in windows for node in window.part().nodes)


def short_id(resource_id: str) -> str:
    return resource_id.rpartition(":id/")[2]


def dotted(text: str) -> str:
    """The text as uiautomator2 dumps it, with a dot for each half of a surrogate pair."""
    return _ASTRAL.sub("..", text)


def emoji_of(text: str) -> str:
    """All that a dump would lose of the text."""
    return "".join(_ASTRAL.findall(text))


@lru_cache(4096)
def _read_bounds(text: str) -> Bounds | None:
    """Most views stay in place from one dump to the next."""
    corners = _BOUNDS.fullmatch(text)
    return Bounds(*map(int, corners.groups())) if corners else None


class _Tree:
    def __init__(self, true_texts: TrueTexts) -> None:
        self.windows: list[Node] = []
        self._true_texts = true_texts
        self._open: list[Node | None] = []
        self._instances: Counter[str] = Counter()
        self._count = 0

    def enter(self, tag: str, attributes: dict[str, str]) -> None:
        self._count += 1
        if len(self._open) >= MAX_DEPTH or self._count > MAX_NODES:
            raise UnreadableDump(
                f"the screen dump is past the limit of {MAX_DEPTH} levels or {MAX_NODES:,} nodes"
            )
        parent = self._open[-1] if self._open else None
        corners = attributes.get("bounds", "")
        bounds = _read_bounds(corners) if len(corners) <= _LONGEST_BOUNDS else None
        hidden = "false" in (attributes.get("visible-to-user"), attributes.get("displayed"))
        if hidden or not bounds:
            self._open.append(parent)
            return
        resource_id = attributes.get("resource-id", "")
        instance = self._instances[resource_id]
        self._instances[resource_id] += 1
        node = Node(
            id=short_id(resource_id),
            resource_id=resource_id,
            instance=instance,
            package=attributes.get("package", ""),
            widget=attributes.get("class", tag).rpartition(".")[2],
            text=self._true_text(resource_id, instance, attributes.get("text", "")),
            description=attributes.get("content-desc", ""),
            bounds=bounds,
            attributes=attributes,
            parent=parent,
        )
        (parent.children if parent else self.windows).append(node)
        self._open.append(node)

    def leave(self, _tag: str) -> None:
        self._open.pop()

    def _true_text(self, resource_id: str, instance: int, dumped: str) -> str:
        known = self._true_texts.get(resource_id, ())
        true = known[instance] if instance < len(known) else None
        # The screen may have moved since the dump.
        return true if true and dotted(true) == dumped else dumped
