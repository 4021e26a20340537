import json

import pytest

from agent.channels import CHANNELS
from agent.engine import Completion, EngineError, Failure, ModelChoice, Usage
from agent.engines.scripted import call
from agent.events import JudgeBudgetExhausted, StuckDetected, TextDelta
from agent.messages import AssistantMessage, ToolCall
from agent.tool import tools_of
from agent.turn import Ending
from tests.support.core import Core


@pytest.fixture
def core(home, database, probes):
    core = Core(home, database)
    core.catalog |= tools_of(probes)
    return core


def read(path="a"):
    return call("read_file", path=path)


def verdict(score, *missing):
    return json.dumps({"score": score, "reasoning": "because", "missing": missing})


def reads_for_ever(request):
    return read(str(len(request.messages))) if request.may_call_tools else "So far so good. Go on?"


async def test_a_result_goes_back_to_the_model_and_usage_adds_up(core):
    outcome = await core.run([read(), "It says a."], stream=True)
    assert (outcome.text, outcome.ending, outcome.steps) == ("It says a.", Ending.ANSWERED, 2)
    assert core.last_request.messages[-1].text == "text of a\n"
    assert outcome.usage == core.engine.usage
    assert "".join(event.text for event in core.events if isinstance(event, TextDelta)) == "It says a."


def test_the_schema_comes_from_the_signature_and_docstring(probes):
    schema = tools_of(probes)["read_file"].signature.schema
    assert schema.description == "Read a file."
    assert schema.parameters == {
        "type": "object",
        "properties": {
            "path": {"type": "string", "description": "Which one."},
            "lines": {"type": "integer", "default": 1},
        },
        "required": ["path"],
    }


@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        (call("teleport"), "no tool 'teleport'"),
        (ToolCall("1", "read_file", '{"path": "a"'), "valid JSON object"),
        (ToolCall("1", "read_file", "[" * 100_000), "valid JSON object"),
        (call("read_file"), "path: Field required"),
        (call("read_file", path="a", colour="red"), "colour"),
        (call("read_file", path="a", lines="many"), "lines"),
        (read("buggy"), "KeyError"),
    ],
)
async def test_a_bad_call_is_an_error_result_and_the_turn_goes_on(core, probes, bad, complaint):
    outcome = await core.run([bad, "Sorry."])
    assert outcome.trace[0].is_error
    assert complaint in core.last_request.messages[-1].text
    assert outcome.text == "Sorry."
    assert "a" not in probes.ran


async def test_neighbouring_reads_run_together_but_never_pass_a_write(core, probes):
    await core.run([[read("a"), read("b"), call("write_file", path="c"), read("c")], "Done."])
    assert probes.most_at_once == 2
    assert probes.ran == ["a", "b", "wrote c", "c"]


async def test_a_large_result_is_clipped_and_saved_whole(core, home):
    await core.run([call("read_file", path="a", lines=10_000), "Long."])
    (saved,) = home.results.glob("*.txt")
    assert saved.read_text() == "text of a\n" * 10_000
    shown = core.last_request.messages[-1].text
    assert len(shown) < 16_000
    assert str(saved) in shown


@pytest.mark.parametrize(("stop", "ending"), [("cut_off", Ending.CUT_OFF), ("refused", Ending.REFUSED)])
async def test_calls_in_a_cut_off_or_refused_answer_do_not_run(core, probes, stop, ending):
    broken = Completion(AssistantMessage("Half", (read(),)), "m", stop=stop)
    outcome = await core.run([broken], conversation="c")
    assert (outcome.ending, probes.ran, len(outcome.notes)) == (ending, [], 1)
    assert (await core.run(["Fine."], conversation="c")).text == "Fine."


async def test_an_empty_answer_gets_one_more_try(core):
    assert (await core.run([" ", "Here."])).text == "Here."
    outcome = await core.run(["", "\n"])
    assert (outcome.ending, outcome.notes) == (Ending.EMPTY, ["The model gave an empty answer."])


