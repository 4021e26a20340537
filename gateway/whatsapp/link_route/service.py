"""Runs a listener and a sender for each linked phone. Only a daemon that has a link imports this."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from agent.system.background import Background
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.link.events import ConnectionState, Lost, Posted, Withdrawn
from gateway.link.links import Links
from gateway.phone.phones import Phones
from gateway.whatsapp.deciding.modes import Modes
from gateway.whatsapp.intake.listener import Listener
from gateway.whatsapp.link_route.listening import LinkListener
from gateway.whatsapp.link_route.replying import LinkSender, LiveChat, ScreenCheck
from gateway.whatsapp.model import Send
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.linked import LinkRecords
from gateway.whatsapp.store.phones import IncidentKind
from gateway.whatsapp.store.store import WhatsAppStore

log = logging.getLogger(__name__)

GRACE_SECONDS = 300.0
"""A phone often drops off its network for a while. A link that is back sooner than this is not reported."""
_RETRY_SECONDS = 15.0
_WHOLE_LIST_SECONDS = 15.0
"""Icons can keep a part of a long list back for ten seconds."""
_INCIDENTS = (IncidentKind.KDE_CONNECT, IncidentKind.OLD_KDE_CONNECT, IncidentKind.LINK_REPLIES)
_REMEDIES = {
    IncidentKind.OLD_KDE_CONNECT: "Use KDE Connect 1.35.8 or newer, and do not block WhatsApp's contents.",
    IncidentKind.LINK_REPLIES: "Its replies were not confirmed. Run: deskhand doctor --link-test CHAT",
}


@dataclass
class _LinkedPhone:
    listener: LinkListener
    sender: LinkSender
    tasks: Background
    state_changed: asyncio.Event
    was_resting: bool


@dataclass(kw_only=True)
class LinkRoute:
    home: Home
    clock: Clock
    config: SettingsFile
    store: WhatsAppStore
    modes: Modes
    phones: Phones
    intake_of: Callable[[str], Listener]
    ready_sends: Callable[[str], Awaitable[list[Send]]]
    report: Callable[[str], Awaitable[None]]

    def __post_init__(self) -> None:
        self._links = Links(self.home, self.clock, self.config.update)
        self._records = LinkRecords(self.store.database, self.store.chats, self.store.cards)
        self._phones: dict[str, _LinkedPhone] = {}
        self._tasks = Background()
        self._idle = asyncio.Event()
        self._idle.set()
        self._tasks.start(self._take_events())

    async def follow_settings(self) -> None:
        settings = self.config().phones
        linked = {name: str(phone.link.paired_at) for name, phone in settings.items() if phone.link}
        for name in self._phones.keys() - linked.keys():
            await self._phones.pop(name).tasks.stop()
        for name in linked.keys() - self._phones.keys():
            self._phones[name] = self._start(name)
        await self._links.follow(settings)
        for incident in await self.store.incidents.current():
            name, kind = incident.phone, incident.subject
            if kind in _INCIDENTS and name not in linked:
                await self.store.incidents.end(name, kind, silently=True)
            elif kind is IncidentKind.LINK_REPLIES and incident.code != linked[name]:
                await self._records.forget_unconfirmed(name)
                await self.store.incidents.end(name, kind)

    async def stop(self) -> None:
        await self._tasks.stop()
        while self._phones:
            await self._phones.popitem()[1].tasks.stop()
        await self._links.follow({})

    def wake(self, phone: str) -> None:
        if linked := self._phones.get(phone):
            was_resting, linked.was_resting = linked.was_resting, self._is_resting()
            if was_resting and not linked.was_resting:
                # What came meanwhile was only relayed. Listed again, it is decided on.
                self._links.request_list(phone)
            linked.sender.wake()

    def _is_resting(self) -> bool:
        whatsapp = self.config().whatsapp
        return whatsapp.paused or whatsapp.mode == "watch" or self.modes.is_quiet()

    def idle_events(self, phone: str) -> list[asyncio.Event]:
        return [self._idle, self._phones[phone].sender.idle] if phone in self._phones else []

    async def health(self, phone: str) -> dict[str, str] | None:
        if (status := self._links.status(phone)) is None:
            return None
        incidents = [each for each in await self.store.incidents.current() if each.phone == phone]
        problems = (_REMEDIES[each.subject] for each in incidents if each.subject in _REMEDIES)
        return {"state": status.state, "remedy": status.remedy, "problem": " ".join(problems)}

    async def try_reply(self, phone: str, chat: str) -> str | None:
        if phone not in self._phones:
            raise DeskhandError(f"The phone {phone} has no link")
        return await self._phones[phone].sender.try_reply(chat)

    def is_up(self, phone: str) -> bool:
        status = self._links.status(phone)
        return status is not None and status.state is ConnectionState.CONNECTED

    def _start(self, phone: str) -> _LinkedPhone:
        store, live = self.store, defaultdict[int, LiveChat](LiveChat)
        sender = LinkSender(
            phone=phone,
            clock=self.clock,
            config=self.config,
            store=store,
            records=self._records,
            modes=self.modes,
            links=self._links,
            screen=ScreenCheck(phone, self.phones, self.config, store.incidents, self.clock),
            live=live,
            intake=partial(self.intake_of, phone),
            has_heard_all=self._idle,
            ready_sends=partial(self.ready_sends, phone),
            report=partial(self.report, phone),
        )
        listener = LinkListener(
            phone=phone,
            store=store,
            records=self._records,
            live=live,
            intake=partial(self.intake_of, phone),
            on_message=sender.screen.start,
        )
        started = _LinkedPhone(listener, sender, Background(), asyncio.Event(), self._is_resting())
        started.tasks.start(sender.run())
        started.tasks.start(self._watch(phone, listener, started.state_changed))
        return started

    async def _take_events(self) -> None:
        while True:
            event = await self._links.next_event()
            if (linked := self._phones.get(event.phone)) is None:
                continue
            self._idle.clear()
            try:
                await self.store.database.retry_while_disk_full(partial(linked.listener.hear, event))
            except Exception:
                # The next post or listing brings the same messages again.
                log.exception("A notification from the link was not stored")
            finally:
                if not isinstance(event, Posted | Withdrawn):
                    linked.state_changed.set()
                if not isinstance(event, Lost):
                    linked.sender.wake()
                self._idle.set()

    async def _watch(self, phone: str, listener: LinkListener, changed: asyncio.Event) -> None:
        """Report a link that stays down. When it is back, find the notifications that went meanwhile."""
        while True:
            changed.clear()
            status = self._links.status(phone)
            is_offline = status is None or status.state is ConnectionState.OFFLINE
            if is_offline and await self.clock.wait(changed, GRACE_SECONDS):
                continue
            try:
                await self._note_state(phone)
                if self.is_up(phone) and not await self.clock.wait(changed, _WHOLE_LIST_SECONDS):
                    await listener.withdraw_unlisted()
            except Exception:
                log.exception("The state of the link was not stored")
                await self.clock.wait(changed, _RETRY_SECONDS)
            else:
                await changed.wait()

    async def _note_state(self, phone: str) -> None:
        incidents, status = self.store.incidents, self._links.status(phone)
        if status and status.state is not ConnectionState.CONNECTED:
            await incidents.begin(phone, IncidentKind.KDE_CONNECT, status.state, status.remedy)
        elif await incidents.has(phone, IncidentKind.KDE_CONNECT):
            await incidents.end(phone, IncidentKind.KDE_CONNECT)
        else:
            return
        await self.report(phone)
