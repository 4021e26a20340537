import asyncio
import os
import select
import subprocess
import sys

from agent.clock import Clock
from agent.tools.processes import plain_environment, run_program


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


# `read` waits for standard input to close, which is when the program has come under guard.
_PARENT = """
import asyncio, sys
from agent.clock import Clock
from agent.tools.processes import plain_environment, run_program
command = ["sh", "-c", "exec 3>held; sleep 100 & read _; echo started; wait"]
asyncio.run(run_program(command, sys.argv[1], plain_environment(), Clock(), None, on_line=print))
"""


def test_a_program_does_not_outlive_a_daemon_that_is_killed(tmp_path):
    os.mkfifo(tmp_path / "held")
    with (
        subprocess.Popen([sys.executable, "-uc", _PARENT, tmp_path], stdout=subprocess.PIPE) as parent,
        (tmp_path / "held").open() as held,
    ):
        parent.stdout.readline()
        parent.kill()
        assert select.select([held], [], [], 60)[0] and held.read() == ""
