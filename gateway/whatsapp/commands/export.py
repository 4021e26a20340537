"""The stored messages, for the owner to read or to take elsewhere."""

import csv
import json
import re
from collections.abc import AsyncIterator
from datetime import datetime, tzinfo
from typing import TextIO

from gateway.whatsapp.store.history import EXPORT_COLUMNS, History

# A spreadsheet that expects another separator ignores our quotes, and starts a cell after each of these.
_CELL_START = re.compile(r"""((?:^|[,;|\t\r\n])[\s"]*)([-=+@＝＋－＠]?)""")
# Few spreadsheets split at spaces. So after a space, only a real formula is escaped, not a dash or a number.
_FORMULA_AFTER_SPACE = re.compile(r"""( "*)(?==\S|[-+@][^\s(|]*[(|])""")


async def records(history: History, chat_id: int | None, zone: tzinfo) -> AsyncIterator[dict[str, str]]:
    async for record in history.export(chat_id):
        record["at"] = datetime.fromtimestamp(record["at"], zone).isoformat(timespec="seconds")
        yield record


async def write_jsonl(messages: AsyncIterator[dict[str, str]], file: TextIO) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    async for record in messages:
        file.write(encode(record) + "\n")


async def write_csv(messages: AsyncIterator[dict[str, str]], file: TextIO) -> None:
    # Excel takes a file for UTF-8 only by its byte order mark.
    file.write("\ufeff")
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(EXPORT_COLUMNS)
    async for record in messages:
        writer.writerow(map(_as_text, record.values()))


def _as_text(cell: str) -> str:
    """Put ' before whatever a spreadsheet could take for the start of a formula."""
    cell = _CELL_START.sub(lambda found: f"{found[1]}'{found[2]}" if found[2] else found[0], cell)
    return _FORMULA_AFTER_SPACE.sub(r"\1'", cell)
