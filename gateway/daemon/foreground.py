"""The daemon as a process: its log, its signals and its exit."""

import asyncio
import errno
import gc
import logging
import os
import signal
import socket
from collections.abc import Iterator

from agent.config.file import secrets_in
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.client.tokens import Tokens
from gateway.daemon.logs import start_logging
from gateway.daemon.wiring import running_daemon
from gateway.settings import GatewayConfig, open_config

log = logging.getLogger(__name__)

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_SECRET_VARIABLES = ("_KEY", "_TOKEN", "_SECRET", "_PASSWORD")
_SHORTEST_SECRET_VARIABLE = 8
# One model request or one screen makes more objects than Python's default threshold, and none of them is
# garbage yet.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000

_BEATS_PER_DEADLINE = 4


def run_in_foreground(home: Home, to_stderr: bool, verbose: bool) -> None:
    config = open_config(home)
    from_environment = [
        value.strip()
        for name, value in os.environ.items()
        if name.endswith(_SECRET_VARIABLES) and len(value) >= _SHORTEST_SECRET_VARIABLE
    ]

    def secrets() -> Iterator[str]:
        yield from (*from_environment, *secrets_in(config()), *Tokens(home).existing())

    start_logging(home.log, secrets, to_stderr, verbose)
    try:
        asyncio.run(_serve(home, config))
    except DeskhandError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise DeskhandError(f"The disk that holds {home.root} is full: free some space") from None
        # Report it through the log, which hides secrets. Python's own traceback would show them.
        log.exception("The daemon crashed")
        raise DeskhandError(f"The daemon crashed with {type(error).__name__}: see {home.log}") from None


async def _serve(home: Home, config: GatewayConfig) -> None:
    stopping, systemd = asyncio.Event(), Systemd()
    for number in _STOP_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with running_daemon(home, config=config) as daemon:
        # Objects made at start-up are never freed, so the garbage collector can skip them.
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()
        log.info("Listening on %s (pid %d)", daemon.url, os.getpid())
        if daemon.bridge_url:
            log.info("Listening for alerts on %s", daemon.bridge_url)
        systemd.tell("READY=1", f"STATUS=Listening on {daemon.url}")
        beating = asyncio.create_task(systemd.beat())
        await stopping.wait()
        systemd.tell("STOPPING=1")
        log.info("Stopping")
        # A second signal ends it at once, in case a part hangs. The records are written to survive that.
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
    beating.cancel()
    log.info("Stopped")


class Systemd:
    def __init__(self) -> None:
        # Remove it from the environment, so that child programs cannot notify systemd in the daemon's name.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        self._deadline_seconds = int(os.environ.pop("WATCHDOG_USEC", 0)) / 1e6
        os.environ.pop("WATCHDOG_PID", None)

    def tell(self, *lines: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
                line.setblocking(False)
                line.sendto("\n".join(lines).encode(), self._address)
        except OSError as error:
            log.warning("systemd could not be told %s: %s", lines[0], error)

    async def beat(self) -> None:
        """This runs on the event loop. If the loop hangs, the pings stop and systemd restarts the daemon."""
        while self._deadline_seconds:
            self.tell("WATCHDOG=1")
            await asyncio.sleep(self._deadline_seconds / _BEATS_PER_DEADLINE)
