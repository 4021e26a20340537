"""A dump that someone saved to a file, and what `deskhand phone inspect` prints of its notifications."""

import codecs
import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from agent.system.files import read_owner_file
from gateway.phone.dump import MAX_DUMP_CHARACTERS
from gateway.phone.notifications import Notification, Notifications, is_notification_dump


def read_dump_file(path: Path) -> str:
    """Windows PowerShell saves a command's output as UTF-16."""
    # Whatever is wrong with the file, `read_owner_file` names it.
    with suppress(OSError), path.open("rb") as file:
        if file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            data = file.read(2 * MAX_DUMP_CHARACTERS + 1)
            if len(data) <= 2 * MAX_DUMP_CHARACTERS:
                return data.decode("utf-16", errors="replace")
    return read_owner_file(path, MAX_DUMP_CHARACTERS)


def holds_notifications(text: str) -> bool:
    """A message in either kind of dump can quote the other kind, so what comes first decides."""
    return is_notification_dump(text.partition("<hierarchy")[0])


def notifications_as_json(notifications: Notifications) -> dict[str, Any]:
    return {
        "notifications": [
            asdict(each) | {"tag_hashes": each.tag_hashes, "has_proved_number": each.has_proved_number}
            for each in notifications
        ],
        "unparsed_headers": notifications.unparsed,
    }


def notifications_as_text(notifications: Notifications) -> str:
    lines = [f"Notifications: {len(notifications)}"]
    for each in notifications:
        lines.append(f"  {_heading(each)}")
        lines += [
            f"    {'out' if message.own else 'in '}  {_quoted(message.text)}" for message in each.messages
        ]
    return "\n".join([*lines, *filter(None, [notifications.problem])])


def _heading(notification: Notification) -> str:
    parts = (
        notification.package,
        notification.jid,
        notification.title and _quoted(notification.title),
        notification.text and not notification.messages and _quoted(notification.text),
        notification.summary and "[summary]",
        notification.redacted and "[redacted]",
    )
    return "  ".join(part for part in parts if isinstance(part, str) and part)


def _quoted(text: str) -> str:
    """With its control characters escaped, so that a message cannot give orders to the terminal."""
    return json.dumps(text, ensure_ascii=False)
