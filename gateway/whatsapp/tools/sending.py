"""The owner's tools that use the phone. A send goes through the same outbox as every reply."""

import asyncio
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Protocol

from pydantic import Field

from agent.language import Sentence, translate
from agent.messages import UserMessage
from agent.store.database import Database
from agent.system.clock import DAY, Clock
from agent.system.errors import DeskhandError
from agent.system.files import locate
from agent.system.home import Home
from agent.tool import Effect, Intent, Output, tool
from agent.tools.delivery import allowed_format, checked_bytes
from agent.turn import Context
from gateway.booking.times import parse_start
from gateway.phone.settings import PhoneSettings, phone_named
from gateway.text.markdown import in_whatsapp_marks
from gateway.text.marks import clean, one_line
from gateway.whatsapp.commands.queue import Queue
from gateway.whatsapp.comparing import name_of
from gateway.whatsapp.deciding.modes import Modes
from gateway.whatsapp.model import Author, OrderedBy, Send, SendState
from gateway.whatsapp.reports.wording import status_of_send
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.dictated import SHOWN_KEY, Dictated
from gateway.whatsapp.store.directory import Entry, UnclearChat, directory, exactly, listing, resembling
from gateway.whatsapp.store.outbox import MAX_TEXT_LENGTH, OutgoingFile
from gateway.whatsapp.store.store import WhatsAppStore
from gateway.whatsapp.tools.approved import by_label, choice, new_key, notice_of
from gateway.whatsapp.tools.reading import current_problems, from_contacts

ROUND_WAIT_SECONDS = 60.0

_UNSETTLED = (
    "Their card was about an order or a booking, and a message accepts, books or cancels nothing. "
    "Tell the owner so, or use order_change or booking_change."
)
_RECENT_MESSAGES = 10
_NOT_BY_LINK = (
    "Not sent: this phone has only the link, which sends texts to people who have written since it was "
    "set up. The owner must send this on the phone, or add adb with `deskhand phone add`."
)
_WAITS_FOR_LINK = (
    "NOT sent yet. Unless a card is asking the owner, the link needs a notification from that chat to "
    "reply to. It expires at {expiry:%H:%M}. If it cannot wait, the owner should withdraw it and write on "
    "the phone. Do not send it again."
)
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
    is_guess: bool = False
    """The owner gave less than its exact name."""

    @property
    def is_by_name(self) -> bool:
        return self.address is not None and not self.address.startswith("+")

    @property
    def has_prior_chat(self) -> bool:
        return self.entry is not None and self.entry.on_phone


@dataclass(frozen=True)
class _Outgoing:
    recipient: Recipient
    text: str
    due_at: float | None
    file: OutgoingFile | None = None

    def dictated(self, notice: str | None) -> Dictated:
        to, entry = self.recipient, self.recipient.entry
        name = entry.title if entry and entry.id else to.address or ""
        text = f"📎 {self.file.name}\n{self.text}" if self.file else self.text
        return Dictated(to.phone, entry.id if entry else None, name, text, notice, self.due_at)

    @property
    def duplicate_key(self) -> tuple[object, ...]:
        """The same whether the chat was given by its name, its number or its #id."""
        to, entry = self.recipient, self.recipient.entry
        chat = (entry and (entry.number or entry.id)) or name_of(to.address or "")
        return to.phone, chat, self.text, self.due_at, self.file and self.file.name


def text_to_send(context: Context, text: str) -> str:
    """Words that the owner dictated stay as typed. A model's Markdown becomes WhatsApp's marks."""
    text = text.replace("\r\n", "\n").strip()
    typed = (each.text for each in context.turn.transcript.messages if isinstance(each, UserMessage))
    return text if any(text in each for each in typed) else in_whatsapp_marks(text)


class RoundStarter(Protocol):
    def wake(self, phone: str) -> None: ...

    async def rounds_ended(self) -> None: ...


