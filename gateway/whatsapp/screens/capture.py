"""A screen dump for a bug report: the same tree and ids, with nobody's words in it."""

import re
from xml.etree import ElementTree

from gateway.phone.dump import SYSTEM_PACKAGES, read_windows, short_id
from gateway.phone.scrubbing import RESOURCE_ID
from gateway.whatsapp.screens.ids import PACKAGES, Ids

# Everything else is replaced, so an attribute that is new to us cannot leak. Even these are kept only in
# the form that Android gives them, since a web page or a Compose screen can make an id of any text.
_DOTTED_NAME = r"[A-Za-z]\w*(?:\.[\w$]+)+"
_STRUCTURE = {
    "class": _DOTTED_NAME,
    "package": rf"android|{_DOTTED_NAME}",
    "resource-id": RESOURCE_ID,
    "bounds": r"(?:\[-?\d+,-?\d+\]){2}",
    **dict.fromkeys(("index", "drawing-order", "display-id", "rotation"), r"-?\d{1,4}"),
}
# Android's own Compose screens, such as the newer PIN pads, have ids with no package.
_SYSTEM_ID = re.compile(r"[a-z]+(?:_[a-z]+)+")
_TIME = re.compile(r"\d{1,2}[:.]\d\d(?:\s?[ap]\.?\s?m\.?)?", re.IGNORECASE)
_ONE_COUNT = re.compile(r"(\D*)(\d{1,4})(\D*)")
_PUNCTUATION = ".,:;…~+-/()\u200b\u200c\u200e\u200f"


def without_personal_text(xml: str, ids: Ids) -> str:
    """Letters and symbols become x and digits 1. Times, unread counts and a tick's "pending" stay."""
    read_windows(xml, {})
    root = ElementTree.fromstring(xml[xml.find("<hierarchy") : xml.rfind(">") + 1].encode(errors="replace"))
    for node in root.iter():
        node.text = node.tail = None
        node.attrib = {name: _scrubbed(node, name, value, ids) for name, value in node.items()}
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def _scrubbed(node: ElementTree.Element, attribute: str, value: str, ids: Ids) -> str:
    if value in ("", "true", "false") or re.fullmatch(_STRUCTURE.get(attribute, ""), value, re.ASCII):
        return value
    if attribute == "resource-id" and node.get("package") in SYSTEM_PACKAGES and _SYSTEM_ID.fullmatch(value):
        return value
    name = short_id(node.get("resource-id", "")) if node.get("package") in PACKAGES else None
    if name in (*ids.time, *ids.row_time, *ids.duration) and _TIME.fullmatch(value):
        return value
    is_counter = name in (*ids.row_badge, *ids.unread_divider, *ids.archive_count)
    if is_counter and (count := _ONE_COUNT.fullmatch(value)):
        return _shape_of(count[1]) + count[2] + _shape_of(count[3])
    if name in ids.tick and attribute == "content-desc":
        pending = (word for word in ids.pending_words if word.casefold() in value.casefold())
        return next(pending, _shape_of(value))
    return _shape_of(value)


def _shape_of(text: str) -> str:
    return "".join(
        letter if letter.isspace() or letter in _PUNCTUATION else "1" if letter.isdigit() else "x"
        for letter in text
    )
