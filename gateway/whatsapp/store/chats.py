"""Chats, their messages, and the messages' photos and transcripts."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from agent.store.database import Database, Row
from agent.system.clock import Clock
from gateway.whatsapp.comparing import searchable
from gateway.whatsapp.model import Author, Chat, ChatKind, ChatMessage, ListedChat

MIGRATIONS = Path(__file__).with_name("migrations")

_MESSAGE_COLUMNS = [each.name for each in fields(ChatMessage)]


class Chats:
    def __init__(self, database: Database, clock: Clock) -> None:
        self.database = database
        self._clock = clock

    async def meet(self, phone: str) -> bool:
        """Note that the phone has answered. Return whether that was the first time."""
        query = "INSERT OR IGNORE INTO phones (name, met_at) VALUES (?, ?)"
        return bool(await self.database.run(query, [phone, self._clock.now()]))

    async def met_at(self, phone: str) -> float | None:
        """When this phone first answered."""
        row = await self.database.one("SELECT met_at FROM phones WHERE name = ?", [phone])
        return row["met_at"] if row else None

    async def listed(self, phone: str) -> list[ListedChat]:
        """The rows of the chat list, as the last scan saw them."""
        rows = await self.database.all(
            "SELECT title, preview, time, unread, muted, seen_at FROM listed_chats WHERE phone = ?", [phone]
        )
        return [ListedChat(*row) for row in rows]

    async def chat(self, chat_id: int) -> Chat:
        return (await self._select("id = ?", chat_id))[0]

    async def find(self, chat_id: int) -> Chat | None:
        """None if there is no such chat, or it has been forgotten."""
        return next(iter(await self._select("id = ?", chat_id)), None)

    async def all(self) -> list[Chat]:
        return await self._select("1")

    async def by_id(self, ids: set[int]) -> dict[int, Chat]:
        found = await self._select("id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))
        return {chat.id: chat for chat in found}

    async def chats_titled(self, phone: str, title: str) -> list[Chat]:
        return await self._select("phone = ? AND title = ?", phone, title)

    async def chat_with_jid(self, phone: str, jid: str) -> Chat | None:
        return next(iter(await self._select("phone = ? AND jid = ?", phone, jid)), None)

    async def blank_chat(self, phone: str, title: str) -> Chat | None:
        """An empty record with this title. Any chat with the title may take it over."""
        blank = await self._select(
            """phone = ? AND title = ? AND jid IS NULL AND decided_through = 0
               AND NOT EXISTS (SELECT 1 FROM chat_messages WHERE chat_id = chats.id)
               AND NOT EXISTS (SELECT 1 FROM sends
                               WHERE chat_id = chats.id AND (step != 'done' OR state = 'unknown'))""",
            phone,
            title,
        )
        return next(iter(blank), None)

    async def undecided_chats(self, phone: str) -> list[Chat]:
        return await self._select(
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

    async def merge(self, old_id: int, into_id: int) -> None:
        """Move all that refers to one record to another, and delete it. The caller moves its rule."""
        tables = await self.database.all(
            """SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'chat_rules' AND EXISTS (
               SELECT 1 FROM pragma_foreign_key_list(name) WHERE "table" = 'chats' AND "from" = 'chat_id')"""
        )
        for (table,) in tables:
            query = f"UPDATE OR REPLACE {table} SET chat_id = ? WHERE chat_id = ?"
            await self.database.run(query, [into_id, old_id])
        await self.database.run("INSERT INTO merged_chats VALUES (?, ?)", [old_id, into_id])
        await self.database.run("DELETE FROM chats WHERE id = ?", [old_id])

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
        message_id: int | None = None,
    ) -> int:
        rest = [time, self._clock.now(), written_at, earlier_day, edited, forwarded, message_id]
        return await self.database.insert(
            """INSERT INTO chat_messages
               (chat_id, author, kind, text, detail, folded, sender, quoted, fresh,
                time, seen_at, written_at, earlier_day, edited, forwarded, id)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            [chat_id, author, kind, text, detail, searchable(text, detail), sender, quoted, fresh, *rest],
        )

    async def revise(self, old: ChatMessage, kind: str, text: str) -> None:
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

    async def _renumber(self, old: ChatMessage, *, keeps_photo: bool) -> int:
        new_id = await self.database.insert(
            """INSERT INTO chat_messages (chat_id, author, kind, text, sender, time, written_at, earlier_day,
                                          forwarded, fresh, seen_at, place, unseen)
               SELECT chat_id, author, kind, text, sender, time, written_at, earlier_day, forwarded, 1, ?, ?,
                      unseen
               FROM chat_messages WHERE id = ?""",
            [self._clock.now(), old.position, old.id],
        )
        if keeps_photo:
            await self.database.run("UPDATE photos SET message_id = ? WHERE message_id = ?", [new_id, old.id])
        await self.database.run("DELETE FROM chat_messages WHERE id = ?", [old.id])
        return new_id

    async def add_photo(self, message_id: int, jpeg: bytes) -> None:
        await self.database.run("INSERT INTO photos VALUES (?, ?)", [message_id, jpeg])

    async def changed_since(self, chat_id: int, message_id: int) -> bool:
        """Whether the contact has edited or deleted anything since this message was stored."""
        query = "SELECT 1 FROM chat_messages WHERE chat_id = ? AND id > ? AND place IS NOT NULL"
        return await self.database.one(query, [chat_id, message_id]) is not None

    async def shown(self, chat_id: int, limit: int) -> list[ChatMessage]:
        """The chat's last messages as its screen has them, from the top down."""
        rows = await self.database.all(
            """SELECT * FROM (SELECT * FROM chat_messages WHERE chat_id = :chat AND place IS NULL
                              AND NOT unseen ORDER BY id DESC LIMIT :limit)
               UNION ALL
               SELECT * FROM (SELECT * FROM chat_messages WHERE chat_id = :chat AND place IS NOT NULL
                              AND NOT unseen ORDER BY place DESC LIMIT :limit)""",
            {"chat": chat_id, "limit": limit},
        )
        return sorted(map(message_from, rows), key=lambda each: (each.position, each.id))[-limit:]

    async def last_words_since(self, moment: float) -> list[tuple[str, ChatMessage]]:
        """The title and last message of each chat whose contact wrote last, at that time or later."""
        rows = await self.database.all(
            """SELECT * FROM chat_messages AS said INDEXED BY contacts_messages_by_time
               WHERE fresh AND author = 'contact' AND coalesce(written_at, seen_at) >= ?
                 AND NOT EXISTS (SELECT 1 FROM chat_messages WHERE chat_id = said.chat_id
                                 AND id > coalesce(said.place, said.id)
                                 AND coalesce(place, id) > coalesce(said.place, said.id))""",
            [moment],
        )
        chats = await self.by_id({row["chat_id"] for row in rows})
        return [(chats[row["chat_id"]].title, message_from(row)) for row in rows]

    async def last_written_since(self, phone: str, moment: float) -> list[tuple[str, ChatMessage]]:
        """For each chat, its title and the last new message of its contact, if that came since."""
        rows = await self.database.all(
            """SELECT said.*, title, max(coalesce(place, said.id))
               FROM chat_messages AS said INDEXED BY contacts_messages_by_time
               JOIN chats ON chats.id = chat_id
               WHERE fresh AND author = 'contact' AND coalesce(written_at, seen_at) >= ? AND phone = ?
               GROUP BY chat_id""",
            [moment, phone],
        )
        return [(row["title"], message_from(row)) for row in rows]

    async def recent(self, chat_id: int, limit: int) -> list[ChatMessage]:
        """The chat's last messages, oldest first. An edit or a deletion makes a message the newest."""
        rows = await self.database.all(
            "SELECT * FROM chat_messages WHERE chat_id = ? ORDER BY id DESC LIMIT ?", [chat_id, limit]
        )
        return [message_from(row) for row in reversed(rows)]

    async def undecided(self, chat_id: int) -> list[ChatMessage]:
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

    async def _select(self, condition: str, *values: object) -> list[Chat]:
        rows = await self.database.all(f"SELECT * FROM chats WHERE {condition} ORDER BY id", values)
        return [_chat_from(row) for row in rows]


