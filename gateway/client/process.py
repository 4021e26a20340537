"""Starting the daemon in the background, and stopping it."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.client.lock import LockHolder, holder_of

_TIMEOUT_SECONDS = 60
_POLL_SECONDS = 0.01


def start_daemon(home: Home) -> LockHolder:
    """Return once a daemon is ready. If several clients start one at once, the lock picks the winner."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    child = None
    with tempfile.TemporaryFile("w+", errors="replace", dir=home.create().run) as errors:
        while time.monotonic() < deadline:
            has_exited = child is not None and child.poll() is not None
            holder = holder_of(home)
            if holder and holder.address:
                return holder
            if holder is None and has_exited:
                errors.seek(0)
                last_line = errors.read().strip().rpartition("\n")[2].removeprefix("deskhand: ")
                # On a full disk the daemon cannot even write its error.
                cause = last_line or "`deskhand daemon run` shows why. Is the disk full?"
                raise DeskhandError(f"The daemon did not start. {cause}")
            if holder is None and child is None:
                child = subprocess.Popen(
                    [sys.executable, "-P", "-m", "gateway.cli", "daemon", "run", "--quiet"],
                    env={**os.environ, "DESKHAND_HOME": str(home.root)},
                    cwd=home.root,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=errors,
                    start_new_session=True,
                )
            time.sleep(_POLL_SECONDS)
    raise DeskhandError(f"The daemon is not ready after {_TIMEOUT_SECONDS} s: see `deskhand daemon logs`")


def stop_daemon(home: Home) -> int | None:
    """Stop the daemon, wait until it has released the lock, and return its pid."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    pid = None
    while (holder := holder_of(home)) and pid in (None, holder.pid):
        if pid is None and holder.pid:
            pid = holder.pid
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
        if time.monotonic() > deadline:
            raise DeskhandError(f"The daemon (pid {pid}) is still running after {_TIMEOUT_SECONDS} s")
        time.sleep(_POLL_SECONDS)
    return pid
