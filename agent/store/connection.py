"""Where a statement runs: on the event loop if it is quick, as most are, and otherwise in a thread.

Handing a statement to a thread takes several times as long as running it, and a turn makes a dozen.
"""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar

Result = TypeVar("Result")
Work = Callable[[sqlite3.Connection], Result]

_READ_SECONDS = 0.001
_INSTRUCTIONS_BETWEEN_CHECKS = 1000
_WAIT_FOR_OTHER_PROGRAMS_MS = 5000


class Connection:
    """Work is done in the order given, even if the task that gave it is cancelled meanwhile."""

    def __init__(self, path: Path) -> None:
        self.sqlite = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        self.sqlite.row_factory = sqlite3.Row
        self._thread = ThreadPoolExecutor(1, "database")
        self._latest: Future[Any] | None = None

    async def read(self, work: Work[Result]) -> Result:
        """Starts again in the thread if it takes long. Interrupting a write would undo its transaction."""
        deadline, is_overdue = perf_counter() + _READ_SECONDS, False

        def check() -> bool:
            nonlocal is_overdue
            is_overdue = perf_counter() > deadline
            return is_overdue

        if self._is_free:
            self.sqlite.set_progress_handler(check, _INSTRUCTIONS_BETWEEN_CHECKS)
            try:
                result = work(self.sqlite)
                if not is_overdue:
                    return result
            except sqlite3.Error as error:
                # Any other may have undone the open transaction, which a second try would hide.
                if not (is_overdue or _is_busy(error)):
                    raise
            finally:
                self.sqlite.set_progress_handler(None, 0)
        return await self.slow(work)

    async def quick(self, work: Work[Result]) -> Result:
        if self._is_free:
            try:
                return work(self.sqlite)
            except sqlite3.OperationalError as error:
                if not _is_busy(error):
                    raise
        return await self.slow(work)

    async def slow(self, work: Work[Result]) -> Result:
        return await self._in_thread(lambda: self._waiting_for_others(work))

    async def close(self) -> None:
        try:
            await self._in_thread(self.sqlite.close)
        finally:
            self._thread.shutdown(wait=False)

    @property
    def _is_free(self) -> bool:
        return self._latest is None or self._latest.done()

    async def _in_thread(self, call: Callable[[], Result]) -> Result:
        self._latest = running = self._thread.submit(call)
        return await asyncio.shield(asyncio.wrap_future(running))

    def _waiting_for_others(self, work: Work[Result]) -> Result:
        self.sqlite.execute(f"PRAGMA busy_timeout = {_WAIT_FOR_OTHER_PROGRAMS_MS}")
        try:
            return work(self.sqlite)
        finally:
            self.sqlite.execute("PRAGMA busy_timeout = 0")


def _is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
