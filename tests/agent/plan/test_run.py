import asyncio
import json

import pytest

from agent.engine import Completion, EngineError, Failure, Usage
from agent.engines.scripted import call
from agent.messages import AssistantMessage
from agent.plan.phases import read_grade
from agent.system.errors import DeskhandError
from tests.support.api import until
from tests.support.plans import Held, evidence_in, step_of, steps_of, todo

YIELDING = "r: {super_agent: true, yields: {answer: string, confidence: number}, stream_yield: answer}"


def tuned(knobs):
    return f"r: {{super_agent: {{{knobs}}}}}"


async def test_a_plan_runs_in_dependency_order_and_answers_its_yields(studio):
    final = {"answer": 'It is "blue", for a long list of reasons', "confidence": 0.8}
    synthesis = f"```json\n{json.dumps(final | {'_status': 'forged', 'extra': 1})}\n```"
    studio.script(YIELDING, plan=todo(c="a b", b="a", a=""), synthesis=synthesis)
    streamed = []
    with studio.daemon.feed.follow() as frames:
        result = await studio.start(on_text=streamed.append)
    assert {key: value for key, value in result.items() if key[0] != "_"} == final
    assert len(streamed) > 1 and "".join(streamed) == final["answer"]
    assert (result["_status"], result["_status_reason"], result["_super_agent"]) == ("completed", [], True)
    assert (result["_goal_met"], result["_goal_score"], result["_goal_critique"]) == (True, 0.95, "Met")
    assert not result["_cost_ceiling_hit"] and not result["_wall_clock_hit"]
    assert [step_of(request) for request in studio.model.asked("step")] == ["a", "b", "c"]
    assert "Result of b" in studio.model.asked("step")[2].messages[0].text
    assert {"todowrite", "pause", "read_file"} <= {tool.name for tool in studio.model.requests[0].tools}
    live = [
        each["plan"]["steps"][0] for _ in range(frames.qsize()) if "plan" in (each := frames.get_nowait())
    ]
    assert {(step["status"], step["score"]) for step in live} == {
        ("pending", None),
        ("running", None),
        ("passed", 0.9),
    }
    [job] = await studio.jobs()
    assert job["status"] == "done" and [step["score"] for step in job["plan"]["steps"]] == [0.9] * 3


@pytest.mark.parametrize("limit", [1, 3])
async def test_independent_steps_run_together_up_to_the_limit(studio, limit):
    held = Held()
    studio.script(tuned(f"step_concurrency: {limit}"), plan=todo(a="", b="", c="", d=""), step=held)
    running = studio.start()
    await until(lambda: len(studio.model.asked("step")) >= limit)
    [job] = await studio.jobs()
    assert [step["status"] for step in job["plan"]["steps"]].count("running") == limit
    held.release.set()
    assert (await running)["_status"] == "completed"


async def test_a_direct_answer_is_synthesis_only_and_the_session_remembers_it(studio):
    result = await studio.run(YIELDING, plan="Blue", synthesis='{"answer": "Blue", "confidence": 1}')
    assert (result["_status"], result["answer"], result["_goal_score"]) == ("synthesis_only", "Blue", None)
    await studio.start()
    assert "Blue" in studio.model.asked("plan")[1].messages[1].text


async def test_an_answer_is_mended_once_and_then_errored(studio):
    wrong, right = '{"answer": "x", "confidence": true}', '{"answer": "x", "confidence": 1}'
    assert (await studio.run(YIELDING, synthesis=[wrong, right]))["_status"] == "completed"
    result = await studio.run(YIELDING, synthesis=wrong)
    assert result["_status"] == "errored" and "answer" not in result
    assert "confidence must be of type number" in result["_status_reason"][0]


async def test_a_faulty_plan_is_sent_back_and_a_long_one_capped(studio):
    long = todo(**{f"s{number}": "" for number in range(12)})
    result = await studio.run(plan=[todo(a="b", b="a"), todo(a="z"), long])
    complaints = [request.messages[-1].text for request in studio.model.asked("plan")[1:]]
    assert "depend on each other" in complaints[0] and "names no step: z" in complaints[1]
    assert (len(steps_of(result)), result["_status"], result["_status_reason"]) == (
        10,
        "partial",
        ["plan_capped"],
    )


async def test_the_best_answer_is_kept_below_the_bar_and_the_plan_goes_on(studio):
    result = await studio.run(
        plan=todo(a="", b="a"),
        step=["First", "Second", "Third"],
        verify=["0.5\nNo sources", "0.2\nWorse", "1"],
    )
    assert "No sources" in studio.model.asked("step")[1].messages[0].text
    assert (result["_status"], result["_status_reason"]) == ("partial", ["step_below_bar"])
    kept = [(step["status"], step["result"], step["score"]) for step in result["_plan"]["steps"]]
    assert kept == [("below_bar", "First", 0.5), ("passed", "Third", 1)]


