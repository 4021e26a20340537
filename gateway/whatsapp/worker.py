"""One phone's worker. Wake-ups merge into one flag, so one round runs and at most one waits."""

import asyncio
import logging
import math

from agent.clock import DAY
from agent.errors import DeskhandError
from agent.files import version_of
from agent.home import Home
from gateway.phone.failure import PhoneFailure, Trouble
from gateway.phone.phones import Phones
from gateway.phone.settings import PhoneSettings
from gateway.whatsapp import setbacks
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.books.troubles import Subject
from gateway.whatsapp.deciding.decider import Decider
from gateway.whatsapp.deciding.policy import Mode
from gateway.whatsapp.failed_round import run_recorded
from gateway.whatsapp.hearing import relay
from gateway.whatsapp.hearing.bridge_check import BridgeCheck
from gateway.whatsapp.hearing.watch import Watch
from gateway.whatsapp.reports.reporter import Reporter
from gateway.whatsapp.round import RoundReport, Rounds
from gateway.whatsapp.screens.own_ids import own_ids_path, read_own_ids

log = logging.getLogger(__name__)

NO_PHONE = ""
"""The name under which alerts are relayed while no phone is set up."""

TICK_SECONDS = 15.0
"""How often the record is looked at, for what time or another process has made due."""
_LONGEST_RETRY_SECONDS = 900.0
_SWEEP_CHECK_SECONDS = 60.0
_LONGEST_BURST = 5
"""In settling times. Alerts that never stop must not put the round off for ever."""


