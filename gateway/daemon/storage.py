"""Tells the owner when the database cannot be written, and restarts the work when it can."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from agent.language import Language, Text, translate
from agent.store.database import RETRY_SECONDS, Database
from agent.store.failure import StorageFailure
from agent.system.background import background_tasks
from agent.system.clock import HOUR, Clock
from gateway.owner.notices import Notice
from gateway.rate import Rate
from gateway.telegram.service import Telegram

log = logging.getLogger(__name__)

_FAILED = Text("⚠️ I cannot save data, so WhatsApp chats and your messages here may have to wait. {cause}")
_LOOK = Text("Look at your latest chats: one may have been opened and not reported.")
_LONGEST_WAIT_SECONDS = 30


@dataclass
class StorageWatch:
    database: Database
    telegram: Telegram
    language: Callable[[], Language]
    catch_up: Callable[[], None]
    clock: Clock

    def __post_init__(self) -> None:
        self._warning_limit = Rate(3, HOUR, self.clock)  # A failing disk may work now and then.

    def running(self) -> AbstractAsyncContextManager[None]:
        return background_tasks(self._watch())

    async def health(self) -> dict[str, Any]:
        failure = self.database.failure
        return {"ok": not failure, "detail": str(failure or "ok")}

    async def _watch(self) -> None:
        wait = RETRY_SECONDS
        while await self.database.failed.wait():
            log.error("%s", self.database.failure)
            told, is_news = False, self._warning_limit.allows()
            while failure := self.database.failure:
                if is_news and not told:
                    # The outbox is in the database, so this line is sent directly.
                    line = _FAILED(self.language(), cause=failure)
                    look = f"\n{_LOOK(self.language())}" if failure.is_damage else ""
                    told = await self.telegram.tell_directly(line + look)
                await asyncio.sleep(wait := min(wait * 1.5, _LONGEST_WAIT_SECONDS))
                with suppress(StorageFailure):
                    await self.database.try_again()
            log.info("The database can be written again")
            if told:
                recovered = Notice(
                    (translate(self.language(), "✅ I can save data again, and am catching up."),)
                )
                await self.database.retry_while_disk_full(partial(self.telegram.notices.post, recovered))
            self.catch_up()