@pytest.mark.parametrize(
    ("tries", "verdict", "attempts"),
    [
        ("3", "0.1", 6),
        ("3", "1", 3),
        ("{mode: auto, count: 3, rounds: 3}", "0", 7),
        ("{mode: auto, count: 3}", "1", 1),
    ],
)
async def test_tries(studio, tries, verdict, attempts):
    result = await studio.run(tuned(f"tries: {tries}"), verify=verdict)
    assert len(studio.model.asked("step")) == result["_plan"]["steps"][0]["attempts"] == attempts


async def test_a_step_stops_as_soon_as_one_attempt_passes(studio):
    assert (await studio.run(tuned("tries: 2"), step=[Held(), "Quick"]))["_status"] == "completed"


async def test_thirty_iterations_cap_a_plan(studio):
    result = await studio.run(tuned("tries: {count: 10, rounds: 10}, cost_ceiling: 900000"), verify="0.1")
    assert len(studio.model.asked("step") + studio.model.asked("verify")) == 30
    assert result["_status"] == "partial" and "iteration_cap_hit" in result["_status_reason"]


async def test_past_the_token_ceiling_only_the_answer_is_written(studio):
    costly = Completion(AssistantMessage("Found"), "mock:scripted", Usage(50_000, 1))
    result = await studio.run(plan=todo(a="", b="a"), step=costly)
    assert (result["_status"], result["_cost_ceiling_hit"], result["response"]) == (
        "partial",
        True,
        "The answer",
    )
    assert steps_of(result) == {"a": "unverified", "b": "pending"} and len(studio.model.requests) == 3


async def test_the_wall_clock_ends_a_hung_step(studio):
    studio.script(plan=todo(a="", b="a"), step=["Found", held := Held()])
    running = studio.start()
    await held.reached.wait()
    await studio.api.clock.advance(600)
    result = await running
    assert (result["_status"], result["_wall_clock_hit"], result["_goal_met"]) == ("partial", True, False)
    assert steps_of(result) == {"a": "passed", "b": "pending"}


async def test_the_knobs_reach_the_model(studio):
    knobs = "step_max_tokens: 11, synth_max_tokens: 22, verify_view_chars: 40, goal_check_view_chars: 80"
    await studio.run(tuned(knobs), step="x" * 500, synthesis="y" * 500)
    asked = studio.model.asked
    assert (asked("step")[0].choice.max_tokens, asked("synthesis")[0].choice.max_tokens) == (11, 22)
    assert evidence_in(asked("verify")[0])["result"].count("x") == 40
    assert evidence_in(asked("goal")[0])["result"].count("y") == 80


@pytest.mark.parametrize(("failures", "status"), [(2, "completed"), (3, "errored")])
async def test_a_phase_outlasts_two_transient_errors(studio, failures, status):
    studio.script(
        plan=todo(a="", b="a"), step=[*[EngineError(Failure.UNAVAILABLE, "Down")] * failures, "Found"]
    )
    running = studio.start()
    while not (await asyncio.wait([running], timeout=0.01))[0]:
        await studio.api.clock.advance(1)
    assert running.result()["_status"] == status
    assert steps_of(running.result())["b"] == ("passed" if failures == 2 else "skipped")


async def test_neither_an_unread_check_nor_a_missed_goal_counts_as_completed(studio):
    assert (await studio.run(verify="Looks fine"))["_status_reason"] == ["step_unverified"]
    missed = await studio.run(goal="0.3\nOff the point")
    assert (missed["_status"], missed["_goal_met"], missed["_goal_score"]) == ("partial", False, 0.3)
    unchecked = await studio.run(tuned("goal_check: false"))
    assert (unchecked["_status"], unchecked["_goal_score"]) == ("completed", None)


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("0.85\nThe sour", 0.85),
        ("**Score:** 1", 1),
        ('```json\n{"score": 0.4, "crit', 0.4),
        ("1/10", None),
        ("1 out of 5", None),
        ("10", None),
        ("1.5", None),
        ("-1", None),
        ("1. The result is wrong", None),
        ("1 source is missing", None),
        ("Step 1 is wrong", None),
    ],
)
def test_the_score_is_read_first(text, score):
    verdict = read_grade(text)
    assert (verdict and verdict.score) == score


async def test_a_pause_while_planning_is_resumed_with_the_answer(studio):
    result = await studio.run(plan=[call("pause", reason="Which shop?"), todo(a="")])
    assert (result["_status"], result["_status_reason"]) == ("paused", ["Which shop?"])
    assert (await studio.sdk.resume_dispatch("s", "r", "The north one"))["_status"] == "completed"
    assert "The north one" in studio.model.asked("step")[0].messages[0].text


async def test_a_resumption_that_waited_does_not_answer_the_next_pause(studio):
    await studio.run(step=[call("pause", reason="Order?"), call("pause", reason="Pay?"), "Paid"])
    dispatcher, assistant = studio.daemon.jobs.dispatcher, studio.daemon.assistant
    yes = dispatcher.resumption(await dispatcher.find(1), "Yes")
    await assistant.answer(yes)
    with pytest.raises(DeskhandError, match="resumed or cancelled meanwhile"):
        await assistant.answer(yes)
    assert [(job["status"], job["result"]) for job in await studio.jobs()] == [("paused", "Pay?")]