@dataclass(frozen=True)
class SendingTools:
    store: WhatsAppStore
    modes: Modes
    clock: Clock
    config: SettingsFile
    rounds: RoundStarter
    queue: Queue
    home: Home

    async def _intend_send(
        self, context: Context, to: str, text: str, at: str, phone: str | None, file: str | None
    ) -> Intent:
        """The owner is not asked to approve a call that can add nothing to the outbox."""
        settings, text, due_at = self.config(), text_to_send(context, text), self._due_at(at)
        if file and due_at:
            raise DeskhandError("Not sent: a file can only be sent now.")
        paths = locate(file, context.turn.directory or self.home.workspace) if file else ()
        found = await find_recipients(self.store.database, settings.phones, to, phone)
        found = list(map(self._without_search, found))
        if len(found) == 1:
            if not self._has_screen(found[0].phone) and (paths or found[0].is_by_name):
                raise DeskhandError(_NOT_BY_LINK)
            return await self._intent_for(context, _Outgoing(found[0], text, due_at), paths)
        recipients = {each.entry: each for each in found if each.entry}
        # A file's path has to pass the gate, which a pick among buttons does not ask about.
        if paths or not (context.turn.origin.watched and (labelled := by_label(list(recipients)))):
            return Intent(effect=Effect.STEER, subject=_question(list(recipients)))
        options = {
            label: await self._intent_for(context, _Outgoing(recipients[entry], text, due_at))
            for label, entry in labelled.items()
        }
        question = translate(settings.user.language, "Who should get this WhatsApp message?")
        return choice(f"{question}{self._timing(due_at)}\n{text}", options)

    def _has_screen(self, phone: str) -> bool:
        settings = self.config().phones.get(phone)
        return settings is None or settings.adb

    def _without_search(self, to: Recipient) -> Recipient:
        """With no adb, nothing shows that only one chat has a name. So the owner confirms the very chat."""
        if to.is_by_name and to.entry and to.entry.id and not self._has_screen(to.phone):
            return _guess(to.entry)
        return to

    async def _last_words(self, to: Recipient) -> str:
        """They let the owner tell the chat from a namesake that has never been seen."""
        chat_id = to.entry.id if to.entry and not self._has_screen(to.phone) else None
        recent = await self.store.chats.recent(chat_id, _RECENT_MESSAGES) if chat_id else []
        return next((each.words for each in reversed(recent) if each.author is Author.CONTACT), "")

    async def _intent_for(
        self, context: Context, outgoing: _Outgoing, paths: tuple[Path, ...] = ()
    ) -> Intent:
        origin, recipient, language = context.turn.origin, outgoing.recipient, self.config.language
        if not (origin.watched or recipient.has_prior_chat):
            raise DeskhandError(
                "Not sent: work that nobody watches may write only to chats that exist already."
            )
        if paths:
            outgoing = replace(outgoing, file=await self._read_file(paths, recipient.phone))
        if not outgoing.due_at and (same := await self._same_in_outbox(outgoing)):
            return Intent(effect=Effect.STEER, subject=same, duplicate_key=outgoing.duplicate_key)
        heading = translate(language, "WhatsApp to {name}", name=recipient.entry or f"“{recipient.address}”")
        if not recipient.entry:
            heading += translate(language, " (no chat on record)")
        if words := await self._last_words(recipient):
            heading += translate(language, ", who last wrote “{words}”", words=one_line(words, 60))
        if len(self.config().phones) > 1:
            heading += translate(language, ", from {phone}", phone=recipient.phone)
        if not origin.watched:
            heading += translate(language, ", asked for by {channel}", channel=origin.channel)
        if paths:
            heading += translate(language, ", with the file {path}", path=paths[0])
        heading += self._timing(outgoing.due_at)
        if others := await self.queue.later_in_chat_of(outgoing.dictated(None)):
            time = self.queue.time_of(others[0].due_at or 0)
            heading += translate(language, " (another message goes there on {time})", time=time)
        if await self._leaves_unsettled(outgoing):
            heading += translate(language, " (this does not settle the order or booking on their card)")
        return Intent(
            f"{heading}:\n{outgoing.text}",
            paths=paths,
            subject=outgoing,
            duplicate_key=outgoing.duplicate_key,
            is_guess=recipient.is_guess,
            key=new_key(),
        )

    async def _leaves_unsettled(self, outgoing: _Outgoing) -> bool:
        """A plain "Yes" would tell a customer that an order or a booking stands, and neither would."""
        entry = outgoing.recipient.entry
        card = await self.store.cards.waiting_in(entry.id) if entry and entry.id else None
        return bool(card and not outgoing.due_at and (card.terms.accepts_order or card.terms.booking))

    async def _read_file(self, paths: tuple[Path, ...], phone: str) -> OutgoingFile:
        """It is read before the owner is asked, so a later change to the file is not sent."""
        settings = self.config().file_delivery
        format = allowed_format(paths, self.home, settings)
        if not await self.store.files.passed_on(phone):
            raise DeskhandError(
                "Not sent: sending files is untested on this phone. The owner must first run "
                "`deskhand doctor --send-test`."
            )
        data = await asyncio.to_thread(checked_bytes, paths[0], format, settings)
        return OutgoingFile(paths[0].name, format.media_type, data)

    def _due_at(self, at: str) -> float | None:
        if not at.strip():
            return None
        due_at, _ = parse_start(at.strip().replace(" ", "T"), self.config().user.zone)
        if not 0 < due_at - self.clock.now() <= 365 * DAY:
            raise DeskhandError("Not sent: at must be within the coming year. To send now, leave it out.")
        return due_at

    def _timing(self, due_at: float | None) -> str:
        return f" · 🕓 {self.queue.time_of(due_at)}" if due_at else ""

    @tool(Effect.SEND_WHATSAPP, _intend_send)
    async def whatsapp_send(
        self,
        context: Context,
        to: Annotated[str, Field(pattern=r"\S", max_length=200)],
        text: Annotated[str, Field(pattern=r"\S", max_length=MAX_TEXT_LENGTH)],
        at: str = "",
        phone: str | None = None,
        file: str | None = None,
    ) -> str | Output:
        """Send a WhatsApp message, worded as the owner would. They see who and what: do not ask first.

        Args:
            to: The name as the owner gave it, a number with + and country code, or an #id.
            at: To send later, instead of a routine: local YYYY-MM-DDTHH:MM.
            phone: Only if the owner has several.
            file: A path. The text is its caption.
        """
        subject, notice = context.intent.subject, notice_of(context)
        if isinstance(subject, UnclearChat):
            return from_contacts(str(subject), is_error=True)
        if isinstance(subject, _Outgoing) and subject.due_at:
            kept = await self.queue.add(subject.dictated(notice))
            line = f"L{kept.id} will go then, with no new approval. It is held if they write before."
            return " ".join([line, *await self._also_for_later(kept)])
        is_unsettled = isinstance(subject, _Outgoing) and await self._leaves_unsettled(subject)
        send = subject if isinstance(subject, Send) else await self._add_send(subject, notice)
        try:
            await self._round(send.phone)
        finally:
            await self.store.dictated.stop_watching(send.id)
        await self.queue.follow()
        send = await self.store.outbox.get(send.id)
        lines = [f"{status_of_send(send, 'en')}."]
        if isinstance(subject, Send):
            lines.insert(0, "The same message was waiting already, so no second one was added.")
        if follows := _WHAT_FOLLOWS.get(send.state):
            if send.state is SendState.QUEUED and not self._has_screen(send.phone):
                follows = _WAITS_FOR_LINK
            lines.append(
                follows.format(expiry=datetime.fromtimestamp(send.expires_at, self.config().user.zone))
            )
        if send.state in (SendState.QUEUED, SendState.EXPIRED):
            lines += await current_problems(self.store.incidents, send.phone)
        if send.state is SendState.QUEUED and (earlier := await self._queued_before(send)):
            lines.append(f"These go to that chat first, unless withdrawn: {', '.join(earlier)}.")
        if is_unsettled:
            lines.append(_UNSETTLED)
        if isinstance(subject, _Outgoing):
            lines += await self._also_for_later(subject.dictated(None))
        # A routine's history must not say ok while nothing has gone.
        is_unsent = send.state is SendState.QUEUED and context.turn.channel.name == "routine"
        return Output(
            " ".join(lines), is_error=is_unsent or send.state not in (SendState.SENT, *_WHAT_FOLLOWS)
        )

    # It does only what the next alert would do, under the same rules.
    @tool(Effect.READ)
    async def whatsapp_round(self, context: Context) -> str:
        """Check the phone for new WhatsApp messages now, and handle them as usual."""
        store = self.store
        phones = list(self.config().phones) or [phone_named((), None)]
        newest = await store.history.newest_id()
        finished = await self._round(*phones)
        messages, chats = await store.history.count_received_after(newest)
        lines = [f"Read {messages} new messages in {chats} chats.", *await current_problems(store.incidents)]
        if not await self.modes.opens_any_chat():
            lines.append("Watch mode, a pause or quiet hours keep the chats closed.")
        return " ".join(lines if finished else [*lines, "The round is still running."])

    async def _add_send(self, outgoing: _Outgoing, notice: str | None) -> Send:
        store, to = self.store, outgoing.recipient
        key = f"{SHOWN_KEY if notice else 'order:'}{secrets.token_hex(12)}"
        async with store.transaction():
            if same := await self._same_in_outbox(outgoing):
                return same
            if to.address:
                send = await store.outbox.queue_for_recipient(to.phone, to.address, outgoing.text, key=key)
            elif to.entry and to.entry.id and (chat := await store.chats.find(to.entry.id)):
                send = await store.outbox.queue(
                    chat, outgoing.text, key=key, ordered_by=OrderedBy.OWNER, after_message=None
                )
            else:
                raise DeskhandError("Not sent: that chat has been forgotten meanwhile.")
            if outgoing.file:
                await store.files.attach(send, outgoing.file)
            if notice:
                await self.queue.add(replace(outgoing.dictated(notice), send_id=send.id))
        return send

    async def _also_for_later(self, message: Dictated) -> list[str]:
        """After "make it 10" or "send it now", the first order would still go."""
        return [
            f"L{each.id} still goes to that chat, on {self.queue.time_of(each.due_at or 0)}. "
            "If this replaces it, withdraw it."
            for each in await self.queue.later_in_chat_of(message)
        ]

    async def _queued_before(self, send: Send) -> list[str]:
        queued = await self.queue.all()
        place = next((at for at, each in enumerate(queued) if each.id == f"S{send.id}"), 0)
        return [each.id for each in queued[:place] if name_of(each.title) == name_of(queued[place].title)]

    async def _same_in_outbox(self, outgoing: _Outgoing) -> Send | None:
        """The same words still on their way to the same chat, however it was named."""
        to, entry = outgoing.recipient, outgoing.recipient.entry
        names = {to.address and name_of(to.address), *((entry.name, entry.number) if entry else ())} - {None}
        for send in await self.store.outbox.unfinished(to.phone):
            by_id = entry is not None and entry.id is not None and entry.id == send.chat_id
            is_same = (send.text, send.file_name) == (outgoing.text, outgoing.file and outgoing.file.name)
            if is_same and (by_id or name_of(send.recipient or "") in names):
                return send
        return None

    async def _round(self, *phones: str) -> bool:
        """Start a round. Return whether it ended while we waited."""
        for phone in phones:
            self.rounds.wake(phone)
        ended, idle = asyncio.Event(), asyncio.create_task(self.rounds.rounds_ended())
        idle.add_done_callback(lambda _: ended.set())
        try:
            return await self.clock.wait(ended, ROUND_WAIT_SECONDS)
        finally:
            idle.cancel()


