"""Sending by the link: choose the route, refresh the notification, claim the send, and write it once.

The listener marks the send as pending when WhatsApp posts its text back.
"""

import asyncio
import logging
import math
import secrets
import shlex
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from agent.language import Sentence, translate
from agent.system.background import Background
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from gateway.link.events import ConnectionState
from gateway.link.links import Links
from gateway.phone.failure import PhoneFailure
from gateway.phone.notifications import tag_of
from gateway.phone.phones import Phones
from gateway.phone.session import refuse_unless_free
from gateway.text.marks import one_line
from gateway.whatsapp.comparing import may_be_titled
from gateway.whatsapp.deciding.modes import Modes
from gateway.whatsapp.intake.entries import NotifiedEntry
from gateway.whatsapp.intake.listener import Listener
from gateway.whatsapp.model import OrderedBy, Send, SendFailure, SendState, SendStep
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.directory import MAX_NAMED, Entry, directory, exactly
from gateway.whatsapp.store.linked import LinkRecords
from gateway.whatsapp.store.notified import NotifiedState
from gateway.whatsapp.store.outbox import REPOST_SECONDS
from gateway.whatsapp.store.phones import IncidentKind, Incidents
from gateway.whatsapp.store.store import WhatsAppStore

log = logging.getLogger(__name__)

LIST_SECONDS = 3.0
"""A notification that the phone has not listed by then has probably gone."""
MAX_UNCONFIRMED = 2
"""After this many replies in a row that do not come back, the link is no longer used for replies."""
_RECHECK_SECONDS = 3.0
_SCREEN_CHECK_SECONDS = 0.4
_SCREEN_FAULTS = (IncidentKind.APP, IncidentKind.CONTROL, IncidentKind.WORKER)


