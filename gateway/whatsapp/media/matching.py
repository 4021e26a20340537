"""Which file is a voice note's. A wrong answer puts one person's words in another's chat: doubt is a no."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.whatsapp.deciding.ages import seconds_into_day
from gateway.whatsapp.media.voice_folder import VoiceFile, VoiceFolder

_MINUTES_A_DAY = 24 * 60
# Minutes from a bubble's time to its file's: the clocks differ a little, and a download takes a moment.
_EARLIEST, _LATEST = -1, 2
# A bubble shows no date, so a like file from one of the days before is a reason for doubt too.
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
    """In the folder's minutes."""
    may_have_come_late: bool = False
    """It is news, and its time is when it was sent, which for a phone that was offline is long before."""


def minute_of_day(label: str | None) -> int | None:
    seconds = seconds_into_day(label)
    return None if seconds is None else seconds // 60


def seconds_in(label: str | None) -> int | None:
    """The length that ends a text such as `0:07` or `Voice message (0:07)`."""
    found = _LENGTH.search(label or "")
    return int(found[1] or 0) * 3600 + int(found[2]) * 60 + int(found[3]) if found else None


async def file_of(note: Note, others: Sequence[Note], folder: VoiceFolder) -> VoiceFile | None:
    """None if there is none, perhaps not yet. Raises InDoubt."""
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
    """Whichever way WhatsApp rounds."""
    return note.seconds is None or seconds is None or abs(seconds - note.seconds) <= 1
