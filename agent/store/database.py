"""The one SQLite file: statements, transactions and numbered migrations."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from agent.errors import DeskhandError
from agent.store.connection import Connection, Result, Work
from agent.store.failure import StorageFailure, check_for_damage, damage, storage_failure

Row = sqlite3.Row
Parameters = Sequence[Any] | Mapping[str, Any]

# In real time, whatever the clock: a person is freeing space.
RETRY_SECONDS = 0.5
_ROOM_BYTES = 1_000_000
# A DELETE may cascade, and has to overwrite what it removes.
_QUICK_WRITES = ("INSERT", "REPLACE", "UPDATE")
_QUICK_BATCH_ROWS = 20
_USES_BETWEEN_PAUSES = 20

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

    def __init__(self, connection: Connection, path: Path) -> None:
        self.failure: StorageFailure | None = None
        """Stands until `try_again` succeeds."""
        self.failed = asyncio.Event()
        self._path = path
        self._connection = connection
        self._lock = asyncio.Lock()
        self._holder: asyncio.Task[Any] | None = None
        self._is_syncing: bool | None = None
        self._uses = count(1)

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path) -> AsyncIterator["Database"]:
        """Open the file and bring the core's tables up to date."""
        path.touch(mode=0o600)
        connection = Connection(path)
        try:
            database = cls(connection, path)
            async with database._exclusive(synced=None):
                try:
                    await connection.slow(lambda sqlite: sqlite.executescript(_SETUP))
                except UnicodeDecodeError:  # SQLite's complaint quotes the damaged bytes.
                    raise damage() from None
            await database.migrate("core", Path(__file__).with_name("migrations"))
            yield database
        finally:
            await connection.close()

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
        async with self._exclusive(), self._all_or_nothing():
            await self._connection.slow(lambda sqlite: sqlite.executescript(f"BEGIN IMMEDIATE; {script}"))
            await self.run("REPLACE INTO schema_versions VALUES (?, ?)", [part, version])

    async def all(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        def fetch(sqlite: sqlite3.Connection) -> list[Row]:
            return sqlite.execute(sql, parameters).fetchall()

        if not sql.lstrip().startswith("SELECT"):
            return await self._write(sql, fetch)
        async with self._exclusive(synced=None):
            return await self._connection.read(fetch)

    async def one(self, sql: str, parameters: Parameters = ()) -> Row | None:
        return next(iter(await self.all(sql, parameters)), None)

    async def insert(self, sql: str, parameters: Parameters = ()) -> int:
        """Run an INSERT and return the new row's id."""
        return await self._write(sql, lambda sqlite: sqlite.execute(sql, parameters).lastrowid or 0)

    async def run(self, sql: str, parameters: Parameters = (), *, synced: bool = True) -> int:
        """Run a statement and return how many rows it changed."""
        return await self._write(sql, lambda sqlite: sqlite.execute(sql, parameters).rowcount, synced)

    async def run_many(self, sql: str, rows: Iterable[Parameters], *, synced: bool = True) -> None:
        batch = list(rows)
        async with self.transaction(synced=synced):
            await self._write(sql, lambda sqlite: sqlite.executemany(sql, batch).rowcount, rows=len(batch))

    @asynccontextmanager
    async def transaction(self, *, synced: bool = True) -> AsyncIterator[None]:
        """Make the calling task's statements atomic. An inner transaction joins the outer one, on its terms.

        Every other task waits meanwhile, so await nothing but the database inside.
        """
        if self._holder is asyncio.current_task():
            yield
            return
        async with self._exclusive(synced), self._all_or_nothing():
            await self._command("BEGIN IMMEDIATE")
            yield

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
        async with self._exclusive(synced=None):
            await self._connection.slow(check_for_damage)

    async def _write(self, sql: str, work: Work[Result], synced: bool = True, rows: int = 1) -> Result:
        waits_for_disk = synced and self._holder is not asyncio.current_task()
        is_quick = sql.lstrip().startswith(_QUICK_WRITES) and rows <= _QUICK_BATCH_ROWS and not waits_for_disk
        async with self._exclusive(synced):
            return await (self._connection.quick(work) if is_quick else self._connection.slow(work))

    async def _command(self, sql: str) -> None:
        await self._connection.quick(lambda sqlite: sqlite.execute(sql).close())

    @asynccontextmanager
    async def _all_or_nothing(self) -> AsyncIterator[None]:
        try:
            yield
            await (self._connection.slow if self._is_syncing else self._connection.quick)(
                sqlite3.Connection.commit
            )
        except BaseException:
            await self._connection.quick(sqlite3.Connection.rollback)
            raise

    async def _fail(self, failure: StorageFailure) -> StorageFailure:
        if self.failure and self.failure.is_damage:
            return StorageFailure(self._path, "it is damaged", sqlite3.SQLITE_CORRUPT)
        self.failure = failure
        self.failed.set()
        if failure.is_damage:
            # Every step on the phone is recorded first, so this also stops chats from being opened.
            with suppress(sqlite3.Error):
                await self._command("PRAGMA query_only = ON")
        return failure

    @asynccontextmanager
    async def _exclusive(self, synced: bool | None = True) -> AsyncIterator[None]:
        """None is for a read, which leaves the syncing as it is."""
        task = asyncio.current_task()
        if self._holder is task:
            yield
            return
        # Quick statements never give way, so a long run of them would hold up an alert.
        if next(self._uses) % _USES_BETWEEN_PAUSES == 0:
            await asyncio.sleep(0)
        async with self._lock:
            self._holder = task
            try:
                if synced is not None and synced != self._is_syncing:
                    self._is_syncing = None  # Unknown, should the task be cancelled here.
                    await self._command(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
                    self._is_syncing = synced
                yield
            except sqlite3.Error as error:
                if not (failure := storage_failure(self._path, error)):
                    raise
                raise await self._fail(failure) from error
            finally:
                self._holder = None
