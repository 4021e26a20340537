"""The WhatsApp service: it builds the parts, takes in alerts, and runs a worker for each phone."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from agent.identity import Identity
from agent.loop import Loop
from agent.store.database import Database
from agent.store.failure import StorageFailure
from agent.system.background import Background, stop_tasks
from agent.system.clock import Clock
from agent.system.home import Home
from agent.transcription.transcriber import Transcriber
from gateway.owner.notices import Command, Notices
from gateway.phone.phones import Phones
from gateway.phone.settings import NO_PHONE_SET
from gateway.whatsapp.business.orders import ORDER_TOPIC
from gateway.whatsapp.business.service import Business
from gateway.whatsapp.commands.answering import Answering
from gateway.whatsapp.commands.changes import ChangeCommands
from gateway.whatsapp.commands.pending import WAITING_TOPIC, PendingPages, PendingPresses
from gateway.whatsapp.commands.views import commands
from gateway.whatsapp.deciding.attachments import Attachments
from gateway.whatsapp.deciding.decider import Decider
from gateway.whatsapp.deciding.drafts import Drafter
from gateway.whatsapp.deciding.modes import Modes
from gateway.whatsapp.deciding.reminders import Reminders
from gateway.whatsapp.deciding.threads import Threads
from gateway.whatsapp.intake.alerts import AlertMessage, read_alert
from gateway.whatsapp.intake.listener import PhonePoller
from gateway.whatsapp.model import Send, Terms
from gateway.whatsapp.reports.cards import CARD_TOPIC, CardNotices
from gateway.whatsapp.reports.chat_warnings import RENAME_TOPIC, ChatWarnings
from gateway.whatsapp.reports.digest import CHAT_TOPIC, Digests
from gateway.whatsapp.reports.fact_offers import FactOffers
from gateway.whatsapp.reports.media import FollowUps
from gateway.whatsapp.reports.reporter import CodeNotices, FailureLog, Reporter
from gateway.whatsapp.reports.weekly import WEEK_TOPIC, WeeklyNote
from gateway.whatsapp.reports.wording import describe_incident
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.phones import EVERYDAY, IncidentKind
from gateway.whatsapp.store.previews import MessagePreview
from gateway.whatsapp.store.store import WhatsAppStore
from gateway.whatsapp.voice_notes import VoiceNotes
from gateway.whatsapp.worker.phone_work import PhoneWork
from gateway.whatsapp.worker.states import NO_PHONE, Worker

if TYPE_CHECKING:
    from gateway.whatsapp.link_route.service import LinkRoute

log = logging.getLogger(__name__)

# This is real time even under a virtual clock, because a person edits the file.
_SETTINGS_CHECK_SECONDS = 5
_MAX_UNSTORED_ALERTS = 200
# `adb reverse` delivers to the loopback address.
_REACHED_BY_REVERSE = ("127.0.0.1", "localhost", "0.0.0.0")


class WhatsApp:
    def __init__(
        self,
        *,
        home: Home,
        database: Database,
        clock: Clock,
        config: SettingsFile,
        identity: Callable[[], Identity],
        phones: Phones,
        loop: Loop,
        notices: Notices,
        transcriber: Transcriber,
    ) -> None:
        """Everything that uses a phone must be given the same `phones`, so that they share its lock."""
        store = self.store = WhatsAppStore(database, clock, self._is_still_true, self._is_link_up)
        self.modes = Modes(store, clock, config)
        self._attachments = Attachments(
            store.media, clock, config, lambda: transcriber.is_available(config().whatsapp.model)
        )
        self.phones, self.clock, self.config = phones, clock, config
        self._home, self._identity, self._loop = home, identity, loop
        self.business = Business(store, clock, config, notices, home, self.wake)
        notices.on_response(ORDER_TOPIC, self.business.orders.respond)
        self._reminders = Reminders(store, self.business.bookings, self.modes, clock, config, self.wake)
        self._threads = Threads(store, self.business, clock, config, home, identity)
        self._reporter = self._new_reporter(notices)
        self._failures = FailureLog(home, store.database, config, notices, store.incidents)
        self.voice_notes = VoiceNotes(
            clock=clock,
            config=config,
            chats=store.chats,
            rules=store.rules,
            media=store.media,
            phones=phones,
            transcriber=transcriber,
            attachments=self._attachments,
            follow_ups=self._reporter.follow_ups,
        )
        self.cards = self._reporter.card_notices
        self.waiting = self.modes.waiting
        self.answering = Answering(config, database, store.chats, store.cards, self.waiting, self.cards)
        pages = PendingPages(store.chats, store.rules, store.identities, self.waiting, clock, config)
        notices.on_response(WAITING_TOPIC, PendingPresses(pages, self.answering, notices).respond)
        self._fact_offers = FactOffers(store, config, loop, self._threads.facts, self.cards)
        self.changes = changes = ChangeCommands(store, self.modes, config, home, self.wake)
        self._weekly_note = WeeklyNote(
            home, database, store.chats, store.rules, clock, config, notices, partial(changes.set_mode, "")
        )
        notices.on_response(WEEK_TOPIC, self._weekly_note.respond)
        self._work: dict[str, PhoneWork] = {}
        self.link: LinkRoute | None = None
        """None until a phone has a link."""
        self._unstored: deque[Callable[[], Awaitable[None]]] = deque()
        self._background = Background()
        host, port = config().bridge.address or ("", None)
        self._bridge_port = port if host in _REACHED_BY_REVERSE else None
        for topic in (CARD_TOPIC, CHAT_TOPIC):
            notices.on_response(topic, self.cards.respond)
        notices.on_response(RENAME_TOPIC, changes.answer_rename)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        if self._start_workers() == [NO_PHONE]:
            log.warning(NO_PHONE_SET)
        self._background.start(self._fact_offers.run())
        following = self._background.start(self._follow_settings())
        try:
            await self.follow_links()
            yield
        finally:
            # The link hands its messages to the workers, so it stops first.
            await stop_tasks(following)
            if self.link:
                await self.link.stop()
            await self._background.stop()

    async def follow_up(self) -> None:
        """What comes due with time in the business: news of bookings, reminders and the weekly note."""
        if not self.modes.is_quiet():
            await self.business.follow_up()
            for phone in self.config().phones:
                await self._reminders.queue_due(phone)
            await self._weekly_note.post_if_due()

    async def follow_links(self) -> None:
        """Start and stop the links as the settings say."""
        self._start_workers()
        if self.link is None and any(phone.link for phone in self.config().phones.values()):
            from gateway.whatsapp.link_route.service import LinkRoute

            self.link = LinkRoute(
                home=self._home,
                clock=self.clock,
                config=self.config,
                store=self.store,
                modes=self.modes,
                phones=self.phones,
                intake_of=lambda phone: self._work[phone].listener,
                ready_sends=lambda phone: self._work[phone].tasks.ready_sends(phone),
                report=self._reporter.report,
            )
        if self.link:
            await self.link.follow_settings()

    async def alert(
        self, phone: str | None, body: bytes, content_type: str, query: Mapping[str, str]
    ) -> None:
        """Store the alert and wake its phone's worker. One that names no known phone wakes them all."""
        store = partial(self._store_alert, phone, read_alert(body, content_type, query))
        try:
            await store()
        except StorageFailure:
            # Bridges seldom try again, and if the phone is unreachable this is the only copy of the text.
            if len(self._unstored) < _MAX_UNSTORED_ALERTS:
                self._unstored.append(store)
                if len(self._unstored) == 1:
                    self._background.start(self._store_later())
            raise

    async def _store_later(self) -> None:
        while self._unstored:
            await self.store.database.retry_while_disk_full(self._unstored[0])
            self._unstored.popleft()

    async def _store_alert(self, phone: str | None, message: AlertMessage | None) -> None:
        known = self._start_workers()
        phones = [phone] if phone is not None and phone in known else known
        async with self.store.database.transaction():
            for name in phones:
                await self.store.counters.count_alert(name, blank=message is None)
            if message:
                sender = message.sender if message.chat else None
                title = message.chat or message.sender or ""
                preview = MessagePreview(title, sender, message.text, any_phone=len(phones) > 1)
                if not any([await self.modes.is_unreported(name, preview) for name in phones]):
                    await self.store.previews.add(phones[0], preview)
                    await self._reporter.codes.post_alerted(phones[0], preview)
        for name in phones:
            self.wake(name, settle=True)

    def wake(self, phone: str, *, settle: bool = False) -> None:
        if work := self._work.get(phone):
            work.request.make(settle=settle)
        self._wake_link(phone)

    def _wake_link(self, phone: str) -> Sequence[asyncio.Event]:
        if self.link is None:
            return ()
        self.link.wake(phone)
        return self.link.idle_events(phone)

    def _is_link_up(self, phone: str) -> bool:
        return self.link is not None and self.link.is_up(phone)

    async def _is_still_true(self, send: Send, terms: Terms) -> bool:
        return await self.business.is_still_true(send, terms)

    def commands(self) -> list[Command]:
        return commands(self.store, self.modes, self.clock, self.config, self._home, self.wake)

    async def idle(self) -> None:
        """Wait until no round or decision runs or is wanted, and the owner's notices are queued."""
        await self._until_all_set(lambda work: [*work.idle_events, self._fact_offers.idle])

    async def rounds_ended(self) -> None:
        """Like `idle`, but it does not wait for slow decisions."""
        await self._until_all_set(lambda work: [work.request.idle])

    async def _until_all_set(self, events_of: Callable[[PhoneWork], Sequence[asyncio.Event]]) -> None:
        while busy := [
            each
            for name, work in self._work.items()
            for each in (*events_of(work), *(self.link.idle_events(name) if self.link else ()))
            if not each.is_set()
        ]:
            await busy[0].wait()

    async def health(self) -> dict[str, Any]:
        settings = self.config()
        ongoing = [each for each in await self.store.incidents.current() if each.phone in self._work]
        ongoing = [each for each in ongoing if each.subject is not IncidentKind.SETUP]
        unset = (
            [] if settings.phones else [{"phone": "", "subject": IncidentKind.SETUP, "detail": NO_PHONE_SET}]
        )
        language = settings.user.language
        links = {name: await self.link.health(name) for name in list(self._work)} if self.link else {}
        incidents = [
            {
                "phone": each.phone,
                "subject": each.subject,
                "detail": each.detail or describe_incident(each, language),
            }
            for each in ongoing
        ]
        return {
            # Polling finds the messages that a stopped bridge misses.
            "ok": all(each.subject in (*EVERYDAY, IncidentKind.BRIDGE) for each in ongoing),
            "mode": settings.whatsapp.mode,
            "paused": settings.whatsapp.paused,
            "pending": len(await self.waiting.all()),
            "troubles": unset + incidents,
            "phones": {
                name: {
                    "rounds": work.rounds_run,
                    "working": not all(each.is_set() for each in work.idle_events),
                    "last_round_at": work.last_round_at,
                    **({"link": links[name]} if links.get(name) else {}),
                }
                for name, work in self._work.items()
                if name != NO_PHONE
            },
        }

    def _start_workers(self) -> list[str]:
        """Start a worker for each phone in the settings that has none. Return the names of all the phones."""
        names = list(self.config().phones) or [NO_PHONE]
        for name in names:
            if name not in self._work:
                work = self._work[name] = self._new_work(name)
                task = self._background.start(Worker(work, self.clock, self.config).run())
                task.add_done_callback(partial(self._remove_worker, name))
        return names

    def _remove_worker(self, name: str, task: asyncio.Task[None]) -> None:
        self._work.pop(name).request.idle.set()
        if not task.cancelled() and (error := task.exception()):
            log.error("A WhatsApp worker stopped", exc_info=error)

    async def _follow_settings(self) -> None:
        while True:
            await asyncio.sleep(_SETTINGS_CHECK_SECONDS)
            try:
                await self.follow_links()
            except Exception:
                log.exception("The links could not follow the settings")

    def _new_work(self, phone: str) -> PhoneWork:
        store, clock, config = self.store, self.clock, self.config
        decider = Decider(
            phone,
            store=store,
            modes=self.modes,
            clock=clock,
            config=config,
            threads=self._threads,
            loop=self._loop,
            business=self.business,
            attachments=self._attachments,
            post_codes=self._reporter.codes.post_read,
            report_lost_badge=self._reporter.warnings.post_lost_badge,
        )
        return PhoneWork(
            phone=phone,
            home=self._home,
            clock=clock,
            config=config,
            store=store,
            modes=self.modes,
            phones=self.phones,
            poller=PhonePoller(phone, self.phones, config, clock, self._bridge_port),
            decider=decider,
            reporter=self._reporter,
            failures=self._failures,
            wake_link=partial(self._wake_link, phone),
        )

    def _new_reporter(self, notices: Notices) -> Reporter:
        store, config = self.store, self.config
        codes = CodeNotices(
            config=config,
            notices=notices,
            modes=self.modes,
            chats=store.chats,
            previews=store.previews,
            decisions=store.decisions,
            rules=store.rules,
        )
        digests = Digests(
            identity=self._identity,
            clock=self.clock,
            config=config,
            notices=notices,
            chats=store.chats,
            outbox=store.outbox,
            previews=store.previews,
            decisions=store.decisions,
            cards=store.cards,
            backlog=store.backlog,
            counters=store.counters,
            incidents=store.incidents,
        )
        card_notices = CardNotices(
            home=self._home,
            database=store.database,
            config=config,
            notices=notices,
            modes=self.modes,
            chats=store.chats,
            notified=store.notified,
            cards=store.cards,
            outbox=store.outbox,
            decisions=store.decisions,
            previews=store.previews,
            incidents=store.incidents,
            business=self.business,
            drafter=Drafter(self._loop, config, store.rules, self._threads),
            wake=self.wake,
        )
        return Reporter(
            database=store.database,
            clock=self.clock,
            modes=self.modes,
            decisions=store.decisions,
            identities=store.identities,
            cards=store.cards,
            codes=codes,
            digests=digests,
            card_notices=card_notices,
            follow_ups=FollowUps(store.database, config, notices, self.modes, store.chats, store.media),
            media=store.media,
            warnings=ChatWarnings(self.clock, config, notices, store.chats, store.rules, store.identities),
        )
