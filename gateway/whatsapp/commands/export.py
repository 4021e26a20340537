"""The stored messages, for the owner to read or to take elsewhere."""

import csv
import json
import re
from collections.abc import AsyncIterator
from datetime import datetime
from typing import TextIO

from gateway.whatsapp.store.store import WhatsAppStore

_SOURCES = {
    "phone": "phone",
    "chat_id": "CAST(chat_id AS TEXT)",
    "chat": "title",
    "at": "coalesce(written_at, seen_at)",
    "shown_time": "coalesce(time, '')",
    "author": "author",
    "sender": "coalesce(sender, '')",
    "kind": "said.kind",
    "detail": "coalesce(detail, '')",
    "quoted": "coalesce(quoted, '')",
    "text": "text",
}
COLUMNS = tuple(_SOURCES)

_READ = f"""
SELECT {", ".join(f"{source} AS {column}" for column, source in _SOURCES.items())}, said.id
FROM chat_messages AS said CROSS JOIN chats ON chats.id = chat_id
WHERE said.id > ? AND coalesce(chat_id = ?, 1) ORDER BY said.id LIMIT ?"""
_READ_AT_ONCE = 1000
# A spreadsheet that expects another separator ignores our quotes, and starts a cell after each of these.
_CELL_START = re.compile(r"""((?:^|[,;|\t\r\n])[\s"]*)([-=+@＝＋－＠]?)""")
# Few split at spaces, so there only a word that could do something counts, and not a dash or a number.
_FORMULA_AFTER_SPACE = re.compile(r"""( "*)(?==\S|[-+@][^\s(|]*[(|])""")


async def records(store: WhatsAppStore, chat_id: int | None) -> AsyncIterator[dict[str, str]]:
    """One chat's messages or everyone's, in the order that they were read."""
    after, zone = 0, store.config().user.zone
    while rows := await store.database.all(_READ, [after, chat_id, _READ_AT_ONCE]):
        after = rows[-1]["id"]
        for row in rows:
            record = dict(zip(COLUMNS, row, strict=False))
            record["at"] = datetime.fromtimestamp(row["at"], zone).isoformat(timespec="seconds")
            yield record


async def write_jsonl(messages: AsyncIterator[dict[str, str]], file: TextIO) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    async for record in messages:
        file.write(encode(record) + "\n")


async def write_csv(messages: AsyncIterator[dict[str, str]], file: TextIO) -> None:
    # Excel takes a file for UTF-8 only by its byte order mark.
    file.write("\ufeff")
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    async for record in messages:
        writer.writerow(map(_inert, record.values()))


def _inert(cell: str) -> str:
    """Put ' before whatever a spreadsheet could take for the start of a formula."""
    cell = _CELL_START.sub(lambda found: f"{found[1]}'{found[2]}" if found[2] else found[0], cell)
    return _FORMULA_AFTER_SPACE.sub(r"\1'", cell)
