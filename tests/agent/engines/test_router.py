import asyncio
import socket

import pytest

from agent.engine import EngineError, Failure, Origin
from agent.engines.scripted import call
from agent.messages import AssistantMessage, AttachedFile, ToolResult, UserMessage
from agent.spend.pauses import resume
from agent.system.clock import Clock
from tests.support.api import until
from tests.support.model_server import HttpError, ModelServer
from tests.support.routing import OWNER, ROUND, ROUTINE, WEATHER

AGENT = Origin("a2a", watched=False, agent="reviewer")
CHAT = "/v1/chat/completions"


def always(answer):
    return lambda request: answer


@pytest.fixture
async def pair(bench):
    bench.use("first:m", "second:m")
    return await bench.serve("first"), await bench.serve("second")


async def test_a_healthy_provider_is_checked_once_and_a_lone_one_never(bench, pair):
    await asyncio.gather(*(bench.ask() for _ in range(3)))
    bench.clock.time += 86_400
    await bench.ask()
    await bench.ask(only=("second:m",))
    assert (pair[0].paths, pair[1].paths) == (["/v1/models", *[CHAT] * 4], [CHAT])


async def test_a_dead_provider_costs_one_attempt_and_is_taken_back_later(bench, pair):
    pair[0].follow([HttpError(503), "back"])

    answers = [await bench.ask() for _ in range(4)]

    assert {answer.model for answer in answers} == {"second:m"} and len(pair[0].bodies) == 1
    assert "second:m stood in. first is failing" in answers[-1].notes[0]
    assert (await bench.router.health())["active"] == "second:m"
    bench.clock.time += 60
    assert (await bench.ask()).message.text == "back"


async def test_a_provider_that_stays_dead_is_tried_less_and_less(bench, pair):
    pair[0].follow(always(HttpError(500)))
    for _ in range(30):
        await bench.ask()
        bench.clock.time += 60
    assert len(pair[0].bodies) == 5


async def test_a_closed_port_is_passed_over(bench, pair):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        bench.config.update({"engines.first.base_url": f"http://127.0.0.1:{held.getsockname()[1]}/v1"})
        assert "Cannot reach first" in (await bench.ask()).notes[0]


async def test_a_slow_health_check_demotes_a_model_but_does_not_rule_it_out(bench, pair):
    class Slow(ModelServer):
        async def _list_models(self, request):
            await asyncio.sleep(600)

    await bench.serve("first", kind=Slow)
    bench.config.update({"super_agent.model_fallback.health_timeout_ms": 20})
    pair[1].follow(["ok", HttpError(401)])
    assert [(await bench.ask()).model for _ in range(2)] == ["second:m", "first:m"]


async def test_a_late_answer_to_a_health_check_counts_for_the_next_turn(bench, pair):
    released = asyncio.Event()

    class Late(ModelServer):
        async def _list_models(self, request):
            await released.wait()
            return await super()._list_models(request)

    await bench.serve("first", kind=Late)
    bench.config.update({"super_agent.model_fallback.health_timeout_ms": 20})
    assert (await bench.ask()).model == "second:m"
    released.set()
    while (await bench.router.health())["active"] != "first:m":
        await asyncio.sleep(0.01)
    assert (await bench.ask()).model == "first:m"


async def test_ollama_must_have_the_model_pulled(bench):
    ollama = await bench.serve("ollama")
    bench.use("ollama:absent", "ollama:llama3.2", "mock")
    assert (await bench.ask()).model == "ollama:llama3.2"
    assert len(ollama.bodies) == 1


async def test_a_corrected_key_takes_effect_at_once(bench, pair):
    pair[0].key = "new"
    assert (await bench.ask()).model == "second:m"
    bench.config.update({"engines.first.api_key": "new"})
    assert (await bench.ask()).model == "first:m"


async def test_a_passing_rate_limit_is_waited_out_and_a_long_one_is_not(bench, pair):
    short, long = (HttpError(429, headers={"Retry-After": seconds}) for seconds in ("7", "300"))
    pair[0].follow([short, "ok", long])
    assert [(await bench.ask()).model for _ in range(3)] == ["first:m", "second:m", "second:m"]
    assert (bench.clock.waits, bench.told) == ([7], [])


async def test_when_all_fail_the_line_names_each(bench, pair):
    pair[0].follow(always(HttpError(401)))
    pair[1].follow(always(HttpError(500)))
    with pytest.raises(EngineError, match=r"first turned down the key.*second is failing"):
        await bench.ask()
    assert (await bench.router.health())["ok"] is False


