import asyncio
import os

import pytest

from agent.engines.scripted import call
from agent.system.processes import KEPT_BYTES


@pytest.fixture
def held(home):
    """A pipe that a background child holds open, so that its end shows when the child is gone."""
    os.mkfifo(home.workspace / "held")
    reader = os.open(home.workspace / "held", os.O_RDONLY | os.O_NONBLOCK)

    async def until_it_gives(expected):
        async with asyncio.timeout(30):
            while True:
                try:
                    if os.read(reader, 1) == expected:
                        return
                except BlockingIOError:
                    pass
                await asyncio.sleep(0.01)

    yield until_it_gives
    os.close(reader)


STUBBORN_CHILD = "exec 3>held; trap '' TERM; sleep 100 >/dev/null 2>&1 & trap - TERM; printf x >&3; "


async def test_a_command_asks_then_runs_in_the_project(bench, home):
    text = await bench.error("run_shell", command="pwd; cat; echo oops >&2; exit 3")
    assert text == f"{home.workspace}\noops\n[Exit code 3]"
    assert bench.owner.approvals[0].summary.endswith("\npwd; cat; echo oops >&2; exit 3")


async def test_no_secret_is_in_the_environment(bench, monkeypatch):
    for name in ("OPENAI_API_KEY", "DESKHAND_ENGINES__X__API_KEY", "ODD_NAME"):
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("HTTPS_PROXY", "http://me:hunter2@proxy.invalid")
    text = await bench.ok("run_shell", command="env")
    assert "PATH=" in text
    assert "hunter2" not in text


async def test_children_end_with_the_command(bench, held):
    assert await bench.ok("run_shell", command=STUBBORN_CHILD + "sleep 100 & echo left") == "left"
    await held(b"x")
    await held(b"")


async def test_children_end_when_the_time_runs_out(bench, held):
    async def until_started(event, seconds):
        await held(b"x")
        return False

    bench.clock.wait = until_started
    text = await bench.error("run_shell", command="echo so far; " + STUBBORN_CHILD + "wait", seconds=7)
    assert text == "so far\n[Stopped after 7 s.]"
    await held(b"")


async def test_children_end_on_abort(bench, held):
    script = [call("run_shell", command=STUBBORN_CHILD + "wait")]
    turn = asyncio.create_task(bench.run(script, owner=bench.owner, conversation="c"))
    await held(b"x")
    assert bench.assistant.abort("c")
    assert (await turn).ending == "aborted"
    await held(b"")


async def test_a_flood_keeps_its_start_and_its_end(bench, home):
    await bench.ok("run_shell", command="echo first; yes | head -c 5000000; echo last")
    saved = next(home.results.glob("*.txt")).read_text()
    assert saved.startswith("first")
    assert saved.endswith("last")
    assert "bytes left out" in saved
    assert len(saved) < 2 * KEPT_BYTES + 100
