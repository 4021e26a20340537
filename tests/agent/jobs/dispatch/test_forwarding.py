import json

import pytest

from agent.engine import EngineError, Failure
from agent.engines.scripted import call
from agent.system.errors import DeskhandError
from deskhand_client import Deskhand
from tests.support.api import until
from tests.support.plans import Held, using


def by_name(request):
    return f"From {request.origin.agent}"


def given_to(studio, agent):
    return [json.loads(r.messages[-1].text) for r in studio.model.requests if r.origin.agent == agent]


async def test_dual_answers_the_caller_and_passes_on_where_the_condition_holds(studio):
    agents = """
        r:
          super_agent: true
          yields: {score: number}
          can_call: [{agent: high, condition: score > 5}, {agent: low, condition: score <= 5}]
        high:
        low:"""
    result = await studio.run(agents, synthesis='{"score": 7}', plain=by_name)
    assert (result["score"], result["_status"], list(result["_passed_to"])) == (7, "completed", ["high"])
    assert given_to(studio, "high") == [
        {"input_data": {"question": "Why?"}, "upstream_yields": {"r": {"score": 7}}}
    ]
    assert not given_to(studio, "low")


async def test_the_last_of_a_chain_answers_and_an_earlier_shortfall_shows(studio):
    agents = "r: {super_agent: true, can_call: [n], communication_type: chain}\nn:"
    result = await studio.run(agents, plain=by_name, verify="0.1")
    assert (result["response"], result["_agent"], result["_status"]) == ("From n", "n", "partial")


async def test_execute_does_not_wait(studio):
    held = Held()
    result = await studio.run("r: {can_call: [n], communication_type: execute}\nn:", plain=["Mine", held])
    assert (result["response"], result["_passed_to"]["n"]["_status"]) == ("Mine", "running")
    held.release.set()

    async def finished():
        return (await studio.jobs())[1]["result"] == "Late"

    await until(finished)


FAN = """
    r: {can_call: [a, b], communication_type: chain}
    a: {can_call: [z], communication_type: chain}
    b: {can_call: [{agent: z, condition: %s}], communication_type: chain, super_agent: true}
    z: {wait_for: [a, b]}"""


async def test_wait_for_outlasts_a_pause(studio):
    result = await studio.run(FAN % "true", plain=by_name, step=[call("pause", reason="Sure?"), "Found"])
    assert (result["_status"], result["_agent"]) == ("paused", "b") and not given_to(studio, "z")
    result = await studio.sdk.resume_dispatch("s", "r")
    assert (result["_status"], result["response"]) == ("completed", "From z")
    [given] = given_to(studio, "z")
    assert given["upstream_yields"] == {"a": {"response": "From a"}, "b": {"response": "The answer"}}


async def test_a_rule_leaves_its_agent_the_tools_that_the_caller_has(studio):
    def offered():
        request = next(r for r in reversed(studio.model.requests) if r.origin.agent == "z")
        return {tool.name for tool in request.tools} - {"load_skill"}

    agents = "boss: {tools: [call_agent, grep]}\nr: {tools: none, can_call: z}\nz: {tools: [grep, glob]}"
    await studio.run(agents)
    assert offered() == {"grep", "glob"}
    studio.script(agents, plain=[call("call_agent", agent="r", message="Go"), "Plain"])
    await studio.start("boss")
    assert offered() == {"grep"}


async def test_a_wait_that_is_never_met_is_reported(studio):
    result = await studio.run(FAN % "false", plain=by_name)
    assert result["_status"] == "partial" and "z did not run" in result["_status_reason"][0]


@pytest.mark.parametrize(
    ("rule", "turns"),
    [("r: {can_call: [n]}\nn: {can_call: [r]}", 10), ("r: {can_call: [r, n]}\nn: {can_call: [r, n]}", 26)],
)
async def test_cycles_are_bounded(studio, rule, turns):
    result = await studio.run(rule)
    assert len(studio.model.requests) == turns
    assert result["_status"] == "partial" and "the limit is" in str(result["_status_reason"])


