"""Transcribing contacts' voice notes. It runs beside the rounds and needs no screen."""

import asyncio
import logging
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field

from agent.system.background import background_tasks
from agent.system.clock import DAY, HOUR, Clock
from agent.system.errors import DeskhandError
from agent.transcription.transcriber import Transcriber
from gateway.phone.failure import PhoneFailure
from gateway.phone.notifications import Notification
from gateway.phone.phones import Phones
from gateway.phone.settings import PhoneSettings
from gateway.whatsapp.android.voice_files import (
    InDoubt,
    Note,
    VoiceFolder,
    file_of,
    minute_of_day,
    seconds_in,
)
from gateway.whatsapp.comparing import name_of
from gateway.whatsapp.deciding.attachments import Attachments
from gateway.whatsapp.model import Author, ChatMessage
from gateway.whatsapp.reports.media import FollowUps, Transcription
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.chats import ChatMedia, Chats
from gateway.whatsapp.store.rules import ChatRules

log = logging.getLogger(__name__)

LONGEST_NOTE_SECONDS = 600
MAX_SECONDS_AN_HOUR = 3600
"""A stranger can send any number, and a provider charges by the minute."""
DOWNLOAD_SECONDS = 180
_CHECK_SECONDS = 5
_MAX_AT_ONCE = 10


@dataclass(frozen=True, kw_only=True)
class VoiceNotes:
    clock: Clock
    config: SettingsFile
    chats: Chats
    rules: ChatRules
    media: ChatMedia
    phones: Phones
    transcriber: Transcriber
    attachments: Attachments
    follow_ups: FollowUps
    _listening: asyncio.Lock = field(default_factory=asyncio.Lock)

    def running(self) -> AbstractAsyncContextManager[None]:
        return background_tasks(self._keep_listening())

    async def listen(self) -> None:
        """Transcribe the notes that were read in the last hour. Those on an unreachable phone wait."""
        async with self._listening:
            for phone, settings in self.config().phones.items():
                if self.attachments.can_transcribe() and await self._waiting(phone):
                    try:
                        await self._listen_to(phone, settings)
                    except PhoneFailure as failure:
                        log.debug("Voice notes wait for the phone: %s", failure)

    async def _keep_listening(self) -> None:
        while True:
            self.attachments.wanted.clear()
            try:
                await self.listen()
            except Exception:
                log.exception("Voice notes could not be transcribed")
                await self.clock.sleep(DOWNLOAD_SECONDS)
            # While it is off, we wait for a person to edit the settings, which happens in real time.
            clock = self.clock if self.attachments.can_transcribe() else Clock()
            await clock.wait(self.attachments.wanted, _CHECK_SECONDS)

    async def _listen_to(self, phone: str, settings: PhoneSettings) -> None:
        device = await self.phones.device(phone, settings)
        # A round that is under way may be about to read a note that could match the same file.
        async with device.lock:
            waiting = await self._waiting(phone)
        folder = await VoiceFolder.read(device, settings.package)
        notified = _notified(await device.notifications(settings.package), folder)
        seconds_left, results = await self._seconds_left(phone), []
        try:
            for message in waiting:
                others = [*notified, *await self._other_notes(phone, message, folder)]
                if result := await self._transcribe(message, others, folder, seconds_left):
                    results.append((message, *result))
                    seconds_left -= _cost(message, result[0])
        finally:
            # They are stored together, so that they reach the owner in one message.
            await self.follow_ups.add_transcripts(phone, results)
            if results:
                self.attachments.announce_transcripts()

    async def _transcribe(
        self, message: ChatMessage, others: list[Note], folder: VoiceFolder, seconds_left: int
    ) -> tuple[Transcription, str] | None:
        if (seconds_in(message.detail) or 0) > min(LONGEST_NOTE_SECONDS, seconds_left):
            return Transcription.TOO_LONG, ""
        try:
            file = await file_of(_note(message, folder), others, folder)
        except InDoubt:
            return Transcription.IN_DOUBT, ""
        if file is None:
            return (
                (Transcription.NO_FILE, "") if self.clock.now() > message.seen_at + DOWNLOAD_SECONDS else None
            )
        audio = await folder.audio(file)
        try:
            words = await self.transcriber.transcribe(audio, pinned=self.config().whatsapp.model)
        except DeskhandError as error:
            return Transcription.FAILED, str(error)
        return Transcription.HEARD if words else Transcription.SILENT, words

    async def _waiting(self, phone: str) -> list[ChatMessage]:
        return [
            message
            for message in await self.media.untranscribed(phone, self.clock.now() - HOUR)
            if not await self.rules.is_never(await self.chats.chat(message.chat_id))
        ][:_MAX_AT_ONCE]

    async def _seconds_left(self, phone: str) -> int:
        notes = await self.media.transcribed(phone, self.clock.now() - HOUR)
        return MAX_SECONDS_AN_HOUR - sum(seconds_in(each.detail) or 0 for each in notes)

    async def _other_notes(self, phone: str, message: ChatMessage, folder: VoiceFolder) -> list[Note]:
        """The other notes that were read in any chat, and those that the chat list shows."""
        stored = await self.media.voice_notes(phone, self.clock.now() - 2 * DAY)
        read = [_note(each, folder) for each in stored if each.id != message.id]
        chat = await self.chats.find(message.chat_id)
        return read + [
            Note(minute, seconds, folder.minute_of(row.seen_at))
            for row in await self.chats.listed(phone)
            if (seconds := seconds_in(row.preview))
            if row.muted or not chat or name_of(row.title) != name_of(chat.title)
            if (minute := minute_of_day(row.time)) is not None
        ]


def _note(message: ChatMessage, folder: VoiceFolder) -> Note:
    is_news = message.fresh and message.author is Author.CONTACT
    seen = folder.minute_of(message.seen_at)
    return Note(minute_of_day(message.time), seconds_in(message.detail), seen, is_news)


def _notified(notifications: list[Notification], folder: VoiceFolder) -> list[Note]:
    """Opening a chat clears its notification, so these are other chats' notes, or newer ones."""
    notes = []
    for message in (message for each in notifications for message in each.incoming):
        seconds = seconds_in(message.text)
        if message.time_ms and (seconds or (message.media_type or "").startswith("audio")):
            minute = folder.minute_of(message.time_ms / 1000)
            notes += [Note(int(minute + error) % (24 * 60), seconds, minute) for error in (0, 1)]
    return notes


def _cost(message: ChatMessage, outcome: Transcription) -> int:
    return seconds_in(message.detail) or 0 if outcome in (Transcription.HEARD, Transcription.SILENT) else 0
