"""The one SQLite file: statements, transactions and numbered migrations."""

import asyncio
import logging
import re
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import aiosqlite

from agent.store.failure import StorageFailure, check_for_damage, damage, storage_failure
from agent.system.errors import DeskhandError

Row = sqlite3.Row
Parameters = Sequence[Any] | Mapping[str, Any]
Result = TypeVar("Result")

# This is real time even in tests, because a person has to free the space.
RETRY_SECONDS = 0.5
_ROOM_BYTES = 1_000_000
_GIVES_ROWS = re.compile(r"^\s*(PRAGMA|SELECT)|\bRETURNING\b")
_open_databases: dict["Database", asyncio.AbstractEventLoop] = {}

# At the debug level it would write every statement's values, which are people's messages, to the log.
logging.getLogger("aiosqlite").setLevel(logging.INFO)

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

    aiosqlite's thread runs statements in the order given, even if their task is cancelled meanwhile. Each
    trip to that thread costs more than most statements do, so a statement makes only one. Reads and unsynced
    writes are handed over without waiting for each other, so that the thread can run several in one go.
    """

    def __init__(self, connection: aiosqlite.Connection, path: Path) -> None:
        self.failure: StorageFailure | None = None
        """It stays set until `try_again` succeeds."""
        self.failed = asyncio.Event()
        self._path = path
        self._connection = connection
        self._entrance = asyncio.Lock()
        """Keeps the tasks in order, so that a stream of reads cannot keep a transaction waiting."""
        self._lock = asyncio.Lock()
        """Held by `_holder` alone, or by all of the `_sharers` together."""
        self._holder: asyncio.Task[Any] | None = None
        self._sharers: set[asyncio.Task[Any] | None] = set()
        self._is_syncing: bool | None = None

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path) -> AsyncIterator["Database"]:
        """Open the file and bring the core's tables up to date."""
        path.touch(mode=0o600)
        async with aiosqlite.connect(path, isolation_level=None) as connection:
            connection.row_factory = Row
            database = cls(connection, path)
            _open_databases[database] = asyncio.get_running_loop()
            try:
                await database._set_up()
                yield database
            finally:
                del _open_databases[database]

    async def _set_up(self) -> None:
        async with self._exclusive(synced=None):
            try:
                await self._connection.executescript(_SETUP)
            except UnicodeDecodeError:  # SQLite's complaint quotes the damaged bytes.
                raise damage() from None
        await self.migrate("core", Path(__file__).with_name("migrations"))

    async def migrate(self, part: str, folder: Path) -> None:
        """Apply the folder's new NNN_name.sql files for this part. Each runs in one transaction."""
        scripts = {int(script.name.split("_")[0]): script for script in sorted(folder.glob("*.sql"))}
        applied = await self._version_of(part)
        if applied > max(scripts, default=0):
            raise DeskhandError(f"The database's {part} tables come from a newer Deskhand: upgrade this one")
        for version, script in scripts.items():
            if version > applied:
                await self._apply(part, version, script.read_text(encoding="utf-8"))

    async def _version_of(self, part: str) -> int:
        row = await self.one("SELECT version FROM schema_versions WHERE part = ?", [part])
        return int(row["version"]) if row else 0

    async def _apply(self, part: str, version: int, script: str) -> None:
        # A command and the daemon may migrate at once. For the second, this breaks the primary key.
        stop_if_applied = f"""INSERT INTO schema_versions SELECT * FROM schema_versions
                              WHERE part = '{part}' AND version >= {version}"""
        try:
            # executescript commits any open transaction first, so the script has to open its own.
            async with self._exclusive(), self._all_or_nothing():
                await self._connection.executescript(f"BEGIN IMMEDIATE; {stop_if_applied}; {script}")
                await self.run("REPLACE INTO schema_versions VALUES (?, ?)", [part, version])
        except sqlite3.IntegrityError:
            if await self._version_of(part) < version:
                raise

    async def all(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        async with self._shared() if sql.lstrip().startswith("SELECT") else self._exclusive():
            return list(await self._connection.execute_fetchall(sql, parameters))

    async def one(self, sql: str, parameters: Parameters = ()) -> Row | None:
        return next(iter(await self.all(sql, parameters)), None)

    async def insert(self, sql: str, parameters: Parameters = ()) -> int:
        """Run an INSERT and return the new row's id."""
        async with self._exclusive():
            return (await self._connection.execute(sql, parameters)).lastrowid or 0

    async def run(self, sql: str, parameters: Parameters = (), *, synced: bool = True) -> int:
        """Run a statement and return how many rows it changed."""
        async with self._exclusive() if synced else self._shared(writes=True):
            if _GIVES_ROWS.search(sql):
                # Until its last row is read, a statement has not finished and has not committed.
                return len(list(await self._connection.execute_fetchall(sql, parameters)))
            return (await self._connection.execute(sql, parameters)).rowcount

    async def run_many(self, sql: str, rows: Iterable[Parameters], *, synced: bool = True) -> None:
        batch = list(rows)
        if len(batch) == 1:
            await self.run(sql, batch[0], synced=synced)
        elif batch:
            async with self.transaction(synced=synced):
                await self._connection.executemany(sql, batch)

    @asynccontextmanager
    async def transaction(self, *, synced: bool = True) -> AsyncIterator[None]:
        """Make the calling task's statements atomic. An inner transaction joins the outer one, on its terms.

        Every other task waits meanwhile, so await nothing but the database inside.
        """
        if self._holder is asyncio.current_task():
            yield
            return
        async with self._exclusive(synced=None), self._all_or_nothing():
            await self._set_syncing(synced, then="BEGIN IMMEDIATE")
            yield

    async def retry_while_disk_full(self, work: Callable[[], Awaitable[Result]]) -> Result:
        """Run the work, and retry it for as long as the disk is full. The work must be atomic."""
        while self._holder is not asyncio.current_task():
            with suppress(StorageFailure):
                return await work()
            await asyncio.sleep(RETRY_SECONDS)
        return await work()

    async def try_again(self) -> None:
        """Clear the failure if the disk has room again. A damaged database stays failed."""
        if self.failure and not self.failure.is_damage:
            await self.run(f"CREATE TABLE IF NOT EXISTS room_to_work AS SELECT zeroblob({_ROOM_BYTES})")
            await self.run("DROP TABLE room_to_work")
            self.failure = None
            self.failed.clear()

    async def check(self) -> None:
        """Read every page, so that damage is found before any chat is opened."""
        async with self._exclusive(synced=None):
            await check_for_damage(self._connection)

    async def _set_syncing(self, synced: bool, then: str = "") -> None:
        switch = f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'};" * (synced != self._is_syncing)
        if switch or then:
            self._is_syncing = None  # The setting is unknown if the task is cancelled here.
            await self._connection.executescript(switch + then)
            self._is_syncing = synced

    @asynccontextmanager
    async def _all_or_nothing(self) -> AsyncIterator[None]:
        try:
            yield
            await self._connection.commit()
        except BaseException:
            # This is queued before it is awaited, so a second cancellation cannot keep it from running.
            await self._connection.rollback()
            raise

    async def _raise_if_storage_failed(self, error: sqlite3.Error) -> None:
        if not (failure := storage_failure(self._path, error)):
            return
        if self.failure and self.failure.is_damage:
            raise StorageFailure(self._path, "it is damaged", sqlite3.SQLITE_CORRUPT) from error
        self.failure = failure
        self.failed.set()
        if failure.is_damage:
            # Every step on the phone is recorded first, so this also stops chats from being opened.
            with suppress(sqlite3.Error):
                await self._connection.execute("PRAGMA query_only = ON")
        raise failure from error

    @asynccontextmanager
    async def _exclusive(self, synced: bool | None = True) -> AsyncIterator[None]:
        """If `synced` is None, the sync setting is left as it is."""
        task = asyncio.current_task()
        if self._holder is task:
            yield
            return
        async with self._entrance, self._lock:
            self._holder = task
            try:
                if synced is not None:
                    await self._set_syncing(synced)
                yield
            except sqlite3.Error as error:
                await self._raise_if_storage_failed(error)
                raise
            finally:
                self._holder = None

    @asynccontextmanager
    async def _shared(self, writes: bool = False) -> AsyncIterator[None]:
        """For one statement that commits by itself and does not wait for the disk."""
        task = asyncio.current_task()
        if self._holder is task:
            yield
            return
        try:
            async with self._entrance:
                if not self._sharers:
                    await self._lock.acquire()
                self._sharers.add(task)
                if writes:
                    await self._set_syncing(False)
            yield
        except sqlite3.Error as error:
            await self._raise_if_storage_failed(error)
            raise
        finally:
            if self._sharers == {task}:
                self._lock.release()
            self._sharers.discard(task)


async def wait_for_databases() -> bool:
    """Let the work that other tasks have given to a database finish. Say whether there was any.

    A virtual clock needs this: it cannot tell a task that waits for a thread from one that has finished.
    """
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    for database, its_loop in list(_open_databases.items()):
        if its_loop is loop and (database._sharers or database._holder not in (None, task)):
            async with database._entrance, database._lock:
                return True
    return False
