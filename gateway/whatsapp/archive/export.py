"""The stored messages, for the owner to read or to take elsewhere."""

import csv
import json
from collections.abc import AsyncIterator
from typing import TextIO

from gateway.whatsapp.books.books import Books
from gateway.whatsapp.deciding import ages
from gateway.whatsapp.ledger import message_from
from gateway.whatsapp.records import Chat

COLUMNS = (
    "phone",
    "chat_id",
    "chat",
    "at",
    "shown_time",
    "author",
    "sender",
    "kind",
    "detail",
    "quoted",
    "text",
)

_READ_AT_ONCE = 1000


async def records(books: Books, chat_id: int | None) -> AsyncIterator[dict[str, str]]:
    """One chat's messages or everyone's, in the order that they were read."""
    after, chats = 0, dict[int, Chat]()
    while rows := await books.database.all(
        "SELECT * FROM chat_messages WHERE id > ? AND coalesce(chat_id = ?, 1) ORDER BY id LIMIT ?",
        [after, chat_id, _READ_AT_ONCE],
    ):
        after = rows[-1]["id"]
        for unseen in {row["chat_id"] for row in rows} - chats.keys():
            chats[unseen] = await books.ledger.chat(unseen)
        for message in map(message_from, rows):
            chat = chats[message.chat_id]
            at = books.local_time(ages.written_at(message)).isoformat(timespec="seconds")
            about = (chat.phone, chat.id, chat.title, at, message.time, message.author, message.sender)
            values = (*about, message.kind, message.detail, message.quoted, message.text)
            yield {column: str(value or "") for column, value in zip(COLUMNS, values, strict=True)}


async def write_jsonl(messages: AsyncIterator[dict[str, str]], file: TextIO) -> None:
    async for record in messages:
        file.write(json.dumps(record, ensure_ascii=False) + "\n")


async def write_csv(messages: AsyncIterator[dict[str, str]], file: TextIO) -> None:
    # Excel takes a file for UTF-8 only by its byte order mark.
    file.write("\ufeff")
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    async for record in messages:
        writer.writerow(map(_inert, record.values()))


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@＝＋－＠")) else cell
