"""After a round: what is wrong with the phone, putting that on record, and when to try again."""

import asyncio
import math
import zlib
from enum import Enum, auto
from pathlib import Path

from agent.system.clock import DAY, Clock
from agent.system.home import Home
from gateway.phone.failure import PhoneFailure, Trouble
from gateway.phone.notifications import Notifications
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.books.troubles import EVERYDAY, Subject
from gateway.whatsapp.round import RoundReport

RETRY_SECONDS = 15.0
_LONGEST_RETRY_SECONDS = 900.0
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


class PhoneStatus(Enum):
    """How the last round ended."""

    READY = auto()
    UNREACHABLE = auto()
    LOCKED = auto()
    NOT_FREE = auto()
    """The owner is using it, or its PIN failed."""
    APP_FAILED = auto()
    CRASHED = auto()
    """Our own code raised an error."""


_STATUSES = {
    Subject.LINK: PhoneStatus.UNREACHABLE,
    Subject.LOCK: PhoneStatus.LOCKED,
    Subject.PIN: PhoneStatus.NOT_FREE,
    Subject.USE: PhoneStatus.NOT_FREE,
}


class UnreadNotifications:
    """Notifications that cannot be read come and go with each message, but are one trouble to the owner."""

    def __init__(self, phone: str, books: Books) -> None:
        self._phone = phone
        self._books = books
        self._over_at = 0.0

    async def note(self, notifications: Notifications) -> None:
        troubles, now = self._books.troubles, self._books.clock.steady()
        if problem := notifications.problem:
            # A dump that failed is over at the next good one. A form of header stays until an update.
            self._over_at = now + DAY if notifications.unparsed else self._over_at
            await troubles.begin(self._phone, Subject.NOTIFICATIONS, detail=problem)
        elif notifications and now >= self._over_at:
            await troubles.end(self._phone, Subject.NOTIFICATIONS)


class Retries:
    """Asking whether a phone is back or free is cheap. Trying a broken app again takes the screen."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._tries = 0
        self._relay_only_until = 0.0
        self.status = PhoneStatus.READY
        self.due_at = 0.0
        self.relay_only: PhoneFailure | None = None
        """Why no chat is opened. Opening one that cannot be read or answered would only clear its badge."""

    def begin_round(self, *, settings_changed: bool) -> None:
        self.due_at = math.inf
        if settings_changed or self._clock.steady() >= self._relay_only_until:
            self.relay_only = None

    def check_ids(self, report: RoundReport) -> None:
        """If WhatsApp has renamed a control, the round counts as failed, and the next ones only relay."""
        if report.renamed not in (None, "screen"):
            self.relay_only = PhoneFailure(Trouble.RENAMED, str(report.renamed))
            self._relay_only_until = self._clock.steady() + DAY
            report.failure = report.failure or self.relay_only
        elif report.renamed and report.failure and report.failure.trouble is Trouble.UNREADABLE:
            # It may only be a passing screen, so it is soon tried again.
            self.relay_only, self._relay_only_until = report.failure, self._after_backoff()

    def end_round(self, failure: PhoneFailure | None) -> None:
        if failure is None:
            self.status, self._tries, self.relay_only = PhoneStatus.READY, 0, None
            return
        self.status = _STATUSES.get(subject_of(failure), PhoneStatus.APP_FAILED)
        if self.status is PhoneStatus.APP_FAILED:
            self.due_at = self._relay_only_until if self.relay_only else self._after_backoff()
        else:
            self.try_soon()

    def try_soon(self) -> None:
        self.due_at = self._clock.steady() + RETRY_SECONDS

    def note_crash(self) -> None:
        self.status, self.due_at = PhoneStatus.CRASHED, self._after_backoff()

    def _after_backoff(self) -> float:
        self._tries = min(self._tries + 1, 10)
        return self._clock.steady() + min(RETRY_SECONDS * 2.0 ** (self._tries - 1), _LONGEST_RETRY_SECONDS)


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
