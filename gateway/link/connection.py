"""One encrypted connection to a phone, and the sockets that lead to it.

The side that dials writes its identity unencrypted, and then acts as the TLS *server*. Inside TLS, both sides
write their identities again.
"""

import asyncio
import errno
import socket
import ssl
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from gateway.link.identity import LinkIdentity
from gateway.link.packets import (
    MAX_IDENTITY_BYTES,
    PROTOCOL,
    Packet,
    PacketReader,
    PeerIdentity,
    decode,
    identity_packet,
    read_peer,
)
from gateway.phone.link_settings import Address

TCP_PORTS = range(1716, 1765)
"""The phone dials no other port."""
HANDSHAKE_SECONDS = 10
CONTACT_GAP_SECONDS = 1.2
"""The phone ignores a second contact within one second."""
SETTLE_SECONDS = 0.5
"""KDE Connect can miss a packet that arrives together with our identity."""
_MAX_UNSENT_BYTES = 1_000_000
# A phone that leaves the network closes nothing. With these, the system notices in about a minute.
_TCP_OPTIONS = {
    "TCP_NODELAY": 1,
    "TCP_KEEPIDLE": 30,
    "TCP_KEEPINTVL": 10,
    "TCP_KEEPCNT": 3,
    "TCP_USER_TIMEOUT": 60_000,
}


class WrongCertificate(ConnectionError):
    """The peer's certificate is not the pinned one."""


class Connection:
    peer: PeerIdentity
    certificate: bytes

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, clock: Clock) -> None:
        self._reader = reader
        self._writer = writer
        self._clock = clock
        self._packets = PacketReader()
        self._received: deque[Packet] = deque()

    async def receive(self) -> Packet | None:
        """None once the connection has ended."""
        while not self._received:
            try:
                data = await self._reader.read(16 * 1024)
            except OSError:
                return None
            if not data:
                return None
            self._received.extend(self._packets.feed(data))
            # `read` does not yield while it has data, so a flood would block every other task.
            await asyncio.sleep(0)
        return self._received.popleft()

    def send(self, packet: Packet) -> bool:
        """False means that no byte of it was written. True does not mean that it arrived."""
        if self._writer.transport.is_closing() or self._reader.at_eof() or self._reader.exception():
            return False
        if self._writer.transport.get_write_buffer_size() > _MAX_UNSENT_BYTES:
            return False
        self._writer.write(packet.encode(self._clock.now()))
        return True

    def abort(self) -> None:
        self._writer.transport.abort()

    async def close(self) -> None:
        """Gives what was sent a moment to arrive."""
        try:
            with suppress(OSError):
                self._writer.close()
                await self._clock.within(1, self._writer.wait_closed())
        finally:
            self.abort()

    async def exchange_identities(self, own: LinkIdentity, device_id: str, pinned: bytes | None) -> None:
        try:
            tls = self._writer.get_extra_info("ssl_object")
            self.certificate = tls.getpeercert(binary_form=True) if tls else b""
            if not self.certificate:
                raise ConnectionError("the peer showed no certificate")
            if pinned is not None and self.certificate != pinned:
                raise WrongCertificate
            # Let the peer speak first: it can miss an identity that comes with the end of the handshake.
            theirs = None
            with suppress(TimeoutError):
                theirs = await self._clock.within(SETTLE_SECONDS, self.receive())
            self.send(identity_packet(own.device_id))
            peer = read_peer(theirs or await self.receive())
            if peer is None or peer.device_id != device_id or peer.protocol < PROTOCOL:
                raise ConnectionError("the peer did not repeat its identity")
            self.peer = peer
        except BaseException:
            self.abort()
            raise


