"""What is done in and around one phone's rounds.

The phone's listener and its decisions run beside the worker, and wake it when they need the screen.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

from agent.system.background import background_tasks
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.files import version_of
from agent.system.home import Home
from gateway.phone.failure import PhoneFailure
from gateway.phone.notifications import Notifications
from gateway.phone.phones import Phones
from gateway.phone.settings import PhoneSettings
from gateway.whatsapp.android.hooks import RoundHooks
from gateway.whatsapp.android.round import Rounds, run_recorded
from gateway.whatsapp.android.screens.ids import DEFAULT_IDS
from gateway.whatsapp.android.screens.read import own_ids_path, read_own_ids
from gateway.whatsapp.deciding.decider import Decider
from gateway.whatsapp.deciding.modes import Modes
from gateway.whatsapp.deciding.policy import OWNER_ACTIVE_SECONDS
from gateway.whatsapp.deciding.tasks import LONGEST_STAY_SECONDS, DecisionTasks
from gateway.whatsapp.intake.listener import BridgeCheck, Listener, PhonePoller
from gateway.whatsapp.intake.messages import MessageIntake
from gateway.whatsapp.intake.relay import Relay
from gateway.whatsapp.model import Author, Chat, RoundReport
from gateway.whatsapp.reports.reporter import FailureLog, Reporter
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.phones import IncidentKind
from gateway.whatsapp.store.store import WhatsAppStore
from gateway.whatsapp.worker.next_round import PhoneStatus, Retries, RoundRequest

log = logging.getLogger(__name__)

_SWEEP_CHECK_SECONDS = 60.0
FOLLOW_UP_SECONDS = 120.0
"""A message that arrives just before a round leaves WhatsApp raises no notification. That is most likely
while a contact is writing, so the sweep after a round that opened a chat comes this soon."""
_LINK_SECONDS = 1.0
"""Real time even under a virtual clock, because it is spent on the network."""
_RECENT_MESSAGES = 12
_LONG_ROUND_SECONDS = 45.0
"""In a round that lasts longer, what needs the owner is reported this often."""


@dataclass(kw_only=True)
class PhoneWork:
    """Joins one phone's intake, rounds, decisions and reports, which do not know each other."""

    phone: str
    home: Home
    clock: Clock
    config: SettingsFile
    store: WhatsAppStore
    modes: Modes
    phones: Phones
    poller: PhonePoller
    decider: Decider
    reporter: Reporter
    failures: FailureLog
    wake_link: Callable[[], Sequence[asyncio.Event]] = lambda: ()
    """Has the link send what the screen cannot. The events are set when it has nothing more to do."""
    rounds_run: int = 0
    last_round_at: float | None = None

    def __post_init__(self) -> None:
        phone, store, clock, config = self.phone, self.store, self.clock, self.config
        self.request, self.retries = RoundRequest(), Retries(clock)
        self.tasks = tasks = DecisionTasks(
            store.chats, store.outbox, self._consider, clock, self, lambda: config().whatsapp.settle_seconds
        )
        relay = Relay(
            phone=phone,
            database=store.database,
            clock=clock,
            config=config,
            modes=self.modes,
            chats=store.chats,
            notified=store.notified,
            previews=store.previews,
            backlog=store.backlog,
            incidents=store.incidents,
        )
        self.listener = Listener(
            phone=phone,
            database=store.database,
            clock=clock,
            incidents=store.incidents,
            poller=self.poller,
            bridge=BridgeCheck(phone, store.counters, store.incidents, clock),
            relay=relay,
            post_codes=partial(self.reporter.codes.post_notified, phone),
            wake=partial(self.request.make, settle=True),
            messages=MessageIntake(phone, store, self.modes, clock, tasks, self._has_screen),
            on_news=self._decide_on_notified,
        )
        hooks = RoundHooks(phone, self.modes, store.chats, self.reporter.warnings)
        self._rounds = Rounds(phone, self.phones, store.chats, store.outbox, tasks, hooks, clock, self)
        self._ids = DEFAULT_IDS
        self._is_in_round = self._is_surveying = self._needs_follow_up = False
        self._worked_at = self._sweep_check_at = 0.0
        self._settings_used: tuple[object, ...] = ()
        self._newest_preview = 0
        """The last one that was stored before the round looked at the chat list."""

    @property
    def idle_events(self) -> tuple[asyncio.Event, ...]:
        """All are set when nothing is in progress on this phone."""
        return self.request.idle, self.listener.idle, self.tasks.idle

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """If the block ends without an error, the last decisions are finished and reported."""
        try:
            async with background_tasks(self.listener.run()):
                yield
            await self.tasks.idle.wait()
            await self.reporter.report(self.phone, at_once=True)
        finally:
            await self.tasks.abandon()

    # Between rounds

    async def is_round_due(self) -> bool:
        retries = self.retries
        if self._settings_fingerprint() != self._settings_used:
            return True
        if self.clock.steady() >= retries.due_at:
            # A phone in a pocket is locked all day. Asking whether it still is costs less than a round.
            settings = self._phone_settings() if retries.status is PhoneStatus.LOCKED else None
            if not (settings and await self.poller.is_still_locked(settings)):
                return True
            retries.try_soon()
        # After a failure, stored wake-ups wait for the retry.
        may_run = retries.status is PhoneStatus.READY or retries.relay_only is not None
        return may_run and (await self.store.counters.wakeups(self.phone)).count > 0

    async def is_sweep_due(self) -> bool:
        settings, now = self._phone_settings(), self.clock.steady()
        is_ready = self.retries.status is PhoneStatus.READY
        if not (is_ready and settings and self.config().whatsapp.sweep_minutes) or now < self._sweep_check_at:
            return False
        self._sweep_check_at = now + _SWEEP_CHECK_SECONDS
        if not await self.modes.opens_any_chat():
            return False
        return await self.poller.allows_sweep(settings, is_due=self._sweep_time_has_passed())

    async def sweep(self) -> None:
        is_regular, began_at = self._sweep_time_has_passed(), self.clock.now()
        await self.run_and_report()
        if is_regular:
            found = await self.store.previews.chats_read_since(self.phone, began_at)
            self.listener.bridge.note_arrivals(len(found))

    async def do_upkeep(self) -> None:
        """The things that come due with time and need no screen."""
        status = self.retries.status
        settings = self._phone_settings()
        if status is not PhoneStatus.UNREACHABLE and settings:
            await self.poller.keep_bridge_route(settings)
        if status is not PhoneStatus.READY or (settings and settings.link):
            await self.store.outbox.retire_stale(self.phone)
        await self.store.cards.release_claims()
        await self.listener.bridge.run()
        await self.reporter.report(self.phone)

    async def recover(self, error: Exception) -> None:
        self.retries.note_crash()
        try:
            await self.failures.report_crash(self.phone, error)
            await self.listener.relay.sort_previews(None, 0)
            await self.reporter.report(self.phone)
        except Exception:
            log.exception("The WhatsApp worker could not report after its failure")

    def _phone_settings(self) -> PhoneSettings | None:
        return self.config().phones.get(self.phone)

    def _has_screen(self) -> bool:
        settings = self._phone_settings()
        return settings is not None and settings.adb

    def _sweep_time_has_passed(self) -> bool:
        waited = self.clock.steady() - self._worked_at
        is_follow_up = self._needs_follow_up and waited >= FOLLOW_UP_SECONDS
        return is_follow_up or waited >= self.config().whatsapp.sweep_minutes * 60

    def _settings_fingerprint(self) -> tuple[object, ...]:
        """All that a round's outcome depends on. A change, such as the end of quiet hours, starts a round."""
        whatsapp, ids = self.config().whatsapp, version_of(own_ids_path(self.home))
        return self._phone_settings(), ids, whatsapp.mode, whatsapp.paused, self.modes.is_quiet()

    # A round

    async def run_and_report(self) -> None:
        """Use the phone. Then record the outcome and tell the owner, in one transaction."""
        store, phone, relay = self.store, self.phone, self.listener.relay
        self.request.at_once = self.listener.has_polled = False
        self.retries.begin_round(settings_changed=await self._load_changed_settings())
        self.listener.messages.only_relays = self.retries.relay_only is not None
        await store.counters.open(phone)
        wakeups, self._newest_preview = await store.counters.wakeups(phone), await store.previews.last_id()
        settings, rounds_before = self._phone_settings(), self.rounds_run
        try:
            report = await self._use_phone(settings) if settings and settings.adb else None
        finally:
            self.tasks.stop_waiting_for_screen()
        failure = report.failure if report else None
        if failure or report is None:
            await self._let_link_send()
        screenshot = await self.failures.keep_screenshot(phone, failure) if report else None
        async with store.database.transaction():
            if failure:
                await self.failures.note_failure(phone, failure, screenshot)
            elif report:
                await self.failures.note_success(phone, used_screen=self.rounds_run > rounds_before)
            elif settings:
                await self._work_without_screen()
            elif wakeups.blank or await store.previews.untold(phone):
                await store.incidents.begin(phone, IncidentKind.SETUP)
            if report and report.left_typed:
                await self.reporter.warnings.post_left_typed(*report.left_typed)
            await relay.sort_previews(report, self._newest_preview)
            if wakeups.blank and (report is None or failure):
                await relay.note_blank_alert()
            await store.counters.answer(phone, wakeups)
            await store.incidents.end(phone, IncidentKind.WORKER)
            await store.outbox.retire_stale(phone)
            await self.listener.bridge.run()
            await self.reporter.report(phone)
        self._worked_at = self.clock.steady()
        if report and not failure:
            self._needs_follow_up = report.opened_chats
        self.retries.end_round(failure)
        self.listener.messages.only_relays = self.retries.relay_only is not None
        is_link_only = settings is not None and not settings.adb
        is_reachable = self.retries.status is not PhoneStatus.UNREACHABLE and not is_link_only
        self.poller.start_again(reachable=is_reachable)
        if report and report.more and not failure:
            self.request.make(settle=True)

    async def _let_link_send(self) -> None:
        """Wait a moment, so that the digest does not call a reply queued just as it goes."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINK_SECONDS):
                for done in self.wake_link():
                    await done.wait()

    async def _work_without_screen(self) -> None:
        """What is left of a round on a phone that has only a link."""
        await self.modes.withdraw_sends(self.phone)
        await self.failures.note_success(self.phone, used_screen=False)
        await self._start_undecided()

    async def _start_undecided(self) -> None:
        for chat in await self.store.chats.undecided_chats(self.phone):
            if not self.tasks.is_deciding(chat.id):
                self.tasks.start(chat)

    async def _load_changed_settings(self) -> bool:
        """Return whether they have changed since the last round."""
        if (settings := self._settings_fingerprint()) == self._settings_used:
            return False
        try:
            self._ids = read_own_ids(self.home)
            await self.store.incidents.end(self.phone, IncidentKind.OWN_IDS)
        except DeskhandError as error:
            await self.store.incidents.begin(self.phone, IncidentKind.OWN_IDS, str(error), str(error))
        self._settings_used = settings
        return True

    async def _use_phone(self, settings: PhoneSettings) -> RoundReport:
        """Run a round. If no chat may be opened and nothing is to be sent, only read the notifications."""
        store, phone = self.store, self.phone
        await self.modes.withdraw_sends(phone)
        opens_chats = not self.retries.relay_only and await self.modes.opens_any_chat()
        if opens_chats or await self._has_work_for_screen():
            report = await self._run_round(settings)
            if opens_chats and not (report.failure or report.more):
                await store.counters.mark_surveyed(phone)
            self.retries.check_ids(report)
            return report
        await self._start_undecided()
        try:
            device = await self.phones.device(phone, settings)
            notifications = await device.notifications(settings.package)
        except PhoneFailure as failure:
            return RoundReport(failure)
        await store.chats.meet(phone)
        await self.notified(notifications)
        return RoundReport(self.retries.relay_only, tuple(notifications))

    async def _has_work_for_screen(self) -> bool:
        store = self.store
        sends = await store.outbox.unfinished(self.phone)
        if self.retries.relay_only and store.incidents.is_link_up(self.phone):
            # Replies are left to the link, since a round that cannot read or send would only clear badges.
            return any(send.after_message is None or send.route for send in sends)
        return bool(sends or await store.chats.undecided_chats(self.phone))

    async def _run_round(self, settings: PhoneSettings) -> RoundReport:
        self.rounds_run += 1
        async with background_tasks(self._report_during_round()):
            self._is_in_round = True
            try:
                report = await run_recorded(
                    self._rounds, settings, self.home, self.phone, self.clock, self._ids
                )
            finally:
                self._is_in_round = False
        self.last_round_at = self.clock.now()
        # A decision may have ended just after the round's last look at the outbox.
        if not (report.failure or report.more) and await self.tasks.ready_sends(self.phone):
            self.request.make(settle=False)
        return report

    async def _report_during_round(self) -> None:
        while not await self.clock.wait(asyncio.Event(), _LONG_ROUND_SECONDS):
            await self.reporter.report_during_round(self.phone)

    # Called by the round and by the decisions

    async def notified(self, notifications: Notifications) -> None:
        self._is_surveying = True
        try:
            await self.listener.hear_in_round(notifications)
        finally:
            self._is_surveying = False
        self._newest_preview = await self.store.previews.last_id()

    async def _consider(self, chat: Chat) -> None:
        await self.decider.consider(chat, on_slow=partial(self.tasks.stop_waiting_for, chat.id))

    async def _decide_on_notified(self, chat: Chat) -> None:
        """The turn starts now, for a first message. Not if a free phone is about to show more of the chat."""
        may_be_free = self._has_screen() and self.retries.status is PhoneStatus.READY
        self.tasks.start(chat, after_screen=may_be_free and await self._needs_screen_first(chat))
        if not self._is_surveying:
            self.request.make(settle=self._settles_long())

    async def _needs_screen_first(self, chat: Chat) -> bool:
        """Whether the screen is likely to change the decision, so that an early turn would be wasted."""
        store, since = self.store, self.clock.now() - OWNER_ACTIVE_SECONDS
        recent = await store.chats.recent(chat.id, _RECENT_MESSAGES)
        return (
            len(await store.chats.undecided(chat.id)) > 1
            # Only the bubbles' times show how long ago the owner wrote.
            or any(each.author is Author.OWNER and each.seen_at > since for each in recent)
            or await store.cards.waiting_in(chat.id) is not None
            or await store.notified.has_unseen_past(chat)
        )

    def _settles_long(self) -> bool:
        """A round cannot stay in a chat for so long, so it starts only when the messages have stopped."""
        return self.config().whatsapp.settle_seconds > LONGEST_STAY_SECONDS

    async def decided(self, chat: Chat) -> None:
        self.wake_link()
        await self.reporter.report_urgent(chat)
        if self._is_in_round:
            # The round sends and reports whatever is decided while it runs.
            return
        if any(send.chat_id == chat.id for send in await self.store.outbox.unfinished(self.phone)):
            if self.request.idle.is_set() or not self._settles_long():
                self.request.make(settle=False)
        else:
            await self.reporter.report(self.phone)

    async def delayed(self, chat: Chat) -> None:
        async with self.store.database.transaction():
            await self.reporter.codes.post_read(chat)
