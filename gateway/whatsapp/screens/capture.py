"""A screen dump for a bug report: the same tree and ids, with nobody's words in it."""

import re
from xml.etree import ElementTree

from gateway.phone.dump import read_windows, short_id
from gateway.whatsapp.screens.ids import PACKAGES, Ids

# Everything else is replaced, so an attribute or an id that is new to us cannot leak.
_STRUCTURE = {"class", "package", "resource-id", "bounds", "index", "drawing-order", "display-id", "rotation"}
_TIME = re.compile(r"\d{1,2}[:.]\d\d(?:\s?[ap]\.?\s?m\.?)?", re.IGNORECASE)
_PUNCTUATION = ".,:;…~+-/()\u200b\u200c\u200e\u200f"


def without_personal_text(xml: str, ids: Ids) -> str:
    """Letters and symbols become x and digits 1. Times, unread counts and ticks stay."""
    read_windows(xml, {})
    root = ElementTree.fromstring(xml[xml.find("<hierarchy") : xml.rfind(">") + 1].encode(errors="replace"))
    for node in root.iter():
        node.text = node.tail = None
        for name, value in node.items():
            if name not in _STRUCTURE and value not in ("true", "false") and not _is_kept(node, name, ids):
                node.set(name, _shape_of(value))
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def _is_kept(node: ElementTree.Element, attribute: str, ids: Ids) -> bool:
    if node.get("package") not in PACKAGES:
        return False
    name = short_id(node.get("resource-id", ""))
    if name in ids.tick:
        # Elsewhere in WhatsApp, a text with this id is a contact's "about" line.
        return attribute == "content-desc" and node.get("class", node.tag).endswith("ImageView")
    if name in (*ids.time, *ids.row_time, *ids.duration):
        return bool(_TIME.fullmatch(node.get(attribute, "")))
    return name in (*ids.row_badge, *ids.unread_divider, *ids.archive_count)


def _shape_of(text: str) -> str:
    return "".join(
        letter if letter.isspace() or letter in _PUNCTUATION else "1" if letter.isdigit() else "x"
        for letter in text
    )
