"""Things that are wrong for a while. The owner hears of each once, and once more when it ends."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from agent.store.database import Database


class Subject(StrEnum):
    SETUP = "setup"
    LINK = "link"
    APP = "app"
    CONTROL = "control"
    OWN_IDS = "own_ids"
    BRIDGE = "bridge"
    NOTIFICATIONS = "notifications"
    PIN = "pin"
    LOCK = "lock"
    USE = "use"
    BLANK_ALERT = "blank_alert"
    MODEL = "model"
    FACTS = "facts"
    ACCOUNT = "account"
    WORKER = "worker"


# The end of these is no news.
_ENDS_SILENTLY = (
    *(Subject.SETUP, Subject.USE, Subject.BLANK_ALERT, Subject.ACCOUNT),
    *(Subject.CONTROL, Subject.OWN_IDS, Subject.PIN, Subject.FACTS, Subject.NOTIFICATIONS),
)
# Part of any phone's day. They are mentioned only to explain why something waits.
EVERYDAY = (Subject.LOCK, Subject.USE)


@dataclass(frozen=True)
class Outage:
    phone: str
    subject: Subject
    code: str
    detail: str
    ended: bool
    picture: Path | None = None


class Troubles:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def begin(
        self, phone: str, subject: Subject, code: str = "", detail: str = "", picture: Path | None = None
    ) -> None:
        """One that comes back before its end was told simply goes on, so a flapping link stays quiet."""
        await self._database.run(
            """INSERT INTO troubles (phone, subject, code, detail, picture) VALUES (?, ?, ?, ?, ?)
               ON CONFLICT DO UPDATE
               SET ended = 0, told = told AND code = excluded.code,
                   code = excluded.code, detail = excluded.detail, picture = excluded.picture
               WHERE ended OR code != excluded.code""",
            [phone, subject, code, detail, picture and str(picture)],
        )

    async def end(self, phone: str, *subjects: Subject, silently: bool = False) -> None:
        for outage in await self._select("phone = ? AND NOT ended", phone):
            if outage.subject in subjects:
                key = [phone, outage.subject]
                await self._database.run(
                    "DELETE FROM troubles WHERE phone = ? AND subject = ? AND (NOT told OR ?)",
                    [*key, silently or outage.subject in _ENDS_SILENTLY],
                )
                await self._database.run("UPDATE troubles SET ended = 1 WHERE phone = ? AND subject = ?", key)

    async def has(self, phone: str, subject: Subject) -> bool:
        return bool(await self._select("phone = ? AND subject = ? AND NOT ended", phone, subject))

    async def current(self) -> list[Outage]:
        return await self._select("NOT ended")

    async def untold(self, phone: str) -> list[Outage]:
        return await self._select("phone = ? AND (ended OR NOT told)", phone)

    async def mark_told(self, outage: Outage) -> None:
        change = "DELETE FROM troubles" if outage.ended else "UPDATE troubles SET told = 1"
        await self._database.run(f"{change} WHERE phone = ? AND subject = ?", [outage.phone, outage.subject])

    async def _select(self, condition: str, *values: object) -> list[Outage]:
        rows = await self._database.all(f"SELECT * FROM troubles WHERE {condition} ORDER BY rowid", values)
        return [
            Outage(
                row["phone"],
                Subject(row["subject"]),
                row["code"],
                row["detail"],
                bool(row["ended"]),
                Path(row["picture"]) if row["picture"] else None,
            )
            for row in rows
        ]
