"""The phone's files. Folders exist because files are in them."""

import hashlib
import posixpath
import struct
from dataclasses import dataclass
from functools import cached_property

ALWAYS_THERE = ("/data/local/tmp/", "/sdcard/Download/")


@dataclass
class File:
    data: bytes
    modified: float

    @cached_property
    def md5(self) -> str:
        return hashlib.md5(self.data, usedforsecurity=False).hexdigest()


class Storage:
    def __init__(self) -> None:
        self._files: dict[str, File] = {}

    def write(self, path: str, data: bytes, modified: float) -> None:
        self._files[_canonical(path)] = File(data, modified)

    def file(self, path: str) -> File | None:
        return self._files.get(_canonical(path))

    def names(self, folder: str) -> list[str]:
        prefix = _canonical(folder).rstrip("/") + "/"
        inside = (
            path.removeprefix(prefix) for path in (*self._files, *ALWAYS_THERE) if path.startswith(prefix)
        )
        return sorted({path.partition("/")[0] for path in inside} - {""})

    def is_folder(self, path: str) -> bool:
        return _canonical(path) + "/" in ALWAYS_THERE or bool(self.names(path))


def _canonical(path: str) -> str:
    return posixpath.normpath(path).replace("/storage/emulated/0", "/sdcard", 1)


def silent_voice_note(seconds: int) -> bytes:
    """A playable Ogg Opus file of that length (RFC 7845)."""
    rate, silent_20_ms = 48_000, b"\xf8\xff\xfe"
    pages = [
        _ogg_page(0, 2, 0, [b"OpusHead" + struct.pack("<BBHIhB", 1, 1, 0, rate, 0, 0)]),
        _ogg_page(1, 0, 0, [b"OpusTags" + bytes(8)]),
    ]
    for second in range(1, seconds + 1):
        pages.append(_ogg_page(second + 1, 4 if second == seconds else 0, second * rate, [silent_20_ms] * 50))
    return b"".join(pages)


def _ogg_page(number: int, flags: int, samples: int, packets: list[bytes]) -> bytes:
    head = b"OggS" + struct.pack("<BBqII", 0, flags, samples, 1, number)
    body = bytes([len(packets), *map(len, packets)]) + b"".join(packets)
    checksum = 0
    for byte in head + bytes(4) + body:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = checksum << 1 ^ (0x1_04C1_1DB7 if checksum >> 31 else 0)
    return head + struct.pack("<I", checksum) + body