async def dial(
    address: Address, own: LinkIdentity, device_id: str, pinned: bytes, clock: Clock
) -> Connection:
    """Connect to a paired phone. Every failure is an OSError."""
    loop, context = asyncio.get_running_loop(), own.as_tls_server(pinned)
    family, target = await resolve(address)
    hello = identity_packet(own.device_id, targetDeviceId=device_id, targetProtocolVersion=PROTOCOL)
    reader = asyncio.StreamReader()
    protocol = asyncio.StreamReaderProtocol(reader)
    # A bare socket, because a stream would read ahead and take the start of the TLS handshake.
    with closed_on_failure(socket.socket(family)) as sock:
        _prepare(sock)
        await loop.sock_connect(sock, target)
        await loop.sock_sendall(sock, hello.encode(clock.now()))
        try:
            transport, _ = await loop.connect_accepted_socket(lambda: protocol, sock, ssl=context)
        except ssl.SSLCertVerificationError:
            raise WrongCertificate from None
    connection = Connection(reader, asyncio.StreamWriter(transport, protocol, reader, loop), clock)
    await connection.exchange_identities(own, device_id, pinned)
    return connection


async def read_caller(sock: socket.socket) -> PeerIdentity:
    """The unencrypted identity of a device that dialled us. It sends nothing more until we start TLS."""
    _prepare(sock)
    line = b""
    while not line.endswith(b"\n") and len(line) < MAX_IDENTITY_BYTES:
        if not (data := await asyncio.get_running_loop().sock_recv(sock, MAX_IDENTITY_BYTES - len(line))):
            break
        line += data
    if (peer := read_peer(decode(line))) is None:
        raise ConnectionError("the caller sent no identity")
    return peer


async def answer(
    sock: socket.socket, caller: PeerIdentity, own: LinkIdentity, pinned: bytes | None, clock: Clock
) -> Connection:
    """Continue after `read_caller`. Only pairing has no pinned certificate."""
    if caller.target_id not in (None, own.device_id) or caller.protocol < PROTOCOL:
        raise ConnectionError("the caller wants another device, or an older protocol")
    streams = await asyncio.open_connection(sock=sock, ssl=own.as_tls_client(), server_hostname="")
    connection = Connection(*streams, clock)
    await connection.exchange_identities(own, caller.device_id, pinned)
    if connection.peer.protocol != caller.protocol:
        connection.abort()
        raise ConnectionError("the caller changed its protocol")
    return connection


async def announce(address: Address, own: LinkIdentity, tcp_port: int, clock: Clock) -> None:
    """Ask the device at this one address to dial us. Nothing is ever broadcast."""
    family, target = await resolve(address)
    with socket.socket(family, socket.SOCK_DGRAM) as sock:
        sock.setblocking(False)
        sock.sendto(identity_packet(own.device_id, tcpPort=tcp_port).encode(clock.now()), target)


def listen(host: str, avoid: Collection[int], family: socket.AddressFamily = socket.AF_INET) -> socket.socket:
    """On the first free port. The daemon, or a desktop's own KDE Connect, may hold the earlier ones."""
    for port in TCP_PORTS:
        if port not in avoid:
            try:
                sock = socket.create_server((host, port), family=family)
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
            else:
                sock.setblocking(False)
                return sock
    raise DeskhandError(f"The link needs a free TCP port from {TCP_PORTS[0]} to {TCP_PORTS[-1]}")


async def resolve(address: Address) -> tuple[socket.AddressFamily, Any]:
    """The address family and socket address. IPv4 comes first, since the phone announces itself on it."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(*address, type=socket.SOCK_STREAM)
    except UnicodeError:
        raise socket.gaierror(socket.EAI_NONAME, "not a valid host name") from None
    family, _, _, _, target = min(found, key=lambda each: each[0] != socket.AF_INET)
    return family, target


@contextmanager
def closed_on_failure(sock: socket.socket) -> Iterator[socket.socket]:
    try:
        yield sock
    except BaseException:
        sock.close()
        raise


def _prepare(sock: socket.socket) -> None:
    sock.setblocking(False)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _TCP_OPTIONS.items():
        if hasattr(socket, name):
            sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
