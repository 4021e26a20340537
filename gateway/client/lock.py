"""The lock that allows one daemon for each home. Clients read the daemon's address from its file.

The kernel releases the lock when its process dies, so the file's contents count only while it is locked. This
module uses only the standard library, so that commands start quickly.
"""

import fcntl
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from agent.system.errors import DeskhandError
from agent.system.home import Home


class LockHolder(NamedTuple):
    """The daemon that holds a home. It has no address until it is ready."""

    pid: int | None = None
    address: str | None = None
    """host:port"""


def holder_of(home: Home) -> LockHolder | None:
    try:
        with (home.run / "daemon.lock").open() as file:
            return None if _try_lock(file, fcntl.LOCK_SH) else _read(file)
    except FileNotFoundError:
        return None


@contextmanager
def claim(home: Home) -> Iterator[Callable[[str | None], None]]:
    """Lock the home. Yield a function that tells clients where the daemon listens."""
    with (home.run / "daemon.lock").open("a+") as file:
        # Clients hold a shared lock for an instant as they look. Only a daemon holds it exclusively.
        while True:
            if not _try_lock(file, fcntl.LOCK_SH):
                pid = _read(file).pid
                raise DeskhandError(
                    f"A daemon is already running on {home.root}{f' (pid {pid})' if pid else ''}"
                )
            file.truncate(0)
            if _try_lock(file, fcntl.LOCK_EX):
                break
            fcntl.flock(file, fcntl.LOCK_UN)
            time.sleep(0.001)

        def announce(address: str | None) -> None:
            file.truncate(0)
            file.write(json.dumps({"pid": os.getpid(), "address": address}))
            file.flush()

        announce(None)
        yield announce


def _try_lock(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _read(file: IO[str]) -> LockHolder:
    file.seek(0)
    return LockHolder(**json.loads(file.read() or "{}"))
