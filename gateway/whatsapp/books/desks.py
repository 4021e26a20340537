"""What is counted for each phone: wake-ups that await a round, and digests."""

from dataclasses import dataclass

from agent.store.database import Database
from agent.system.clock import Clock

DIGESTS_IN_A_BURST = 6
DIGESTS_IN_RESERVE = 4
"""More that only what needs the owner may use, so that chatter cannot hold it up."""


@dataclass(frozen=True)
class WakeupCount:
    count: int
    blank: int
    """How many were alerts that carried no message."""


class Desks:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def count_alert(self, phone: str, blank: bool) -> None:
        await self._database.run(
            """INSERT INTO desks (phone, wakeups, blank_alerts, last_alert_at)
               VALUES (:phone, 1, :blank, :now)
               ON CONFLICT DO UPDATE
               SET wakeups = wakeups + 1, blank_alerts = blank_alerts + :blank, last_alert_at = :now""",
            {"phone": phone, "blank": blank, "now": self._clock.now()},
        )

    async def open(self, phone: str) -> None:
        await self._database.run("INSERT OR IGNORE INTO desks (phone) VALUES (?)", [phone])

    async def wake_all(self) -> None:
        """Ask for a round on every phone, from any process."""
        await self._database.run("UPDATE desks SET wakeups = wakeups + 1")

    async def wakeups(self, phone: str) -> WakeupCount:
        row = await self._database.one("SELECT wakeups, blank_alerts FROM desks WHERE phone = ?", [phone])
        return WakeupCount(*row) if row else WakeupCount(0, 0)

    async def answer(self, phone: str, wakeups: WakeupCount) -> None:
        await self._database.run(
            "UPDATE desks SET wakeups = wakeups - ?, blank_alerts = blank_alerts - ? WHERE phone = ?",
            [wakeups.count, wakeups.blank, phone],
        )

    async def last_alert_at(self, phone: str) -> float | None:
        row = await self._database.one("SELECT last_alert_at FROM desks WHERE phone = ?", [phone])
        return row[0] if row else None

    async def is_surveyed(self, phone: str) -> bool:
        """Whether a round has been through the whole chat list, so that the backlog is known."""
        return bool(await self._database.one("SELECT 1 FROM desks WHERE phone = ? AND surveyed", [phone]))

    async def mark_surveyed(self, phone: str) -> None:
        await self._database.run("UPDATE desks SET surveyed = 1 WHERE phone = ? AND NOT surveyed", [phone])

    async def book_digest(self, phone: str, interval: float, *, needs_owner: bool) -> bool:
        """Whether a routine digest may go now. A burst goes at once, and after it one in each interval."""
        burst = DIGESTS_IN_A_BURST + (DIGESTS_IN_RESERVE if needs_owner else 0)
        return bool(
            await self._database.run(
                """UPDATE desks SET digests_booked_until = max(digests_booked_until, :now) + :interval
                   WHERE phone = :phone AND (:interval = 0 OR digests_booked_until <= :now + :slack)""",
                {
                    "phone": phone,
                    "now": self._clock.now(),
                    "interval": interval,
                    "slack": (burst - 1) * interval,
                },
            )
        )