# Whatever the driver would dial.
_NUMBER = re.compile(r"\+?[\d ().\u2011-]{7,}")
_INTERNATIONAL = re.compile(r"(?:\+|00)([1-9][0-9]{6,14})")


async def find_recipients(
    database: Database, phones: Mapping[str, PhoneSettings], typed: str, phone: str | None
) -> list[Recipient]:
    """Everyone who may be meant. There is at least one."""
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
        return [Recipient(found[0].phone, None, found[0])]
    elif not found and (near := resembling(entries, typed)):
        return list(map(_guess, near))
    elif not all(_is_called(entry, typed) for entry in found):
        return list(map(_guess, found))
    if len(found) > 1:
        return list(map(_guess, found))
    if found:
        return [Recipient(found[0].phone, address, found[0])]
    return [Recipient(phone_named(phones, phone), address, None)]


def _guess(entry: Entry) -> Recipient:
    return Recipient(entry.phone, None if entry.id else entry.title, entry, is_guess=True)


def _number(typed: str) -> str:
    found = _INTERNATIONAL.fullmatch(re.sub(r"[ ().\u2011-]", "", typed))
    if not found or "(0)" in typed:
        raise DeskhandError(
            Sentence("Not sent: give the number with + and its country code. Do not guess the country.")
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
