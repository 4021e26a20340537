"""Runs another program within limits, and leaves nothing of it running."""

import asyncio
import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import IO, cast

from agent.system import supervisor
from agent.system.clock import Clock

KEPT_BYTES = 500_000
"""Of the output's start, and as many of its end."""

_MAX_LINE_BYTES = 10_000_000

_SUPERVISOR = (sys.executable, "-I", "-S", supervisor.__file__)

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
    """All that it started is ended when it exits or its time runs out, on cancellation, and if we die."""
    theirs, ours = os.pipe()
    with os.fdopen(theirs, "rb"), os.fdopen(ours, "wb") as pipe:
        starting = asyncio.create_task(
            asyncio.get_running_loop().subprocess_exec(
                lambda: _Watcher(on_line),
                *_SUPERVISOR,
                str(theirs),
                *argv,
                cwd=directory,
                env=environment,
                stdin=PIPE,
                stderr=STDOUT,
                pass_fds=[theirs],
                start_new_session=True,
            )
        )
        try:
            # If cancelled during start-up, asyncio would kill only the supervisor and leave its children.
            transport, watcher = await asyncio.shield(starting)
        except asyncio.CancelledError:
            await asyncio.wait([starting])
            if not starting.exception():
                await _end(pipe, *starting.result())
            raise
        try:
            feed = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
            feed.write(stdin)
            feed.close()
            exited = watcher.exited
            in_time = await (exited.wait() if seconds is None else clock.wait(exited, seconds))
        finally:
            await _end(pipe, transport, watcher)
    return Finished(watcher.output, transport.get_returncode() if in_time else None)


async def _end(pipe: IO[bytes], transport: asyncio.SubprocessTransport, watcher: _Watcher) -> None:
    """Closing the pipe tells the supervisor to end everything."""
    pipe.close()
    # This waits for the operating system, so it uses real time even in tests.
    real, patience = Clock(), 5 * supervisor.GRACE_SECONDS
    try:
        await real.wait(watcher.exited, patience)
        await real.wait(watcher.drained, supervisor.GRACE_SECONDS)
    except asyncio.CancelledError:
        # Closing the transport would kill the supervisor before it has finished.
        await real.wait(watcher.exited, patience)
        raise
    finally:
        transport.close()
