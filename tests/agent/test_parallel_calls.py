"""Whatever breaks into parallel calls, the next request is one that a strict provider takes."""

import asyncio

import pytest

from agent.engine import EngineError, Failure
from agent.engines.scripted import call
from agent.messages import ToolResult
from agent.store.database import Database
from tests.support.core import Core


async def test_a_crash_among_them(core, probes, home, tmp_path):
    calls = [call("write_file", path="a"), call("read_file", path="b"), call("read_file", path="hangs")]
    turn = asyncio.create_task(core.run([calls], conversation="c"))
    await probes.waiting.wait()
    await core.database.run("VACUUM INTO ?", [str(tmp_path / "at the crash.db")])
    core.assistant.abort("c")
    await turn

    async with Database.open(tmp_path / "at the crash.db") as database:
        restarted = Core(home, database)
        assert (await restarted.run(["Fine."], conversation="c")).text == "Fine."
    results = [each for each in restarted.last_request.messages if isinstance(each, ToolResult)]
    assert ["interrupted" in each.text for each in results] == [False, True, True]


@pytest.mark.parametrize("overflows", [1, 2, 3, 4])
async def test_trimming_after_them(core, overflows):
    def reads():
        return [call("read_file", path=name, lines=50) for name in "abc"]

    for _ in range(2):
        await core.run([reads(), "Read."], conversation="c")
    script = [reads(), *[EngineError(Failure.OVERFLOW, "Too long")] * overflows, "Fits."]
    assert (await core.run(script, conversation="c")).text == "Fits."
    assert (await core.run(["Fine."], conversation="c")).text == "Fine."


async def test_equal_changes_run_once_in_a_step_and_equal_reads_each_time(core):
    def twice(name, **arguments):
        return [call(name, **arguments), call(name, **arguments)]

    script = [
        [*twice("write_file", path="a"), *twice("read_file", path="a")],
        call("write_file", path="a"),
        "Done.",
    ]
    trace = (await core.run(script)).trace
    assert [each.is_error for each in trace] == [False, True, False, False, False]
    assert "second time" in trace[1].result
