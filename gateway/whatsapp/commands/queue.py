"""What is on its way to WhatsApp, now or later: sending it on time, showing it, and withdrawing it."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from agent.language import Text, translate
from agent.system.clock import HOUR, Clock
from gateway.booking.wording import when
from gateway.owner.notices import (
    USE_A_BUTTON,
    Bold,
    Button,
    Code,
    Command,
    Notice,
    Notices,
    Press,
    Reply,
    Topic,
)
from gateway.text.marks import one_line
from gateway.whatsapp.model import OrderedBy, Send, SendFailure, SendState, SendStep
from gateway.whatsapp.reports.cards import CardNotices
from gateway.whatsapp.reports.wording import Line, heading, spans_of, status_of_send
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.dictated import Dictated
from gateway.whatsapp.store.directory import directory, exactly
from gateway.whatsapp.store.store import WhatsAppStore

log = logging.getLogger(__name__)

QUEUE_TOPIC = "whatsapp-queue"
LATE_SECONDS = HOUR
"""A message that cannot go this long after its time is held for the owner."""

_FOLLOW_SECONDS = 30
# A timer stands still while the computer sleeps, so a long wait is made in parts.
_LONGEST_WAIT_SECONDS = 300
_LISTED = 20

WITHDRAWN = Text("➖ Withdrawn. It was not sent.")
TOO_LATE = Text("Too late: that message is no longer waiting.")
_SEND, _WITHDRAW = Text("Send"), Text("Withdraw")
_HELD = Text("✋ Held for you")
_NEWS = Text("Not sent: the chat has new messages since you approved this. Send it all the same?")
_LATE = Text("Not sent: I could not send this in time. Send it now?")


@dataclass(frozen=True)
class Queued:
    id: str
    """S and the number of a send, or L and the number of a message for later."""
    title: str
    text: str
    status: str
    is_held: bool = False


@dataclass
class Queue:
    store: WhatsAppStore
    clock: Clock
    config: SettingsFile
    notices: Notices
    cards: CardNotices
    wake: Callable[[str], None]

    def __post_init__(self) -> None:
        self._changed = asyncio.Event()
        self.notices.on_response(QUEUE_TOPIC, self._respond)

    def time_of(self, moment: float) -> str:
        return when(datetime.fromtimestamp(moment, self.config().user.zone), self.config.language)

    async def add(self, message: Dictated) -> Dictated:
        """Keep a message for later, or follow a send in its notice. The same one is kept only once."""
        async with self.store.transaction():
            for kept in await self.store.dictated.all():
                if message.due_at and _what_and_when(kept) == _what_and_when(message):
                    return kept
            newest = await self.store.history.newest_id()
            message = replace(message, ordered_at=self.clock.now(), after_message=newest)
            message = await self.store.dictated.put(message)
            if not message.send_id:
                await self._draw(message, self._status(message), can_withdraw=True)
        self._changed.set()
        return message

    async def run(self) -> None:
        """Runs until it is cancelled."""
        while True:
            self._changed.clear()
            try:
                seconds = await self.follow()
            except Exception:
                log.exception("The dictated messages could not be followed")
                seconds = _FOLLOW_SECONDS
            await (self._changed.wait() if seconds is None else self.clock.wait(self._changed, seconds))

    async def follow(self) -> float | None:
        """Queue what is due, and show what has changed. Return the seconds until the next look, if any."""
        waits = list[float]()
        async with self.store.transaction():
            for message in await self.store.dictated.all():
                left = (message.due_at or 0) - self.clock.now()
                if message.is_held:
                    continue
                if message.send_id:
                    await self._follow_send(message, message.send_id)
                elif left <= 0:
                    await self._fall_due(message, late_by=-left)
                is_waiting = left > 0 and not message.send_id
                waits.append(min(left, _LONGEST_WAIT_SECONDS) if is_waiting else _FOLLOW_SECONDS)
        return min(waits, default=None)

    async def all(self) -> list[Queued]:
        """Everything that can still be withdrawn, in the order in which it would go."""
        store, found = self.store, []
        for phone in self.config().phones:
            for send in await store.outbox.unfinished(phone):
                if send.step is SendStep.WAITING:
                    title = (await store.chats.chat(send.chat_id)).title if send.chat_id else send.recipient
                    status = status_of_send(send, self.config.language)
                    found.append(Queued(f"S{send.id}", title or "", send.text, status))
        later = [each for each in await self.store.dictated.all() if not each.send_id]
        return found + [
            Queued(each.queued_id, each.recipient, each.text, self._status(each), each.is_held)
            for each in later
        ]

    async def later_in_chat_of(self, message: Dictated) -> list[Dictated]:
        """The other messages that will go to its chat by themselves, the soonest first."""
        return [
            each
            for each in await self.store.dictated.all()
            if not (each.send_id or each.is_held)
            and _chat(each) == _chat(message)
            and _what_and_when(each) != _what_and_when(message)
        ]

    async def withdraw(self, queued_id: str) -> bool:
        """False if it has gone, or the phone is sending it."""
        store = self.store
        async with store.transaction():
            if queued_id not in [each.id for each in await self.all()] + await self._ids_of_waiting_sends():
                return False
            message = await self._find(queued_id)
            send_id = message.send_id if message else int(queued_id[1:])
            if send_id:
                send = await store.outbox.get(send_id)
                # Not as superseded: what a newer message overtakes is said again.
                await store.outbox.finish(send, SendState.EXPIRED, obstacle=SendFailure.WITHDRAWN)
                await store.decisions.mark_sends_reported([send.id])
                if send.chat_id:
                    await self.cards.show_chat(send.chat_id)
            if message:
                await self.store.dictated.remove(message)
                await self._draw(message, WITHDRAWN(self.config.language))
        return True

    def command(self) -> Command:
        return Command("queue", Text("List or withdraw what is not sent yet"), self._list)

    async def _list(self, _typed: str) -> Notice:
        return await self._listing(secrets.token_hex(8))

    async def _listing(self, key: str) -> Notice:
        language, queued = self.config.language, await self.all()
        shown = list(enumerate(queued[:_LISTED], 1))
        paragraphs: list[list[Line]] = [
            [[heading(f"{number}.", each.title), f" · {each.status}"], [Code(_shown_text(each))]]
            for number, each in shown
        ]
        if len(queued) > _LISTED:
            paragraphs.append([[translate(language, "+{count} more", count=len(queued) - _LISTED)]])
        return Notice(
            spans_of(*paragraphs) or (translate(language, "Nothing is waiting to be sent."),),
            key=f"{QUEUE_TOPIC}:{key}",
            topic=Topic(QUEUE_TOPIC, key),
            buttons=tuple(
                tuple(
                    Button(f"{label(language)} {number}", f"{verb} {each.id}")
                    for verb, label in (("send", _SEND), ("withdraw", _WITHDRAW))
                    if each.is_held or verb != "send"
                )
                for number, each in shown
            ),
        )

    async def _respond(self, response: Press | Reply) -> str | None:
        if not isinstance(response, Press):
            return USE_A_BUTTON(self.config.language)
        verb, queued_id = response.action.split()
        is_done = await (self.send_held if verb == "send" else self.withdraw)(queued_id)
        if key := response.topic.id:
            await self.notices.revise(f"{QUEUE_TOPIC}:{key}", await self._listing(key))
        if not is_done:
            return TOO_LATE(self.config.language)
        return None if verb == "send" else WITHDRAWN(self.config.language)

    async def _ids_of_waiting_sends(self) -> list[str]:
        """A message for later keeps its id once it is in the outbox."""
        followed = [each for each in await self.store.dictated.all() if each.send_id]
        sends = await self.store.outbox.get_each(each.send_id or 0 for each in followed)
        return [each.queued_id for each in followed if sends[each.send_id or 0].step is SendStep.WAITING]

    async def _find(self, queued_id: str) -> Dictated | None:
        kept = await self.store.dictated.all()
        return next((each for each in kept if queued_id in (each.queued_id, f"S{each.send_id}")), None)

    async def send_held(self, queued_id: str) -> bool:
        """False if it is no longer held."""
        async with self.store.transaction():
            if not (message := await self._find(queued_id)) or not message.is_held:
                return False
            await self._queue(replace(message, is_held=False, due_at=None), after_message=None)
        self._changed.set()
        return True

    async def _fall_due(self, message: Dictated, late_by: float) -> None:
        entries = [each for each in await directory(self.store.database) if each.phone == message.phone]
        # A chat that was not on record may be by now.
        chats = exactly(entries, f"#{message.chat_id}" if message.chat_id else message.recipient)
        if any([await self.store.dictated.has_news(message, each.id, each.title) for each in chats]):
            await self._hold(message, _NEWS)
        elif late_by > LATE_SECONDS:
            await self._hold(message, _LATE)
        else:
            # The round reads the chat first, and drops the send if it finds a message that we have not seen.
            await self._queue(message, after_message=await self.store.history.newest_id())

    async def _queue(self, message: Dictated, after_message: int | None) -> None:
        outbox, key = self.store.outbox, f"later:{secrets.token_hex(12)}"
        if message.chat_id:
            chat = await self.store.chats.chat(message.chat_id)
            send = await outbox.queue(
                chat, message.text, key=key, ordered_by=OrderedBy.OWNER, after_message=after_message
            )
        else:
            send = await outbox.queue_for_recipient(message.phone, message.recipient, message.text, key=key)
        await self._draw_send(await self.store.dictated.put(replace(message, send_id=send.id)), send)
        self.wake(message.phone)

    async def _follow_send(self, message: Dictated, send_id: int) -> None:
        await self.store.outbox.retire_stale(message.phone)
        send = await self.store.outbox.get(send_id)
        if message.due_at and send.state in (SendState.SUPERSEDED, SendState.EXPIRED):
            await self.store.decisions.mark_sends_reported([send.id])
            await self._hold(message, _NEWS if send.state is SendState.SUPERSEDED else _LATE)
            return
        await self._draw_send(message, send)
        is_unsettled = send.state in (SendState.PENDING, SendState.UNKNOWN)
        if send.step is SendStep.DONE and not (is_unsettled and self.clock.now() < send.expires_at):
            await self.store.dictated.remove(message)

    async def _hold(self, message: Dictated, question: Text) -> None:
        """The question is a new notice, since a change to an old one makes no sound."""
        await self._draw(message, _HELD(self.config.language))
        key = f"{QUEUE_TOPIC}:{secrets.token_hex(8)}"
        held = await self.store.dictated.put(replace(message, is_held=True, send_id=None, notice=key))
        await self._draw(held, question(self.config.language), can_withdraw=True)

    def _status(self, message: Dictated) -> str:
        return _HELD(self.config.language) if message.is_held else f"🕓 {self.time_of(message.due_at or 0)}"

    async def _draw_send(self, message: Dictated, send: Send) -> None:
        await self._draw(message, status_of_send(send, self.config.language), send.step is SendStep.WAITING)

    async def _draw(self, message: Dictated, status: str, can_withdraw: bool = False) -> None:
        if not message.notice:
            return
        buttons = [Button(_WITHDRAW(self.config.language), f"withdraw {message.queued_id}")] * can_withdraw
        lines: list[Line] = [[heading("💬", message.recipient)], [Code(message.text)], [Bold(status)]]
        if message.is_held and can_withdraw:
            buttons.insert(0, Button(_SEND(self.config.language), f"send {message.queued_id}"))
            lines += [[Code(f"/chat #{message.chat_id}")]] if message.chat_id else []
        rows = (tuple(buttons),) if buttons else ()
        await self.notices.revise(
            message.notice, Notice(spans_of(lines), topic=Topic(QUEUE_TOPIC, ""), buttons=rows)
        )


def _shown_text(queued: Queued) -> str:
    """Words that have a Send button are shown whole."""
    return queued.text if queued.is_held else one_line(queued.text, 100)


def _chat(message: Dictated) -> object:
    return message.phone, message.chat_id or message.recipient


def _what_and_when(message: Dictated) -> object:
    return _chat(message), message.text, message.due_at
