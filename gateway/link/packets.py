"""KDE Connect's packets: one line of JSON each."""

import json
import re
from dataclasses import dataclass
from typing import Any

from gateway.phone.link_settings import DEVICE_ID

PROTOCOL = 8
# The largest notification has 25 messages of 1,024 characters: about 150,000 bytes if all are escaped.
MAX_PACKET_BYTES = 512 * 1024
MAX_IDENTITY_BYTES = 16 * 1024

IDENTITY = "kdeconnect.identity"
PAIR = "kdeconnect.pair"
NOTIFICATION = "kdeconnect.notification"
REQUEST = "kdeconnect.notification.request"
REPLY = "kdeconnect.notification.reply"


@dataclass(frozen=True)
class Packet:
    type: str
    body: dict[str, Any]
    offers_payload: bool = False
    """The sender has opened a port from which a file, such as an icon, can be fetched."""

    def encode(self, now: float) -> bytes:
        return json.dumps({"id": int(now * 1000), "type": self.type, "body": self.body}).encode() + b"\n"


LIST_REQUEST = Packet(REQUEST, {"request": True})
UNPAIR = Packet(PAIR, {"pair": False})


def decode(line: bytes) -> Packet | None:
    """None if the line is not a packet. Its `id` may be a number or a string, and is not used."""
    try:
        data = json.loads(line.decode())
    except (ValueError, RecursionError):
        return None
    match data:
        case {"type": str(kind), "body": dict(body)}:
            return Packet(kind, body, bool(data.get("payloadTransferInfo")))
    return None


class PacketReader:
    """Turns a stream's bytes into packets. A line that is broken or over the limit is skipped."""

    def __init__(self, limit: int = MAX_PACKET_BYTES) -> None:
        self._limit = limit
        self._line = bytearray()
        self._is_too_long = False

    @property
    def bytes_held(self) -> int:
        return len(self._line)

    def feed(self, data: bytes) -> list[Packet]:
        *line_ends, rest = data.split(b"\n")
        packets = []
        for end in line_ends:
            self._add(end)
            if self._line and (packet := decode(bytes(self._line))):
                packets.append(packet)
            self._line, self._is_too_long = bytearray(), False
        self._add(rest)
        return packets

    def _add(self, data: bytes) -> None:
        if self._is_too_long or len(self._line) + len(data) > self._limit:
            self._line, self._is_too_long = bytearray(), True
        else:
            self._line += data


@dataclass(frozen=True)
class PeerIdentity:
    """What another device says about itself. Only its certificate proves any of it."""

    device_id: str
    name: str
    protocol: int
    tcp_port: int | None
    target_id: str | None
    """The device that it meant to dial."""


def read_peer(packet: Packet | None) -> PeerIdentity | None:
    if packet is None or packet.type != IDENTITY:
        return None
    body = packet.body
    device_id, name, target = body.get("deviceId"), body.get("deviceName"), body.get("targetDeviceId")
    protocol, port = whole_number(body.get("protocolVersion")), whole_number(body.get("tcpPort"))
    if not isinstance(device_id, str) or not re.fullmatch(DEVICE_ID, device_id) or protocol is None:
        return None
    return PeerIdentity(
        device_id,
        name[:32] if isinstance(name, str) else "",
        protocol,
        port if port and port < 65536 else None,
        target if isinstance(target, str) else None,
    )


def whole_number(value: object) -> int | None:
    """Peers write some numbers as strings."""
    is_number = isinstance(value, int | str) and re.fullmatch(r"[0-9]{1,15}", str(value))
    return int(str(value)) if is_number else None


def identity_packet(device_id: str, **more: object) -> Packet:
    """The phone turns on only the features that match these capabilities."""
    body = {
        "deviceId": device_id,
        "deviceName": "Deskhand",
        "deviceType": "desktop",
        "protocolVersion": PROTOCOL,
        "incomingCapabilities": [NOTIFICATION],
        "outgoingCapabilities": [REQUEST, REPLY],
    }
    return Packet(IDENTITY, body | more)
