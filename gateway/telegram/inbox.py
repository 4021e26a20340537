"""Stores each update before it is confirmed to Telegram, and keeps it until it has been handled."""

from collections.abc import Sequence
from functools import partial

from agent.store.database import Database
from gateway.owner.notices import Notice
from gateway.telegram.incoming import Incoming
from gateway.telegram.outbox import TelegramOutbox

# Only the last batch, of at most 100 updates, can be unconfirmed and arrive again. Keeping a fixed number of
# ids avoids any dependence on the clock.
_REMEMBERED = 1000


class Inbox:
    def __init__(self, database: Database, outbox: TelegramOutbox) -> None:
        self._database = database
        self._outbox = outbox

    async def store(self, updates: Sequence[Incoming]) -> list[Incoming]:
        """Return those that had not been stored before. Until they can be stored, polling waits."""
        return await self._database.retry_while_disk_full(partial(self._store, updates))

    async def _store(self, updates: Sequence[Incoming]) -> list[Incoming]:
        sql = "INSERT OR IGNORE INTO telegram_updates (bot, id, body) VALUES (?, ?, ?)"
        async with self._database.transaction():
            await self._database.run(
                "DELETE FROM telegram_updates WHERE body IS NULL"
                " AND position <= (SELECT max(position) FROM telegram_updates) - ?",
                [_REMEMBERED],
            )
            return [
                update
                for update in updates
                if await self._database.run(sql, [update.bot, update.id, update.model_dump_json()])
            ]

    async def unfinished(self, *, started: bool) -> list[Incoming]:
        rows = await self._database.all(
            "SELECT body FROM telegram_updates WHERE body IS NOT NULL AND started = ? ORDER BY position",
            [started],
        )
        return [Incoming.model_validate_json(row["body"]) for row in rows]

    async def start(self, updates: Sequence[Incoming]) -> None:
        """Mark the updates as started. They may now have had an effect, so they are never run again."""
        await self._database.retry_while_disk_full(partial(self._set, "started = 1", updates))

    async def finish(
        self,
        updates: Sequence[Incoming],
        *notices: Notice,
        guest: int | None = None,
        markdown: str | None = None,
    ) -> None:
        """Close them and queue the response, in one step. `markdown` opens the first notice."""

        async def close() -> None:
            async with self._database.transaction():
                await self._set("body = NULL", updates)
                for number, notice in enumerate(notices):
                    await self._outbox.post(notice, guest=guest, markdown=None if number else markdown)

        await self._database.retry_while_disk_full(close)

    async def _set(self, change: str, updates: Sequence[Incoming]) -> None:
        await self._database.run_many(
            f"UPDATE telegram_updates SET {change} WHERE bot = ? AND id = ?",
            [(update.bot, update.id) for update in updates],
        )
