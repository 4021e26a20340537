"""Deleting what is older than whatsapp.keep_days, except what unfinished work still needs."""

import logging
from contextlib import AbstractAsyncContextManager

from agent.store.database import Database
from agent.store.retention import retention_now
from agent.system.background import background_tasks
from agent.system.clock import DAY, HOUR, Clock
from agent.system.home import Home
from gateway.booking.service import Bookings
from gateway.owner.notices import Notices
from gateway.privacy.copies import drop_old_turns, expire_reports, leave_no_trace
from gateway.privacy.queued import expire_files, expire_notices, tell_of_expiry
from gateway.shop.customers import Customers
from gateway.whatsapp.android.failed_round import drop_failed_rounds
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.erasing import delete_older_than

log = logging.getLogger(__name__)

SWEEP_SECONDS = 6 * HOUR


class Retention:
    def __init__(
        self, home: Home, database: Database, clock: Clock, config: SettingsFile, notices: Notices
    ) -> None:
        self._notices = notices
        self._home = home
        self._database = database
        self._clock = clock
        self._config = config

    def running(self) -> AbstractAsyncContextManager[None]:
        return background_tasks(self._keep_sweeping())

    async def sweep(self) -> None:
        database = self._database
        now = await retention_now(database, self._clock)
        if not (days := self._config().whatsapp.keep_days):
            return
        cutoff = now - days * DAY
        drop_failed_rounds(self._home, before=cutoff)
        async with database.transaction():
            deleted = await delete_older_than(database, cutoff)
            deleted += await Customers(database, self._clock).expire(cutoff)
            deleted += await Bookings(database, self._clock, lambda: self._config().user.zone).expire(cutoff)
            deleted += await drop_old_turns(database, cutoff)
            deleted += await expire_reports(database, cutoff)
            if unsent := await expire_notices(database, now, cutoff):
                await tell_of_expiry(database, self._notices, self._config().user.language, now)
        await expire_files(self._home, database, cutoff)
        if deleted or unsent:
            await leave_no_trace(database)

    async def _keep_sweeping(self) -> None:
        while True:
            try:
                await self.sweep()
            except Exception:
                log.exception("Old WhatsApp messages could not be deleted")
            await self._clock.sleep(SWEEP_SECONDS)
