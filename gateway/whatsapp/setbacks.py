"""After a round: putting on record what is wrong with the phone, or that nothing is."""

import asyncio
import zlib
from pathlib import Path

from agent.home import Home
from gateway.phone.failure import PhoneFailure, Trouble
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.books.troubles import EVERYDAY, Subject

BLOCKED_SCREENS = "blocked-*.jpg"

_SUBJECTS = {
    Trouble.UNREACHABLE: Subject.LINK,
    Trouble.UNAUTHORISED: Subject.LINK,
    Trouble.SEVERAL_PHONES: Subject.LINK,
    Trouble.LOCKED: Subject.LOCK,
    Trouble.PIN_FAILED: Subject.PIN,
    Trouble.RENAMED: Subject.CONTROL,
    Trouble.IN_USE: Subject.USE,
    Trouble.TAKEN_OVER: Subject.USE,
}


def subject_of(failure: PhoneFailure) -> Subject:
    return _SUBJECTS.get(failure.trouble, Subject.APP)


async def note_failure(books: Books, phone: str, failure: PhoneFailure, picture: Path | None) -> None:
    subject = subject_of(failure)
    if subject in EVERYDAY:
        await books.troubles.begin(phone, subject)
    else:
        await books.troubles.begin(phone, subject, failure.reason or failure.trouble, failure.detail, picture)
    if subject is not Subject.LINK:
        await books.troubles.end(phone, Subject.LINK)


async def note_success(books: Books, phone: str, *, worked: bool) -> None:
    """A mere look at the notifications proves the link, and nothing about the screen."""
    await books.troubles.end(phone, Subject.LINK, Subject.BLANK_ALERT)
    await books.troubles.end(phone, Subject.APP, Subject.CONTROL, Subject.PIN, *EVERYDAY, silently=not worked)


async def keep_picture(home: Home, phone: str, failure: PhoneFailure | None) -> Path | None:
    """A screenshot can show chats, so a phone has only one, and only until its trouble is over."""
    path = home.media / BLOCKED_SCREENS.replace("*", f"{zlib.crc32(phone.encode()):08x}")
    if failure is None:
        path.unlink(missing_ok=True)
    elif failure.screenshot:
        home.media.mkdir(mode=0o700, exist_ok=True)
        path.touch(mode=0o600)
        await asyncio.to_thread(path.write_bytes, failure.screenshot)
        return path
    return None
