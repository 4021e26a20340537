"""Android's view tree: nodes, their clipping, and the XML that uiautomator2 makes of them."""

import re
from collections.abc import Callable, Iterator

WIDTH, HEIGHT = 1080, 2400
STATUS_BAR_BOTTOM, TOOLBAR_BOTTOM, NAVIGATION_BAR_TOP, KEYBOARD_TOP = 132, 279, 2274, 1496

Box = tuple[int, int, int, int]
SCREEN: Box = (0, 0, WIDTH, HEIGHT)

CLASS_HOMES = {
    "View": "android.view",
    "ViewGroup": "android.view",
    "RecyclerView": "androidx.recyclerview.widget",
}
ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
)
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufdd0-\ufddf\ufffe\uffff]")
TWO_SURROGATES = re.compile("[\U00010000-\U0010ffff]")
FLAG = ("false", "true")


class ViewNode:
    """A view. `name` is its resource id, which needs a package only when that is not its window's."""

    def __init__(
        self,
        widget: str,
        name: str,
        box: Box,
        *children: "ViewNode | None",
        text: str = "",
        desc: str = "",
        selected: bool = False,
        focused: bool = False,
        tap: Callable[[], object] | None = None,
        scroll: Callable[[int], object] | None = None,
        edit: Callable[[str], object] | None = None,
        content: str = "",
        opaque: bool = False,
    ) -> None:
        self.widget = widget
        self.name = name
        self.box = box
        self.children = [child for child in children if child]
        self.text = text
        self.desc = desc
        self.selected = selected
        self.focused = focused
        self.tap = tap
        self.scroll = scroll
        self.edit = edit
        # What a field really holds; its `text` may be a placeholder.
        self.content = content
        # Takes touches without being clickable, as a toolbar does.
        self.opaque = opaque
        self.package = ""
        self.resource_id = ""
        self.index = 0

    @property
    def class_name(self) -> str:
        return f"{CLASS_HOMES.get(self.widget, 'android.widget')}.{self.widget}"

    @property
    def centre(self) -> tuple[int, int]:
        left, top, right, bottom = self.box
        return (left + right) // 2, (top + bottom) // 2

    def walk(self) -> Iterator["ViewNode"]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending.extend(reversed(node.children))

    def under(self, x: float, y: float, wanted: Callable[["ViewNode"], object]) -> "ViewNode | None":
        """The topmost wanted node at a point."""
        left, top, right, bottom = self.box
        if not (left <= x < right and top <= y < bottom):
            return None
        for child in reversed(self.children):
            if found := child.under(x, y, wanted):
                return found
        return self if self.opaque or wanted(self) else None

    def hide_within(self, cover: Box) -> None:
        """Android leaves out of a dump each node that another window covers entirely."""
        left, top, right, bottom = cover
        self.children = [
            child
            for child in self.children
            if child.box[0] < left or child.box[1] < top or child.box[2] > right or child.box[3] > bottom
        ]
        for child in self.children:
            child.hide_within(cover)

    def place(self, package: str, renamed: dict[str, str], within: Box = SCREEN) -> "ViewNode | None":
        """Join a window: take its package, cut each box to its parent's and drop what is out of sight."""
        left, top, right, bottom = self.box
        self.box = max(left, within[0]), max(top, within[1]), min(right, within[2]), min(bottom, within[3])
        if self.box[0] >= self.box[2] or self.box[1] >= self.box[3]:
            return None
        self.package = package
        name = renamed.get(self.name, self.name)
        self.resource_id = f"{package}:id/{name}" if name and ":" not in name else name
        for index, child in enumerate(self.children):
            child.index = index
        self.children = [child for child in self.children if child.place(package, renamed, self.box)]
        return self


def label(name: str, box: Box, text: str, desc: str = "") -> ViewNode:
    return ViewNode("TextView", name, box, text=text, desc=desc)


def band(top: int, bottom: int) -> Box:
    return 0, top, WIDTH, bottom


def nest(path: str, box: Box, *children: ViewNode | None) -> ViewNode:
    """Containers of one size, each inside the last: "FrameLayout#root LinearLayout"."""
    for step in reversed(path.split()):
        widget, _, name = step.partition("#")
        outermost = ViewNode(widget, name, box, *children)
        children = (outermost,)
    return outermost


def activity_window(*children: ViewNode | None) -> ViewNode:
    content = nest(
        "LinearLayout FrameLayout#action_bar_root FrameLayout#android:id/content",
        band(0, NAVIGATION_BAR_TOP),
        *children,
    )
    return ViewNode(
        "FrameLayout",
        "",
        SCREEN,
        content,
        ViewNode("View", "android:id/statusBarBackground", band(0, STATUS_BAR_BOTTOM)),
        ViewNode("View", "android:id/navigationBarBackground", band(NAVIGATION_BAR_TOP, HEIGHT)),
    )


def to_xml(windows: list[ViewNode]) -> str:
    lines = ["<?xml version='1.0' encoding='UTF-8' standalone='yes' ?>"]
    if not windows:
        return f'{lines[0]}\r\n<hierarchy rotation="0" />'
    lines.append('<hierarchy rotation="0">')
    for window in windows:
        _write(window, "  ", lines)
    return "\r\n".join([*lines, "</hierarchy>"])


def _write(node: ViewNode, indent: str, lines: list[str]) -> None:
    left, top, right, bottom = node.box
    clickable = FLAG[node.tap is not None]
    lines.append(
        f'{indent}<node index="{node.index}" text="{_attribute(node.text)}" resource-id="{node.resource_id}" '
        f'class="{node.class_name}" package="{node.package}" content-desc="{_attribute(node.desc)}" '
        f'checkable="false" checked="false" clickable="{clickable}" enabled="true" focusable="{clickable}" '
        f'focused="{FLAG[node.focused]}" scrollable="{FLAG[node.scroll is not None]}" long-clickable="false" '
        f'password="false" selected="{FLAG[node.selected]}" visible-to-user="true" '
        f'bounds="[{left},{top}][{right},{bottom}]" drawing-order="{node.index}" hint="" display-id="0"'
        f"{'>' if node.children else ' />'}"
    )
    for child in node.children:
        _write(child, indent + "  ", lines)
    if node.children:
        lines.append(f"{indent}</node>")


def _attribute(text: str) -> str:
    # The server checks UTF-16 units one at a time, so most emoji become two dots.
    return text and TWO_SURROGATES.sub("..", NOT_XML.sub(".", text)).translate(ESCAPES)