def _chat_from(row: Row) -> Chat:
    typed: dict[str, Any] = {name: bool(row[name]) for name in ("read_only", "uninvited")}
    typed["kind"] = ChatKind(row["kind"])
    return Chat(**dict(row) | typed)


def message_from(row: Row) -> ChatMessage:
    typed: dict[str, Any] = {name: bool(row[name]) for name in ("fresh", "edited", "forwarded")}
    typed["author"] = Author(row["author"])
    return ChatMessage(**{name: row[name] for name in _MESSAGE_COLUMNS} | typed)


@dataclass(frozen=True)
class DueMedia:
    """A photo or a transcript that waits to be sent to the owner."""

    title: str
    message: ChatMessage
    jpeg: bytes = b""
    outcome: str = ""
    """How the transcription ended."""
    words: str = ""
    """The transcript, or the error."""


class ChatMedia:
    """Photos and transcripts. They are kept only until the owner has been sent them."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def due_photos(self, phone: str) -> list[DueMedia]:
        return await self._due(phone, "photos", ("jpeg",))

    async def due_transcripts(self, phone: str) -> list[DueMedia]:
        return await self._due(phone, "voice_notes", ("words", "outcome"))

    async def mark_sent(self, attachments: Sequence[DueMedia]) -> None:
        if ids := [(each.message.id,) for each in attachments]:
            await self._database.run_many("DELETE FROM photos WHERE message_id = ?", ids)
            await self._database.run_many("UPDATE voice_notes SET words = NULL WHERE message_id = ?", ids)

    async def add_transcript(self, message: ChatMessage, outcome: str, words: str | None) -> bool:
        """Return False if the chat has been forgotten meanwhile."""
        query = "INSERT INTO voice_notes SELECT id, ?, ? FROM chat_messages WHERE id = ?"
        return bool(await self._database.run(query, [outcome, words, message.id]))

    async def photos(self, message_ids: Sequence[int]) -> dict[int, bytes]:
        return await self._by_message("jpeg", "photos", message_ids)

    async def transcripts(self, message_ids: Sequence[int]) -> dict[int, str | None]:
        """For the notes that have been dealt with: "" if it failed, None if the owner has had its words."""
        return await self._by_message("iif(outcome = 'heard', words, '')", "voice_notes", message_ids)

    async def _by_message(self, column: str, table: str, message_ids: Sequence[int]) -> dict[int, Any]:
        query = f"""SELECT message_id, {column} FROM {table}
                    WHERE message_id IN (SELECT value FROM json_each(?)) ORDER BY message_id"""
        rows = await self._database.all(query, [json.dumps(message_ids)]) if message_ids else []
        return {row[0]: row[1] for row in rows}

    async def voice_notes(self, phone: str, since: float) -> list[ChatMessage]:
        return await self._voice_notes(phone, since, "1")

    async def untranscribed(self, phone: str, since: float) -> list[ChatMessage]:
        """Contacts' new voice notes outside groups."""
        condition = """fresh AND author = 'contact' AND c.kind != 'group'
            AND NOT EXISTS (SELECT 1 FROM voice_notes WHERE message_id = m.id)"""
        return await self._voice_notes(phone, since, condition)

    async def transcribed(self, phone: str, since: float) -> list[ChatMessage]:
        condition = "(SELECT outcome FROM voice_notes WHERE message_id = m.id) IN ('heard', 'silent')"
        return await self._voice_notes(phone, since, condition)

    async def _voice_notes(self, phone: str, since: float, condition: str) -> list[ChatMessage]:
        rows = await self._database.all(
            f"""SELECT m.* FROM chat_messages m JOIN chats c ON c.id = chat_id
                WHERE m.kind = 'voice' AND phone = ? AND seen_at > ? AND {condition}
                ORDER BY seen_at, m.id""",
            [phone, since],
        )
        return [message_from(row) for row in rows]

    async def _due(self, phone: str, table: str, columns: tuple[str, ...]) -> list[DueMedia]:
        """An attachment is due once its message has been in a digest or on a card."""
        rows = await self._database.all(
            f"""SELECT m.*, title, {", ".join(columns)} FROM {table}
                CROSS JOIN chat_messages m ON m.id = message_id CROSS JOIN chats c ON c.id = chat_id
                WHERE {columns[0]} IS NOT NULL AND phone = ? AND EXISTS (
                    SELECT 1 FROM decisions d WHERE d.chat_id = m.chat_id
                    AND m.id BETWEEN first_message AND last_message
                    AND (reported_at IS NOT NULL OR action = 'card'))
                ORDER BY message_id""",
            [phone],
        )
        return [
            DueMedia(row["title"], message_from(row), **{name: row[name] for name in columns}) for row in rows
        ]
