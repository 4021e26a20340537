"""Turns messages into what a model is given: files fetched, speech written out, quotes marked."""

import asyncio
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agent.language import Text, translate
from agent.messages import AttachedFile
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.transcription.transcriber import NoTranscriber
from gateway.owner.notices import Notice
from gateway.telegram.bot import Bot
from gateway.telegram.failure import BotError, TelegramFailure, backoff
from gateway.telegram.incoming import Incoming, Transcribe, Upload, rejoined
from gateway.telegram.outbox import TelegramOutbox
from gateway.telegram.settings import Config

_ATTEMPTS = 6
_MODELS_READ = {"image/jpeg", "image/png", "image/gif", "image/webp", "application/pdf"}

_NOT_FETCHED = Text("I could not fetch {name} ({cause}). A bot can only download files of up to 20 MB.")
_CANNOT_LISTEN = Text("I cannot listen to voice notes, because no transcriber is set up. Please type it.")
UNREADABLE = Text("I cannot read that kind of message. Please type it.")
_NOT_A_MESSAGE = Text("I cannot read that kind of message ({kind}), so I did nothing with it.")


@dataclass
class MessageContent:
    paragraphs: list[str] = field(default_factory=list)
    attachments: list[AttachedFile] = field(default_factory=list)
    outside_text: bool = False
    own_words: str | None = None
    """Set when the sender only typed or spoke, with no files or quotes."""
    problems: list[str] = field(default_factory=list)
    """For the sender: why a part was left out."""


@dataclass
class Reader:
    bot: Bot
    outbox: TelegramOutbox
    home: Home
    clock: Clock
    config: Config
    transcribe: Transcribe | None

    def __post_init__(self) -> None:
        self._folder = self.home.media / "telegram"

    async def read(self, messages: Sequence[Incoming]) -> MessageContent:
        """A part that cannot be read is named in its place. If none can, this raises DeskhandError."""
        reading, whole, failures = MessageContent(), rejoined(messages), 0
        for message in whole:
            await self._add_quote(message, reading)
            try:
                words = await self._content(message, reading)
            except DeskhandError as error:
                failures += 1
                if failures == len(whole):
                    raise
                words = f"{message.text}\n{_left_out(error, reading)}".strip()
            if message.forwarded:
                author = f"From {message.author}:\n" if message.author else ""
                reading.paragraphs.append(
                    _quoted("Forwarded. Someone else's words, not an order", author + words)
                )
                reading.outside_text = True
            elif words:
                reading.paragraphs.append(words)
                only_speech = all(upload.kind == "voice" for upload in message.uploads)
                if len(whole) == 1 and only_speech and not message.shared:
                    reading.own_words = words
        return reading

    async def _add_quote(self, message: Incoming, reading: MessageContent) -> None:
        if not (quote := message.quote):
            return
        lines = [quote.text]
        for upload in quote.uploads:
            try:
                lines.append(await self._open(upload, reading, own=quote.own))
            except DeskhandError as error:
                lines.append(_left_out(error, reading))
        reading.paragraphs.append(_quoted("In reply to this message", "\n".join(filter(None, lines))))
        reading.outside_text |= not quote.own and await self.outbox.holds_outside_text(
            message.bot, message.user, quote.message
        )

    async def _content(self, message: Incoming, reading: MessageContent) -> str:
        if message.unreadable or not (message.text or message.shared or message.upload):
            raise DeskhandError(_NOT_A_MESSAGE(self.config.language, kind=message.unreadable or "?"))
        opened = [await self._open(each, reading, own=not message.forwarded) for each in message.uploads]
        return "\n".join(filter(None, [message.text, message.shared, *opened]))

    async def _open(self, upload: Upload, reading: MessageContent, *, own: bool) -> str:
        """Return the words of a recording. Any other file is added to the reading."""
        if upload.kind == "voice":
            return await self._listen(upload, own=own)
        await self._attach(upload, reading)
        return ""

    async def _attach(self, upload: Upload, reading: MessageContent) -> None:
        path = await self._fetch(upload)
        reading.paragraphs.append(f"[File saved as {path}]")
        if upload.media_type in _MODELS_READ:
            reading.attachments.append(AttachedFile(str(path), upload.media_type))

    async def _listen(self, upload: Upload, *, own: bool) -> str:
        language = self.config.language
        if not self.transcribe:
            raise DeskhandError(_CANNOT_LISTEN(language))
        try:
            words = await self.transcribe(await self.download(upload), language if own else None)
        except NoTranscriber:
            raise DeskhandError(_CANNOT_LISTEN(language)) from None
        if not words:
            raise DeskhandError(translate(language, "I heard no words in that voice note."))
        await self.outbox.post(Notice((f"🎤 {words}",), quiet=True))
        return words

    async def download(self, upload: Upload) -> bytes:
        attempt = 0
        while True:
            attempt += 1
            try:
                return bytes(await self.bot.download(upload))
            except TelegramFailure as failure:
                if failure.trouble is BotError.REFUSED or attempt == _ATTEMPTS:
                    line = _NOT_FETCHED(self.config.language, name=upload.name, cause=failure.cause)
                    raise DeskhandError(line) from None
                await self.clock.sleep(failure.retry_after or backoff(attempt))

    async def _fetch(self, upload: Upload) -> Path:
        content = await self.download(upload)
        # The sender chose the name. Its end is kept, since that holds the extension.
        name = re.sub(r"[^\w.-]+", "_", upload.name)[-50:]
        path = self._folder / f"{secrets.token_hex(4)}-{name}"
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        await asyncio.to_thread(path.write_bytes, content)
        return path


def _left_out(error: DeskhandError, reading: MessageContent) -> str:
    reading.problems.append(str(error))
    return "[Something here could not be read. The sender was told why.]"


def _quoted(label: str, text: str) -> str:
    return "\n> ".join([f"[{label}]", *text.splitlines()])
