"""A program that runs another program, and ends everything that the other one started.

Its arguments are a pipe's file descriptor and then the command. It stops when the command exits or the pipe
closes. The pipe also closes when the daemon is killed. It imports little, so that it starts quickly.
"""

import os
import select
import signal
import sys
import time

GRACE_SECONDS = 1

_PR_SET_CHILD_SUBREAPER = 36
_POLL_SECONDS = 0.01
# The shell finds the program, and says so if there is none.
_SHELL = ("/bin/sh", "-c", 'exec "$@" 2>&1', "sh")


class _Supervisor:
    def __init__(self, command: list[str]) -> None:
        ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
        self._program = os.posix_spawn(
            _SHELL[0], [*_SHELL, *command], os.environ, setsid=True, setsigdef=ignored_by_python
        )
        self.code: int | None = None

    def has_children(self) -> bool:
        """Collect the children that have ended, and say whether any is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._program:
                    self.code = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def end_all(self) -> None:
        began = time.monotonic()
        self._signal_all(signal.SIGTERM)
        while self.has_children() and (waited := time.monotonic() - began) < 2 * GRACE_SECONDS:
            if waited > GRACE_SECONDS:
                self._signal_all(signal.SIGKILL)
            time.sleep(_POLL_SECONDS)
        self._signal_all(signal.SIGKILL)

    def _signal_all(self, number: int) -> None:
        for target in (*(_descendants() if self.has_children() else ()), -self._program):
            try:  # noqa: SIM105  contextlib is slow to import.
                os.kill(target, number)
            except OSError:
                pass


def _parents() -> dict[int, int]:
    """The parent of every process."""
    if sys.platform != "linux":
        with os.popen("/bin/ps -A -o pid= -o ppid=") as listing:
            return {int(pid): int(parent) for pid, parent in map(str.split, listing)}
    parents = {}
    for pid in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
        try:
            with open(f"/proc/{pid}/stat", "rb") as stat:  # noqa: PTH123
                parents[int(pid)] = int(stat.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            continue
    return parents


def _descendants() -> list[int]:
    parents, found = _parents(), [os.getpid()]
    for ancestor in found:
        found += [pid for pid, parent in parents.items() if parent == ancestor]
    return found[1:]


def main(pipe: int, command: list[str]) -> None:
    if sys.platform == "linux":
        import ctypes

        # A process whose parent has exited becomes our child, so a session of its own cannot hide it.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.set_inheritable(pipe, False)
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    supervisor = _Supervisor(command)
    os.close(0)
    waiting = select.poll()
    for each in (pipe, signals):
        waiting.register(each, select.POLLIN)
    while supervisor.has_children() and supervisor.code is None:
        if pipe in dict(waiting.poll()) or set(os.read(signals, 4096)) != {signal.SIGCHLD}:
            break
    supervisor.end_all()
    code = -signal.SIGKILL if supervisor.code is None else supervisor.code
    # As in a shell, a program that a signal ended has the code 128 plus the signal's number.
    os._exit(code if code >= 0 else 128 - code)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
