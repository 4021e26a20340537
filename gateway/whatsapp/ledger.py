"""The record of chats and their messages."""

import json
from pathlib import Path
from typing import Any

from agent.clock import Clock
from agent.store.database import Database, Row
from gateway.whatsapp.records import Author, Chat, ChatKind, Message
from gateway.whatsapp.text import searchable

MIGRATIONS = Path(__file__).with_name("migrations")


class Ledger:
    def __init__(self, database: Database, clock: Clock) -> None:
        self.database = database
        self._clock = clock

    async def meet(self, phone: str) -> None:
        await self.database.run(
            "INSERT OR IGNORE INTO phones (name, met_at) VALUES (?, ?)", [phone, self._clock.now()]
        )

    async def met_at(self, phone: str) -> float | None:
        """When this phone first answered."""
        row = await self.database.one("SELECT met_at FROM phones WHERE name = ?", [phone])
        return row["met_at"] if row else None

    async def chat(self, chat_id: int) -> Chat:
        return (await self._chats("id = ?", chat_id))[0]

    async def chats(self, ids: set[int]) -> dict[int, Chat]:
        found = await self._chats("id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))
        return {chat.id: chat for chat in found}

    async def chats_titled(self, phone: str, title: str) -> list[Chat]:
        return await self._chats("phone = ? AND title = ?", phone, title)

    async def chat_with_jid(self, phone: str, jid: str) -> Chat | None:
        return next(iter(await self._chats("phone = ? AND jid = ?", phone, jid)), None)

    async def blank_chat(self, phone: str, title: str) -> Chat | None:
        """A record that holds only this title, so that any chat with the title can take it over."""
        blank = await self._chats(
            """phone = ? AND title = ? AND jid IS NULL AND decided_through = 0
               AND NOT EXISTS (SELECT 1 FROM chat_messages WHERE chat_id = chats.id)
               AND NOT EXISTS (SELECT 1 FROM sends
                               WHERE chat_id = chats.id AND (step != 'done' OR state = 'unknown'))""",
            phone,
            title,
        )
        return next(iter(blank), None)

    async def undecided_chats(self, phone: str) -> list[Chat]:
        return await self._chats(
            """phone = ? AND EXISTS (
               SELECT 1 FROM chat_messages WHERE fresh AND chat_id = chats.id AND id > decided_through)""",
            phone,
        )

    async def add_chat(
        self, phone: str, title: str, kind: ChatKind, jid: str | None = None, read_only: bool = False
    ) -> Chat:
        chat_id = await self.database.insert(
            "INSERT INTO chats (phone, title, jid, kind, read_only) VALUES (?, ?, ?, ?, ?)",
            [phone, title, jid, kind, read_only],
        )
        return Chat(chat_id, phone, title, jid, kind, read_only, decided_through=0)

    async def update_chat(self, chat: Chat) -> None:
        await self.database.run(
            "UPDATE chats SET title = ?, jid = ?, kind = ?, read_only = ?, uninvited = ? WHERE id = ?",
            [chat.title, chat.jid, chat.kind, chat.read_only, chat.uninvited, chat.id],
        )

    async def add_message(
        self,
        chat_id: int,
        author: Author,
        text: str,
        *,
        fresh: bool,
        kind: str = "text",
        detail: str | None = None,
        sender: str | None = None,
        quoted: str | None = None,
        time: str | None = None,
        written_at: float | None = None,
        earlier_day: bool = False,
    ) -> int:
        when = [time, self._clock.now(), written_at, earlier_day]
        return await self.database.insert(
            """INSERT INTO chat_messages
               (chat_id, author, kind, text, detail, folded, sender, quoted, fresh,
                time, seen_at, written_at, earlier_day)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            [chat_id, author, kind, text, detail, searchable(text, detail), sender, quoted, fresh, *when],
        )

    async def recent(self, chat_id: int, limit: int) -> list[Message]:
        """The chat's last messages, oldest first."""
        rows = await self.database.all(
            "SELECT * FROM chat_messages WHERE chat_id = ? ORDER BY id DESC LIMIT ?", [chat_id, limit]
        )
        return [message_from(row) for row in reversed(rows)]

    async def undecided(self, chat_id: int) -> list[Message]:
        rows = await self.database.all(
            """SELECT * FROM chat_messages WHERE fresh AND chat_id = :chat
               AND id > (SELECT decided_through FROM chats WHERE id = :chat) ORDER BY id""",
            {"chat": chat_id},
        )
        return [message_from(row) for row in rows]

    async def mark_decided(self, chat_id: int, through: int) -> None:
        await self.database.run(
            "UPDATE chats SET decided_through = max(decided_through, ?) WHERE id = ?", [through, chat_id]
        )

    async def _chats(self, condition: str, *values: object) -> list[Chat]:
        rows = await self.database.all(f"SELECT * FROM chats WHERE {condition} ORDER BY id", values)
        return [_chat_from(row) for row in rows]


def _chat_from(row: Row) -> Chat:
    typed: dict[str, Any] = {name: bool(row[name]) for name in ("read_only", "uninvited")}
    typed["kind"] = ChatKind(row["kind"])
    return Chat(**dict(row) | typed)


def message_from(row: Row) -> Message:
    typed: dict[str, Any] = {"author": Author(row["author"]), "fresh": bool(row["fresh"])}
    return Message(**dict(row) | typed)
