"""The command on a real pseudo-terminal, which is also its controlling terminal."""

import os
import subprocess
from contextlib import contextmanager, suppress

from tests.support.api import until
from tests.support.daemon_process import COMMAND

# A session's leader gains a controlling terminal by opening one, which the shell does for its redirection.
_WITH_TERMINAL = ["sh", "-c", 'exec 2<>"$0"; exec "$@"']


class Terminal:
    def __init__(self, master, process):
        self._master, self.process = master, process
        self._shown, self._read_to = b"", 0

    @property
    def screen(self):
        with suppress(OSError):
            while chunk := os.read(self._master, 65536):
                self._shown += chunk
        return self._shown.decode(errors="replace")

    def type(self, keys):
        os.write(self._master, keys.encode())

    async def expect(self, text):
        try:
            await until(lambda: text in self.screen[self._read_to :], 40)
        except TimeoutError:
            raise AssertionError(f"{text!r} never appeared in:\n{self.screen}") from None
        self._read_to = self.screen.index(text, self._read_to) + len(text)

    async def finished(self):
        """Its exit status."""
        await until(lambda: self.screen is not None and self.process.poll() is not None)
        return self.process.returncode


@contextmanager
def on_terminal(*arguments, piped=None):
    master, slave = os.openpty()
    os.set_blocking(master, False)
    process = subprocess.Popen(
        [*_WITH_TERMINAL, os.ttyname(slave), *COMMAND, *arguments],
        stdin=slave if piped is None else subprocess.PIPE,
        stdout=slave,
        env={**os.environ, "TERM": "xterm"},
        start_new_session=True,
    )
    try:
        if piped is not None:
            process.stdin.write(piped.encode())
            process.stdin.close()
        yield Terminal(master, process)
    finally:
        process.kill()
        process.wait()
        os.close(master)
        os.close(slave)
