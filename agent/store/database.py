"""The one SQLite file: statements, transactions and numbered migrations."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import aiosqlite

from agent.errors import DeskhandError
from agent.store.failure import StorageFailure, storage_failure

Row = sqlite3.Row
Parameters = Sequence[Any] | Mapping[str, Any]
Result = TypeVar("Result")

# In real time, whatever the clock: a person is freeing space.
RETRY_SECONDS = 0.5
_ROOM_BYTES = 1_000_000

_SETUP = """
PRAGMA journal_mode = WAL;
PRAGMA foreign_keys = ON;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS schema_versions (part TEXT PRIMARY KEY, version INTEGER NOT NULL);
"""


class Database:
    """One connection, shared by all tasks. A statement outside a transaction commits by itself.

    A commit waits for the disk, because a send that a power cut erased from the record would be made again.
    With `synced=False` it outlives a crash of the process, and reaches the disk with the next one that waits.
    """

    def __init__(self, connection: aiosqlite.Connection, path: Path) -> None:
        self.failure: StorageFailure | None = None
        """Stands until `try_again` succeeds."""
        self.failed = asyncio.Event()
        self._path = path
        self._connection = connection
        self._lock = asyncio.Lock()
        self._holder: asyncio.Task[Any] | None = None
        self._is_syncing: bool | None = None

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path) -> AsyncIterator["Database"]:
        """Open the file and bring the core's tables up to date."""
        path.touch(mode=0o600)
        async with aiosqlite.connect(path, isolation_level=None) as connection:
            connection.row_factory = Row
            database = cls(connection, path)
            async with database._exclusive(synced=None):
                await connection.executescript(_SETUP)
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
        async with self._exclusive(synced=None if sql.lstrip().startswith("SELECT") else True):
            return list(await self._connection.execute_fetchall(sql, parameters))

    async def one(self, sql: str, parameters: Parameters = ()) -> Row | None:
        return next(iter(await self.all(sql, parameters)), None)

    async def insert(self, sql: str, parameters: Parameters = ()) -> int:
        """Run an INSERT and return the new row's id."""
        async with self._exclusive():
            row = await self._connection.execute_insert(sql, parameters)
        assert row is not None
        return int(row[0])

    async def run(self, sql: str, parameters: Parameters = (), *, synced: bool = True) -> int:
        """Run a statement and return how many rows it changed."""
        async with self._exclusive(synced):
            return (await self._connection.execute(sql, parameters)).rowcount

    async def run_many(self, sql: str, rows: Iterable[Parameters], *, synced: bool = True) -> None:
        async with self.transaction(synced=synced):
            await self._connection.executemany(sql, rows)

    @asynccontextmanager
    async def transaction(self, *, synced: bool = True) -> AsyncIterator[None]:
        """Make the calling task's statements atomic. An inner transaction joins the outer one, on its terms.

        Every other task waits meanwhile, so await nothing but the database inside.
        """
        if self._holder is asyncio.current_task():
            yield
            return
        async with self._exclusive(synced):
            try:
                await self._connection.execute("BEGIN IMMEDIATE")
                yield
                await self._connection.commit()
            except BaseException:
                await self._connection.rollback()
                raise

    async def patiently(self, work: Callable[[], Awaitable[Result]]) -> Result:
        """Record what has already happened, however long the disk is full. The work must be atomic."""
        while self._holder is not asyncio.current_task():
            with suppress(StorageFailure):
                return await work()
            await asyncio.sleep(RETRY_SECONDS)
        return await work()

    async def try_again(self) -> None:
        """End the failure if there is room to work in. Damage does not mend."""
        if self.failure and not self.failure.is_damage:
            await self.run(f"CREATE TABLE IF NOT EXISTS room_to_work AS SELECT zeroblob({_ROOM_BYTES})")
            await self.run("DROP TABLE room_to_work")
            self.failure = None
            self.failed.clear()

    async def check(self) -> None:
        """Read every page, so that damage shows before a chat has been opened on the strength of it."""
        [[verdict]] = await self.all("SELECT * FROM pragma_quick_check LIMIT 1")
        if verdict != "ok":
            raise StorageFailure(self._path, "it is damaged", sqlite3.SQLITE_CORRUPT)

    async def _fail(self, failure: StorageFailure) -> StorageFailure:
        if self.failure and self.failure.is_damage:
            return StorageFailure(self._path, "it is damaged", sqlite3.SQLITE_CORRUPT)
        self.failure = failure
        self.failed.set()
        if failure.is_damage:
            # Every step on the phone is recorded first, so this also stops chats from being opened.
            with suppress(sqlite3.Error):
                await self._connection.execute("PRAGMA query_only = ON")
        return failure

    @asynccontextmanager
    async def _exclusive(self, synced: bool | None = True) -> AsyncIterator[None]:
        """None is for a read, which leaves the syncing as it is."""
        task = asyncio.current_task()
        if self._holder is task:
            yield
            return
        async with self._lock:
            self._holder = task
            try:
                if synced is not None and synced != self._is_syncing:
                    self._is_syncing = None  # Unknown, should the task be cancelled here.
                    await self._connection.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
                    self._is_syncing = synced
                yield
            except sqlite3.Error as error:
                if not (failure := storage_failure(self._path, error)):
                    raise
                raise await self._fail(failure) from error
            finally:
                self._holder = None