@dataclass
class LiveChat:
    """What is kept in memory of a direct chat's notification."""

    key: str = ""
    """Empty until it has been posted on the present connection."""
    tag: str = ""
    handle: str | None = None
    """The latest one that is unused. It outlives the notification, but not the link."""
    is_stored: bool = False
    """All that its last post showed is stored as messages. Nothing is answered unseen."""
    changes: int = 0
    """Goes up as soon as a change arrives, before it is stored."""
    awaited_request: int = 0
    """The request for the list that a send waits for. An answer to an earlier one may lack an edit."""
    is_sending: bool = False
    """A send is under way in it. Each chat has only one at a time."""
    listed: asyncio.Event = field(default_factory=asyncio.Event)
    reply_settled: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when our reply comes back, or can no longer be seen to."""

    def disconnect(self, *, keeps_handle: bool) -> None:
        self.key, self.handle, self.awaited_request = "", self.handle if keeps_handle else None, 0
        self.changes += 1
        self.reply_settled.set()


class ScreenCheck:
    """Whether a round could send now. It is asked while the model decides, so that no reply waits for it."""

    def __init__(
        self, phone: str, phones: Phones, config: SettingsFile, incidents: Incidents, clock: Clock
    ) -> None:
        self._phone = phone
        self._phones = phones
        self._config = config
        self._incidents = incidents
        self._clock = clock
        self._tasks = Background()
        self._answered = asyncio.Event()
        self._answered.set()
        self._answered_at = -math.inf
        self._is_free = False

    def start(self) -> None:
        if self._answered.is_set():
            self._answered.clear()
            self._tasks.start(self._ask()).add_done_callback(lambda _: self._answered.set())

    async def is_free(self) -> bool:
        """A phone that is slow to say keeps its last answer."""
        if self._clock.steady() - self._answered_at >= _RECHECK_SECONDS:
            self.start()
        await self._clock.wait(self._answered, _SCREEN_CHECK_SECONDS)
        return self._is_free

    async def stop(self) -> None:
        await self._tasks.stop()

    async def _ask(self) -> None:
        settings, is_free = self._config().phones.get(self._phone), False
        faults = [each for each in await self._incidents.current() if each.subject in _SCREEN_FAULTS]
        if settings and settings.adb and not any(each.phone == self._phone for each in faults):
            with suppress(PhoneFailure):
                device, read_at = await self._phones.device(self._phone, settings), self._clock.now()
                state = await device.state()
                refuse_unless_free(device, state, read_at)
                # Even if we have the PIN, a reply is no reason to unlock a phone in a pocket.
                is_free = not state.needs_pin
        self._is_free, self._answered_at = is_free, self._clock.steady()


@dataclass(kw_only=True)
class LinkSender:
    phone: str
    clock: Clock
    config: SettingsFile
    store: WhatsAppStore
    records: LinkRecords
    modes: Modes
    links: Links
    screen: ScreenCheck
    live: defaultdict[int, LiveChat]
    ready_sends: Callable[[], Awaitable[list[Send]]]
    intake: Callable[[], Listener]
    has_heard_all: asyncio.Event
    """Set while no event from a phone is being stored."""
    report: Callable[[], Awaitable[None]]

    def __post_init__(self) -> None:
        self.idle = asyncio.Event()
        self._wanted = asyncio.Event()
        self._tasks = Background()

    def wake(self) -> None:
        self._wanted.set()
        self.idle.clear()

    async def run(self) -> None:
        try:
            while True:
                self._wanted.clear()
                any_waits = True
                try:
                    any_waits = await self._start_sends()
                except Exception:
                    log.exception("The link could not look at the outbox")
                if not (self._wanted.is_set() or any(each.is_sending for each in self.live.values())):
                    self.idle.set()
                await (self.clock.wait(self._wanted, _RECHECK_SECONDS) if any_waits else self._wanted.wait())
        finally:
            await self._tasks.stop()
            await self.screen.stop()
            self.idle.set()

    async def _start_sends(self) -> bool:
        """Return whether any send waits."""
        sends = await self.ready_sends()
        if sends and await self._end_those_that_need_screen():
            await self.report()
            sends = await self.ready_sends()
        if not sends or await self.store.incidents.has(self.phone, IncidentKind.LINK_REPLIES):
            return bool(sends)
        first: dict[int, Send] = {}
        for send in sends:
            if chat_id := await self._chat_of(send):
                first.setdefault(chat_id, send)
        ready = {
            chat_id: send for chat_id, send in first.items() if await self._is_worth_trying(send, chat_id)
        }
        if ready and not await self.screen.is_free() and (request := self.links.request_list(self.phone)):
            for chat_id, send in ready.items():
                self.live[chat_id].listed.clear()
                self.live[chat_id].awaited_request = request
                self.live[chat_id].is_sending = True
                self._tasks.start(self._send(send, chat_id))
        return True

    @property
    def _has_screen(self) -> bool:
        settings = self.config().phones.get(self.phone)
        return settings is None or settings.adb

    async def _end_those_that_need_screen(self) -> bool:
        """With no adb, they would wait for a screen that never comes. Return whether there were any."""
        if self._has_screen:
            return False
        outbox = self.store.outbox
        async with self.store.transaction():
            to_names = list(filter(_is_to_name, await outbox.unfinished(self.phone)))
            for send in to_names:
                await outbox.finish(send, SendState.FAILED, obstacle=SendFailure.NAME_NEEDS_ADB)
            overtaken = await outbox.get_each(await self.records.overtaken_by_relayed(self.phone))
            for send in overtaken.values():
                # The owner's is offered again. An automatic one must not be decided again after their answer.
                is_owners = send.ordered_by is OrderedBy.OWNER
                state = SendState.SUPERSEDED if is_owners else SendState.EXPIRED
                await outbox.finish(send, state, obstacle=SendFailure.NEWER_MESSAGE)
        return bool(to_names or overtaken)

    async def _chat_of(self, send: Send) -> int | None:
        """An order to a name waits for the screen. Only a search there shows that no other chat has it."""
        if send.chat_id or not send.recipient:
            return send.chat_id
        if _is_to_name(send):
            return None
        tag = tag_of(f"{send.recipient[1:]}@s.whatsapp.net")
        if proved := [chat_id for chat_id, live in self.live.items() if live.tag == tag]:
            return proved[0]
        entries = [each for each in await directory(self.store.database) if each.phone == self.phone]
        found = exactly(entries, send.recipient)
        if len(found) != 1:
            return None
        # Namesakes that were never opened have a row each, and only one entry.
        rows = [
            row
            for row in await self.store.chats.listed(self.phone)
            if may_be_titled(row.title, found[0].title)
        ]
        return found[0].id if len(rows) < 2 else None

    async def _state(self, chat_id: int) -> NotifiedState:
        return await self.store.notified.state(chat_id) or NotifiedState("")

    async def _is_worth_trying(self, send: Send, chat_id: int) -> bool:
        if self.live[chat_id].is_sending or send.route is not None:
            return False
        state = await self._state(chat_id)
        if state.was_withdrawn:
            return await self.store.cards.waiting_in(chat_id) is None
        # If a notification should be showing and has given no handle, the list will show what became of it.
        is_unheard = state.is_showing and not self.live[chat_id].key
        return is_unheard or await self._handle_for(send, chat_id) is not None

    async def _handle_for(self, send: Send, chat_id: int) -> str | None:
        """An order needs only a handle. A reply also needs a notification that showed all that it answers."""
        live, chat = self.live[chat_id], await self.store.chats.find(chat_id)
        # A reply would clear the badge of a `never` chat, whose messages the owner has not been shown.
        if chat is None or chat.read_only or await self.store.rules.is_never(chat):
            return None
        # With no screen, the owner answers what they were shown, even if it was not whole.
        if send.after_message is None or (send.ordered_by is OrderedBy.OWNER and not self._has_screen):
            return live.handle
        state = await self._state(chat_id)
        # Once a round has opened the chat, no edit of what it read would reach the link.
        if not state.entries or await self.store.outbox.answers_what_was_read(chat_id):
            return None
        if await self.store.notified.was_opened_and_not_read(chat):
            return None
        may_go = state.is_showing or send.ordered_by is OrderedBy.OWNER
        return live.handle if may_go and live.is_stored and not state.is_partial else None

    async def _send(self, send: Send, chat_id: int) -> None:
        live = self.live[chat_id]
        try:
            # The listener stores any newer message before it sets `listed`.
            is_showing = (await self._state(chat_id)).is_showing
            if is_showing and not await self._wait_for_phone(live.listed, LIST_SECONDS):
                if not self._is_connected():
                    return
                await self.intake().hear_withdrawal((await self._state(chat_id)).key)
            changes = live.changes
            if handle := await self._claim(send, chat_id):
                if live.changes == changes and self._write(send, live, handle):
                    await self._await_repost(send, live)
                else:
                    await self.store.outbox.release_unwritten(send)
            await self.report()
        except Exception:
            log.exception("A reply by the link failed")
            await self.clock.wait(asyncio.Event(), _RECHECK_SECONDS)
        finally:
            live.is_sending = False
            self.wake()

    async def _wait_for_phone(self, answered: asyncio.Event, seconds: float) -> bool:
        """Time that we spend on storing what it has sent does not count against the phone."""
        while not await self.clock.wait(answered, seconds):
            if self.has_heard_all.is_set():
                return False
        return True

    async def _claim(self, send: Send, chat_id: int) -> str | None:
        """The handle to write with. None if the send has to wait, or is no longer wanted."""
        async with self.store.transaction():
            await self.modes.withdraw_sends(self.phone)
            await self._end_those_that_need_screen()
            send = await self.store.outbox.get(send.id)
            if send.step is not SendStep.WAITING or not self._is_connected():
                return None
            # A message for later was written before whatever the owner may have read in the chat.
            if send.after_message is None:
                await self.intake().messages.end_old_hold(await self.store.chats.chat(chat_id))
            if (await self._state(chat_id)).was_withdrawn:
                await self.records.warn_about(send, chat_id)
                return None
            handle = await self._handle_for(send, chat_id)
            if not (handle and await self.store.outbox.claim_for_link(send, chat_id, handle)):
                return None
            # The reply may clear the badge of a message that raised no notification.
            await self.store.notified.set_needs_look(chat_id, True)
            return handle

    def _is_connected(self) -> bool:
        status = self.links.status(self.phone)
        return status is not None and status.state is ConnectionState.CONNECTED

    def _write(self, send: Send, live: LiveChat, handle: str) -> bool:
        """False means that nothing was written."""
        live.reply_settled.clear()
        if live.handle == handle:
            live.handle = None
        return self.links.reply(self.phone, handle, send.text)

    async def _await_repost(self, send: Send, live: LiveChat) -> None:
        is_settled = await self._wait_for_phone(live.reply_settled, REPOST_SECONDS)
        store, settings = self.store, self.config().phones.get(self.phone)
        async with store.transaction():
            await store.outbox.mark_unconfirmed(send)
            is_settled |= live.reply_settled.is_set()
            # A lost link, or a text too long for a notification, says nothing about this phone.
            if is_settled or not NotifiedEntry(send.text).is_whole or not (settings and settings.link):
                return
            if await self.records.note_unconfirmed(self.phone) >= MAX_UNCONFIRMED:
                # The code names the pairing, so that pairing again turns replies on.
                await store.incidents.begin(
                    self.phone, IncidentKind.LINK_REPLIES, str(settings.link.paired_at)
                )

    async def try_reply(self, typed: str) -> str | None:
        """Send the doctor's test, even if replies are off. Return the label that it came back with."""
        store = self.store
        entries = [each for each in await directory(store.database) if each.phone == self.phone]
        chat_ids = [each.id for each in exactly(entries, typed)]
        if len(chat_ids) > 1:
            raise DeskhandError("Several chats have that name. Give its #id")
        chat_id = next(iter(chat_ids), None)
        async with store.transaction():
            if await store.incidents.is_restricted(self.phone):
                raise DeskhandError("The account seems restricted, so nothing is sent")
            if not (chat_id and (handle := self.live[chat_id].handle)) or self.live[chat_id].is_sending:
                raise DeskhandError(self._nothing_to_reply_to(entries))
            send = await store.outbox.queue(
                await store.chats.chat(chat_id),
                translate(self.config().user.language, "This is a test. Please ignore it."),
                key=f"link-test:{secrets.token_hex(12)}",
                ordered_by=OrderedBy.OWNER,
                after_message=None,
                # If it cannot be written now, it must not go later.
                lifetime=0,
            )
            await store.outbox.claim_for_link(send, chat_id, handle)
        if not self._write(send, self.live[chat_id], handle):
            await store.outbox.release_unwritten(send)
            raise DeskhandError("The link is down")
        await self._await_repost(send, self.live[chat_id])
        if (await store.outbox.get(send.id)).state is not SendState.PENDING:
            return None
        await store.incidents.end(self.phone, IncidentKind.LINK_REPLIES)
        await self.report()
        self.wake()
        return await self.records.own_label(self.phone)

    def _nothing_to_reply_to(self, entries: list[Entry]) -> str:
        """The test goes only to an exact name, so the owner is shown the names that work, to paste."""
        with_handle = {chat_id for chat_id, chat in self.live.items() if chat.handle}
        ready = [each.title for each in entries if each.id in with_handle]
        if not ready:
            return Sentence("The link has no notification to reply to")
        return Sentence(
            "That chat has no notification to reply to. Give one of these names: {names}",
            names=", ".join(shlex.quote(one_line(title)) for title in ready[:MAX_NAMED]),
        )


def _is_to_name(send: Send) -> bool:
    recipient = send.recipient or ""
    return not (send.chat_id or (recipient.startswith("+") and recipient[1:].isdecimal()))
