"""Looking up stored messages: by their place in a chat, or by what they say."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence

from agent.store.database import Database
from gateway.whatsapp.model import ChatMessage
from gateway.whatsapp.store.chats import message_from

_SCANNED_AT_ONCE = 40_000
_FOUND_AT_ONCE = 50


async def messages_before(
    database: Database, chat_id: int | None, before: int | None, limit: int
) -> list[ChatMessage]:
    """Oldest first. With no `before`, the chat's latest."""
    found = await _select(
        database, "chat_id = ? AND id < coalesce(?, 9e18) ORDER BY id DESC LIMIT ?", chat_id, before, limit
    )
    return found[::-1]


async def messages_after(database: Database, message: ChatMessage, limit: int) -> list[ChatMessage]:
    return await _select(
        database, "chat_id = ? AND id > ? ORDER BY id LIMIT ?", message.chat_id, message.id, limit
    )


async def last_of_each_chat(database: Database) -> list[ChatMessage]:
    """Latest first."""
    return await _select(
        database,
        """id IN (SELECT (SELECT max(id) FROM chat_messages WHERE chat_id = chats.id) FROM chats)
           ORDER BY id DESC""",
    )


async def messages_holding(database: Database, parts: Sequence[str]) -> AsyncIterator[ChatMessage]:
    """Those that hold each of these folded strings, latest first, with one-time codes still in them.

    It scans, a slice at a time so that others get at the database. An index that finds parts of words would
    be a second copy to erase, twice the size of the text, and would miss a Chinese word of two characters.
    """
    holds_all = r" AND coalesce(folded, text) LIKE ? ESCAPE '\'" * len(parts)
    patterns = ["%" + re.sub(r"[\\%_]", r"\\\g<0>", part) + "%" for part in parts]
    [[first, last]] = await database.all(
        "SELECT (SELECT min(id) FROM chat_messages), (SELECT max(id) FROM chat_messages)"
    )
    while last and last >= first:
        start = last - _SCANNED_AT_ONCE
        condition = f"id > ? AND id <= ?{holds_all} ORDER BY id DESC LIMIT {_FOUND_AT_ONCE}"
        found = await _select(database, condition, start, last, *patterns)
        for message in found:
            yield message
        last = found[-1].id - 1 if len(found) == _FOUND_AT_ONCE else start
        await asyncio.sleep(0)


async def _select(database: Database, condition: str, *values: object) -> list[ChatMessage]:
    rows = await database.all(f"SELECT * FROM chat_messages WHERE {condition}", values)
    return [message_from(row) for row in rows]
