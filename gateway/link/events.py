"""What a link reports. `phone` is always a name from the settings."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from agent.system.text import storable
from gateway.link.packets import whole_number

# Android's key is user|package|number|tag|uid. User 0 is the owner: a work profile or a cloned app is not.
_OWNERS_KEY = re.compile(r"0\|([\w.]+)\|-?[0-9]+\|(.{0,500})\|[0-9]+", re.DOTALL)
_MAX_KEY_CHARACTERS = 1000
_MAX_HANDLE_CHARACTERS = 200


class ConnectionState(StrEnum):
    CONNECTED = "connected"
    OFFLINE = "offline"
    UNPAIRED = "unpaired"
    """The phone has ended the pairing, or our key is lost. Dialling stops until it is paired again."""
    CERTIFICATE_CHANGED = "certificate_changed"
    """The device at the phone's address showed another certificate. Dialling goes on."""

    def remedy(self, phone: str, address: str) -> str:
        """One line of English, which is empty while the link is connected."""
        again = f"run: deskhand phone link {address} --name {phone}"
        return {
            ConnectionState.CONNECTED: "",
            ConnectionState.OFFLINE: f"KDE Connect does not answer at {address}. Open it on the phone, "
            f"and check the Wi-Fi or VPN. If the app was installed again, {again}",
            ConnectionState.UNPAIRED: f"The phone is no longer paired with Deskhand. To pair it, {again}",
            ConnectionState.CERTIFICATE_CHANGED: f"The device at {address} does not have the paired phone's "
            f"certificate, so it was refused. If you reset KDE Connect on the phone, {again}",
        }[self]


@dataclass(frozen=True)
class LinkStatus:
    state: ConnectionState
    remedy: str


@dataclass(frozen=True)
class Connected:
    """The list has been asked for, so what is showing follows as silent `Posted` events."""

    phone: str


@dataclass(frozen=True)
class Lost:
    """The connection has ended. It comes again if the reason changes while the link is down."""

    phone: str
    status: LinkStatus
    keeps_handles: bool = False
    """A new connection has replaced a live one. Otherwise the phone has forgotten every handle."""


@dataclass(frozen=True)
class ConversationEntry:
    sender: str
    """Our own replies have a translated "You" or "Unknown sender" here. Nothing else marks them."""
    text: str


@dataclass(frozen=True)
class Posted:
    """A notification in its current state. The same one can be posted many times."""

    phone: str
    key: str
    """Names this notification. One chat can have several, such as its messages and a missed call."""
    tag: str | None
    """Names the chat: the base64 SHA-256 of its jid, without the final newline."""
    title: str
    text: str
    group_name: str | None
    """None in a direct chat, but also for every chat if the app is old."""
    entries: tuple[ConversationEntry, ...] | None
    """None if the app is old, or if this is not a list of messages."""
    handle: str | None
    """Valid for one reply, until the link is lost."""
    time: float | None
    """When it was posted, in seconds since the epoch by the phone's clock."""
    silent: bool
    """It was sent because the list was asked for."""
    after_request: int = 0
    """The number of the last request for the list that we had made when it arrived."""


@dataclass(frozen=True)
class Withdrawn:
    """The notification has gone. The phone does not say why."""

    phone: str
    key: str
    tag: str | None


Event = Connected | Lost | Posted | Withdrawn


def read_notification(body: Mapping[str, Any], phones: Mapping[str, str]) -> Posted | Withdrawn | None:
    """`phones` has the name for each wanted package. Any other app's notification gives None."""
    key = body.get("id")
    found = _OWNERS_KEY.fullmatch(key) if isinstance(key, str) and len(key) <= _MAX_KEY_CHARACTERS else None
    if not found or found[1] not in phones:
        return None
    phone, key = phones[found[1]], storable(found[0])
    tag = None if found[2] == "null" else storable(found[2]).strip() or None
    if body.get("isCancel") is True:
        return Withdrawn(phone, key, tag)
    handle, milliseconds = _text(body.get("requestReplyId")), whole_number(body.get("time"))
    return Posted(
        phone,
        key,
        tag,
        title=_text(body.get("title")),
        text=_text(body.get("text")),
        group_name=None if body.get("groupName") is None else _text(body["groupName"]),
        entries=_entries(body.get("conversation")),
        handle=handle if 0 < len(handle) <= _MAX_HANDLE_CHARACTERS else None,
        time=None if milliseconds is None else milliseconds / 1000,
        silent=body.get("silent") is True,
    )


def _text(value: object) -> str:
    return storable(value) if isinstance(value, str) else ""


def _entries(conversation: object) -> tuple[ConversationEntry, ...] | None:
    """Reject the whole list if one entry is unreadable. Otherwise a part would look like all of it."""
    entries = []
    for each in conversation if isinstance(conversation, list) else ():
        if not isinstance(each, dict) or not isinstance(each.get("content"), str):
            return None
        entries.append(ConversationEntry(_text(each.get("sender")), _text(each["content"])))
    return tuple(entries) or None
