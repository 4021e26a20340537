"""Deleting what is older than whatsapp.keep_days, except what the work in hand still rests on."""

import logging
from contextlib import AbstractAsyncContextManager

from agent.store.retention import retention_now
from agent.system.background import background_tasks
from agent.system.clock import DAY, HOUR
from agent.system.home import Home
from gateway.owner.notices import Notices
from gateway.privacy.copies import drop_old_turns, expire_reports, leave_no_trace
from gateway.privacy.queued import expire_files, expire_notices, tell_of_expiry
from gateway.whatsapp.android.failed_round import drop_failed_rounds
from gateway.whatsapp.store.store import WhatsAppStore

log = logging.getLogger(__name__)

KEPT_TO_RECOGNISE = 3
"""A chat is told from its namesakes by its last messages."""
SWEEP_SECONDS = 6 * HOUR

# In this order: what goes first no longer holds on to what follows.
_DELETIONS = (
    """DELETE FROM cards WHERE raised_at < :cutoff AND state NOT IN ('open', 'claimed') AND NOT changed
       AND NOT EXISTS (SELECT 1 FROM sends WHERE id = send_id AND changed_at >= :cutoff)
       AND NOT EXISTS (SELECT 1 FROM sends WHERE id = send_id AND step != 'done')""",
    "DELETE FROM decisions WHERE decided_at < :cutoff AND reported_at IS NOT NULL",
    """DELETE FROM sends WHERE changed_at < :cutoff AND step = 'done' AND id NOT IN unreported_sends
       AND NOT EXISTS (SELECT 1 FROM cards WHERE send_id = sends.id OR holding_id = sends.id)
       AND NOT EXISTS (SELECT 1 FROM decisions WHERE send_id = sends.id)""",
    f"""DELETE FROM chat_messages AS old WHERE seen_at < :cutoff
        AND id < (SELECT id FROM chat_messages WHERE chat_id = old.chat_id
                  ORDER BY id DESC LIMIT 1 OFFSET {KEPT_TO_RECOGNISE - 1})
        AND NOT (fresh AND id > (SELECT decided_through FROM chats WHERE id = old.chat_id))
        AND NOT EXISTS (SELECT 1 FROM cards
                        WHERE chat_id = old.chat_id AND old.id BETWEEN first_message AND last_message)
        AND NOT EXISTS (SELECT 1 FROM decisions INDEXED BY unreported_decisions WHERE reported_at IS NULL
                        AND chat_id = old.chat_id AND old.id BETWEEN first_message AND last_message)""",
    "DELETE FROM glimpses WHERE seen_at < :cutoff AND state = 'told'",
)


class Retention:
    def __init__(self, home: Home, store: WhatsAppStore, notices: Notices) -> None:
        self._notices = notices
        self._home = home
        self._store = store

    def running(self) -> AbstractAsyncContextManager[None]:
        return background_tasks(self._keep_sweeping())

    async def sweep(self) -> None:
        store = self._store
        now = await retention_now(store.database, store.clock)
        if not (days := store.config().whatsapp.keep_days):
            return
        cutoff = now - days * DAY
        drop_failed_rounds(self._home, before=cutoff)
        async with store.database.transaction():
            deleted = sum([await store.database.run(sql, {"cutoff": cutoff}) for sql in _DELETIONS])
            deleted += await drop_old_turns(store.database, cutoff)
            deleted += await expire_reports(store.database, cutoff)
            if unsent := await expire_notices(store.database, now, cutoff):
                await tell_of_expiry(store.database, self._notices, store.language, now)
        await expire_files(self._home, store.database, cutoff)
        if deleted or unsent:
            await leave_no_trace(store.database)

    async def _keep_sweeping(self) -> None:
        while True:
            try:
                await self.sweep()
            except Exception:
                log.exception("Old WhatsApp messages could not be deleted")
            await self._store.clock.sleep(SWEEP_SECONDS)
