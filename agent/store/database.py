"""The one SQLite file: statements, transactions and numbered migrations."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import aiosqlite

from agent.errors import DeskhandError

Row = sqlite3.Row
Parameters = Sequence[Any] | Mapping[str, Any]

# FULL, because a send that a power cut erased from the record would be made again.
_SETUP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA foreign_keys = ON;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS schema_versions (part TEXT PRIMARY KEY, version INTEGER NOT NULL);
"""


class Database:
    """One connection, shared by all tasks. A statement outside a transaction commits by itself."""

    def __init__(self, connection: aiosqlite.Connection) -> None:
        self._connection = connection
        self._lock = asyncio.Lock()
        self._holder: asyncio.Task[Any] | None = None

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path) -> AsyncIterator["Database"]:
        """Open the file and bring the core's tables up to date."""
        path.touch(mode=0o600)
        async with aiosqlite.connect(path, isolation_level=None) as connection:
            connection.row_factory = Row
            database = cls(connection)
            try:
                await connection.executescript(_SETUP)
            except sqlite3.DatabaseError as error:
                raise DeskhandError(f"{path} cannot be opened: {error}") from error
            await database.migrate("core", Path(__file__).with_name("migrations"))
            yield database

    async def migrate(self, part: str, folder: Path) -> None:
        """Apply the folder's NNN_name.sql files that this part has not had, each whole or not at all."""
        scripts = {int(script.name.split("_")[0]): script for script in sorted(folder.glob("*.sql"))}
        row = await self.one("SELECT version FROM schema_versions WHERE part = ?", [part])
        applied = row["version"] if row else 0
        if applied > max(scripts, default=0):
            raise DeskhandError(f"The database's {part} tables come from a newer Deskhand: upgrade this one")
        for version, script in scripts.items():
            if version > applied:
                await self._apply(part, version, script.read_text(encoding="utf-8"))

    async def _apply(self, part: str, version: int, script: str) -> None:
        # executescript commits any open transaction first, so the script has to open its own.
        async with self._exclusive():
            try:
                await self._connection.executescript(f"BEGIN IMMEDIATE; {script}")
                await self.run("REPLACE INTO schema_versions VALUES (?, ?)", [part, version])
                await self._connection.commit()
            except BaseException:
                await self._connection.rollback()
                raise

    async def all(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        async with self._exclusive():
            return list(await self._connection.execute_fetchall(sql, parameters))

    async def one(self, sql: str, parameters: Parameters = ()) -> Row | None:
        return next(iter(await self.all(sql, parameters)), None)

    async def insert(self, sql: str, parameters: Parameters = ()) -> int:
        """Run an INSERT and return the new row's id."""
        async with self._exclusive():
            row = await self._connection.execute_insert(sql, parameters)
        assert row is not None
        return int(row[0])

    async def run(self, sql: str, parameters: Parameters = ()) -> int:
        """Run a statement and return how many rows it changed."""
        async with self._exclusive():
            return (await self._connection.execute(sql, parameters)).rowcount

    async def run_many(self, sql: str, rows: Iterable[Parameters]) -> None:
        async with self.transaction():
            await self._connection.executemany(sql, rows)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[None]:
        """Make the calling task's statements atomic. An inner transaction joins the outer one.

        Every other task waits meanwhile, so await nothing but the database inside.
        """
        if self._holder is asyncio.current_task():
            yield
            return
        async with self._exclusive():
            try:
                await self._connection.execute("BEGIN IMMEDIATE")
                yield
                await self._connection.commit()
            except BaseException:
                await self._connection.rollback()
                raise

    @asynccontextmanager
    async def _exclusive(self) -> AsyncIterator[None]:
        task = asyncio.current_task()
        if self._holder is task:
            yield
            return
        async with self._lock:
            self._holder = task
            try:
                yield
            finally:
                self._holder = None
