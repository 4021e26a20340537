"""WhatsApp's folder of voice notes on a phone. A file there has a time and a length, and no sender."""

import asyncio
import base64
import io
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from gateway.phone.device import Device
from gateway.phone.failure import FailureCode, PhoneFailure
from gateway.whatsapp.deciding.policy import seconds_into_day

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
    """The folder as it was at one moment. Reading it needs no screen."""

    def __init__(self, device: Device, files: list[VoiceFile], minute: int) -> None:
        self.files = files
        self._device = device
        self._listed = (device.clock.now(), minute)
        self._audio: dict[VoiceFile, bytes] = {}

    @classmethod
    async def read(cls, device: Device, package: str) -> "VoiceFolder":
        app = _APP_NAMES[package]
        root, files = f"/sdcard/Android/media/{package}/{app}", []
        accounts = [each.path for each in await _entries(device, f"{root}/accounts", "d")]
        # Newer installs have a folder for each account. Before Android 11 it was at the top of the storage.
        for place in (root, *accounts, f"/sdcard/{app}"):
            weeks = await _entries(device, f"{place}/Media/{app} Voice Notes", "d")
            for week in sorted(weeks, key=lambda each: (each.minute, each.path))[-2:]:
                files += [
                    file for file in await _entries(device, week.path, "-") if file.path.endswith(".opus")
                ]
        if not (now := re.search(_STAMP, await device.read("date '+%Y-%m-%d %H:%M'"))):
            raise PhoneFailure(FailureCode.UNREADABLE, "The phone did not tell the time")
        return cls(device, files, _minute(now[0]))

    def minute_of(self, moment: float) -> float:
        """What the phone's clock showed at a time on our clock. The true value may be up to a minute more."""
        listed_at, minute = self._listed
        return minute + (moment - listed_at) / 60

    async def audio(self, file: VoiceFile) -> bytes:
        """The file's bytes. Empty if it is too large or cannot be read in full."""
        if file not in self._audio and file.size <= _LARGEST_FILE_BYTES:
            encoded = await self._device.read(f"cat {shlex.quote(file.path)} 2>/dev/null | base64")
            self._audio[file] = base64.b64decode(encoded)
        audio = self._audio.get(file, b"")
        return audio if len(audio) == file.size else b""

    async def seconds(self, file: VoiceFile) -> float | None:
        return await asyncio.to_thread(_length, await self.audio(file))


async def _entries(device: Device, folder: str, kind: str) -> list[VoiceFile]:
    listing = await device.read(f"ls -l {shlex.quote(folder)} 2>/dev/null")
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


_MINUTES_A_DAY = 24 * 60
# Minutes from a bubble's time to its file's: the clocks differ a little, and a download takes a moment.
_EARLIEST, _LATEST = -1, 2
# A bubble shows no date, so a similar file from the last few days also makes a match doubtful.
_DAYS_OF_DOUBT = 3
_LENGTH = re.compile(r"(?:(\d{1,2})[:.])?(\d{1,3})[:.](\d\d)\)?\s*$")


class InDoubt(Exception):
    pass


@dataclass(frozen=True)
class Note:
    """A voice note as a bubble, a row or a notification showed it. What is None could be anything."""

    minute_of_day: int | None
    seconds: int | None
    seen: float
    """When we saw it, in minutes on the phone's clock."""
    may_have_come_late: bool = False
    """It is new. Its time is when it was sent, which is long before it arrived if the phone was offline."""


def minute_of_day(label: str | None) -> int | None:
    seconds = seconds_into_day(label)
    return None if seconds is None else seconds // 60


def seconds_in(label: str | None) -> int | None:
    """The length that ends a text such as `0:07` or `Voice message (0:07)`."""
    found = _LENGTH.search(label or "")
    return int(found[1] or 0) * 3600 + int(found[2]) * 60 + int(found[3]) if found else None


async def file_of(note: Note, others: Sequence[Note], folder: VoiceFolder) -> VoiceFile | None:
    """The note's file, or None if it is not there yet. Raises InDoubt if it might be another note's."""
    if note.minute_of_day is None or note.seconds is None:
        raise InDoubt
    files = await _fitting(note, folder)
    if not files:
        return None
    file = files[0]
    seconds = await folder.seconds(file)
    if len(files) > 1 or seconds is None or file.minute < note.seen - _MINUTES_A_DAY + _LATEST:
        raise InDoubt
    for other in others:
        if not (_existed_for(other, file) and _lasts(other, seconds)):
            continue
        if _is_timed_like(other, file) or (other.may_have_come_late and not await _fitting(other, folder)):
            raise InDoubt
    return file


async def _fitting(note: Note, folder: VoiceFolder) -> list[VoiceFile]:
    return [
        file
        for file in folder.files
        if _existed_for(note, file)
        and _is_timed_like(note, file)
        and _lasts(note, await folder.seconds(file))
    ]


def _existed_for(note: Note, file: VoiceFile) -> bool:
    return note.seen - _DAYS_OF_DOUBT * _MINUTES_A_DAY <= file.minute <= note.seen + 1 + _LATEST


def _is_timed_like(note: Note, file: VoiceFile) -> bool:
    if note.minute_of_day is None:
        return True
    return (file.minute - note.minute_of_day - _EARLIEST) % _MINUTES_A_DAY <= _LATEST - _EARLIEST


def _lasts(note: Note, seconds: float | None) -> bool:
    """Whether the note has this length, whichever way WhatsApp rounds it."""
    return note.seconds is None or seconds is None or abs(seconds - note.seconds) <= 1
