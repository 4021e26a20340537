"""WhatsApp's folder of voice notes on a phone. A file there has a time and a length, and no sender."""

import asyncio
import base64
import io
import re
import shlex
from dataclasses import dataclass
from datetime import UTC, datetime

from gateway.phone.failure import PhoneFailure, Trouble
from gateway.phone.link import Link

_APP_NAMES = {"com.whatsapp": "WhatsApp", "com.whatsapp.w4b": "WhatsApp Business"}
_STAMP = r"\d{4}-\d\d-\d\d \d\d:\d\d"
_ENTRY = re.compile(rf"^([-d]).* (\d+) ({_STAMP}) (\S+)\s*$", re.MULTILINE)
_LARGEST_FILE_BYTES = 10_000_000


@dataclass(frozen=True)
class VoiceFile:
    path: str
    size: int
    minute: int
    """When it was saved, in minutes on the phone's own wall clock, which the bubbles show too."""


class VoiceFolder:
    """As it was at one moment. Reading it needs no screen."""

    def __init__(self, link: Link, files: list[VoiceFile], minute: int) -> None:
        self.files = files
        self._link = link
        self._listed = (link.clock.now(), minute)
        self._audio: dict[VoiceFile, bytes] = {}

    @classmethod
    async def read(cls, link: Link, package: str) -> "VoiceFolder":
        app = _APP_NAMES[package]
        root, files = f"/sdcard/Android/media/{package}/{app}", []
        accounts = [each.path for each in await _entries(link, f"{root}/accounts", "d")]
        # Newer installs have a folder for each account. Before Android 11 it was at the top of the storage.
        for place in (root, *accounts, f"/sdcard/{app}"):
            weeks = await _entries(link, f"{place}/Media/{app} Voice Notes", "d")
            for week in sorted(weeks, key=lambda each: (each.minute, each.path))[-2:]:
                files += [
                    file for file in await _entries(link, week.path, "-") if file.path.endswith(".opus")
                ]
        if not (now := re.search(_STAMP, await link.read("date '+%Y-%m-%d %H:%M'"))):
            raise PhoneFailure(Trouble.UNREADABLE, "The phone did not tell the time")
        return cls(link, files, _minute(now[0]))

    def minute_of(self, moment: float) -> float:
        """What the phone's clock showed at a moment of ours. It may be up to a minute more."""
        listed_at, minute = self._listed
        return minute + (moment - listed_at) / 60

    async def audio(self, file: VoiceFile) -> bytes:
        """Empty if it cannot be had whole."""
        if file not in self._audio and file.size <= _LARGEST_FILE_BYTES:
            encoded = await self._link.read(f"cat {shlex.quote(file.path)} 2>/dev/null | base64")
            self._audio[file] = base64.b64decode(encoded)
        audio = self._audio.get(file, b"")
        return audio if len(audio) == file.size else b""

    async def seconds(self, file: VoiceFile) -> float | None:
        return await asyncio.to_thread(_length, await self.audio(file))


async def _entries(link: Link, folder: str, kind: str) -> list[VoiceFile]:
    listing = await link.read(f"ls -l {shlex.quote(folder)} 2>/dev/null")
    return [
        VoiceFile(f"{folder}/{name}", int(size), _minute(stamp))
        for its_kind, size, stamp, name in _ENTRY.findall(listing)
        if its_kind == kind
    ]


def _minute(stamp: str) -> int:
    return int(datetime.fromisoformat(stamp).replace(tzinfo=UTC).timestamp()) // 60


def _length(audio: bytes) -> float | None:
    from tinytag import TinyTag, TinyTagException

    try:
        return TinyTag.get("note.opus", file_obj=io.BytesIO(audio), tags=False).duration or None
    except TinyTagException:
        return None
