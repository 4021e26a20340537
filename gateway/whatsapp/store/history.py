"""Looking things up for the owner: a chat's messages, a search, who wrote lately, and the export."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Sequence
from typing import Any

from agent.store.database import Database
from gateway.whatsapp.model import ChatMessage, ListedChat
from gateway.whatsapp.store.chats import message_from

_SCANNED_AT_ONCE = 40_000
_FOUND_AT_ONCE = 50

# The member of staff who wrote a message, or else who had it sent.
_STAFF = """(SELECT coalesce(written_by, pressed_by) FROM sends JOIN cards ON send_id = sends.id
             WHERE message_id = said.id AND cards.state = 'approved')"""
_SOURCES = {
    "phone": "phone",
    "chat_id": "CAST(chat_id AS TEXT)",
    "chat": "title",
    "at": "coalesce(written_at, seen_at)",
    "shown_time": "coalesce(time, '')",
    "author": "author",
    "sender": f"coalesce(sender, {_STAFF}, '')",
    "kind": "said.kind",
    "detail": "coalesce(detail, '')",
    "quoted": "coalesce(quoted, '')",
    "text": "text",
}
EXPORT_COLUMNS = tuple(_SOURCES)

_EXPORT = f"""
SELECT {", ".join(f"{source} AS {column}" for column, source in _SOURCES.items())}, said.id
FROM chat_messages AS said CROSS JOIN chats ON chats.id = chat_id
WHERE said.id > ? AND coalesce(chat_id = ?, 1) ORDER BY said.id LIMIT ?"""
_EXPORTED_AT_ONCE = 1000


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def before(self, chat_id: int | None, before: int | None, limit: int) -> list[ChatMessage]:
        """Oldest first. If `before` is None, these are the chat's latest messages."""
        condition = "chat_id = ? AND id < coalesce(?, 9e18) ORDER BY id DESC LIMIT ?"
        return (await self._select(condition, chat_id, before, limit))[::-1]

    async def after(self, message: ChatMessage, limit: int) -> list[ChatMessage]:
        return await self._select(
            "chat_id = ? AND id > ? ORDER BY id LIMIT ?", message.chat_id, message.id, limit
        )

    async def staff_authors(self, messages: Sequence[ChatMessage]) -> dict[int, str]:
        """By id, the messages that a member of staff wrote or had sent, each with that person's name."""
        rows = await self._database.all(
            f"SELECT id, {_STAFF} FROM (SELECT value AS id FROM json_each(?)) AS said",
            [json.dumps([each.id for each in messages])],
        )
        return {message_id: name for message_id, name in rows if name}

    async def last_of_each_chat(self) -> list[ChatMessage]:
        """Latest first."""
        return await self._select(
            """id IN (SELECT (SELECT max(id) FROM chat_messages WHERE chat_id = chats.id) FROM chats)
               ORDER BY id DESC"""
        )

    async def containing(self, parts: Sequence[str]) -> AsyncIterator[ChatMessage]:
        """The messages that contain all these folded strings, latest first. One-time codes are not masked.

        It scans the table in slices, so that other tasks can use the database in between. An index for parts
        of words would be a second copy to erase, twice the size of the text, and it would miss a Chinese word
        of two characters.
        """
        has_all = r" AND coalesce(folded, text) LIKE ? ESCAPE '\'" * len(parts)
        patterns = ["%" + re.sub(r"[\\%_]", r"\\\g<0>", part) + "%" for part in parts]
        [[first, last]] = await self._database.all(
            "SELECT (SELECT min(id) FROM chat_messages), (SELECT max(id) FROM chat_messages)"
        )
        while last and last >= first:
            start = last - _SCANNED_AT_ONCE
            condition = f"id > ? AND id <= ?{has_all} ORDER BY id DESC LIMIT {_FOUND_AT_ONCE}"
            found = await self._select(condition, start, last, *patterns)
            for message in found:
                yield message
            last = found[-1].id - 1 if len(found) == _FOUND_AT_ONCE else start
            await asyncio.sleep(0)

    async def newest_id(self) -> int:
        [(newest,)] = await self._database.all("SELECT coalesce(max(id), 0) FROM chat_messages")
        return int(newest)

    async def count_received_after(self, message_id: int) -> tuple[int, int]:
        """How many new messages contacts wrote after this one, and in how many chats."""
        [(messages, chats)] = await self._database.all(
            """SELECT count(*), count(DISTINCT chat_id) FROM chat_messages
               WHERE id > ? AND fresh AND author = 'contact'""",
            [message_id],
        )
        return messages, chats

    async def received_since(self, moment: float) -> list[tuple[int, int, float]]:
        """For each chat whose contact has written: its id, the number of messages, and the latest time."""
        rows = await self._database.all(
            """SELECT chat_id, count(*), max(coalesce(written_at, seen_at))
               FROM chat_messages INDEXED BY contacts_messages_by_time
               WHERE fresh AND author = 'contact' AND coalesce(written_at, seen_at) >= ? GROUP BY chat_id""",
            [moment],
        )
        return [tuple(row) for row in rows]

    async def unread_rows_since(self, moment: float) -> list[tuple[str, ListedChat]]:
        """Rows of the chat list that have a badge, each with its phone."""
        rows = await self._database.all(
            """SELECT phone, title, preview, time, unread, muted, seen_at FROM listed_chats
               WHERE unread AND seen_at >= ?""",
            [moment],
        )
        return [(phone, ListedChat(*columns)) for phone, *columns in rows]

    async def totals(self) -> list[tuple[int, str, int, float]]:
        """Each chat's id, title, number of messages and time of its last message. Latest first."""
        rows = await self._database.all(
            """SELECT said.chat_id, title, total, seen_at
               FROM (SELECT max(id) AS last, count(*) AS total FROM chat_messages GROUP BY chat_id)
               JOIN chat_messages AS said ON said.id = last JOIN chats ON chats.id = said.chat_id
               ORDER BY seen_at DESC, said.chat_id"""
        )
        return [tuple(row) for row in rows]

    async def export(self, chat_id: int | None) -> AsyncIterator[dict[str, Any]]:
        """One chat's messages or everyone's, in the order in which they were read."""
        after = 0
        while rows := await self._database.all(_EXPORT, [after, chat_id, _EXPORTED_AT_ONCE]):
            after = rows[-1]["id"]
            for row in rows:
                yield dict(zip(EXPORT_COLUMNS, row, strict=False))

    async def _select(self, condition: str, *values: object) -> list[ChatMessage]:
        rows = await self._database.all(f"SELECT * FROM chat_messages WHERE {condition}", values)
        return [message_from(row) for row in rows]