async def test_an_overflow_goes_back_to_the_loop_and_harms_no_standing(bench, pair):
    pair[0].follow([EngineError(Failure.OVERFLOW, "long"), "ok"])
    with pytest.raises(EngineError) as raised:
        await bench.ask()
    assert raised.value.failure is Failure.OVERFLOW
    assert (await bench.ask()).model == "first:m"


async def test_an_answer_that_breaks_off_starts_over_in_a_new_paragraph(bench, pair):
    pair[0].follow(["abcd"])
    pair[0].break_streams, heard = True, []
    assert (await bench.ask(on_text=heard.append)).message.text == "ok"
    assert "".join(heard) == "abcd\n\nok"


@pytest.mark.parametrize(
    ("settings", "asked", "tried"),
    [
        ({}, {}, "primary spare"),
        ({"model_fallback.enabled": False}, {}, "primary"),
        ({"self_model": "s:own"}, {}, "own primary spare"),
        ({"self_model": "s:own", "self_model_fallback": False}, {}, "own"),
        ({"self_model": "s:own", "self_model_fallback": False}, {"origin": AGENT}, "primary spare"),
        ({}, {"origin": AGENT, "preferred": "s:pin"}, "pin primary spare"),
        ({}, {"origin": AGENT, "preferred": "s:pin", "fallback": False}, "pin"),
        ({}, {"origin": AGENT, "preferred": "inherit", "fallback": False}, "primary spare"),
        ({}, {"preferred": "s:spare@high"}, "spare primary"),
        ({"routing.enabled": True}, {}, "ruled primary spare"),
        ({"routing.enabled": True}, {"preferred": "s:pin"}, "pin primary spare"),
        ({"routing.enabled": True, "self_model": "s:own"}, {"only": ("s:a", "s:b")}, "a b"),
    ],
)
async def test_which_models_are_tried(bench, settings, asked, tried):
    server = await bench.serve("s", always(HttpError(400)))
    bench.use("s:primary", "s:spare", routing={"rules": [{"model": "s:ruled"}]})
    bench.config.update({f"super_agent.{key}": value for key, value in settings.items()})

    with pytest.raises(EngineError):
        await bench.ask(**asked)

    assert [body["model"] for body in server.bodies] == tried.split()


@pytest.mark.parametrize("status", [401, 402, 404, 429, 500])
async def test_a_pinned_round_never_reaches_another_provider(bench, pair, status):
    pair[0].follow(always(HttpError(status)))
    for _ in range(2):
        with pytest.raises(EngineError):
            await bench.ask(origin=ROUND, only=("first:m",))
    assert pair[1].paths == []


PHOTO = UserMessage("hi", attachments=(AttachedFile("/absent.png", "image/png"),))
STEP = call("look")


@pytest.mark.parametrize(
    ("when", "matching", "other"),
    [
        ({"has_image": True}, [PHOTO], [PHOTO, AssistantMessage("Nice"), "And now?"]),
        ({"has_image": False}, ["hi"], [PHOTO]),
        ({"min_prompt_chars": 3}, ["abc"], [UserMessage("ab", context="It is noon")]),
        ({"max_prompt_chars": 3}, ["abc"], ["abcd"]),
        (
            {"min_context_chars": 9},
            ["abc", AssistantMessage("def"), "ghi"],
            ["abc", AssistantMessage(calls=(STEP,)), ToolResult(STEP.id, "look", "x" * 99)],
        ),
        ({"keywords": ["x", "Refactor"]}, ["REFACTORING", UserMessage("Go on", internal=True)], ["hi"]),
        ({"keywords": ["a"], "max_prompt_chars": 2}, ["ab"], ["abc"]),
    ],
)
async def test_a_rule_needs_all_of_its_conditions_and_the_first_match_wins(bench, when, matching, other):
    rules = [
        {"model": "mock:elsewhere", "when": {"channels": ["telegram"]}},
        {"model": "mock:ruled", "when": when | {"channels": ["cli"]}},
        {"model": "mock:rest", "when": {}},
    ]
    bench.use("mock", routing={"enabled": True, "rules": rules})
    assert [(await bench.ask(*history)).model for history in (matching, other)] == ["mock:ruled", "mock:rest"]


async def test_the_mock_model_calls_no_tool(bench):
    bench.use("mock")
    message = (await bench.ask("Call get_weather", tools=[WEATHER], origin=ROUND)).message
    assert message.text and not message.calls


