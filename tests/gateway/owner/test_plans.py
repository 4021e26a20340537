"""Every way to reach a plan, and to take it up again."""
# ruff: noqa: F811

import asyncio
import runpy
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from agent.engine import EngineError, Failure
from agent.engines.scripted import call
from deskhand_client import Deskhand
from gateway.cli.commands import plan as plan_command
from gateway.settings import open_config
from gateway.simulator.clock import VirtualClock
from gateway.simulator.telegram.server import TelegramStandIn
from tests.support.daemon_process import DaemonProcess, run_deskhand
from tests.support.model_server import model_server
from tests.support.plans import (
    Held,
    Planner,
    open_studio,
    step_of,
    steps_of,
    studio,  # noqa: F401
    todo,
    using,
    write_agents,
)

EXAMPLE = Path(__file__).parents[3] / "examples" / "returns"
PAUSE = call("pause", reason="May I order?")


async def plan(*arguments):
    return await asyncio.to_thread(CliRunner().invoke, plan_command.command, arguments)


async def test_the_example_project(studio, tmp_path, capsys):
    folder = shutil.copytree(EXAMPLE, tmp_path / "returns")
    studio.daemon.projects.add(folder)
    studio.script(
        step=using(call("read_file", path="policy.md")),
        synthesis='{"accepted": true, "price": 38, "reason": "Rule 1"}',
        plain='{"letter": "We will refund you."}',
    )
    await runpy.run_path(str(folder / "ask.py"))["main"]()
    assert capsys.readouterr().out == "completed\nWe will refund you.\n\nReference: A-17\n"
    assert "arrived broken" in studio.model.asked("step")[-1].messages[-1].text


async def test_the_command_line_plans_lists_resumes_and_cancels(studio):
    studio.script(plan=todo(a="", b="a"), step=["Found", PAUSE, "Ordered", PAUSE])
    assert "deskhand plan resume 1" in (await run_deskhand("exec", "--plan", "Order flour")).stdout
    listed = (await plan("list")).stdout
    assert "1 paused · super_agent · Order flour" in listed and "a: passed 0.90" in listed
    resumed = await plan("resume", "1", "Yes,", "two")
    assert (resumed.exit_code, resumed.stdout) == (0, "The answer\n")
    assert "Yes, two" in studio.model.asked("step")[-1].messages[0].text
    assert "not paused: it is done" in str((await plan("resume", "1")).exception)
    await run_deskhand("exec", "-a", "r", "Again")
    await plan("cancel", "2")
    assert [job["status"] for job in await studio.jobs()] == ["done", "cancelled"]


async def test_a_hand_off_and_a_routine_plan_too_and_say_when_that_fell_short(studio):
    asking = [call("load_skill", name="team"), call("call_agent", agent="r", message="Look"), "Told"]
    studio.script(plain=asking, verify="0.1")
    _, answer = await studio.api.chat("Ask r")
    assert "[Partial: a step did not pass its check]" in answer["trace"][-1]["result"]
    _, answer = await studio.api.chat("Look", agent="r", channel="routine")
    assert (answer["ending"], answer["result"]["_status"]) == ("unfinished", "partial")


async def test_a_hand_off_whose_plan_errors_has_failed(studio):
    studio.script(
        "boss: {tools: call_agent}\nr: {super_agent: true}",
        plain=using(call("call_agent", agent="r", message="Look")),
        step=EngineError(Failure.BAD_KEY, "Bad key"),
    )
    await studio.api.chat("Ask r", agent="boss")
    assert [(job["kind"], job["status"]) for job in await studio.jobs()] == [("handoff", "failed")]


async def test_a_plan_that_paused_in_a_hand_off_is_resumed_within_its_senders_limits(studio):
    agents = "boss: {tools: [call_agent, grep]}\nr: {super_agent: true}"
    studio.script(
        agents, plain=[call("call_agent", agent="r", message="Order"), "Told"], step=[PAUSE, "Done"]
    )
    await studio.api.chat("Ask r", agent="boss")
    [job] = (await studio.api.call("GET", "/api/plans"))[1]["plans"]
    answers = await asyncio.gather(*(studio.api.call("POST", f"/api/plans/{job['id']}/resume") for _ in "ab"))
    assert [body.get("_status") for _, body in answers].count("completed") == 1
    offered = {tool.name for tool in studio.model.asked("step")[-1].tools}
    assert "grep" in offered and "run_shell" not in offered and len(studio.model.asked("step")) == 2


async def test_telegram_resumes_by_reply_and_an_old_button_answers_nothing(home):
    async with (
        TelegramStandIn.serve(VirtualClock()) as server,
        open_studio(home, {"telegram": server.settings()}) as studio,
    ):
        chat = server.owner

        async def shown(text):
            waiting = asyncio.ensure_future(
                chat.wait_for(lambda m: text in m.text and (m.buttons or "?" not in text))
            )
            while not (await asyncio.wait([waiting], timeout=0.01))[0]:
                await studio.api.clock.advance(1)
            return waiting.result()

        studio.script(step=[PAUSE, call("pause", reason="Which day?"), "Ordered"])
        chat.write("/plan Order flour")
        first = await shown("May I order?")
        assert "\n1. " in first.text and any(m.quiet and m.text.startswith("📋") for m in chat.messages)
        chat.write("Two sacks", reply_to=first)
        second = await shown("Which day?")
        assert await chat.press(first, "Resume") == "That plan is no longer waiting for this answer."
        assert await chat.press(second, "Resume") == "Resuming."
        await shown("The answer")
        assert not [m for m in chat.messages if "deskhand plan resume" in m.text or not m.text]
        assert "Two sacks" in studio.model.asked("step")[-1].messages[0].text


async def test_a_stop_leaves_a_running_plan_paused_and_its_side_effect_done(home):
    buy = call("create_task", title="Buy milk")

    async def ask():
        async with Deskhand() as sdk:
            return await sdk.mesh_call("r", {}, "s")

    async with open_studio(home) as studio:
        studio.script(step=[buy, held := Held()])
        running = asyncio.create_task(ask())
        await held.reached.wait()
    assert (await running)["_status"] == "paused"
    async with open_studio(home) as studio:
        studio.script(step=using(buy))
        assert (await studio.sdk.resume_dispatch("s", "r"))["_status"] == "completed"
        assert await studio.tasks() == ["Buy milk"] and not studio.model.asked("plan")


@pytest.mark.slow
async def test_a_paused_plan_outlasts_a_kill(home):
    write_agents(home, "r: {super_agent: true}")
    planner = Planner(plan=todo(a="", b="a"), step=["Found", PAUSE, "Ordered"])
    async with model_server(planner) as model:
        open_config(home).update(model.config)
        daemon = await asyncio.to_thread(DaemonProcess(home).start)
        try:
            async with Deskhand() as sdk:
                assert (await sdk.mesh_call("r", {"order": "flour"}, "s"))["_status"] == "paused"
        finally:
            daemon.kill()
    async with open_studio(home) as studio:
        studio.script()
        result = await studio.sdk.resume_dispatch("s", "r")
    assert (result["_status"], steps_of(result)) == ("completed", {"a": "passed", "b": "passed"})
    [redone] = studio.model.asked("step")
    assert step_of(redone) == "b" and "Found" in redone.messages[0].text