async def test_overflow_drops_old_turns_then_old_results_then_gives_up(core):
    overflow = EngineError(Failure.OVERFLOW, "Too long")
    await core.run(["One."], text="first", conversation="c")
    script = [call("read_file", path="a", lines=50), overflow, overflow, "Fits."]
    assert (await core.run(script, text="second", conversation="c")).text == "Fits."
    messages = core.last_request.messages
    assert messages[0].text == "second"
    assert "Dropped" in messages[-1].text
    assert len(await core.conversations.messages("c")) == 6
    with pytest.raises(EngineError):
        await core.run([overflow])


@pytest.mark.parametrize(
    ("channel", "key", "default"),
    [
        ("cli", "cli_max_iters", 40),
        ("telegram", "telegram_max_iters", 1000),
        ("web", "web_max_iters", 1000),
        ("routine", "routine_max_iters", 1000),
    ],
)
async def test_each_surface_has_its_budget_and_the_last_step_closes(core, channel, key, default):
    assert CHANNELS[channel].steps == default
    core.config.update({f"super_agent.{key}": 5})
    outcome = await core.run(reads_for_ever, channel=channel)
    assert (outcome.steps, len(outcome.trace), outcome.ending) == (5, 4, Ending.OUT_OF_STEPS)
    assert outcome.text == "So far so good. Go on?"
    assert outcome.verdicts == []


async def test_zero_means_the_built_in_budget_and_a_request_may_set_its_own(core):
    core.config.update({"super_agent.cli_max_iters": 0})
    assert (await core.run(reads_for_ever, channel="cli")).steps == 40
    assert (await core.run(reads_for_ever, max_steps=3)).steps == 3
    one = await core.run(["Hello."], max_steps=1)
    assert (one.text, one.ending, core.last_request.may_call_tools) == ("Hello.", Ending.ANSWERED, False)


async def test_the_token_ceiling_stops_calls_that_keep_changing(core):
    core.config.update({"super_agent.turn_max_tokens": 10_000})

    def costly(request):
        answer = reads_for_ever(request)
        message = AssistantMessage(answer) if isinstance(answer, str) else AssistantMessage(calls=(answer,))
        return Completion(message, "m", Usage(9000, 1000, cached_tokens=6000))

    outcome = await core.run(costly)
    assert (outcome.ending, len(outcome.trace)) == (Ending.OUT_OF_TOKENS, 3)


@pytest.mark.parametrize(("path", "repeats"), [("a", 4), ("missing", 3)])
async def test_a_looping_model_is_nudged_and_then_wrapped_up(core, path, repeats):
    outcome = await core.run(lambda request: read(path) if request.may_call_tools else "I am blocked.")
    assert (outcome.ending, outcome.text, len(outcome.trace)) == (Ending.STUCK, "I am blocked.", repeats + 1)
    assert [event.closing for event in core.events if isinstance(event, StuckDetected)] == [False, True]


async def test_a_nudged_model_that_changes_course_carries_on(core):
    outcome = await core.run([read(), read(), read(), read(), read("b"), "Found it."])
    assert outcome.ending is Ending.ANSWERED


async def test_stuck_detection_can_be_turned_off(core):
    core.config.update({"super_agent.stuck_detection.enabled": False})
    assert (await core.run([*(read() for _ in range(8)), "Done."])).ending is Ending.ANSWERED


async def test_the_judge_sends_back_a_turn_that_only_announced_its_next_step(core):
    script = [read(), "Next I read b.", verdict(0.59, "read b"), read("b"), "Both read.", verdict(0.6)]
    outcome = await core.run(script, channel="telegram")
    assert outcome.text == "Both read."
    assert [item.passed for item in outcome.verdicts] == [False, True]
    assert "read b" in core.engine.requests[3].messages[-1].text
    assert outcome.usage == core.engine.usage


