"""A screen written out, as JSON or for a person."""

import json
from dataclasses import fields, is_dataclass
from typing import Any

from gateway.text.marks import clean
from gateway.whatsapp.screens.model import Blocker, Bubble, ChatList, Conversation, Row, Screen, Search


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
    elif isinstance(screen, Conversation):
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


def _conversation_lines(chat: Conversation) -> list[str]:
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
        "" if message.wholly_visible else "[clipped]",
    ]
    return f"{message.direction:>4}  " + "  ".join(filter(None, parts))


def _quoted(text: str | None) -> str:
    return _json(clean(text)) if text else ""


def _json(value: object) -> str:
    """Escapes line breaks and control characters, so a stranger's text cannot drive the terminal."""
    return json.dumps(value, ensure_ascii=False)
