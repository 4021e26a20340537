"""The real command and the real daemon, as processes, on the home in DESKHAND_HOME."""

import asyncio
import subprocess
import sys
import time

from gateway.client.lock import holder_of
from gateway.client.tokens import Tokens
from gateway.settings import open_config

COMMAND = [sys.executable, "-P", "-m", "gateway.cli"]


def deskhand(*arguments, stdin="", **options):
    """Run the command to its end, with no terminal to ask on."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        timeout=90,
        start_new_session=True,
        **options,
    )


async def run_deskhand(*arguments, **options):
    """The same, for a test whose event loop has servers to keep running."""
    return await asyncio.to_thread(deskhand, *arguments, **options)


class DaemonProcess:
    """`with DaemonProcess(home) as daemon:` is ready, on a free port, until the block ends."""

    def __init__(self, home):
        self.home = home
        self.headers = {"Authorization": f"Bearer {Tokens(home).owner()}"}
        self._stderr = home.root.parent / "daemon-stderr.txt"
        open_config(home).update({"server.port": 0})

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def stderr(self):
        return self._stderr.read_text()

    def start(self):
        with self._stderr.open("a") as stderr:
            self.process = subprocess.Popen(
                [*COMMAND, "daemon", "run"], stdin=subprocess.DEVNULL, stderr=stderr, cwd=self.home.root
            )
        deadline = time.monotonic() + 90
        while not ((holder := holder_of(self.home)) and holder.address):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise AssertionError(f"The daemon did not start:\n{self.stderr}")
            time.sleep(0.02)
        self.url = f"http://{holder.address}"
        return self

    def stop(self):
        """SIGTERM. Returns its exit status."""
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
