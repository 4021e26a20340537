"""uiautomator2's selectors, matched against a view tree."""

import re
from collections.abc import Callable
from typing import Any

from gateway.simulator.faults import Unsupported
from gateway.simulator.screens.view import ViewNode

Selector = dict[str, Any]

# In the order of their bits in a selector's mask.
TESTS: dict[str, Callable[[ViewNode, Any], object]] = {
    "text": lambda node, value: node.text == value,
    "textContains": lambda node, value: value.lower() in node.text.lower(),
    "textMatches": lambda node, value: re.fullmatch(value, node.text, re.DOTALL),
    "textStartsWith": lambda node, value: node.text.lower().startswith(value.lower()),
    "className": lambda node, value: node.class_name == value,
    "classNameMatches": lambda node, value: re.fullmatch(value, node.class_name),
    "description": lambda node, value: node.desc == value,
    "descriptionContains": lambda node, value: value.lower() in node.desc.lower(),
    "descriptionMatches": lambda node, value: re.fullmatch(value, node.desc, re.DOTALL),
    "descriptionStartsWith": lambda node, value: node.desc.lower().startswith(value.lower()),
    "checkable": lambda node, value: not value,
    "checked": lambda node, value: not value,
    "clickable": lambda node, value: (node.tap is not None) == value,
    "longClickable": lambda node, value: not value,
    "scrollable": lambda node, value: (node.scroll is not None) == value,
    "enabled": lambda node, value: value,
    "focusable": lambda node, value: (node.tap is not None) == value,
    "focused": lambda node, value: node.focused == value,
    "selected": lambda node, value: node.selected == value,
    "packageName": lambda node, value: node.package == value,
    "packageNameMatches": lambda node, value: re.fullmatch(value, node.package),
    "resourceId": lambda node, value: node.resource_id == value,
    "resourceIdMatches": lambda node, value: re.fullmatch(value, node.resource_id),
    "index": lambda node, value: node.index == value,
    "instance": lambda node, value: True,
}
BITS = {name: 1 << place for place, name in enumerate(TESTS)}
STRUCTURE = ("mask", "childOrSibling", "childOrSiblingSelector")


def select(windows: list[ViewNode], selector: Selector) -> list[ViewNode]:
    everything = [node for window in windows for node in window.walk()]
    found = _filter(everything, selector)
    steps = zip(selector.get("childOrSibling", []), selector.get("childOrSiblingSelector", []), strict=True)
    for relation, inner in steps:
        if relation == "sibling":
            found = [parent for parent in everything if any(child in found for child in parent.children)]
        below = dict.fromkeys(node for parent in found for child in parent.children for node in child.walk())
        found = _filter(list(below), inner)
    return found


def _filter(nodes: list[ViewNode], selector: Selector) -> list[ViewNode]:
    for name, value in selector.items():
        if name in STRUCTURE:
            continue
        if not selector.get("mask", 0) & BITS.get(name, 0):
            raise Unsupported(f"selector field {name} is unknown, or missing from the mask")
        nodes = [node for node in nodes if TESTS[name](node, value)]
    return nodes[selector["instance"] :][:1] if "instance" in selector else nodes


def describe(node: ViewNode) -> dict[str, object]:
    bounds = dict(zip(("left", "top", "right", "bottom"), node.box, strict=True))
    return {
        "bounds": bounds,
        "visibleBounds": bounds,
        "childCount": len(node.children),
        "className": node.class_name,
        "contentDescription": node.desc or None,
        "packageName": node.package,
        "resourceName": node.resource_id or None,
        "text": node.text or None,
        "checkable": False,
        "checked": False,
        "clickable": node.tap is not None,
        "enabled": True,
        "focusable": node.tap is not None,
        "focused": node.focused,
        "longClickable": False,
        "scrollable": node.scroll is not None,
        "selected": node.selected,
    }
