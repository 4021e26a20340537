"""Fetches updates. Each is on disk before the next request tells Telegram that it arrived."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from agent.language import Text
from agent.system.clock import Clock
from gateway.owner.notices import Notice
from gateway.telegram.bot import Bot
from gateway.telegram.failure import BotError, TelegramFailure, backoff
from gateway.telegram.incoming import Incoming
from gateway.telegram.outbox import TelegramOutbox
from gateway.telegram.settings import Config

log = logging.getLogger(__name__)

POLL_SECONDS = 50
# When two programs poll, Telegram refuses each in turn. So one success does not mean that the other program
# has stopped.
CONFLICT_OVER_SECONDS = 60

_CONFLICT = Text(
    "⚠️ Another program is reading this bot's messages, so I may miss yours. Stop it, or give me my own bot."
)


@dataclass
class Poller:
    bot: Bot
    outbox: TelegramOutbox
    clock: Clock
    config: Config
    receive: Callable[[list[Incoming]], Awaitable[None]]

    def __post_init__(self) -> None:
        self.username: str | None = None
        self._failure: TelegramFailure | None = None
        self._conflicts = 0
        self._conflict_ends = 0.0

    @property
    def failure(self) -> TelegramFailure | None:
        contested = self._conflicts > 1 and self.clock.now() < self._conflict_ends
        return self._failure or (TelegramFailure(BotError.CONFLICT) if contested else None)

    async def run(self) -> None:
        offset, failures = None, 0
        while True:
            try:
                self.username = self.username or await self.bot.username()
                # After a failure, ask without waiting, so that the recovery shows at once.
                updates, offset = await self.bot.poll(offset, 0 if failures else POLL_SECONDS)
            except TelegramFailure as failure:
                failures += 1
                await self._note(failure)
                await self.clock.sleep(failure.retry_after or backoff(failures))
                continue
            if failures or updates:
                self.outbox.wake()
            self._failure, failures = None, 0
            if updates:
                await self.receive(updates)

    async def _note(self, failure: TelegramFailure) -> None:
        if not self.failure or self.failure.trouble is not failure.trouble:
            log.warning("%s", failure)
        self._failure = failure
        if failure.trouble is BotError.CONFLICT:
            now = self.clock.now()
            self._conflicts = self._conflicts + 1 if now < self._conflict_ends else 1
            self._conflict_ends = now + CONFLICT_OVER_SECONDS
            # A single conflict may only be someone calling the Bot API once by hand.
            if self._conflicts == 2:
                await self.outbox.post(Notice((_CONFLICT(self.config.language),)))
