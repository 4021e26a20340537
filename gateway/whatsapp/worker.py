"""One phone's worker, which uses its screen. Wake-ups merge, so one round runs and at most one waits.

The phone's listener and its decisions run beside the worker, and wake it when they need the screen.
"""

import asyncio
import logging
import math
import zlib
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from agent.system.background import background_tasks
from agent.system.clock import DAY, Clock
from agent.system.errors import DeskhandError
from agent.system.files import version_of
from agent.system.home import Home
from gateway.phone.failure import FailureCode, PhoneFailure
from gateway.phone.notifications import Notification, Notifications
from gateway.phone.phones import Phones
from gateway.phone.settings import PhoneSettings
from gateway.whatsapp.android.app import App
from gateway.whatsapp.android.camera import BubbleCamera
from gateway.whatsapp.android.round import RoundReport, Rounds, run_recorded
from gateway.whatsapp.android.screens.read import own_ids_path, read_own_ids
from gateway.whatsapp.deciding.decider import Decider, DecisionTasks
from gateway.whatsapp.deciding.situation import Modes
from gateway.whatsapp.intake import relay
from gateway.whatsapp.intake.listener import Listener, Watch
from gateway.whatsapp.model import Chat, ListedChat, OpenFailure
from gateway.whatsapp.reports.reporter import Reporter
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.phones import EVERYDAY, IncidentKind
from gateway.whatsapp.store.store import WhatsAppStore

log = logging.getLogger(__name__)

NO_PHONE = ""
"""The name under which alerts are relayed while no phone is set up."""

TICK_SECONDS = 15.0
"""How often the record is looked at, for what time or another process has made due."""
_SWEEP_CHECK_SECONDS = 60.0
_LONGEST_BURST = 5
"""In settling times. Alerts that never stop must not put the round off for ever."""
_LONG_ROUND_SECONDS = 45.0
"""In a round that lasts longer, what needs the owner is reported this often."""


class State(Enum):
    RESTING = auto()
    SETTLING = auto()
    """A round is wanted, and starts once alerts have stopped for a moment."""
    STARTING = auto()
    """A round is wanted now."""
    IN_ROUND = auto()
    """The round sends and reports whatever is decided meanwhile."""
    REPORTING = auto()


@dataclass(frozen=True)
class PhoneHooks:
    """The `RoundHooks` of one phone."""

    phone: str
    modes: Modes
    chats: Chats
    reporter: Reporter

    async def may_open(self, row: ListedChat, notification: Notification | None) -> bool:
        return await self.modes.may_open(self.phone, row, notification)

    async def awaits_owner(self, row: ListedChat) -> bool:
        return await self.modes.awaits_owner(self.phone, row)

    async def report_lost_badge(self, row: ListedChat) -> None:
        await self.reporter.report_lost_badge(row.title)

    async def report_unopened(self, title: str, cause: OpenFailure, *, has_badge: bool) -> None:
        await self.reporter.report_unopened(title, cause, has_badge=has_badge)

    async def note_read_only(self, chat: Chat, notice: str, *, had_box: bool) -> None:
        await self.modes.note_read_only(chat, notice, had_box=had_box)

    def camera(self, app: App) -> BubbleCamera:
        return BubbleCamera(app, self.chats)


