"""adb's file service: STAT, LIST, RECV and SEND."""

import asyncio
import posixpath
import stat
import struct

from gateway.simulator.phone import VirtualPhone
from gateway.simulator.storage import PhoneStorage

CHUNK = 64 * 1024


async def serve_sync(phone: VirtualPhone, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while True:
        verb, length = await _header(reader)
        if verb == "QUIT":
            return
        path = (await reader.readexactly(length)).decode()
        async with phone.calls.one("sync", verb, path):
            match verb:
                case "STAT":
                    answer = b"STAT" + _details(phone.storage, path)
                case "LIST":
                    answer = _listing(phone.storage, path)
                case "RECV":
                    answer = _contents(phone.storage, path)
                case "SEND":
                    answer = await _store(phone.storage, path.rpartition(",")[0], reader)
                case _:
                    phone.errors.append(f"unknown sync request {verb}")
                    answer = b"FAIL" + _sized(b"unknown command")
        writer.write(answer)
        await writer.drain()


async def _header(reader: asyncio.StreamReader) -> tuple[str, int]:
    verb, number = struct.unpack("<4sI", await reader.readexactly(8))
    return verb.decode(errors="replace"), number


def _sized(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


def _details(storage: PhoneStorage, path: str) -> bytes:
    if file := storage.file(path):
        return struct.pack("<III", stat.S_IFREG | 0o660, len(file.data), int(file.modified))
    return struct.pack("<III", stat.S_IFDIR | 0o770, 3452, 1) if storage.is_folder(path) else bytes(12)


def _listing(storage: PhoneStorage, path: str) -> bytes:
    names = [".", "..", *storage.names(path)] if storage.is_folder(path) else []
    entries = (
        b"DENT" + _details(storage, posixpath.join(path, name)) + _sized(name.encode()) for name in names
    )
    return b"".join(entries) + b"DONE" + bytes(16)


def _contents(storage: PhoneStorage, path: str) -> bytes:
    if not (file := storage.file(path)):
        return b"FAIL" + _sized(b"open failed: No such file or directory")
    chunks = (b"DATA" + _sized(file.data[start : start + CHUNK]) for start in range(0, len(file.data), CHUNK))
    return b"".join(chunks) + b"DONE" + bytes(4)


async def _store(storage: PhoneStorage, path: str, reader: asyncio.StreamReader) -> bytes:
    chunks = []
    while (header := await _header(reader))[0] == "DATA":
        chunks.append(await reader.readexactly(header[1]))
    storage.write(path, b"".join(chunks), modified=header[1])
    return b"OKAY" + bytes(4)
