"""KDE Connect's Android app on the virtual phone, on loopback. It shares no code with Deskhand's link."""

import asyncio
import base64
import hashlib
import json
import socket
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from agent.system.background import Background
from gateway.simulator.kdeconnect_shade import Body, Habits, Shade
from gateway.simulator.kdeconnect_tls import Credentials, public_key
from gateway.simulator.loopback import HOST
from gateway.simulator.phone import VirtualPhone

NOTIFICATION = "kdeconnect.notification"
CLOCKS_MAY_DIFFER_SECONDS = 1800
_BAD_INPUT = (OSError, ValueError, KeyError, TypeError)


@dataclass(eq=False)
class _Computer:
    device_id: str
    certificate: bytes
    identity: Body
    writer: asyncio.StreamWriter


class KdeConnect:
    """It serves one computer at a time. `port` is both its UDP and its TCP port."""

    def __init__(
        self, phone: VirtualPhone, port: int = 0, habits: Habits | None = None, host: str = HOST
    ) -> None:
        self.host = host
        self.port = port
        self.habits = habits or Habits()
        self.device_id = uuid.uuid4().hex
        self.credentials = Credentials(self.device_id)
        self.shade = Shade(phone, self.habits, self._send_notification)
        self.trusted: dict[str, bytes] = {}
        """The certificate of each paired computer, by its id."""
        self.owner_accepts: Callable[[str], bool] = lambda code: True
        """Takes the pairing code, and returns whether the owner accepts it."""
        self.received: list[Body] = []
        """Every packet that came inside TLS, after the identity."""
        self.ignored_contacts = 0
        self._clock = phone.clock
        self._is_reachable = True
        self._computer: _Computer | None = None
        self._last_contact = 0.0
        self._tasks = Background()

    async def __aenter__(self) -> Self:
        self._tcp, self._udp = _bind_both(self.host, self.port)
        self.port = self._tcp.getsockname()[1]
        self._tasks.start(self._accept())
        self._tasks.start(self._listen_for_announcements())
        return self

    async def __aexit__(self, *_: object) -> None:
        self.drop_link()
        await self._tasks.stop()
        self._tcp.close()
        self._udp.close()

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def is_connected(self) -> bool:
        return self._computer is not None

    # What a test does to it

    def pair_with(self, device_id: str, certificate: bytes) -> Body:
        """Trust a computer as pairing would. Return the link's settings for that computer."""
        self.trusted[device_id] = certificate
        own = base64.b64encode(self.credentials.certificate).decode()
        return {"address": self.address, "device_id": self.device_id, "certificate": own}

    def drop_link(self) -> None:
        if self._computer:
            self._computer.writer.transport.abort()
        self._computer = None
        self.shade.link_lost()

    def set_reachable(self, is_reachable: bool) -> None:
        """The phone leaves the network, or comes back. The app never retries by itself."""
        self._is_reachable = is_reachable
        if not is_reachable:
            self.drop_link()

    def announce(self, port: int, host: str = HOST) -> None:
        """As the app does when it starts or the screen lights, but to one address."""
        self._udp.sendto(self._line("kdeconnect.identity", self._identity(tcpPort=self.port)), (host, port))

    def unpair(self) -> None:
        self.trusted.clear()
        self._send("kdeconnect.pair", {"pair": False})
        self.shade.link_lost()

    def change_certificate(self) -> None:
        self.credentials = Credentials(self.device_id)
        self.trusted.clear()
        self.drop_link()

    def write(self, data: bytes) -> None:
        """Any bytes, inside TLS."""
        if self._computer and not self._computer.writer.is_closing():
            self._computer.writer.write(data)

    # Connecting

    async def _accept(self) -> None:
        while True:
            sock, _ = await asyncio.get_running_loop().sock_accept(self._tcp)
            self._tasks.start(self._serve(sock, None))

    async def _listen_for_announcements(self) -> None:
        while True:
            with suppress(*_BAD_INPUT):
                data, _ = await asyncio.get_running_loop().sock_recvfrom(self._udp, 65536)
                identity = json.loads(data)["body"]
                if identity["tcpPort"] in range(1716, 1765) and self._accepts_contact(identity):
                    self._tasks.start(self._serve(socket.socket(), identity))

    def _accepts_contact(self, identity: Body) -> bool:
        """The app ignores a second contact from one address within a second. Here all share one."""
        now = self._clock.now()
        if not self._is_reachable or identity["protocolVersion"] != 8:
            return False
        if now - self._last_contact < 1:
            self.ignored_contacts += 1
            return False
        self._last_contact = now
        return True

    async def _serve(self, sock: socket.socket, announced: Body | None) -> None:
        writer = None
        try:
            with suppress(*_BAD_INPUT):
                sock.setblocking(False)
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                first_identity, reader, writer = await (
                    self._dial(sock, announced) if announced else self._answer(sock)
                )
                await self._talk(first_identity, reader, writer)
        finally:
            if self._computer and self._computer.writer is writer:
                self.drop_link()
            writer.transport.abort() if writer else sock.close()

    async def _dial(
        self, sock: socket.socket, first_identity: Body
    ) -> tuple[Body, asyncio.StreamReader, Any]:
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(limit=2**20)
        await loop.sock_connect(sock, (HOST, first_identity["tcpPort"]))
        # Some versions write the target's protocol as a string.
        own = self._identity(targetDeviceId=first_identity["deviceId"], targetProtocolVersion="8")
        await loop.sock_sendall(sock, self._line("kdeconnect.identity", own))
        protocol, context = asyncio.StreamReaderProtocol(reader), self.credentials.context(server=True)
        transport, _ = await loop.connect_accepted_socket(lambda: protocol, sock, ssl=context)
        return first_identity, reader, asyncio.StreamWriter(transport, protocol, reader, loop)

    async def _answer(self, sock: socket.socket) -> tuple[Body, asyncio.StreamReader, Any]:
        first_identity = json.loads(await _first_line(sock))["body"]
        if (
            not self._accepts_contact(first_identity)
            or first_identity.get("targetDeviceId", self.device_id) != self.device_id
        ):
            raise ConnectionRefusedError
        context = self.credentials.context(server=False)
        return first_identity, *await asyncio.open_connection(
            sock=sock, ssl=context, server_hostname="", limit=2**20
        )

    async def _talk(
        self, first_identity: Body, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        if writer.is_closing():
            return
        certificate = writer.get_extra_info("ssl_object").getpeercert(binary_form=True)
        if self.trusted.get(first_identity["deviceId"], certificate) != certificate:
            return
        writer.write(self._line("kdeconnect.identity", self._identity()))
        identity = json.loads(await reader.readline())["body"]
        if any(identity[field] != first_identity[field] for field in ("deviceId", "protocolVersion")):
            return
        # A new connection replaces the old one. The link was never down, so the handles stay.
        if self._computer:
            self._computer.writer.transport.abort()
        computer = self._computer = _Computer(identity["deviceId"], certificate, identity, writer)
        while (line := await reader.readline()) and computer is self._computer:
            self.received.append(packet := json.loads(line))
            self._handle(computer, packet["type"], packet["body"])

    # Packets

    def _handle(self, computer: _Computer, kind: str, body: Body) -> None:
        if kind == "kdeconnect.pair":
            self._pair(computer, body)
        elif computer.device_id not in self.trusted:
            self._send("kdeconnect.pair", {"pair": False})
        elif kind not in computer.identity["outgoingCapabilities"]:
            return
        elif kind == f"{NOTIFICATION}.request" and body.get("request"):
            self.shade.list_all()
        elif kind == f"{NOTIFICATION}.reply":
            self.shade.reply(body["requestReplyId"], body["message"])

    def _pair(self, computer: _Computer, body: Body) -> None:
        was_paired = self.trusted.pop(computer.device_id, None) is not None
        if not body["pair"]:
            return
        timestamp = int(body["timestamp"])  # The desktop program writes it as a string.
        keys = sorted(map(public_key, (computer.certificate, self.credentials.certificate)), reverse=True)
        code = hashlib.sha256(b"".join(keys) + b"%d" % timestamp).hexdigest()[:8].upper()
        is_timely = abs(timestamp - self._clock.now()) <= CLOCKS_MAY_DIFFER_SECONDS
        if is_accepted := not was_paired and is_timely and self.owner_accepts(code):
            self.trusted[computer.device_id] = computer.certificate
        self._send("kdeconnect.pair", {"pair": is_accepted})

    def _send_notification(self, body: Body, beside: Body) -> None:
        computer = self._computer
        is_paired = computer and computer.device_id in self.trusted
        if computer and is_paired and NOTIFICATION in computer.identity["incomingCapabilities"]:
            self.write(self._line(NOTIFICATION, body, **beside))

    def _send(self, kind: str, body: Body) -> None:
        self.write(self._line(kind, body))

    def _line(self, kind: str, body: Body, **beside: object) -> bytes:
        milliseconds = int(self._clock.now() * 1000)
        packet = {
            "id": str(milliseconds) if self.habits.old_app else milliseconds,
            "type": kind,
            "body": body,
        }
        return json.dumps(packet | beside, ensure_ascii=False).encode(errors="replace") + b"\n"

    def _identity(self, **more: object) -> Body:
        return {
            "deviceId": self.device_id,
            "deviceName": "Virtual phone",
            "deviceType": "phone",
            "protocolVersion": 8,
            "incomingCapabilities": [f"{NOTIFICATION}.{each}" for each in ("request", "reply", "action")],
            "outgoingCapabilities": [NOTIFICATION, "kdeconnect.clipboard", "kdeconnect.sms.messages"],
            **more,
        }


async def _first_line(sock: socket.socket) -> bytes:
    """The caller is the TLS server, so it sends nothing after this line until we speak."""
    line = b""
    while not line.endswith(b"\n"):
        if len(line) > 65536 or not (data := await asyncio.get_running_loop().sock_recv(sock, 65536)):
            raise ConnectionResetError
        line += data
    return line


def _bind_both(host: str, port: int) -> tuple[socket.socket, socket.socket]:
    while True:
        tcp, udp = socket.create_server((host, port)), socket.socket(type=socket.SOCK_DGRAM)
        try:
            udp.bind(tcp.getsockname())
        except OSError:
            tcp.close()
            udp.close()
            if port:
                raise
        else:
            tcp.setblocking(False)
            udp.setblocking(False)
            return tcp, udp
