"""Android's index of files: the broadcast that adds one, and `content query`, which finds it."""

import posixpath
import re

from gateway.simulator.android.program import Shell, lines
from gateway.simulator.faults import Unsupported

FILES_URI = "content://media/external/file"
SCAN_ACTION = "android.intent.action.MEDIA_SCANNER_SCAN_FILE"


def scan(shell: Shell, uri: str) -> str:
    shell.phone.storage.scan(uri.removeprefix("file://"))
    return lines(
        f"Broadcasting: Intent {{ act={SCAN_ACTION} dat={uri} flg=0x400000 }}",
        "Broadcast completed: result=0",
    )


def content(shell: Shell, args: list[str]) -> str:
    match args:
        case ["query", "--uri", uri, "--projection", "_id", "--where", where] if uri == FILES_URI:
            if not (wanted := re.fullmatch(r"_display_name='([^']*)'", where)):
                raise Unsupported(f"content query: {where}")
        case _:
            raise Unsupported(f"content {' '.join(args)}")
    faults, indexed = shell.phone.faults, shell.phone.storage.indexed
    found = [number for number, path in indexed.items() if posixpath.basename(path) == wanted[1]]
    if faults.unindexed_queries:
        faults.unindexed_queries, found = faults.unindexed_queries - 1, []
    rows = [f"Row: {place} _id={number}" for place, number in enumerate(found)]
    return lines(*rows or ["No result found."])
