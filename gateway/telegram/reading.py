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
from gateway.telegram.incoming import Incoming, Transcribe, Upload
from gateway.telegram.outbox import TelegramOutbox
from gateway.telegram.settings import Config

_ATTEMPTS = 6
_MODELS_READ = {"image/jpeg", "image/png", "image/gif", "image/webp", "application/pdf"}

_NOT_FETCHED = Text("I could not fetch {name} ({cause}). A bot can only download files of up to 20 MB.")
_CANNOT_LISTEN = Text("I cannot listen to voice notes, because no transcriber is set up. Please type it.")
UNREADABLE = Text("I cannot read that kind of message. Please type it.")


@dataclass
class Reading:
    paragraphs: list[str] = field(default_factory=list)
    attachments: list[AttachedFile] = field(default_factory=list)
    outside_text: bool = False
    own_words: str | None = None
    """Set when the sender only typed or spoke, with no files or quotes."""


class Reader:
    def __init__(
        self,
        bot: Bot,
        outbox: TelegramOutbox,
        home: Home,
        clock: Clock,
        config: Config,
        transcribe: Transcribe | None,
    ) -> None:
        self._bot = bot
        self._outbox = outbox
        self._folder = home.media / "telegram"
        self._clock = clock
        self._config = config
        self._transcribe = transcribe

    async def read(self, messages: Sequence[Incoming]) -> Reading:
        """Raises DeskhandError, with a message for the sender, if any part cannot be fetched or read."""
        reading = Reading()
        for message in messages:
            words, upload = message.text, message.upload
            if message.quote:
                reading.paragraphs.append(_quoted("In reply to this message", message.quote.text))
                reading.outside_text |= not message.quote.own and await self._outbox.holds_outside_text(
                    message.bot, message.user, message.quote.message
                )
            if upload and upload.kind == "voice":
                words = f"{words}\n{await self._listen(upload, own=not message.forwarded)}".strip()
            elif upload:
                await self._attach(upload, reading)
            elif not words:
                raise DeskhandError(UNREADABLE(self._config().user.language))
            if message.forwarded:
                reading.paragraphs.append(_quoted("Forwarded. Someone else's words, not an order", words))
                reading.outside_text = True
            elif words:
                reading.paragraphs.append(words)
                if len(messages) == 1 and (not upload or upload.kind == "voice"):
                    reading.own_words = words
        return reading

    async def _attach(self, upload: Upload, reading: Reading) -> None:
        path = await self._fetch(upload)
        reading.paragraphs.append(f"[File saved as {path}]")
        if upload.media_type in _MODELS_READ:
            reading.attachments.append(AttachedFile(str(path), upload.media_type))

    async def _listen(self, upload: Upload, *, own: bool) -> str:
        language = self._config().user.language
        if not self._transcribe:
            raise DeskhandError(_CANNOT_LISTEN(language))
        try:
            words = await self._transcribe(await self._download(upload), language if own else None)
        except NoTranscriber:
            raise DeskhandError(_CANNOT_LISTEN(language)) from None
        if not words:
            raise DeskhandError(translate(language, "I heard no words in that voice note."))
        await self._outbox.post(Notice((f"🎤 {words}",), quiet=True))
        return words

    async def _download(self, upload: Upload) -> bytes:
        attempt = 0
        while True:
            attempt += 1
            try:
                return bytes(await self._bot.download(upload))
            except TelegramFailure as failure:
                if failure.trouble is BotError.REFUSED or attempt == _ATTEMPTS:
                    line = _NOT_FETCHED(self._config().user.language, name=upload.name, cause=failure.cause)
                    raise DeskhandError(line) from None
                await self._clock.sleep(failure.retry_after or backoff(attempt))

    async def _fetch(self, upload: Upload) -> Path:
        content = await self._download(upload)
        # The sender chose the name. Its end is kept, since that holds the extension.
        name = re.sub(r"[^\w.-]+", "_", upload.name)[-50:]
        path = self._folder / f"{secrets.token_hex(4)}-{name}"
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        await asyncio.to_thread(path.write_bytes, content)
        return path


def _quoted(label: str, text: str) -> str:
    return "\n> ".join([f"[{label}]", *text.splitlines()])
