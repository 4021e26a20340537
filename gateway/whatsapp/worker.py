"""One phone's worker. Wake-ups merge into one flag, so one round runs and at most one waits."""

import asyncio
import logging
import math

from gateway.phone.failure import PhoneFailure
from gateway.phone.phones import Phones
from gateway.phone.settings import PhoneSettings
from gateway.whatsapp import relay
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.books.troubles import Subject
from gateway.whatsapp.desk import Desk
from gateway.whatsapp.reports.reporter import Reporter
from gateway.whatsapp.round import RoundReport, Rounds

log = logging.getLogger(__name__)

NO_PHONE = ""
"""The name under which alerts are relayed while no phone is set up."""

TICK_SECONDS = 15.0
"""How often the record is looked at, for what time or another process has made due."""
_LONGEST_RETRY_SECONDS = 900.0
_LONGEST_BURST = 5
"""In settling times. Alerts that never stop must not put the round off for ever."""


class Worker:
    def __init__(self, phone: str, books: Books, phones: Phones, desk: Desk, reporter: Reporter) -> None:
        self._phone = phone
        self._books = books
        self._phones = phones
        self._reporter = reporter
        self._rounds = Rounds(phone, phones, books.ledger, books.outbox, desk, books.clock)
        self._woken = asyncio.Event()
        self._hurried = False
        self._retry_at = 0.0
        self._setbacks = 0
        self._terms: object = None
        self.idle = asyncio.Event()
        self.rounds_run = 0
        self.last_round_at: float | None = None

    def wake(self, *, settle: bool) -> None:
        self._hurried |= not settle
        self._woken.set()
        self.idle.clear()

    async def run(self) -> None:
        """Work until the phone leaves the settings."""
        clock = self._books.clock
        while self._phone in (self._books.config().phones or [NO_PHONE]):
            try:
                await self._work()
            except Exception as error:
                log.exception("The WhatsApp worker failed")
                await self._recover(error)
            if not self._woken.is_set() and self._retry_at > clock.now():
                self.idle.set()
                await clock.wait(self._woken, min(TICK_SECONDS, self._retry_at - clock.now()))
                self.idle.clear()
        await self._reporter.report(self._phone, at_once=True)

    async def _work(self) -> None:
        books = self._books
        if self._woken.is_set():
            await self._settle()
        elif not await self._is_due():
            await books.cards.release_claims()
            await self._reporter.report(self._phone)
            return
        self._terms, self._retry_at, self._hurried = self._current_terms(), math.inf, False
        await books.desks.open(self._phone)
        wakeups, newest_glimpse = await books.desks.wakeups(self._phone), await books.glimpses.last_id()
        settings = books.config().phones.get(self._phone)
        report = await self._visit(settings) if settings else None
        async with books.database.transaction():
            if report:
                await relay.note_failure(books, self._phone, report.failure)
            elif wakeups.blank or await books.glimpses.untold(self._phone):
                await books.troubles.begin(self._phone, Subject.SETUP)
            await relay.sort_glimpses(books, self._phone, report, newest_glimpse)
            if wakeups.blank and (report is None or report.failure):
                await relay.note_blank_alert(books, self._phone)
            await books.desks.answer(self._phone, wakeups)
            await books.troubles.end(self._phone, Subject.WORKER)
            await books.outbox.retire_stale(self._phone)
            await self._reporter.report(self._phone)
        self._plan_retry(report)

    async def _settle(self) -> None:
        clock, seconds = self._books.clock, self._books.config().whatsapp.settle_seconds
        latest = clock.now() + seconds * _LONGEST_BURST
        self._woken.clear()
        while not self._hurried and (left := min(seconds, latest - clock.now())) > 0:
            if not await clock.wait(self._woken, left):
                break
            self._woken.clear()

    async def _is_due(self) -> bool:
        if self._books.clock.now() >= self._retry_at:
            return True
        if self._current_terms() != self._terms:
            return True
        # After a setback, stored wake-ups wait for the retry.
        return self._retry_at == math.inf and (await self._books.desks.wakeups(self._phone)).count > 0

    def _current_terms(self) -> object:
        """What a round's outcome depends on. A change, such as the end of quiet hours, calls for one."""
        settings = self._books.config()
        return (
            settings.phones.get(self._phone),
            settings.whatsapp.mode,
            settings.whatsapp.paused,
            self._books.is_quiet(),
        )

    async def _visit(self, settings: PhoneSettings) -> RoundReport:
        """A round or, if no chat may be opened and nothing is to be sent, a look at the notifications."""
        books, phone = self._books, self._phone
        await books.withdraw_sends(phone)
        opens_chats = await books.opens_any_chat()
        if opens_chats or await books.outbox.unfinished(phone) or await books.ledger.undecided_chats(phone):
            self.rounds_run += 1
            report = await self._rounds.run(settings)
            self.last_round_at = books.clock.now()
            if opens_chats and not (report.failure or report.more):
                await books.desks.mark_surveyed(phone)
            return report
        try:
            link = await self._phones.link(phone, settings)
            notifications = await link.notifications(settings.package)
        except PhoneFailure as failure:
            return RoundReport(failure)
        await books.ledger.meet(phone)
        return RoundReport(notifications=tuple(notifications))

    def _plan_retry(self, report: RoundReport | None) -> None:
        """Asking whether a phone is back or free is cheap. Trying a broken app again takes the screen."""
        if report and report.failure and relay.subject_of(report.failure) is Subject.APP:
            self._back_off()
            return
        self._setbacks = 0
        if report and report.failure:
            self._retry_at = self._books.clock.now() + TICK_SECONDS
        elif report and report.more:
            self.wake(settle=True)

    def _back_off(self) -> None:
        self._setbacks = min(self._setbacks + 1, 10)
        delay = min(TICK_SECONDS * 2 ** (self._setbacks - 1), _LONGEST_RETRY_SECONDS)
        self._retry_at = self._books.clock.now() + delay

    async def _recover(self, error: Exception) -> None:
        self._back_off()
        try:
            await self._reporter.report_crash(self._phone, error)
            await relay.sort_glimpses(self._books, self._phone, None, 0)
            await self._reporter.report(self._phone)
        except Exception:
            log.exception("The WhatsApp worker could not report after its failure")
