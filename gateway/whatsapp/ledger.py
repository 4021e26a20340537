"""The record of chats and their messages."""

import json
from pathlib import Path
from typing import Any

from agent.store.database import Database, Row
from agent.system.clock import Clock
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
        edited: bool = False,
        forwarded: bool = False,
    ) -> int:
        rest = [time, self._clock.now(), written_at, earlier_day, edited, forwarded]
        return await self.database.insert(
            """INSERT INTO chat_messages
               (chat_id, author, kind, text, detail, folded, sender, quoted, fresh,
                time, seen_at, written_at, earlier_day, edited, forwarded)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            [chat_id, author, kind, text, detail, searchable(text, detail), sender, quoted, fresh, *rest],
        )

    async def revise(self, old: Message, kind: str, text: str) -> None:
        """Store an edit or a deletion. The old words are not kept.

        A contact's message also gets a new id. So it is decided on again, and supersedes any send that waits.
        """
        edited = kind != "deleted"
        detail, quoted = (old.detail, old.quoted) if edited else (None, None)
        async with self.database.transaction():
            message_id = old.id
            if old.author is Author.CONTACT:
                message_id = await self._renumber(old, keeps_photo=edited)
            await self.database.run(
                """UPDATE chat_messages SET kind = ?, text = ?, detail = ?, folded = ?, quoted = ?,
                   edited = ?, forwarded = forwarded AND ? WHERE id = ?""",
                [kind, text, detail, searchable(text, detail), quoted, edited, edited, message_id],
            )

    async def _renumber(self, old: Message, *, keeps_photo: bool) -> int:
        new_id = await self.database.insert(
            """INSERT INTO chat_messages (chat_id, author, kind, text, sender, time, written_at, earlier_day,
                                          forwarded, fresh, seen_at, place)
               SELECT chat_id, author, kind, text, sender, time, written_at, earlier_day, forwarded, 1, ?, ?
               FROM chat_messages WHERE id = ?""",
            [self._clock.now(), old.position, old.id],
        )
        if keeps_photo:
            await self.database.run("UPDATE photos SET message_id = ? WHERE message_id = ?", [new_id, old.id])
        await self.database.run("DELETE FROM chat_messages WHERE id = ?", [old.id])
        return new_id

    async def changed_since(self, chat_id: int, message_id: int) -> bool:
        """Whether the contact has edited or deleted anything since this message was stored."""
        query = "SELECT 1 FROM chat_messages WHERE chat_id = ? AND id > ? AND place IS NOT NULL"
        return await self.database.one(query, [chat_id, message_id]) is not None

    async def shown(self, chat_id: int, limit: int) -> list[Message]:
        """The chat's last messages as its screen has them, from the top down."""
        rows = await self.database.all(
            """SELECT * FROM (SELECT * FROM chat_messages WHERE chat_id = :chat AND place IS NULL
                              ORDER BY id DESC LIMIT :limit)
               UNION ALL
               SELECT * FROM (SELECT * FROM chat_messages WHERE chat_id = :chat AND place IS NOT NULL
                              ORDER BY place DESC LIMIT :limit)""",
            {"chat": chat_id, "limit": limit},
        )
        return sorted(map(message_from, rows), key=lambda message: message.position)[-limit:]

    async def last_words_since(self, moment: float) -> list[tuple[str, Message]]:
        """The title and last message of each chat that ends in a contact's news of that time or later."""
        rows = await self.database.all(
            """SELECT * FROM chat_messages AS said INDEXED BY contacts_messages_by_time
               WHERE fresh AND author = 'contact' AND coalesce(written_at, seen_at) >= ?
                 AND NOT EXISTS (SELECT 1 FROM chat_messages WHERE chat_id = said.chat_id
                                 AND id > coalesce(said.place, said.id)
                                 AND coalesce(place, id) > coalesce(said.place, said.id))""",
            [moment],
        )
        chats = await self.chats({row["chat_id"] for row in rows})
        return [(chats[row["chat_id"]].title, message_from(row)) for row in rows]

    async def recent(self, chat_id: int, limit: int) -> list[Message]:
        """The chat's last messages, oldest first. One that was edited or deleted is as new as that change."""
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
    typed: dict[str, Any] = {name: bool(row[name]) for name in ("fresh", "edited", "forwarded")}
    typed["author"] = Author(row["author"])
    return Message(**dict(row) | typed)
