"""What asks for a phone's next round: a wake-up, or a retry after a round that failed."""

import asyncio
import math
from dataclasses import dataclass, field
from enum import Enum, auto

from agent.system.clock import DAY, Clock
from gateway.phone.failure import FailureCode, PhoneFailure
from gateway.whatsapp.model import RoundReport
from gateway.whatsapp.reports.reporter import incident_kind_of
from gateway.whatsapp.store.phones import IncidentKind

RETRY_SECONDS = 15.0
_MAX_RETRY_SECONDS = 900.0


@dataclass
class RoundRequest:
    """Wake-ups merge into one request, so one round runs and at most one waits."""

    made: asyncio.Event = field(default_factory=asyncio.Event)
    at_once: bool = False
    idle: asyncio.Event = field(default_factory=asyncio.Event)
    """Set while no round runs or is wanted."""

    def make(self, *, settle: bool) -> None:
        self.at_once |= not settle
        self.made.set()
        self.idle.clear()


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
    IncidentKind.ADB: PhoneStatus.UNREACHABLE,
    IncidentKind.LOCK: PhoneStatus.LOCKED,
    IncidentKind.PIN: PhoneStatus.NOT_FREE,
    IncidentKind.USE: PhoneStatus.NOT_FREE,
}


class Retries:
    """When to try again after a failed round.

    Asking whether a phone is back or free is cheap, so that is done often. Trying a broken app again uses
    the screen, so the wait doubles each time.
    """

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
            self.relay_only = PhoneFailure(FailureCode.RENAMED, str(report.renamed))
            self._relay_only_until = self._clock.steady() + DAY
            report.failure = report.failure or self.relay_only
        elif report.renamed and report.failure and report.failure.trouble is FailureCode.UNREADABLE:
            # It may only be a passing screen, so it is soon tried again.
            self.relay_only, self._relay_only_until = report.failure, self._after_backoff()

    def end_round(self, failure: PhoneFailure | None) -> None:
        if failure is None:
            self.status, self._tries, self.relay_only = PhoneStatus.READY, 0, None
            return
        self.status = _STATUSES.get(incident_kind_of(failure), PhoneStatus.APP_FAILED)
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
        return self._clock.steady() + min(RETRY_SECONDS * 2.0 ** (self._tries - 1), _MAX_RETRY_SECONDS)
