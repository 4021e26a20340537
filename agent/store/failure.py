"""Database failures that are not caused by a statement, such as a full disk or a damaged file."""

import sqlite3
from contextlib import suppress
from pathlib import Path

import aiosqlite

from agent.system.errors import DeskhandError

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_REMEDIES = {
    sqlite3.SQLITE_FULL: "free some space on its disk",
    sqlite3.SQLITE_IOERR: "check that its disk works and has space",
    sqlite3.SQLITE_READONLY: "make it and its folder writable",
    sqlite3.SQLITE_CANTOPEN: "make it and its folder writable",
    sqlite3.SQLITE_BUSY: "close the other program that has it open",
} | dict.fromkeys(_DAMAGE, "stop Deskhand and run `deskhand restore --replace FILE`, or move it away")


class StorageFailure(DeskhandError):
    def __init__(self, path: Path, cause: str, code: int) -> None:
        super().__init__(f"{path} cannot be used ({cause}): {_REMEDIES[code]}")
        self.is_damage = code in _DAMAGE


def storage_failure(path: Path, error: sqlite3.Error) -> StorageFailure | None:
    """The storage failure behind this error, or None if the statement caused it."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # The upper bits only refine it.
    return StorageFailure(path, str(error), code) if code in _REMEDIES else None


async def check_for_damage(connection: aiosqlite.Connection) -> None:
    """Read every page. Raises sqlite3.DatabaseError."""
    with suppress(UnicodeDecodeError):  # SQLite's complaint quotes the damaged bytes.
        [[verdict], *_] = await connection.execute_fetchall("PRAGMA quick_check(1)")
        if verdict == "ok":
            return
    raise damage()


def damage() -> sqlite3.DatabaseError:
    error = sqlite3.DatabaseError("it is damaged")
    error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
    return error
