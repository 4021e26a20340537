import asyncio
import json
import os
import shlex

import pytest
from click.testing import CliRunner

from agent.engines.scripted import call
from agent.turn import Delegation, environment_under
from gateway.cli.commands import jobs, room, run, send, task
from tests.support.daemon_process import COMMAND, run_deskhand
from tests.support.plans import Held
from tests.support.team import open_crew


async def typed(module, line, **options):
    result = await asyncio.to_thread(CliRunner().invoke, module.command, shlex.split(line), **options)
    return str(result.exception) if result.exception else result.stdout.strip()


async def test_the_commands(home):
    async with open_crew(home, {"runtimes.echo.command": ["cat"]}) as crew:
        assert (await typed(send, "ana deskhand For later")).startswith("Filed in a2a:0:ana:super_agent")
        assert not crew.api.engine.requests
        crew.follow(me=["Noted."])
        assert await typed(send, "ana deskhand Now --deliver") == "Noted."
        texts = [message.text for message in crew.requests("me")[0].messages]
        assert texts == ["[ana to super_agent] For later", "[ana to super_agent] Now"]
        assert "no agent 'zed'" in await typed(send, "zed ana Hi --deliver")
        assert "call_runtime" in await typed(send, "clerk echo Hi --deliver")
        assert await typed(run, "echo", input="From a pipe") == "From a pipe"
        assert (await typed(run, "echo Later --background")).startswith("Job 3 is running")
        await crew.settled()
        assert await typed(jobs, "3") == "#3 [done] owner → echo: Later\nLater"
        assert len(json.loads(await typed(jobs, "--json"))) == 3
        assert await typed(jobs, "3 --stop") == "Job 3 is not running"
        assert await typed(room, "add war ana bob") == await typed(room, "list") == "war: ana, bob"
        assert await typed(room, "say war @all hello") == "ana: Done.\nbob: Done."
        assert await typed(room, "show war") == "Owner: @all hello\nana: Done.\nbob: Done."
        await typed(task, "add Rent")
        assert await typed(task, "comment 1 @ana pay") == "Added to #1.\nana has it as job 4."


async def test_depth_is_counted_through_a_shell(home):
    async with open_crew(home, {"super_agent.permission_mode": "total"}) as crew:
        crew.follow(
            ana=[call("run_shell", command=shlex.join([*COMMAND, "send", "ana", "bob", "Hi", "--deliver"]))]
        )
        await crew.ask(call("call_agent", agent="ana", message="Go"))
        assert [(job.depth, job.background) for job in await crew.settled()] == [(1, False), (2, True)]


async def test_stopping_a_job_that_waits_in_a_thread_leaves_the_one_before_it(home):
    async with open_crew(home) as crew:
        crew.follow(ana=[held := Held()])
        await typed(send, "bob ana First --background")
        await held.reached.wait()
        await typed(send, "bob ana Second --background --followup")
        assert await typed(jobs, "2 --stop") == "Stopped."
        held.release.set()
        assert [job.status for job in await crew.settled()] == ["done", "cancelled"]


@pytest.mark.parametrize("line", ["exec Go", "room say war Go"])
async def test_a_turn_ordered_from_an_agents_shell_keeps_its_limits(home, line):
    async def under(delegation):
        environment = os.environ | environment_under(delegation)
        return (await run_deskhand(*line.split(), env=environment)).stderr

    async with open_crew(home) as crew:
        await typed(room, "add war deskhand")
        crew.follow(me=[call("create_task", title="x")])
        await under(Delegation(tools=["create_task"], outside=True))
        last = crew.requests("me")[-1]
        assert {tool.name for tool in last.tools} - {"load_skill"} == {"create_task"}
        assert "needs the owner's approval" in last.messages[-1].text
        assert "handed on 3 times" in await under(Delegation(depth=3))


async def test_what_a_runtime_says_is_outside_text_by_any_way(home):
    async with open_crew(home, {"runtimes.echo.command": ["printenv", "DESKHAND_MANDATE"]}) as crew:
        assert json.loads(await typed(run, "echo Go"))["outside"]
        await typed(send, "codex ana Hi --deliver")
        assert (await crew.settled())[-1].outside
