"""The owner's tools that use the phone. A send goes through the same outbox as every reply."""

import asyncio
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Protocol

from pydantic import Field

from agent.messages import UserMessage
from agent.store.database import Database
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context
from gateway.phone.settings import PhoneSettings, phone_named
from gateway.text.markdown import in_whatsapp_marks
from gateway.text.marks import clean
from gateway.whatsapp.deciding.situation import Modes
from gateway.whatsapp.model import OrderedBy, Send, SendState, name_of
from gateway.whatsapp.reports.wording import status_of_send
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.directory import Entry, UnclearChat, directory, exactly, listing, resembling
from gateway.whatsapp.store.outbox import MAX_TEXT_LENGTH
from gateway.whatsapp.store.store import WhatsAppStore
from gateway.whatsapp.tools.reading import current_problems, from_contacts

ROUND_WAIT_SECONDS = 60.0

_WHAT_FOLLOWS = {
    SendState.PENDING: "It is in the chat, and goes once the phone is online. Do not send it again.",
    SendState.UNKNOWN: "It may have gone. Do not send it again: the owner should look at the chat.",
    SendState.QUEUED: (
        "NOT sent yet. It goes when the phone is free, or expires at {expiry:%H:%M}, "
        "and the owner will be told which. Do not send it again."
    ),
}


@dataclass(frozen=True)
class Recipient:
    phone: str
    address: str | None
    """The number or name that the phone is to look up. None for a chat chosen by its #id."""
    entry: Entry | None

    @property
    def has_prior_chat(self) -> bool:
        return self.entry is not None and self.entry.on_phone

    def __str__(self) -> str:
        return str(self.entry) if self.entry else f"“{self.address}” (no chat on record)"


@dataclass(frozen=True)
class _Outgoing:
    recipient: Recipient
    text: str

    @property
    def duplicate_key(self) -> tuple[object, ...]:
        """The same whether the chat was given by its name, its number or its #id."""
        to, entry = self.recipient, self.recipient.entry
        chat = (entry and (entry.number or entry.id)) or name_of(to.address or "")
        return to.phone, chat, self.text


def _text_to_send(context: Context, text: str) -> str:
    """Words that the owner dictated stay as typed. A model's Markdown becomes WhatsApp's marks."""
    text = text.replace("\r\n", "\n").strip()
    typed = (each.text for each in context.turn.transcript.messages if isinstance(each, UserMessage))
    return text if any(text in each for each in typed) else in_whatsapp_marks(text)


class RoundStarter(Protocol):
    def wake(self, phone: str) -> None: ...

    async def rounds_ended(self) -> None: ...


