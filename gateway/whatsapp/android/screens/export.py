"""A screen written out, as JSON or for a person."""

import json
import re
from dataclasses import fields, is_dataclass
from typing import Any
from xml.etree import ElementTree

from gateway.phone.dump import SYSTEM_PACKAGES, read_windows, short_id
from gateway.phone.scrubbing import RESOURCE_ID
from gateway.text.marks import clean
from gateway.whatsapp.android.screens.chat import is_whole
from gateway.whatsapp.android.screens.ids import PACKAGES, Ids
from gateway.whatsapp.android.screens.model import Blocker, Bubble, ChatList, ChatScreen, Row, Screen, Search


def as_json(screen: Screen) -> dict[str, Any]:
    report = {"screen": screen.screen, **_plain(screen)}
    del report["texts"]
    for name in ("compose_box", "send_button"):
        bounds = report.get(name)
        report[name] = bounds is not None
        if bounds:
            report[f"{name}_bounds"] = bounds
    if isinstance(screen, Blocker):
        report["needs_human"] = screen.needs_human
    return report


def as_text(screen: Screen) -> str:
    lines = [f"{screen.screen} ({screen.package})"]
    if isinstance(screen, ChatList | Search):
        if isinstance(screen, Search):
            lines.append(f"query: {_quoted(screen.query)}")
        lines += [_row_line(row) for row in screen.rows] or ["no chats"]
    elif isinstance(screen, ChatScreen):
        lines += _conversation_lines(screen)
    else:
        details = as_json(screen).items()
        lines += [
            f"{key}: {_json(value)}" for key, value in details if value and key not in ("screen", "package")
        ]
    return "\n".join(lines)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


def _row_line(row: Row) -> str:
    unread = "?" if row.unread is None else "•" if row.marked_unread else str(row.unread or "")
    marks = [name for name in ("pinned", "muted", "archived", "clipped") if getattr(row, name)]
    parts = [
        _quoted(row.title),
        _quoted(row.preview),
        clean(row.time or ""),
        *(f"[{mark}]" for mark in marks),
    ]
    return f"{unread:>4}  " + "  ".join(filter(None, parts))


def _conversation_lines(chat: ChatScreen) -> list[str]:
    lines = [_message_line(message) for message in chat.messages]
    if divider := chat.unread_divider:
        lines.insert(divider.before_index, f"--- {divider.count or 'some'} unread ---")
    if chat.compose_box is None:
        box = f"no compose box {_quoted(chat.read_only_notice)}".rstrip()
    else:
        box = f"draft: {_quoted(chat.draft) or 'none'}"
    return [f"{'group' if chat.group else 'chat'}: {_quoted(chat.title)}", *lines, box]


def _message_line(message: Bubble) -> str:
    parts = [
        clean(message.time or ""),
        _quoted(message.sender) if message.names_sender else "",
        "" if message.kind == "text" else f"[{message.kind}]",
        _quoted(message.text or message.filename),
        message.duration,
        "[cut short]" if message.read_more else "",
        "" if is_whole(message) else "[clipped]",
    ]
    return f"{message.direction:>4}  " + "  ".join(filter(None, parts))


def _quoted(text: str | None) -> str:
    return _json(clean(text)) if text else ""


def _json(value: object) -> str:
    """Escapes line breaks and control characters, so a stranger's text cannot drive the terminal."""
    return json.dumps(value, ensure_ascii=False)


# Only these attributes are kept, so one that is new to us cannot leak. They are kept only in the form that
# Android gives them, since a web page or a Compose screen can make an id of any text.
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
