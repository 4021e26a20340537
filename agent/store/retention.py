"""The current time, as used when old data is deleted."""

from agent.store.database import Database
from agent.system.clock import DAY, HOUR, Clock

LEAP_SECONDS = 2 * DAY
DOUBT_SECONDS = 7 * DAY


async def retention_now(database: Database, clock: Clock) -> float:
    """A big jump forward counts only after it has lasted. A wrong clock looks like a long shutdown."""
    now = clock.now()
    row = await database.one("SELECT at, leapt_to FROM believed_time")
    believed, leapt_to = (row["at"], min(row["leapt_to"] or now, now)) if row else (now, now)
    if now - believed <= LEAP_SECONDS or now - leapt_to >= DOUBT_SECONDS:
        believed, leapt_to = max(believed, now), None
    if not row or leapt_to != row["leapt_to"] or believed > row["at"] + HOUR:
        await database.run("REPLACE INTO believed_time VALUES (1, ?, ?)", [believed, leapt_to])
    return float(min(believed, now))
