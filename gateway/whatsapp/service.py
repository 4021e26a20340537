"""WhatsApp as the daemon sees it: alerts in, a worker for each phone, health out."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from agent.identity import Identity
from agent.loop import Loop
from agent.store.database import Database
from agent.store.failure import StorageFailure
from agent.system.background import Background
from agent.system.clock import Clock
from agent.system.home import Home
from gateway.owner.notices import Command, Notices
from gateway.phone.phones import Phones
from gateway.phone.settings import NO_PHONE_SET
from gateway.whatsapp.commands.views import commands
from gateway.whatsapp.deciding.decider import Decider
from gateway.whatsapp.intake.alerts import Carried, read_alert
from gateway.whatsapp.intake.listener import Watch
from gateway.whatsapp.reports.cards import CardNotices
from gateway.whatsapp.reports.reporter import Reporter
from gateway.whatsapp.reports.wording import news_of
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.phones import EVERYDAY, IncidentKind
from gateway.whatsapp.store.previews import MessagePreview
from gateway.whatsapp.store.store import WhatsAppStore
from gateway.whatsapp.worker import NO_PHONE, Worker

log = logging.getLogger(__name__)

# In real time, whatever the clock: a person edits the file.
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
    ) -> None:
        self.store = WhatsAppStore(database, clock, config)
        self.phones = phones
        self.modes, self.config, self.clock = self.store.modes, config, clock
        self._home = home
        self.cards = CardNotices(self.store, home, notices, self.wake)
        self._reporter = Reporter(self.store, notices, self.cards)
        self._decider_for = partial(
            Decider,
            store=self.store,
            modes=self.modes,
            clock=clock,
            config=config,
            home=home,
            identity=identity,
            loop=loop,
            post_codes=self._reporter.codes.post_read,
            report_lost_badge=self._reporter.report_lost_badge,
        )
        self._workers: dict[str, Worker] = {}
        self._unstored: deque[Callable[[], Awaitable[None]]] = deque()
        self._background = Background()
        host, port = config().bridge.address or ("", None)
        self._bridge_port = port if host in _REACHED_BY_REVERSE else None
        self.cards.listen()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        if self._staff() == [NO_PHONE]:
            log.warning(NO_PHONE_SET)
        self._background.start(self._follow_settings())
        try:
            yield
        finally:
            await self._background.stop()

    async def alert(
        self, phone: str | None, body: bytes, content_type: str, query: Mapping[str, str]
    ) -> None:
        """Store the alert and wake its phone's worker. One that names no known phone wakes them all."""
        store = partial(self._store_alert, phone, read_alert(body, content_type, query))
        try:
            await store()
        except StorageFailure:
            # Bridges seldom try again, and with the phone out of reach this is the only copy of the text.
            if len(self._unstored) < _MAX_UNSTORED_ALERTS:
                self._unstored.append(store)
                if len(self._unstored) == 1:
                    self._background.start(self._store_later())
            raise

    async def _store_later(self) -> None:
        while self._unstored:
            await self.store.database.retry_while_disk_full(self._unstored[0])
            self._unstored.popleft()

    async def _store_alert(self, phone: str | None, carried: Carried | None) -> None:
        known = self._staff()
        phones = [phone] if phone is not None and phone in known else known
        async with self.store.database.transaction():
            for name in phones:
                await self.store.counters.count_alert(name, blank=carried is None)
            if carried:
                sender = carried.sender if carried.chat else None
                title = carried.chat or carried.sender or ""
                preview = MessagePreview(title, sender, carried.text, any_phone=len(phones) > 1)
                if not any([await self.store.modes.is_unreported(name, preview) for name in phones]):
                    await self.store.previews.add(phones[0], preview)
                    await self._reporter.codes.post_alerted(phones[0], preview)
        for name in phones:
            self.wake(name, settle=True)

    def wake(self, phone: str, *, settle: bool = False) -> None:
        if worker := self._workers.get(phone):
            worker.wake(settle=settle)

    def commands(self) -> list[Command]:
        return commands(self.store, self.modes, self.clock, self.config, self._home, self.wake)

    async def idle(self) -> None:
        """Wait until no round or decision runs or is wanted, and the owner's notices are queued."""
        await self._until_all_set(lambda worker: worker.idle_events)

    async def rounds_ended(self) -> None:
        """Like `idle`, but it does not wait for slow decisions."""
        await self._until_all_set(lambda worker: [worker.idle])

    async def _until_all_set(self, events_of: Callable[[Worker], Sequence[asyncio.Event]]) -> None:
        while busy := [
            each for worker in self._workers.values() for each in events_of(worker) if not each.is_set()
        ]:
            await busy[0].wait()

    async def health(self) -> dict[str, Any]:
        settings = self.store.config()
        outages = [each for each in await self.store.incidents.current() if each.phone in self._workers]
        outages = [each for each in outages if each.subject is not IncidentKind.SETUP]
        unset = (
            [] if settings.phones else [{"phone": "", "subject": IncidentKind.SETUP, "detail": NO_PHONE_SET}]
        )
        language = self.store.language
        incidents = [
            {"phone": each.phone, "subject": each.subject, "detail": each.detail or news_of(each, language)}
            for each in outages
        ]
        return {
            # The watch hears whatever a silent bridge misses.
            "ok": all(each.subject in (*EVERYDAY, IncidentKind.BRIDGE) for each in outages),
            "mode": settings.whatsapp.mode,
            "paused": settings.whatsapp.paused,
            "pending": len(await self.store.waiting_for_owner()),
            "troubles": unset + incidents,
            "phones": {
                name: {
                    "rounds": worker.rounds_run,
                    "working": not all(each.is_set() for each in worker.idle_events),
                    "last_round_at": worker.last_round_at,
                }
                for name, worker in self._workers.items()
                if name != NO_PHONE
            },
        }

    def _staff(self) -> list[str]:
        """Give each phone in the settings a worker, and return their names."""
        names = list(self.store.config().phones) or [NO_PHONE]
        for name in names:
            if name not in self._workers:
                watch = Watch(name, self.phones, self.store.config, self.store.clock, self._bridge_port)
                self._workers[name] = Worker(
                    name, self._home, self.store, self.phones, self._decider_for(name), self._reporter, watch
                )
                self._background.start(self._employ(name))
        return names

    async def _employ(self, name: str) -> None:
        try:
            await self._workers[name].run()
        except Exception:
            log.exception("A WhatsApp worker stopped")
        finally:
            self._workers.pop(name).idle.set()

    async def _follow_settings(self) -> None:
        while True:
            await asyncio.sleep(_SETTINGS_CHECK_SECONDS)
            self._staff()