class Worker:
    def __init__(
        self,
        phone: str,
        home: Home,
        books: Books,
        phones: Phones,
        desk: Decider,
        reporter: Reporter,
        watch: Watch,
    ) -> None:
        self._phone = phone
        self._home = home
        self._books = books
        self._phones = phones
        self._reporter = reporter
        self._watch = watch
        self._bridge = BridgeCheck(phone, books)
        self._rounds = Rounds(phone, phones, books.ledger, books.outbox, desk, books.clock)
        self._woken = asyncio.Event()
        self._hurried = False
        self._retry_at = self._tick_at = self._visited_at = self._no_sweep_before = 0.0
        self._tries = 0
        self._setback: Subject | None = None
        self._renamed: PhoneFailure | None = None
        self._relay_only_until = 0.0
        """Opening chats that cannot be read or answered would only clear their badges."""
        self._terms: tuple[object, ...] = ()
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
                await self._step()
            except Exception as error:
                log.exception("The WhatsApp worker failed")
                await self._recover(error)
            next_look_at = self._watch.next_look_at if self._watched() else math.inf
            left = min(self._tick_at, self._retry_at, next_look_at) - clock.steady()
            if not self._woken.is_set() and left > 0:
                self.idle.set()
                await clock.wait(self._woken, min(left, TICK_SECONDS))
                self.idle.clear()
        await self._reporter.report(self._phone, at_once=True)

    async def _step(self) -> None:
        now = self._books.clock.steady()
        if not self._woken.is_set() and now >= self._watch.next_look_at and (settings := self._watched()):
            await self._look(settings)
        if self._woken.is_set():
            await self._settle()
            await self._work()
        elif now >= min(self._tick_at, self._retry_at):
            self._tick_at = now + TICK_SECONDS
            if await self._is_due():
                await self._work()
            elif not await self._sweep():
                await self._tidy()

    def _watched(self) -> PhoneSettings | None:
        """A phone that is out of reach, or whose worker broke, is left to the retries."""
        if self._terms and self._setback not in (Subject.LINK, Subject.WORKER):
            return self._books.config().phones.get(self._phone)
        return None

    async def _look(self, settings: PhoneSettings) -> None:
        titles = await self._watch.look(settings)
        self._bridge.note_arrivals(len(titles))
        modes = {await self._books.mode_of(self._phone, title) for title in set(titles)}
        if modes - {Mode.NEVER} or self._watch.has_lost_the_phone:
            self.wake(settle=bool(titles))

    async def _tidy(self) -> None:
        books = self._books
        if settings := self._watched():
            await self._watch.keep_bridge_route(settings)
        if self._setback:
            await books.outbox.retire_stale(self._phone)
        await books.cards.release_claims()
        await self._bridge.run()
        await self._reporter.report(self._phone)

    async def _work(self) -> None:
        books, phone = self._books, self._phone
        self._retry_at, self._hurried = math.inf, False
        await self._take_up_terms()
        await books.desks.open(phone)
        wakeups, newest_glimpse = await books.desks.wakeups(phone), await books.glimpses.last_id()
        settings = books.config().phones.get(phone)
        rounds_before = self.rounds_run
        report = await self._visit(settings) if settings else None
        picture = await setbacks.keep_picture(self._home, phone, report.failure) if report else None
        async with books.database.transaction():
            if report and report.failure:
                await setbacks.note_failure(books, phone, report.failure, picture)
            elif report:
                await setbacks.note_success(books, phone, worked=self.rounds_run > rounds_before)
            elif wakeups.blank or await books.glimpses.untold(phone):
                await books.troubles.begin(phone, Subject.SETUP)
            if report and report.left_typed:
                await self._reporter.report_left_typed(*report.left_typed)
            await relay.sort_glimpses(books, phone, report, newest_glimpse)
            if wakeups.blank and (report is None or report.failure):
                await relay.note_blank_alert(books, phone)
            await books.desks.answer(phone, wakeups)
            await books.troubles.end(phone, Subject.WORKER)
            await books.outbox.retire_stale(phone)
            await self._bridge.run()
            await self._reporter.report(phone)
        self._watch.start_from(report.notifications if report else ())
        self._visited_at = books.clock.steady()
        self._plan_retry(report)

    async def _settle(self) -> None:
        clock, seconds = self._books.clock, self._books.config().whatsapp.settle_seconds
        latest = clock.steady() + seconds * _LONGEST_BURST
        self._woken.clear()
        while not self._hurried and (left := min(seconds, latest - clock.steady())) > 0:
            if not await clock.wait(self._woken, left):
                break
            self._woken.clear()

    async def _is_due(self) -> bool:
        now = self._books.clock.steady()
        if self._current_terms() != self._terms:
            return True
        if now >= self._retry_at:
            # A phone in a pocket is locked all day, so it is asked only that.
            if self._setback is not Subject.LOCK or not await self._watch.is_still_locked():
                return True
            self._retry_at = now + TICK_SECONDS
        # After a setback, stored wake-ups wait for the retry.
        may_run = self._setback is None or self._renamed is not None
        return may_run and (await self._books.desks.wakeups(self._phone)).count > 0

    async def _sweep(self) -> bool:
        """Run a round that nothing has called for, if this is the time for one."""
        books, settings = self._books, self._watched()
        now, minutes = books.clock.steady(), books.config().whatsapp.sweep_minutes
        if self._setback or not settings or not minutes or now < self._no_sweep_before:
            return False
        self._no_sweep_before = now + _SWEEP_CHECK_SECONDS
        is_due = now >= self._visited_at + minutes * 60
        if not (
            await books.opens_any_chat() and await self._watch.suits_a_sweep(settings.package, is_due=is_due)
        ):
            return False
        began_at = books.clock.now()
        await self._work()
        if is_due:
            self._bridge.note_arrivals(len(await books.glimpses.chats_read_since(self._phone, began_at)))
        return True

    def _current_terms(self) -> tuple[object, ...]:
        """What a round's outcome depends on. A change, such as the end of quiet hours, calls for one."""
        settings = self._books.config()
        return (
            settings.phones.get(self._phone),
            version_of(own_ids_path(self._home)),
            settings.whatsapp.mode,
            settings.whatsapp.paused,
            self._books.is_quiet(),
        )

    async def _take_up_terms(self) -> None:
        if (terms := self._current_terms()) == self._terms:
            return
        self._relay_only_until = 0.0
        try:
            self._rounds.ids = read_own_ids(self._home)
            await self._books.troubles.end(self._phone, Subject.OWN_IDS)
        except DeskhandError as error:
            await self._books.troubles.begin(self._phone, Subject.OWN_IDS, str(error), str(error))
        self._terms = terms

    async def _visit(self, settings: PhoneSettings) -> RoundReport:
        """A round or, if no chat may be opened and nothing is to be sent, a look at the notifications."""
        books, phone = self._books, self._phone
        await books.withdraw_sends(phone)
        if books.clock.steady() >= self._relay_only_until:
            self._renamed = None
        opens_chats = not self._renamed and await books.opens_any_chat()
        if opens_chats or await books.outbox.unfinished(phone) or await books.ledger.undecided_chats(phone):
            self.rounds_run += 1
            report = await run_recorded(self._rounds, settings, self._home, phone, books.clock)
            self.last_round_at = books.clock.now()
            if opens_chats and not (report.failure or report.more):
                await books.desks.mark_surveyed(phone)
            self._heed_renaming(report)
            return report
        try:
            link = await self._phones.link(phone, settings)
            notifications = await link.notifications(settings.package)
        except PhoneFailure as failure:
            return RoundReport(failure)
        await books.ledger.meet(phone)
        return RoundReport(self._renamed, tuple(notifications))

    def _heed_renaming(self, report: RoundReport) -> None:
        if report.renamed in (None, "screen"):
            if report.renamed and report.failure and report.failure.trouble is Trouble.UNREADABLE:
                # It may only be a passing screen, so it is soon tried again.
                self._renamed, self._relay_only_until = report.failure, self._next_try_at()
            return
        report.failure = report.failure or PhoneFailure(Trouble.RENAMED, str(report.renamed))
        self._renamed = PhoneFailure(Trouble.RENAMED, str(report.renamed))
        self._relay_only_until = self._books.clock.steady() + DAY

    def _plan_retry(self, report: RoundReport | None) -> None:
        """Asking whether a phone is back or free is cheap. Trying a broken app again takes the screen."""
        self._setback = setbacks.subject_of(report.failure) if report and report.failure else None
        if self._renamed and self._setback in (Subject.APP, Subject.CONTROL):
            self._retry_at = self._relay_only_until
        elif self._setback is Subject.APP:
            self._retry_at = self._next_try_at()
        elif self._setback:
            self._retry_at = self._books.clock.steady() + TICK_SECONDS
        else:
            self._tries, self._renamed = 0, None
            if report and report.more:
                self.wake(settle=True)

    def _next_try_at(self) -> float:
        self._tries = min(self._tries + 1, 10)
        return self._books.clock.steady() + min(
            TICK_SECONDS * 2.0 ** (self._tries - 1), _LONGEST_RETRY_SECONDS
        )

    async def _recover(self, error: Exception) -> None:
        self._setback, self._retry_at = Subject.WORKER, self._next_try_at()
        self._tick_at = self._books.clock.steady() + TICK_SECONDS
        try:
            await self._reporter.report_crash(self._phone, error)
            await relay.sort_glimpses(self._books, self._phone, None, 0)
            await self._reporter.report(self._phone)
        except Exception:
            log.exception("The WhatsApp worker could not report after its failure")
