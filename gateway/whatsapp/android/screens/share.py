"""The screens that WhatsApp shows for a shared file. We have no capture of them, so the reading is strict."""

import re
from dataclasses import dataclass

from gateway.phone.dump import Node, NodeGroup, all_of, read_windows
from gateway.whatsapp.android.screens.ids import Ids
from gateway.whatsapp.comparing import comparable, first_number

# The whole question must fit, because a dialog that merely names the person may ask anything.
_QUESTION = re.compile(
    r"¿?(?:share|send|compartir|enviar|compartilhar|partilhar)(?: [\"“«']?[\w.-]+[\"”»']?)?"
    r" (?:with|to|con|a|com|para) [\"“«]?(?P<name>.+?)[\"”»]? ?\?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class FilePreview:
    recipient: str | None
    """None unless the screen both says that there is one recipient and names exactly one."""
    recipients_id: str
    caption: Node | None
    send_button: Node | None


@dataclass(frozen=True)
class ShareQuestion:
    """A dialog such as "Share with Ana?". Its OK may send at once."""

    recipient: str
    message: Node
    ok_button: Node


def read_share(xml: str, ids: Ids, package: str) -> FilePreview | ShareQuestion | None:
    """None for any other screen. Raises UnreadableDump."""
    app = all_of(window for window in read_windows(xml, {}) if window.package == package)
    if app.has(ids.dialog):
        return _question(app, ids)
    if not (recipients := app.find(ids.recipients)) or app.has(ids.picker, ids.compose_box):
        return None
    chips = (node for group in app.find_all(ids.recipient_chips) for node in group.part().nodes)
    names = [node.text for node in chips if node.text]
    is_one = first_number(recipients.description) == len(names) == 1
    return FilePreview(
        names[0] if is_one else None, recipients.resource_id, app.find(ids.caption), app.find(ids.send_button)
    )


def _question(dialog: NodeGroup, ids: Ids) -> ShareQuestion | None:
    message, ok_button = dialog.find(ids.dialog_message), dialog.find(ids.dialog_ok)
    asked = _QUESTION.fullmatch(comparable(message.text)) if message else None
    if not (message and ok_button and asked) or len(dialog.find_all(ids.dialog_button)) != 2:
        return None
    return ShareQuestion(asked["name"], message, ok_button)
