"""The files that sends carry, their copies on the phones, and which phones have passed the file test."""

from dataclasses import dataclass, field

from agent.store.database import Database
from gateway.whatsapp.model import Send


@dataclass(frozen=True)
class OutgoingFile:
    name: str
    media_type: str
    data: bytes = field(repr=False)


class SendFiles:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def attach(self, send: Send, file: OutgoingFile) -> None:
        """Call it in the transaction that queues the send. The link carries only text, and never gets it."""
        if await self._database.run(
            """UPDATE sends SET file_name = ?, file_type = ?, route = 'screen'
               WHERE id = ? AND step = 'waiting' AND route IS NULL""",
            [file.name, file.media_type, send.id],
        ):
            await self._database.run("INSERT INTO send_files VALUES (?, ?)", [send.id, file.data])

    async def data(self, send: Send) -> bytes | None:
        """None once the send has ended."""
        row = await self._database.one("SELECT data FROM send_files WHERE send_id = ?", [send.id])
        return row[0] if row else None

    async def note_sent_without_words(self, send: Send) -> None:
        """The file is in the chat with no caption. What is left of the send is an ordinary message."""
        await self._database.run(
            """UPDATE sends SET file_sent = 1, step = 'waiting', state = 'queued', obstacle = NULL
               WHERE id = ?""",
            [send.id],
        )

    async def note_pushing(self, phone: str, path: str) -> None:
        await self._database.run("INSERT OR IGNORE INTO pushed_files VALUES (?, ?)", [phone, path])

    async def pushed(self, phone: str) -> list[str]:
        rows = await self._database.all("SELECT path FROM pushed_files WHERE phone = ?", [phone])
        return [row[0] for row in rows]

    async def note_deleted(self, phone: str, path: str) -> None:
        await self._database.run("DELETE FROM pushed_files WHERE phone = ? AND path = ?", [phone, path])

    async def passed_on(self, phone: str) -> str | None:
        """The device and version family on which the file test passed. None means: send no files."""
        row = await self._database.one("SELECT passed_on FROM file_tests WHERE phone = ?", [phone])
        return row[0] if row else None

    async def own_jid(self, phone: str) -> str | None:
        row = await self._database.one("SELECT own_jid FROM file_tests WHERE phone = ?", [phone])
        return row[0] if row else None

    async def record_pass(self, phone: str, own_jid: str, passed_on: str) -> None:
        await self._database.run("REPLACE INTO file_tests VALUES (?, ?, ?)", [phone, own_jid, passed_on])

    async def withdraw_pass(self, phone: str) -> None:
        await self._database.run("UPDATE file_tests SET passed_on = NULL WHERE phone = ?", [phone])