class Worker:
    def __init__(
        self,
        phone: str,
        home: Home,
        store: WhatsAppStore,
        phones: Phones,
        decider: Decider,
        reporter: Reporter,
        watch: Watch,
    ) -> None:
        self._phone = phone
        self._home = home
        self._store = store
        self._phones = phones
        self._reporter = reporter
        self._watch = watch
        self._listener = Listener(phone, store, watch, reporter.codes, lambda: self.wake(settle=True))
        tasks = DecisionTasks(store.chats, store.outbox, decider.consider, self)
        hooks = PhoneHooks(phone, store.modes, store.chats, reporter)
        self._rounds = Rounds(phone, phones, store.chats, store.outbox, tasks, hooks, store.clock, self)
        self._retries = Retries(store.clock)
        self._unread_notifications = UnreadNotifications(phone, store)
        self._state = State.RESTING
        self._next_state = State.SETTLING
        """Where the worker goes when it is woken."""
        self._woken = asyncio.Event()
        self._tick_at = self._visited_at = self._sweep_check_at = 0.0
        self._terms: tuple[object, ...] = ()
        self._newest_preview = 0
        """The last one that was stored before the round looked at the chat list."""
        self.idle = asyncio.Event()
        """No round runs or is wanted."""
        self.rounds_run = 0
        self.last_round_at: float | None = None

    @property
    def idle_events(self) -> tuple[asyncio.Event, ...]:
        """All are set when everything on this phone has settled."""
        return self.idle, self._listener.idle, self._rounds.tasks.idle

    def wake(self, *, settle: bool) -> None:
        if not settle:
            self._next_state = State.STARTING
        self._woken.set()
        self.idle.clear()

    async def run(self) -> None:
        """Work until the phone leaves the settings."""
        try:
            async with background_tasks(self._listener.run()):
                while self._phone in (self._store.config().phones or [NO_PHONE]):
                    try:
                        await self._step()
                    except Exception as error:
                        log.exception("The WhatsApp worker failed")
                        await self._recover(error)
                    await self._rest()
            await self._rounds.tasks.idle.wait()
            await self._reporter.report(self._phone, at_once=True)
        finally:
            await self._rounds.tasks.abandon()

    # What the round and the decisions tell us

    async def notified(self, notifications: Notifications) -> None:
        await self._unread_notifications.note(notifications)
        await self._listener.hear(notifications, wake=False)
        self._newest_preview = await self._store.previews.last_id()

    async def decided(self, chat: Chat) -> None:
        await self._reporter.report_urgent(chat)
        if self._state is State.IN_ROUND:
            return
        if any(send.chat_id == chat.id for send in await self._store.outbox.unfinished(self._phone)):
            self.wake(settle=False)
        else:
            await self._reporter.report(self._phone)

    async def delayed(self, chat: Chat) -> None:
        async with self._store.database.transaction():
            await self._reporter.codes.post_read(chat)

    # Between rounds

    async def _rest(self) -> None:
        clock, self._state = self._store.clock, State.RESTING
        left = min(self._tick_at, self._retries.due_at) - clock.steady()
        if not self._woken.is_set() and left > 0:
            self.idle.set()
            await clock.wait(self._woken, min(left, TICK_SECONDS))
            self.idle.clear()

    async def _step(self) -> None:
        self._rounds.tasks.raise_failure()
        now = self._store.clock.steady()
        if self._woken.is_set():
            await self._settle()
            await self._work()
        elif now >= min(self._tick_at, self._retries.due_at):
            self._tick_at = now + TICK_SECONDS
            if await self._is_due():
                await self._work()
            elif not await self._sweep():
                await self._tidy()

    async def _settle(self) -> None:
        clock, seconds = self._store.clock, self._store.config().whatsapp.settle_seconds
        latest = clock.steady() + seconds * _LONGEST_BURST
        self._state = State.SETTLING
        self._woken.clear()
        while self._next_state is State.SETTLING and (left := min(seconds, latest - clock.steady())) > 0:
            if not await clock.wait(self._woken, left):
                break
            self._woken.clear()

    def _settings(self) -> PhoneSettings | None:
        return self._store.config().phones.get(self._phone)

    async def _is_due(self) -> bool:
        retries = self._retries
        if self._current_terms() != self._terms:
            return True
        if self._store.clock.steady() >= retries.due_at:
            # A phone in a pocket is locked all day, so it is asked only that.
            settings = self._settings() if retries.status is PhoneStatus.LOCKED else None
            if not (settings and await self._watch.is_still_locked(settings)):
                return True
            retries.try_soon()
        # After a failure, stored wake-ups wait for the retry.
        may_run = retries.status is PhoneStatus.READY or retries.relay_only is not None
        return may_run and (await self._store.counters.wakeups(self._phone)).count > 0

    async def _sweep(self) -> bool:
        """Run a round that nothing has called for, if this is the time for one."""
        store, settings = self._store, self._settings()
        now, minutes = store.clock.steady(), store.config().whatsapp.sweep_minutes
        is_ready = self._retries.status is PhoneStatus.READY
        if not (is_ready and settings and minutes) or now < self._sweep_check_at:
            return False
        self._sweep_check_at = now + _SWEEP_CHECK_SECONDS
        is_due = now >= self._visited_at + minutes * 60
        if not (
            await store.modes.opens_any_chat() and await self._watch.suits_a_sweep(settings, is_due=is_due)
        ):
            return False
        began_at = store.clock.now()
        await self._work()
        if is_due:
            found = await store.previews.chats_read_since(self._phone, began_at)
            self._listener.bridge.note_arrivals(len(found))
        return True

    async def _tidy(self) -> None:
        store, status = self._store, self._retries.status
        if status is not PhoneStatus.UNREACHABLE and (settings := self._settings()):
            await self._watch.keep_bridge_route(settings)
        if status is not PhoneStatus.READY:
            await store.outbox.retire_stale(self._phone)
        await store.cards.release_claims()
        await self._listener.bridge.run()
        await self._reporter.report(self._phone)

    # A round

    async def _work(self) -> None:
        store, phone = self._store, self._phone
        self._state, self._next_state = State.STARTING, State.SETTLING
        self._retries.begin_round(settings_changed=await self._take_up_terms())
        await store.counters.open(phone)
        wakeups, self._newest_preview = await store.counters.wakeups(phone), await store.previews.last_id()
        settings, rounds_before = self._settings(), self.rounds_run
        report = await self._visit(settings) if settings else None
        failure = report.failure if report else None
        picture = await keep_picture(self._home, phone, failure) if report else None
        async with store.database.transaction():
            if failure:
                await note_failure(store, phone, failure, picture)
            elif report:
                await note_success(store, phone, worked=self.rounds_run > rounds_before)
            elif wakeups.blank or await store.previews.untold(phone):
                await store.incidents.begin(phone, IncidentKind.SETUP)
            if report and report.left_typed:
                await self._reporter.report_left_typed(*report.left_typed)
            await relay.sort_previews(store, phone, report, self._newest_preview)
            if wakeups.blank and (report is None or failure):
                await relay.note_blank_alert(store, phone)
            await store.counters.answer(phone, wakeups)
            await store.incidents.end(phone, IncidentKind.WORKER)
            await store.outbox.retire_stale(phone)
            await self._listener.bridge.run()
            await self._reporter.report(phone)
        self._visited_at = store.clock.steady()
        self._retries.end_round(failure)
        self._watch.start_again(reachable=self._retries.status is not PhoneStatus.UNREACHABLE)
        if report and report.more and not failure:
            self.wake(settle=True)

    def _current_terms(self) -> tuple[object, ...]:
        """What a round's outcome depends on. A change, such as the end of quiet hours, calls for one."""
        settings = self._store.config()
        return (
            settings.phones.get(self._phone),
            version_of(own_ids_path(self._home)),
            settings.whatsapp.mode,
            settings.whatsapp.paused,
            self._store.modes.is_quiet(),
        )

    async def _take_up_terms(self) -> bool:
        """Whether they have changed since the last round."""
        if (terms := self._current_terms()) == self._terms:
            return False
        try:
            self._rounds.ids = read_own_ids(self._home)
            await self._store.incidents.end(self._phone, IncidentKind.OWN_IDS)
        except DeskhandError as error:
            await self._store.incidents.begin(self._phone, IncidentKind.OWN_IDS, str(error), str(error))
        self._terms = terms
        return True

    async def _visit(self, settings: PhoneSettings) -> RoundReport:
        """A round or, if no chat may be opened and nothing is to be sent, a look at the notifications."""
        store, phone = self._store, self._phone
        await store.modes.withdraw_sends(phone)
        opens_chats = not self._retries.relay_only and await store.modes.opens_any_chat()
        if opens_chats or await store.outbox.unfinished(phone) or await store.chats.undecided_chats(phone):
            report = await self._run_round(settings)
            if opens_chats and not (report.failure or report.more):
                await store.counters.mark_surveyed(phone)
            self._retries.check_ids(report)
            return report
        try:
            link = await self._phones.link(phone, settings)
            notifications = await link.notifications(settings.package)
        except PhoneFailure as failure:
            return RoundReport(failure)
        await store.chats.meet(phone)
        await self.notified(notifications)
        return RoundReport(self._retries.relay_only, tuple(notifications))

    async def _run_round(self, settings: PhoneSettings) -> RoundReport:
        self.rounds_run += 1
        async with background_tasks(self._report_during_round()):
            self._state = State.IN_ROUND
            report = await run_recorded(self._rounds, settings, self._home, self._phone, self._store.clock)
            self._state = State.REPORTING
        self.last_round_at = self._store.clock.now()
        # A decision may have ended just after the round's last look at the outbox.
        if not (report.failure or report.more) and await self._store.outbox.unfinished(self._phone):
            self.wake(settle=False)
        return report

    async def _report_during_round(self) -> None:
        while not await self._store.clock.wait(asyncio.Event(), _LONG_ROUND_SECONDS):
            await self._reporter.report_pressing(self._phone)

    async def _recover(self, error: Exception) -> None:
        self._state = State.RESTING
        self._retries.note_crash()
        self._tick_at = self._store.clock.steady() + TICK_SECONDS
        try:
            await self._reporter.report_crash(self._phone, error)
            await relay.sort_previews(self._store, self._phone, None, 0)
            await self._reporter.report(self._phone)
        except Exception:
            log.exception("The WhatsApp worker could not report after its failure")