class SendingTools:
    def __init__(
        self, store: WhatsAppStore, modes: Modes, clock: Clock, config: SettingsFile, rounds: RoundStarter
    ) -> None:
        self._store = store
        self._modes = modes
        self._clock = clock
        self._config = config
        self._rounds = rounds

    async def _intend_send(self, context: Context, to: str, text: str, phone: str | None) -> Intent:
        """The owner is not asked to approve a call that can add nothing to the outbox."""
        try:
            recipient = await find_recipient(self._store.database, self._config().phones, to, phone)
        except UnclearChat as unclear:
            return Intent(effect=Effect.STEER, subject=unclear)
        turn, outgoing = context.turn, _Outgoing(recipient, _text_to_send(context, text))
        if not (turn.origin.watched or recipient.has_prior_chat):
            raise DeskhandError(
                "Not sent: work that nobody watches may write only to chats that exist already."
            )
        if same := await self._same_in_outbox(outgoing):
            return Intent(effect=Effect.STEER, subject=same, duplicate_key=outgoing.duplicate_key)
        source = f" from {recipient.phone}" if len(self._config().phones) > 1 else ""
        asker = "" if turn.origin.watched else f", asked for by {turn.origin.channel}"
        return Intent(
            f"WhatsApp{source} to {recipient}{asker}:\n{outgoing.text}",
            subject=outgoing,
            duplicate_key=outgoing.duplicate_key,
        )

    @tool(Effect.SEND_WHATSAPP, _intend_send)
    async def whatsapp_send(
        self,
        context: Context,
        to: Annotated[str, Field(pattern=r"\S", max_length=200)],
        text: Annotated[str, Field(pattern=r"\S", max_length=MAX_TEXT_LENGTH)],
        phone: str | None = None,
    ) -> str | Output:
        """Send a WhatsApp message as the owner, and learn what became of it.

        Args:
            to: An exact name, a number with + and its country code, or an #id.
            phone: Only if the owner has several.
        """
        subject = context.intent.subject
        if isinstance(subject, UnclearChat):
            return from_contacts(str(subject), is_error=True)
        send = subject if isinstance(subject, Send) else await self._queue(subject)
        await self._round(send.phone)
        send = await self._store.outbox.get(send.id)
        lines = [f"{status_of_send(send, 'en')}."]
        if isinstance(subject, Send):
            lines.insert(0, "The same message was waiting already, so no second one was added.")
        if send.state in _WHAT_FOLLOWS:
            lines.append(
                _WHAT_FOLLOWS[send.state].format(
                    expiry=datetime.fromtimestamp(send.expires_at, self._config().user.zone)
                )
            )
        if send.state in (SendState.QUEUED, SendState.EXPIRED):
            lines += await current_problems(self._store.incidents, send.phone)
        return Output(" ".join(lines), is_error=send.state not in (SendState.SENT, *_WHAT_FOLLOWS))

    # It does only what the next alert would do, under the same rules.
    @tool(Effect.READ)
    async def whatsapp_round(self, context: Context) -> str:
        """Check the phone for new WhatsApp messages now, and handle them as usual."""
        store = self._store
        phones = list(self._config().phones) or [phone_named((), None)]
        newest = await store.history.newest_id()
        finished = await self._round(*phones)
        messages, chats = await store.history.count_received_after(newest)
        lines = [f"Read {messages} new messages in {chats} chats.", *await current_problems(store.incidents)]
        if not await self._modes.opens_any_chat():
            lines.append("Watch mode, a pause or quiet hours keep the chats closed.")
        return " ".join(lines if finished else [*lines, "The round is still running."])

    async def _queue(self, outgoing: _Outgoing) -> Send:
        store, to, key = self._store, outgoing.recipient, f"order:{secrets.token_hex(12)}"
        async with store.transaction():
            if same := await self._same_in_outbox(outgoing):
                return same
            if to.address:
                return await store.outbox.queue_for_recipient(to.phone, to.address, outgoing.text, key=key)
            assert to.entry and to.entry.id
            if not (chat := await store.chats.find(to.entry.id)):
                raise DeskhandError("Not sent: that chat has been forgotten meanwhile.")
            return await store.outbox.queue(
                chat, outgoing.text, key=key, ordered_by=OrderedBy.OWNER, after_message=None
            )

    async def _same_in_outbox(self, outgoing: _Outgoing) -> Send | None:
        """The same words still on their way to the same chat, however it was named."""
        to, entry = outgoing.recipient, outgoing.recipient.entry
        names = {to.address and name_of(to.address), *((entry.name, entry.number) if entry else ())} - {None}
        for send in await self._store.outbox.unfinished(to.phone):
            by_id = entry is not None and entry.id is not None and entry.id == send.chat_id
            if send.text == outgoing.text and (by_id or name_of(send.recipient or "") in names):
                return send
        return None

    async def _round(self, *phones: str) -> bool:
        """Start a round. Return whether it ended while we waited."""
        for phone in phones:
            self._rounds.wake(phone)
        ended, idle = asyncio.Event(), asyncio.create_task(self._rounds.rounds_ended())
        idle.add_done_callback(lambda _: ended.set())
        try:
            return await self._clock.wait(ended, ROUND_WAIT_SECONDS)
        finally:
            idle.cancel()


# Whatever the driver would dial.
_NUMBER = re.compile(r"\+?[\d ().\u2011-]{7,}")
_INTERNATIONAL = re.compile(r"(?:\+|00)([1-9][0-9]{6,14})")


async def find_recipient(
    database: Database, phones: Mapping[str, PhoneSettings], typed: str, phone: str | None
) -> Recipient:
    typed = clean(typed)
    allowed = [phone_named(phones, phone)] if phone or not phones else list(phones)
    entries = [entry for entry in await directory(database) if entry.phone in allowed]
    address = _number(typed) if _NUMBER.fullmatch(typed) else typed
    found = exactly(entries, address)
    if _NUMBER.fullmatch(typed):
        # The number alone picks the chat, so two records of it on one phone leave no doubt.
        found = list({each.phone: each for each in found if not each.is_group}.values())
    elif typed.startswith("#") and typed[1:].isdecimal():
        if not found:
            raise DeskhandError(f"There is no chat {typed}")
        return Recipient(found[0].phone, None, found[0])
    elif found and not all(_is_called(entry, typed) for entry in found):
        raise _question(found)
    elif not found and (near := resembling(entries, typed)):
        raise _question(near)
    if len(found) > 1:
        raise _question(found)
    if found:
        return Recipient(found[0].phone, address, found[0])
    return Recipient(phone_named(phones, phone), address, None)


def _number(typed: str) -> str:
    found = _INTERNATIONAL.fullmatch(re.sub(r"[ ().\u2011-]", "", typed))
    if not found or "(0)" in typed:
        raise DeskhandError(
            "Not sent: give the number with + and its country code. Do not guess the country."
        )
    return f"+{found[1]}"


def _is_called(entry: Entry, typed: str) -> bool:
    """A row of the list has lost its emoji. A chat that was read has them, and they must agree."""
    if entry.id and ".." not in entry.title:
        return entry.title.casefold() == typed.casefold()
    return entry.name == name_of(typed)


def _question(entries: list[Entry]) -> UnclearChat:
    return UnclearChat(
        f"Not sent. Ask the owner who is meant, then give that exact name, #id or phone: {listing(entries)}"
    )
