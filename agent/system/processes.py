"""Runs another program within limits, and leaves nothing of it running."""

import asyncio
import os
import shutil
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, cast

from agent.system.clock import Clock

KEPT_BYTES = 500_000
"""Of the output's start, and as many of its end."""

_GRACE_SECONDS = 1
_MAX_LINE_BYTES = 10_000_000

# The new process reports its group id before it runs the program, so it can always be killed.
# A shell may print a warning of its own first.
_REPORTING_TO_REAPER = ("/bin/sh", "-c", 'echo $$ >&2; exec "$@" 2>&1', "sh")
_REAPER = ("/bin/sh", "-c", 'while read -r line; do group=$line; done; kill -s KILL -- "-$group"')

# Only listed variables are passed on, because a secret can have any name.
_PASSED = {
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "TZ", "TMPDIR", "DISPLAY",
    "WAYLAND_DISPLAY", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
    "XDG_RUNTIME_DIR", "SSH_AUTH_SOCK", "LC_ALL", "LC_CTYPE", "LC_COLLATE", "LC_MESSAGES", "LC_NUMERIC",
    "LC_TIME", "SSL_CERT_FILE", "SSL_CERT_DIR", "VIRTUAL_ENV", "PYTHONPATH", "JAVA_HOME", "GOPATH",
    "CARGO_HOME", "RUSTUP_HOME", "NVM_DIR", "ANDROID_HOME", "ANDROID_ADB_SERVER_PORT", "DESKHAND_HOME",
}  # fmt: skip
_PROXIES = {"http_proxy", "https_proxy", "all_proxy", "no_proxy"}


@dataclass(frozen=True)
class Finished:
    output: str
    """Standard output and error, as they came."""
    code: int | None
    """None if the time ran out."""


def plain_environment() -> dict[str, str]:
    """What programs need of our environment, without its secrets. A proxy's address can hold a password."""
    return {"TERM": "dumb", "NO_COLOR": "1"} | {
        name: value
        for name, value in os.environ.items()
        if name in _PASSED or (name.lower() in _PROXIES and "@" not in value)
    }


def in_shell(command: str) -> list[str]:
    """The arguments that run a command line."""
    return [shutil.which("bash") or "/bin/sh", "-c", command]


class _Watcher(asyncio.SubprocessProtocol):
    """Detects the program's exit apart from the end of its output, which a child can keep open."""

    def __init__(self, on_line: Callable[[str], None] | None) -> None:
        self._on_line = on_line
        self._line = bytearray()
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()
        self._kept = bytearray()
        self._dropped = 0

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._kept += data
        if (excess := len(self._kept) - 2 * KEPT_BYTES) > 0:
            del self._kept[KEPT_BYTES : KEPT_BYTES + excess]
            self._dropped += excess
        if self._on_line:
            *ends, rest = data.split(b"\n")
            for end in ends:
                self._line += end
                self._end_line()
            self._line += rest
            if len(self._line) > _MAX_LINE_BYTES:
                self._end_line()

    def _end_line(self) -> None:
        if self._on_line and (line := self._line.decode(errors="replace").rstrip()):
            self._on_line(line)
        self._line.clear()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self._end_line()
            self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()

    @property
    def output(self) -> str:
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        return (self._kept[:KEPT_BYTES] + gap + self._kept[KEPT_BYTES:]).decode(errors="replace")


async def run_program(
    argv: Sequence[str],
    directory: Path,
    environment: Mapping[str, str],
    clock: Clock,
    seconds: float | None,
    stdin: bytes = b"",
    on_line: Callable[[str], None] | None = None,
) -> Finished:
    """Its whole process group is ended when it exits or its time runs out, on cancellation, and if we die."""
    with _reaper() as reaper:
        starting = asyncio.create_task(
            asyncio.get_running_loop().subprocess_exec(
                lambda: _Watcher(on_line),
                *_REPORTING_TO_REAPER,
                *argv,
                cwd=directory,
                env=environment,
                stdin=PIPE,
                stderr=reaper,
                start_new_session=True,
            )
        )
        try:
            # If cancelled during start-up, asyncio would kill only the program and leave its children.
            transport, watcher = await asyncio.shield(starting)
        except asyncio.CancelledError:
            await asyncio.wait([starting])
            if not starting.exception():
                await _end(*starting.result())
            raise
        try:
            feed = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
            feed.write(stdin)
            feed.close()
            exited = watcher.exited
            in_time = await (exited.wait() if seconds is None else clock.wait(exited, seconds))
        finally:
            await _end(transport, watcher)
    return Finished(watcher.output, transport.get_returncode() if in_time else None)


@contextmanager
def _reaper() -> Iterator[IO[bytes] | None]:
    """A shell that kills the process group if the daemon dies. It waits for the daemon's pipe to close."""
    with Popen(_REAPER, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env={}, start_new_session=True) as reaper:
        try:
            yield reaper.stdin
        finally:
            reaper.kill()


async def _end(transport: asyncio.SubprocessTransport, watcher: _Watcher) -> None:
    # This waits for the operating system, so it uses real time even in tests.
    real = Clock()
    try:
        _signal_group(transport.get_pid(), signal.SIGTERM)
        await real.wait(watcher.drained, _GRACE_SECONDS)
        _signal_group(transport.get_pid(), signal.SIGKILL)
        await real.wait(watcher.exited, _GRACE_SECONDS)
    except asyncio.CancelledError:
        _signal_group(transport.get_pid(), signal.SIGKILL)
        raise
    finally:
        transport.close()


def _signal_group(group: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