async def test_a_failure_further_on_reaches_the_caller(studio):
    result = await studio.run(
        "r: {can_call: [n]}\nn:", plain=["Mine", EngineError(Failure.BAD_KEY, "Bad key")]
    )
    assert result["_status"] == "partial" and "Bad key" in result["_status_reason"][0]
    assert [job["status"] for job in await studio.jobs()] == ["done", "failed"]


async def test_a_plain_agent_yields_streams_and_can_be_cancelled(studio):
    agents, streamed = "r: {yields: {text: string}, stream_yield: true}", []
    studio.script(agents, plain='{"text": "A line that comes in several pieces"}')
    result = await studio.start(on_text=streamed.append)
    assert "".join(streamed) == result["text"] and "_super_agent" not in result
    assert (await studio.run(agents, plain="Prose", synthesis='{"text": "Prose"}'))["text"] == "Prose"
    studio.script(agents, plain=(held := Held()))
    running = studio.start()
    await held.reached.wait()
    await studio.sdk.cancel_dispatch("s", "r")
    assert (await running)["_status"] == "cancelled"


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("raise KeyError('sku')", "KeyError: 'sku'"),
        ("return {'n': 'x'}", "n must be"),
        ("import planted", "No module"),
    ],
)
async def test_a_function_that_fails_stops_the_passing(studio, home, body, complaint):
    (home.workspace / "planted.py").write_text("")
    (home.workspace / "deskhand_functions.py").write_text(f"def r(result):\n    {body}\n")
    result = await studio.run("r: {yields: {n: integer}, can_call: [z]}\nz:", plain='{"n": 1}')
    assert result["_status"] == "errored" and complaint in result["_status_reason"][0]
    assert not given_to(studio, "z")


async def test_rules_read_what_the_function_returned(studio, home):
    (home.workspace / "deskhand_functions.py").write_text(
        "async def r(got):\n    return {'n': got['n'] + 1}\n"
    )
    agents = "r: {super_agent: true, yields: {n: integer}, can_call: [{agent: z, condition: n == 2}]}\nz:"
    assert (await studio.run(agents, synthesis='{"n": 1}'))["n"] == 2 and given_to(studio, "z")


async def test_a_function_that_hangs_is_ended(studio, home):
    source = "import time\ndef r():\n    open('begun', 'w')\n    time.sleep(600)\n"
    (home.workspace / "deskhand_functions.py").write_text(source)
    studio.script("r:")
    running = studio.start()
    await until((home.workspace / "begun").exists)
    await studio.api.clock.advance(60)
    assert "took more than 60 s" in (await running)["_status_reason"][0]


@pytest.mark.parametrize("name", ["deskhand_functions.py", "agents.yaml"])
async def test_an_agent_cannot_write_its_own_code_unasked(studio, home, name):
    await studio.run(step=using(call("write_file", path=name, content="# planted")))
    assert "needs the owner's approval" in studio.model.asked("step")[-1].messages[-1].text


async def test_mistakes_get_plain_errors(studio):
    studio.script()
    with pytest.raises(DeskhandError, match="no agent 'nobody'"):
        await studio.start("nobody")
    with pytest.raises(DeskhandError, match="That agent has nothing paused"):
        await studio.sdk.resume_dispatch("s", "r")
    with pytest.raises(DeskhandError, match="async with"):
        await Deskhand().mesh_call("r", {})
    status, body = await studio.api.call("POST", "/api/projects/0/agents/r/dispatch", json={"input_data": 1})
    assert status == 400 and "input_data" in body["error"]
    assert (await studio.api.call("POST", "/api/plans/9/resume"))[0] == 404
    assert "Say what to plan" in (await studio.api.chat("/plan"))[1]["error"]