async def test_a_spent_plan_rests_an_hour_across_a_restart_and_is_announced_once(bench, pair):
    pair[0].follow(always(HttpError(402)))
    await asyncio.gather(bench.ask(), bench.ask())
    attempts = len(pair[0].bodies)
    bench.restart()
    bench.clock.time += 3599
    assert (await bench.ask()).model == "second:m" and len(pair[0].bodies) == attempts

    bench.clock.time += 1
    await bench.ask()
    assert len(pair[0].bodies) == attempts + 1
    assert len(bench.told) == 1 and "first:m is spent" in bench.told[0]


async def test_a_plan_that_runs_out_a_second_time_is_announced_again(bench, pair):
    bench.config.update({"super_agent.quota_cooldown_min": 1, "user.language": "es"})
    pair[0].follow([HttpError(402), "ok", HttpError(402)])
    for _ in range(3):
        await bench.ask()
        bench.clock.time += 60
    assert [line[:16] for line in bench.told] == ["Se agotó el plan"] * 2


@pytest.mark.parametrize(
    ("asked", "own_model", "goes_on"),
    [
        ({"origin": OWNER}, "", True),
        ({"origin": ROUND}, "", True),
        ({"origin": ROUTINE}, "", False),
        ({"origin": ROUTINE}, "first:m", True),
        ({"origin": AGENT}, "first:m", False),
        ({"origin": AGENT, "preferred": "first:m"}, "", True),
        ({"origin": AGENT, "preferred": "first:m", "fallback": False}, "", False),
    ],
)
async def test_who_goes_on_past_a_spent_plan(bench, pair, asked, own_model, goes_on):
    bench.config.update({"super_agent.self_model": own_model})
    pair[0].follow([HttpError(402)])

    outcomes = [(await asyncio.gather(bench.ask(**asked), return_exceptions=True))[0] for _ in range(2)]

    assert [getattr(each, "failure", None) for each in outcomes] == [None if goes_on else Failure.SPENT] * 2
    assert (len(pair[0].bodies), len(pair[1].bodies), len(bench.told)) == (1, 2 * goes_on, 1)


@pytest.mark.parametrize("remedy", ["resume", "new key"])
async def test_a_cool_down_can_be_ended_early(bench, pair, remedy):
    pair[0].follow([HttpError(402), "ok"])
    await bench.ask()
    if remedy == "resume":
        resume(bench.home, bench.clock.now())
    else:
        pair[0].key = "new"
        bench.config.update({"engines.first.api_key": "new"})
    assert (await bench.ask()).model == "first:m"


class Freezing(ModelServer):
    """Passes its checks until a call arrives."""

    async def _list_models(self, request):
        if self.bodies:
            raise HttpError(503)
        return await super()._list_models(request)


async def test_a_hosted_provider_that_goes_down_under_a_call_is_left_before_the_timeout(bench):
    bench.use("groq:m", "second:m")
    await bench.serve("groq", delay=600, kind=Freezing)
    await bench.serve("second")
    bench.config.update({"engines.groq.timeout_seconds": 5})
    assert "went down in the middle of a call" in (await bench.ask()).notes[0]
    assert [line["error"] for line in bench.ledger()] == ["unavailable", None]


async def test_a_slow_answer_is_waited_for_while_its_provider_passes_checks(bench):
    async def after_a_second_check(request):
        await until(lambda: slow.paths.count("/v1/models") > 1)
        return "Thought through."

    bench.use("groq:m", "second:m")
    slow = await bench.serve("groq", after_a_second_check)
    await bench.serve("second")
    bench.config.update({"engines.groq.timeout_seconds": 5})
    assert (await bench.ask()).message.text == "Thought through."


async def test_a_provider_that_was_slow_to_fail_rests_the_longest(bench, pair):
    def hangs(request):
        bench.clock.time += 300
        return HttpError(504)

    pair[0].follow(hangs)
    await bench.ask()
    bench.clock.time += 890
    await bench.ask()
    assert pair[0].paths.count(CHAT) == 1


async def test_a_history_may_open_with_the_assistants_greeting(bench, pair):
    assert (await bench.ask(AssistantMessage("How can I help?"), "hi")).model == "first:m"


async def test_a_hung_model_leaves_half_of_the_callers_time_to_the_next(bench, pair):
    bench.clock.wait = Clock().wait
    over = asyncio.Event()

    async def hang(request):
        await over.wait()
        return "late"

    pair[0].follow(hang)
    answer = await bench.ask(seconds=1)
    over.set()
    assert answer.model == "second:m" and "gave no answer" in answer.notes[0]
