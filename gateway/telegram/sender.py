"""Sends the outbox's notices to Telegram in order, and edits the messages of revised notices."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from agent.language import Text, translate
from agent.system.clock import Clock
from agent.system.files import write_private
from agent.system.home import Home
from gateway.telegram.bot import Bot
from gateway.telegram.failure import BotError, TelegramFailure, backoff
from gateway.telegram.layout import MessagePart, lay_out, render
from gateway.telegram.outbox import Due, TelegramOutbox, fingerprint
from gateway.telegram.settings import Config

log = logging.getLogger(__name__)

MAX_PHOTO_BYTES = 10_000_000
MAX_FILE_BYTES = 50_000_000
MAX_UPLOAD_ATTEMPTS = 4
_PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp"}

_REFUSED = Text("⚠️ Telegram refused a message for you ({cause}). Its text is in {path}")


class Sender:
    """There is one sender for the owner and one for guests and staff, who so never delay the owner."""

    def __init__(
        self, bot: Bot, outbox: TelegramOutbox, home: Home, clock: Clock, config: Config, *, guests: bool
    ) -> None:
        self.failure: TelegramFailure | None = None
        """The failure that blocks the queue now, if any."""
        self._bot = bot
        self._outbox = outbox
        self._home = home
        self._clock = clock
        self._config = config
        self._guests = guests
        self._failed_uploads = 0

    async def run(self) -> None:
        wake = self._outbox.for_guests if self._guests else self._outbox.for_owner
        failures = 0
        while True:
            wake.clear()
            due = await self._outbox.next_due(guests=self._guests)
            chat = due and (due.guest or self._config().telegram.owner_id)
            if not due or not chat:
                await wake.wait()
                continue
            if due.guest and await self._outbox.withdraw_if_unshared(due.id):
                continue
            try:
                async with nullcontext() if self._guests else self._outbox.sending:
                    await self._deliver(due, chat)
            except TelegramFailure as failure:
                if not failures:
                    log.warning("%s. Messages stay queued.", failure)
                self.failure, failures = failure, failures + 1
                if failure.retry_after:
                    await self._clock.sleep(failure.retry_after)
                else:
                    await self._clock.wait(wake, backoff(failures))
            else:
                self.failure, failures, self._failed_uploads = None, 0, 0
                await self._outbox.settle(due)

    async def _deliver(self, due: Due, chat: int) -> None:
        try:
            await self._show(due, chat)
        except TelegramFailure as failure:
            if due.guest and failure.trouble in (BotError.BLOCKED, BotError.REFUSED):
                log.warning("A message to the guest %s was dropped. %s", chat, failure)
            elif failure.trouble is BotError.REFUSED:
                await self._set_aside(due, chat, failure.cause)
            else:
                raise

    async def _show(self, due: Due, chat: int) -> None:
        parts = await asyncio.to_thread(lay_out, due)
        messages = await self._outbox.messages_of(due, self._bot.id, chat)
        for number, part in enumerate(parts):
            message, shows = messages.pop(number, (None, ""))
            if shows != fingerprint(part):
                if message is None or not await self._edit(chat, message, part):
                    message = await self._send(chat, part, quiet=due.quiet or number > 0)
                await self._outbox.record_message(due, self._bot.id, chat, number, message, fingerprint(part))
        for message, _ in messages.values():
            await self._remove(chat, message)

    async def _edit(self, chat: int, message: int, part: MessagePart) -> bool:
        with _unless_refused():
            await self._bot.edit(chat, message, part)
            return True
        return False

    async def _remove(self, chat: int, message: int) -> None:
        # Telegram deletes nothing older than two days, but it still edits it.
        await self._edit(chat, message, MessagePart("…"))
        with _unless_refused():
            await self._bot.delete(chat, message)
        await self._outbox.forget_message(self._bot.id, chat, message)

    async def _send(self, chat: int, part: MessagePart, *, quiet: bool) -> int:
        if part.file:
            return await self._send_file(chat, part, quiet=quiet)
        if part.photo:
            with _unless_refused():
                return await self._bot.send_file(chat, part, part.photo, photo=True, quiet=quiet)
        if part.entities:
            with _unless_refused():
                return await self._bot.send(chat, part, quiet=quiet)
        return await self._bot.send(chat, _unstyled(part), quiet=quiet)

    async def _send_file(self, chat: int, part: MessagePart, *, quiet: bool) -> int:
        assert part.file
        try:
            size = part.file.stat().st_size
            if size > MAX_FILE_BYTES:
                raise TelegramFailure(BotError.REFUSED, f"> {MAX_FILE_BYTES // 1_000_000} MB")
            content = await asyncio.to_thread(part.file.read_bytes)
            if part.file.suffix.lower() in _PHOTO_SUFFIXES and size <= MAX_PHOTO_BYTES:
                with _unless_refused():
                    return await self._bot.send_file(chat, part, content, photo=True, quiet=quiet)
            return await self._bot.send_file(chat, part, content, photo=False, quiet=quiet)
        except OSError as error:
            cause = error.strerror
        except TelegramFailure as failure:
            if failure.trouble is not BotError.REFUSED and not await self._upload_keeps_failing(failure):
                raise
            cause = failure.cause
        apology = translate(
            self._config.language,
            "⚠️ The file {path} could not be sent ({cause}).",
            path=part.file,
            cause=cause,
        )
        return await self._send(chat, replace(part, text=f"{part.text}\n\n{apology}", file=None), quiet=quiet)

    async def _upload_keeps_failing(self, failure: TelegramFailure) -> bool:
        """A weak connection may carry text but never a large file. Such a file must not block the queue."""
        if failure.trouble is not BotError.UNREACHABLE:
            return False
        # This raises if Telegram is unreachable. An outage does not count against the file.
        await self._bot.username()
        self._failed_uploads += 1
        return self._failed_uploads >= MAX_UPLOAD_ATTEMPTS

    async def _set_aside(self, due: Due, chat: int, cause: str) -> None:
        path = self._home.outside_results / f"undelivered-{due.id}.txt"
        await asyncio.to_thread(write_private, path, render(due.pieces)[0])
        log.error("Telegram refused a message (%s). Its text is in %s", cause, path)
        with _unless_refused():
            apology = _REFUSED(self._config.language, path=path, cause=cause)
            await self._bot.send(chat, MessagePart(apology), quiet=False)


def _unstyled(part: MessagePart) -> MessagePart:
    links = "".join(f"\n{entity.url}" for entity in part.entities if entity.url)
    return replace(part, text=part.text + links, entities=())


@contextmanager
def _unless_refused() -> Iterator[None]:
    """If Telegram refuses this request, go on to the next way of sending.

    Other failures are retried later.
    """
    try:
        yield
    except TelegramFailure as failure:
        if failure.trouble is not BotError.REFUSED:
            raise
