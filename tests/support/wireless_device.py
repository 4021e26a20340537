"""The phone's end of adb over TCP, which a real adb server attaches with `adb connect`."""

import asyncio
import itertools
import socket
import struct
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import dataclass, field

from gateway.simulator.adb.listener import LoopbackListener
from gateway.simulator.adb.services import find_service
from gateway.simulator.phone import Stream, VirtualPhone

HEADER = struct.Struct("<4s5I")
VERSION, MAX_PAYLOAD = 0x0100_0001, 256 * 1024
# No AUTH and no features: the server then speaks the plain shell and sync protocols.
BANNER = b"device::ro.product.name=virtual;ro.product.model=Virtual_Phone;ro.product.device=virtual;"


class WirelessDevice(LoopbackListener):
    def __init__(self, phone: VirtualPhone, port: int = 0) -> None:
        super().__init__(port)
        self._phone = phone

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._phone.link == "device":
            await _Transport(self._phone, writer).run(reader)


@dataclass
class _Channel:
    """One stream of the many on a transport. A socket pair makes it an ordinary stream for its service."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    remote: int
    may_write: asyncio.Event = field(default_factory=asyncio.Event)


class _Transport:
    def __init__(self, phone: VirtualPhone, writer: asyncio.StreamWriter) -> None:
        self._phone = phone
        self._writer = writer
        self._channels: dict[int, _Channel] = {}
        self._numbers = itertools.count(1)
        self._tasks: set[asyncio.Future[None]] = set()

    async def run(self, reader: asyncio.StreamReader) -> None:
        self._phone.streams.add(self._writer)
        try:
            while True:
                verb, remote, local, length, _, _ = HEADER.unpack(await reader.readexactly(HEADER.size))
                await self._receive(verb, remote, local, await reader.readexactly(length))
        finally:
            self._phone.streams.discard(self._writer)
            self._phone.reverses.clear()
            for channel in self._channels.values():
                channel.writer.close()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _receive(self, verb: bytes, remote: int, local: int, payload: bytes) -> None:
        if verb == b"CNXN":
            self._send(b"CNXN", VERSION, MAX_PAYLOAD, BANNER)
        elif verb == b"OPEN":
            await self._open(remote, payload.rstrip(b"\0").decode())
        elif channel := self._channels.get(local):
            if verb == b"OKAY":
                channel.remote = remote
                channel.may_write.set()
            elif verb == b"WRTE":
                channel.writer.write(payload)
                self._send(b"OKAY", local, remote)
            elif verb == b"CLSE":
                self._channels.pop(local).writer.close()
                channel.may_write.set()

    async def _open(self, remote: int, request: str) -> None:
        if not (service := find_service(self._phone, request, self._dial)):
            self._send(b"CLSE", 0, remote)
            return
        local, stream = await self._new_channel(remote)
        self._send(b"OKAY", local, remote)
        self._channels[local].may_write.set()
        self._start(service(*stream))

    async def _dial(self, target: str) -> Stream:
        local, stream = await self._new_channel(0)
        self._send(b"OPEN", local, 0, target.encode() + b"\0")
        return stream

    async def _new_channel(self, remote: int) -> tuple[int, Stream]:
        ours, theirs = socket.socketpair()
        stream = await asyncio.open_connection(sock=theirs)
        local = next(self._numbers)
        self._channels[local] = channel = _Channel(*await asyncio.open_connection(sock=ours), remote)
        self._start(self._pump(local, channel))
        return local, stream

    async def _pump(self, local: int, channel: _Channel) -> None:
        """Each WRTE waits for the OKAY of the one before."""
        with suppress(ConnectionError):
            while await channel.may_write.wait() and (data := await channel.reader.read(MAX_PAYLOAD)):
                if local not in self._channels:
                    return
                channel.may_write.clear()
                self._send(b"WRTE", local, channel.remote, data)
        if self._channels.pop(local, None):
            channel.writer.close()
            self._send(b"CLSE", local, channel.remote)

    def _start(self, work: Awaitable[None]) -> None:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _send(self, verb: bytes, first: int, second: int, payload: bytes = b"") -> None:
        magic = int.from_bytes(verb, "little") ^ 0xFFFF_FFFF
        if not self._writer.is_closing():
            self._writer.write(HEADER.pack(verb, first, second, len(payload), sum(payload), magic) + payload)
