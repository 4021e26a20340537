"""A page's accessibility tree as short lines, with a number on each thing that can be clicked or typed in."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

Node = dict[str, Any] | str

_CONTROLS = {
    "link", "button", "textbox", "searchbox", "combobox", "listbox", "checkbox", "radio", "switch", "slider",
    "spinbutton", "tab", "option", "menuitem", "menuitemcheckbox", "menuitemradio", "treeitem",
}  # fmt: skip
_ONE_LINE = {"paragraph", "heading", "row"}
_STATES = ("checked", "selected", "pressed", "expanded", "disabled")


@dataclass(frozen=True)
class Element:
    page: str
    ref: str
    """Playwright's name for it."""
    label: str


class PageOutline:
    """An element keeps its number and numbers are never reused, so an old one cannot hit a new element."""

    def __init__(self) -> None:
        self.elements: dict[int, Element] = {}
        self._page = ""
        self._earlier: dict[tuple[str, str], int] = {}
        self._numbers = count(1)

    def read(self, page: str, tree: list[Node]) -> str:
        self._earlier = {(each.page, each.ref): number for number, each in self.elements.items()}
        self._page, self.elements = page, {}
        return "\n".join(self._lines(tree))

    def _lines(self, nodes: list[Node]) -> Iterator[str]:
        for node in nodes:
            if isinstance(node, str):
                yield node
            elif "ref" in node and (node["role"] in _CONTROLS or node.get("cursor") == "pointer"):
                yield self._control(node)
            elif node["role"] == "option":
                yield f"({node.get('name', '')}{', selected' if node.get('selected') else ''})"
            elif node["role"] == "img":
                yield from [f"(image: {node['name']})"] if node.get("name") else ()
            elif node["role"] in _ONE_LINE:
                yield self._one_line(node)
            elif node["role"] in ("cell", "columnheader", "rowheader"):
                yield " ".join(self._inside(node))
            else:
                yield from self._inside(node)

    def _inside(self, node: dict[str, Any]) -> list[str]:
        lines = list(self._lines(node.get("children", [])))
        return lines or [text for text in [node.get("text") or node.get("name")] if text]

    def _one_line(self, node: dict[str, Any]) -> str:
        text = (" | " if node["role"] == "row" else " ").join(self._inside(node))
        return f"{'#' * node.get('level', 1)} {text}" if node["role"] == "heading" else text

    def _control(self, node: dict[str, Any]) -> str:
        number = self._earlier.get((self._page, node["ref"])) or next(self._numbers)
        name = node.get("name") or node.get("placeholder")
        content = " ".join([node.get("text", ""), *self._lines(node.get("children", []))]).strip()
        parts = [
            "item" if node["role"] == "generic" else node["role"],
            f'"{name}"' if name else "",
            content if content != name else "",
            *(f"({state})" for state in _STATES if node.get(state)),
            f"-> {node['url'][:300]}" if node.get("url") else "",
        ]
        label = " ".join(filter(None, parts))
        self.elements[number] = Element(self._page, node["ref"], label)
        return f"[{number}] {label}"