async def test_the_judge_sends_a_turn_back_twice_at_most(core):
    outcome = await core.run([read(), "A.", verdict(0), "B.", verdict(0), "C."], channel="web")
    assert (outcome.text, len(core.engine.requests)) == ("C.", 6)


@pytest.mark.parametrize(
    ("channel", "script", "settings"),
    [
        ("telegram", ["Just chat."], {}),
        ("telegram", [read(), "¿Sigo con el resto? 🙂"], {}),
        ("telegram", [call("ask_questions"), "Waiting for you."], {}),
        ("telegram", [read(), "Next."], {"super_agent.judge.continue_unfinished": False}),
        ("api", [read(), "Next."], {}),
        ("code", [call("finish", summary="Done.")], {}),
    ],
)
async def test_turns_that_are_never_judged(core, channel, script, settings):
    core.config.update(settings)
    await core.run(script, channel=channel)
    assert len(core.engine.requests) == len(script)


async def test_a_project_agent_is_judged_on_any_channel(core, home):
    (home.workspace / "agents.yaml").write_text("agents:\n  scout:\n    prompt: Look.\n")
    outcome = await core.run([read(), "Next.", verdict(1)], agent="scout")
    assert len(outcome.verdicts) == 1


@pytest.mark.parametrize(
    "unusable", ["Looks fine to me", verdict(7), EngineError(Failure.UNAVAILABLE, "Down")]
)
async def test_an_unusable_judge_accepts(core, unusable):
    outcome = await core.run([read(), "Next.", unusable], channel="web")
    assert (outcome.text, outcome.verdicts) == ("Next.", [])


async def test_the_judges_rounds_share_the_turns_budget(core):
    outcome = await core.run([read(), "Next.", verdict(0)], channel="web", max_steps=3)
    assert outcome.text == "Next."
    assert isinstance(core.events[-1], JudgeBudgetExhausted)
    outcome = await core.run([read(), "Next.", verdict(0), read("b"), "Go on?"], channel="web", max_steps=4)
    assert (outcome.steps, outcome.ending) == (4, Ending.OUT_OF_STEPS)


@pytest.mark.parametrize(
    ("settings", "model"),
    [
        ({}, ("mock:scripted",)),
        ({"super_agent.model": "groq:big"}, ("groq:big", "mock:scripted")),
        ({"super_agent.model": "groq:big", "super_agent.judge.model": "groq:small"}, ("groq:small",)),
    ],
)
async def test_the_judges_model(core, settings, model):
    core.config.update(settings)
    await core.run([read(), "Next.", verdict(1)], channel="web")
    assert core.last_request.choice == ModelChoice(only=model)


async def test_an_outage_after_the_judge_sent_a_turn_back_keeps_its_answer(core):
    outage = EngineError(Failure.UNAVAILABLE, "groq is failing")
    outcome = await core.run([read(), "It says 42.", verdict(0.1), read("b"), outage], channel="web")
    assert (outcome.text, outcome.ending) == ("It says 42.", Ending.ANSWERED)
    assert outcome.notes == ["The turn could not carry on. groq is failing"]


async def test_a_coding_turn_ends_on_finish_and_its_claim_is_checked(core):
    core.config.update({"super_agent.judge.enabled": True})
    script = [
        "I will start.",
        call("finish", summary="Half."),
        verdict(0.1),
        call("finish", summary="All."),
        verdict(1),
    ]
    outcome = await core.run(script, channel="code")
    assert (outcome.text, outcome.ending, len(outcome.verdicts)) == ("All.", Ending.BY_TOOL, 2)


async def test_a_turn_that_was_given_its_model_is_shown_to_no_other(core):
    core.config.update({"super_agent.model": "groq:big"})
    choice = ModelChoice(only=("ollama:private",))
    outcome = await core.run([read(), "Next.", verdict(1)], channel="web", choice=choice)
    assert outcome.verdicts and core.last_request.choice == choice
