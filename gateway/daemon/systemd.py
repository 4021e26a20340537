"""Telling systemd that the daemon is ready, alive or stopping. Without systemd, none of it does anything."""

import asyncio
import logging
import os
import socket

log = logging.getLogger(__name__)

_BEATS_PER_DEADLINE = 4


class Systemd:
    def __init__(self) -> None:
        # Taken out of the environment, so that no program that the daemon starts speaks for it.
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
        """On the event loop and not in a thread, so that a wedged loop stops it and gets restarted."""
        while self._deadline_seconds:
            self.tell("WATCHDOG=1")
            await asyncio.sleep(self._deadline_seconds / _BEATS_PER_DEADLINE)
