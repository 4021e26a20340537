import asyncio
import os
import select
import subprocess
import sys

import pytest

from agent.system.clock import Clock
from agent.system.processes import plain_environment, run_program


async def test_an_abort_while_the_program_starts_ends_its_children(tmp_path):
    os.mkfifo(tmp_path / "held")
    held = os.open(tmp_path / "held", os.O_RDONLY | os.O_NONBLOCK)
    argv = ["sh", "-c", "(printf x; exec sleep 20) > held 2>&1 & wait"]
    running = asyncio.create_task(run_program(argv, tmp_path, plain_environment(), Clock(), 60))
    for _ in range(2):
        await asyncio.sleep(0)
    # This holds up the event loop, so the child is there before asyncio has finished starting the program.
    assert select.select([held], [], [], 30)[0] and os.read(held, 1) == b"x"
    running.cancel()
    await asyncio.wait([running])
    assert select.select([held], [], [], 10)[0] and os.read(held, 1) == b""
    os.close(held)


# Its event loop stops before asyncio has finished starting the program, or else once the program has spoken.
_PARENT = """
import asyncio, sys, time
from agent.system.clock import Clock
from agent.system.processes import plain_environment, run_program
# One child is an orphan with a session of its own and no environment, and it ignores SIGTERM.
hidden = "import os, time; os.setsid(); os.fork() and os._exit(0); time.sleep(100)"
script = f"exec 3>held; sleep 100 & (trap '' TERM; env -i {sys.executable} -S -c '{hidden}'); "
command = ["sh", "-c", script + "echo started >&3; echo started; wait"]
async def main():
    spoke = asyncio.Event()
    work = run_program(command, sys.argv[1], plain_environment(), Clock(), None, b"", lambda _: spoke.set())
    running = asyncio.create_task(work)
    for _ in range(2):
        await (asyncio.sleep(0) if sys.argv[2] == "starting" else spoke.wait())
    print(flush=True)
    time.sleep(100)
asyncio.run(main())
"""


@pytest.mark.parametrize("moment", ["starting", "running"])
def test_a_program_does_not_outlive_a_daemon_that_is_killed(tmp_path, moment):
    os.mkfifo(tmp_path / "held")
    with (
        subprocess.Popen([sys.executable, "-c", _PARENT, tmp_path, moment], stdout=subprocess.PIPE) as parent,
        (tmp_path / "held").open() as held,
    ):
        parent.stdout.readline()
        held.readline()
        parent.kill()
        assert select.select([held], [], [], 30)[0] and held.read() == ""
