"""Messages that the owner dictated. A row lasts only until its message has an outcome."""

from dataclasses import asdict, dataclass, replace

from agent.store.database import Database
from gateway.whatsapp.comparing import name_of
from gateway.whatsapp.store.directory import Entry

SHOWN_KEY = "shown:"
"""Starts the key of a send whose outcome the owner sees in its approval. A trigger looks for it."""


@dataclass(frozen=True)
class Dictated:
    phone: str
    chat_id: int | None
    recipient: str
    text: str
    notice: str | None = None
    due_at: float | None = None
    send_id: int | None = None
    is_held: bool = False
    ordered_at: float = 0
    after_message: int = 0
    id: int | None = None

    @property
    def queued_id(self) -> str:
        return f"L{self.id}"


class DictatedMessages:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(self, message: Dictated) -> Dictated:
        fields = asdict(message)
        sql = f"REPLACE INTO dictated ({', '.join(fields)}) VALUES (:{', :'.join(fields)})"
        return replace(message, id=await self._database.insert(sql, fields))

    async def remove(self, message: Dictated) -> None:
        await self._database.run("DELETE FROM dictated WHERE id = ?", [message.id])

    async def stop_watching(self, send_id: int) -> None:
        """Its turn no longer waits for the outcome, so the digest must tell of it."""
        await self._database.run(
            "UPDATE sends SET key = replace(key, ?, 'order:') WHERE id = ? AND state = 'queued'",
            [SHOWN_KEY, send_id],
        )

    async def forget(self, entry: Entry) -> None:
        """Those that name the chat. The others are deleted with its record."""
        for each in await self.all():
            is_named = each.phone == entry.phone and name_of(each.recipient) in (entry.name, entry.number)
            if is_named and not each.chat_id:
                await self.remove(each)

    async def all(self) -> list[Dictated]:
        rows = await self._database.all("SELECT * FROM dictated ORDER BY due_at, id")
        return [Dictated(**dict(row)) for row in rows]

    async def has_news(self, message: Dictated, chat_id: int | None, title: str) -> bool:
        """Whether either side has written in its chat since it was ordered, or its words have gone."""
        found = await self._database.one(
            """SELECT 1 FROM chat_messages WHERE chat_id = ? AND id > ? AND fresh AND author != 'deskhand'
               UNION ALL SELECT 1 FROM glimpses WHERE phone = ? AND name = ? AND seen_at > ?
               UNION ALL SELECT 1 FROM sends WHERE chat_id = ? AND text = ? AND queued_at >= ?
                   AND key NOT GLOB 'later:*' AND state IN ('queued', 'sent', 'pending', 'unknown')""",
            [
                *(chat_id, message.after_message),
                *(message.phone, name_of(title), message.ordered_at),
                *(chat_id, message.text, message.ordered_at),
            ],
        )
        return found is not None
