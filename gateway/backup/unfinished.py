"""Closes the work that was unfinished when a backup was taken, because it has probably been done since."""

import asyncio
import time
from pathlib import Path

import aiosqlite

from agent.routines.schedule import next_due, zone_named
from agent.store.failure import check_for_damage

# Each entry has a table, the change to it, and what the owner is told. Notices stay queued: one may be the
# only report of a message that was marked read, and getting it twice does no harm.
_WORK_TO_CLOSE = (
    (
        "sends",
        "SET state = 'unknown', step = 'done' WHERE step != 'done'",
        "WhatsApp messages that were queued, and are not sent again",
    ),
    (
        "dictated",
        "SET is_held = 1 WHERE send_id IS NULL AND NOT is_held AND due_at <= :now",
        "Messages for later that have come due since, and go only if you tap Send in /queue",
    ),
    (
        "telegram_updates",
        "SET started = 1 WHERE body IS NOT NULL AND NOT started",
        "Orders on Telegram that were waiting, and are not run again",
    ),
    (
        "routines",
        """SET next_at = next_due(schedule, :now, reckoned_in, created_at),
               enabled = schedule NOT LIKE 'once:%'
           WHERE next_at <= :now""",
        "Routines that have come due since, and skip that run (see `deskhand routine list`)",
    ),
    (
        "jobs",
        """SET status = iif(ended_at IS NULL, 'cancelled', status), owed = NULL,
               ended_at = coalesce(ended_at, :now)
           WHERE kind != 'dispatch' AND (status = 'running' OR owed IS NOT NULL)""",
        "Hand-offs that were under way, and are not restarted",
    ),
    (
        "bookings",
        """SET reminded = 1 WHERE state = 'confirmed' AND NOT reminded
           AND start BETWEEN :now AND :now + 86400""",
        "Bookings in the next 24 hours, for which no reminder is sent",
    ),
)

# Customers and Telegram's buttons still hold the numbers that were given out after the backup.
_NUMBERED = {"orders", "bookings", "cards", "dictated"}
_FEWEST_SKIPPED = 100


async def close_unfinished(path: Path) -> list[str]:
    """Return a line for each kind of work that there was. Raises sqlite3.DatabaseError if it is damaged."""
    lines = []
    age = time.time() - (await asyncio.to_thread(path.stat)).st_mtime
    async with aiosqlite.connect(path) as database:
        await check_for_damage(database)
        await database.create_function("next_due", 4, _next_due)
        tables = {name for (name,) in await database.execute_fetchall("SELECT name FROM sqlite_master")}
        for table, change, what in _WORK_TO_CLOSE:
            if table in tables:
                count = (await database.execute(f"UPDATE {table} {change}", {"now": time.time()})).rowcount
                lines += [f"{what}: {count}"] if count else []
        for table in tables & _NUMBERED:
            await _skip_numbers(database, table, age)
        if "console_sessions" in tables:
            # A browser that has been signed out since must not get back in.
            await database.execute("DELETE FROM console_sessions")
        await database.commit()
    return lines


async def _skip_numbers(database: aiosqlite.Connection, table: str, age: float) -> None:
    """Skip one number for each minute of the backup's age, so a second restore also gets new numbers."""
    skipped = _FEWEST_SKIPPED + max(0, int(age // 60))
    change = await database.execute(
        "UPDATE sqlite_sequence SET seq = seq + ? WHERE name = ?", (skipped, table)
    )
    if not change.rowcount:
        await database.execute("INSERT INTO sqlite_sequence (seq, name) VALUES (?, ?)", (skipped, table))


def _next_due(schedule: str, after: float, zone: str, since: float) -> float | None:
    return next_due(schedule, after, zone_named(zone), since)
