"""Deleting what is older than whatsapp.keep_days, except what unfinished work still needs."""

import logging
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from agent.store.database import Database
from agent.store.retention import retention_now
from agent.system.background import background_tasks
from agent.system.clock import DAY, HOUR, Clock
from agent.system.home import Home
from gateway.owner.notices import Notices
from gateway.privacy.copies import drop_old_turns, expire_reports, has_whatsapp_tables, leave_no_trace
from gateway.privacy.queued import expire_notices, expire_saved_texts, tell_of_expiry
from gateway.whatsapp.settings import SettingsFile

log = logging.getLogger(__name__)

SWEEP_SECONDS = 6 * HOUR


@dataclass(frozen=True)
class Retention:
    home: Home
    database: Database
    clock: Clock
    config: SettingsFile
    notices: Notices

    def running(self) -> AbstractAsyncContextManager[None]:
        return background_tasks(self._keep_sweeping())

    async def sweep(self) -> None:
        database = self.database
        now = await retention_now(database, self.clock)
        if not (days := self.config().whatsapp.keep_days):
            return
        cutoff = now - days * DAY
        chats = None
        if await has_whatsapp_tables(database):
            from gateway.privacy.old_chats import OldChats

            chats = OldChats(self.home, database, self.clock, lambda: self.config().user.zone)
        async with database.transaction():
            deleted = await chats.delete_rows(cutoff) if chats else 0
            deleted += await drop_old_turns(database, cutoff)
            deleted += await expire_reports(database, cutoff)
            kept = await chats.open_topics() if chats else []
            if unsent := await expire_notices(database, now, cutoff, kept):
                await tell_of_expiry(database, self.notices, self.config.language, now)
        if chats:
            await chats.delete_files(cutoff)
        expire_saved_texts(self.home, cutoff)
        if deleted or unsent:
            await leave_no_trace(database)

    async def _keep_sweeping(self) -> None:
        while True:
            try:
                await self.sweep()
            except Exception:
                log.exception("Old WhatsApp messages could not be deleted")
            await self.clock.sleep(SWEEP_SECONDS)