RETRY_SECONDS = 15.0
_LONGEST_RETRY_SECONDS = 900.0
BLOCKED_SCREENS = "blocked-*.jpg"

_SUBJECTS = {
    FailureCode.UNREACHABLE: IncidentKind.LINK,
    FailureCode.UNAUTHORISED: IncidentKind.LINK,
    FailureCode.SEVERAL_PHONES: IncidentKind.LINK,
    FailureCode.LOCKED: IncidentKind.LOCK,
    FailureCode.PIN_FAILED: IncidentKind.PIN,
    FailureCode.RENAMED: IncidentKind.CONTROL,
    FailureCode.IN_USE: IncidentKind.USE,
    FailureCode.TAKEN_OVER: IncidentKind.USE,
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
    IncidentKind.LINK: PhoneStatus.UNREACHABLE,
    IncidentKind.LOCK: PhoneStatus.LOCKED,
    IncidentKind.PIN: PhoneStatus.NOT_FREE,
    IncidentKind.USE: PhoneStatus.NOT_FREE,
}


class UnreadNotifications:
    """Notifications that cannot be read come and go with each message, but are one trouble to the owner."""

    def __init__(self, phone: str, store: WhatsAppStore) -> None:
        self._phone = phone
        self._store = store
        self._over_at = 0.0

    async def note(self, notifications: Notifications) -> None:
        incidents, now = self._store.incidents, self._store.clock.steady()
        if problem := notifications.problem:
            # A dump that failed is over at the next good one. A form of header stays until an update.
            self._over_at = now + DAY if notifications.unparsed else self._over_at
            await incidents.begin(self._phone, IncidentKind.NOTIFICATIONS, detail=problem)
        elif notifications and now >= self._over_at:
            await incidents.end(self._phone, IncidentKind.NOTIFICATIONS)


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


def subject_of(failure: PhoneFailure) -> IncidentKind:
    return _SUBJECTS.get(failure.trouble, IncidentKind.APP)


async def note_failure(store: WhatsAppStore, phone: str, failure: PhoneFailure, picture: Path | None) -> None:
    subject = subject_of(failure)
    if subject in EVERYDAY:
        await store.incidents.begin(phone, subject)
    else:
        await store.incidents.begin(
            phone, subject, failure.reason or failure.trouble, failure.detail, picture
        )
    if subject is not IncidentKind.LINK:
        await store.incidents.end(phone, IncidentKind.LINK)


async def note_success(store: WhatsAppStore, phone: str, *, worked: bool) -> None:
    """A mere look at the notifications proves the link, and nothing about the screen."""
    await store.incidents.end(phone, IncidentKind.LINK, IncidentKind.BLANK_ALERT)
    await store.incidents.end(
        phone, IncidentKind.APP, IncidentKind.CONTROL, IncidentKind.PIN, *EVERYDAY, silently=not worked
    )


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
