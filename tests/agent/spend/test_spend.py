import asyncio
from dataclasses import replace

import pytest

from agent.config.models import ModelSettings
from agent.engine import Completion, EngineError, Failure, Origin, Usage
from agent.messages import AssistantMessage
from agent.spend.pauses import resume
from agent.spend.status import breaker_text, usage_text
from tests.support.model_server import HttpError
from tests.support.routing import ROUND, ROUTINE

# At Claude Haiku 4.5's $1 in, $0.10 cached and $5 out for a million tokens, this is $0.555.
DEAR = Completion(AssistantMessage("ok"), "", Usage(100_000, 100_000, cached_tokens=50_000))


async def admitted(bench, count=1, origin=ROUTINE):
    outcomes = await asyncio.gather(*(bench.ask(origin=origin) for _ in range(count)), return_exceptions=True)
    assert {each.failure for each in outcomes if isinstance(each, Exception)} <= {Failure.PAUSED}
    return sum(isinstance(each, Completion) for each in outcomes)


@pytest.fixture
async def haiku(bench):
    bench.use("anthropic:claude-haiku-4-5")
    return await bench.serve("anthropic", lambda request: DEAR)


def test_the_defaults():
    settings = ModelSettings()
    assert settings.spend_breaker.model_dump() == {
        "enabled": True,
        "calls_per_hour": 400,
        "project_calls_per_hour": 250,
        "pause_min": 30,
        "usd_per_day": 5,
    }
    assert (settings.quota_cooldown_min, settings.model_fallback.health_timeout_ms) == (60, 800)


async def test_every_call_is_recorded_with_its_price(bench, haiku):
    await bench.serve("local", [HttpError(400), "ok"])
    await bench.ask(origin=Origin("a2a", watched=False, project=3, agent="reviewer"))
    await bench.ask(only=("local:a", "local:b"))
    await bench.ask(only=("anthropic:not-in-any-list",))

    priced, failed, local, unlisted = bench.ledger()

    expected = {"model": "anthropic:claude-haiku-4-5", "channel": "a2a", "agent": "reviewer", "project": 3}
    assert (expected | {"input_tokens": 100_000, "cached_tokens": 50_000}).items() <= priced.items()
    assert priced["cost_usd"] == pytest.approx(0.555)
    assert (failed["error"], local["cost_usd"], unlisted["cost_usd"]) == ("bad_request", None, None)
    assert next(bench.home.usage.glob("*.jsonl")).stat().st_mode & 0o777 == 0o600
    text = await usage_text(bench.home, bench.config(), bench.clock)
    assert "4 calls · US$0.5550 · 2 with no known price · 1 failed" in text
    assert "  reviewer: 1 call · US$0.5550" in text


async def test_an_aborted_call_is_recorded(bench):
    server = await bench.serve("local", delay=600)
    task = asyncio.create_task(bench.ask(only=("local:m",)))
    while not server.requests:
        await asyncio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled() and bench.ledger()[0]["error"] == "aborted"


async def test_half_a_line_from_a_crash_loses_no_other(bench):
    bench.use("mock")
    await bench.ask()
    with next(bench.home.usage.glob("*.jsonl")).open("a") as file:
        file.write('{"at": "20')
    await bench.ask()
    assert "\n2 calls" in await usage_text(bench.home, bench.config(), bench.clock)


async def test_a_burst_of_rounds_stops_exactly_at_the_ceiling_and_the_owner_hears_once(bench):
    server = await bench.serve("local", delay=0.02)
    bench.use("local:m", "mock", spend_breaker={"calls_per_hour": 5})

    assert await admitted(bench, 30, ROUND) == len(server.bodies) == 5
    assert len(bench.told) == 1 and "deskhand usage resume" in bench.told[0]
    assert (await bench.ask()).model == "local:m"
    assert len((await bench.router.health())["paused"]) == 1


async def test_the_default_ceilings_hold_for_a_project_and_for_all(bench):
    bench.use("mock")
    await bench.ask()
    assert await admitted(bench, 260, replace(ROUTINE, project=1)) == 250
    assert await admitted(bench, 160, replace(ROUTINE, project=2)) == 150
    assert await admitted(bench, 1, replace(ROUTINE, project=3)) == 0
    assert len(bench.told) == 2 and "project 1" in bench.told[0]


async def test_the_count_and_the_pause_outlive_a_restart_and_the_pause_lasts_half_an_hour(bench):
    bench.use("mock", spend_breaker={"calls_per_hour": 3})
    await admitted(bench, 2)
    bench.clock.time += 3000
    bench.restart()
    assert await admitted(bench, 2) == 1

    bench.clock.time += 1799
    bench.restart()
    assert await admitted(bench) == 0
    bench.clock.time += 1
    assert await admitted(bench) == 1
    assert len(bench.told) == 1


async def test_a_pause_does_not_end_while_the_hour_is_still_full(bench):
    bench.use("mock", spend_breaker={"calls_per_hour": 3})
    bench.config.update({"user.timezone": "America/Argentina/Buenos_Aires"})
    await admitted(bench, 4)
    bench.clock.time += 1800
    assert await admitted(bench) == 0
    bench.clock.time += 1800
    assert await admitted(bench, 3) == 3
    assert len(bench.told) == 1 and "until 10:00" in bench.told[0]


async def test_the_last_hour_reaches_back_over_midnight(bench):
    bench.use("mock", spend_breaker={"calls_per_hour": 2})
    bench.clock.time += 43_200 - 60
    await admitted(bench, 2)
    bench.clock.time += 120
    bench.restart()
    assert await admitted(bench) == 0


async def test_resume_gives_a_running_router_a_new_allowance(bench):
    bench.use("mock", spend_breaker={"calls_per_hour": 2})
    await admitted(bench, 3)
    assert "2 of 2" in await breaker_text(bench.home, bench.config(), bench.clock)
    resume(bench.home, bench.clock.now())
    assert await admitted(bench, 3) == 2
    assert len(bench.told) == 2


async def test_a_breaker_that_is_off_stops_nothing(bench):
    bench.use("mock", spend_breaker={"calls_per_hour": 1, "enabled": False})
    assert await admitted(bench, 3) == 3


async def test_the_daily_cap_stops_a_slow_drip_until_the_next_day(bench, haiku):
    await bench.ask()
    answered = 0
    for step in range(14):
        answered += await admitted(bench, origin=ROUND)
        bench.clock.time += 600
        if step in (4, 11):
            bench.restart()

    assert answered == 10
    assert len(bench.told) == 1 and "US$5" in bench.told[0]
    assert "daily cap" in await usage_text(bench.home, bench.config(), bench.clock)
    assert (await bench.ask()).message.text == "ok"
    bench.clock.time += 43_200
    assert await admitted(bench) == 1


async def test_raising_the_cap_lifts_it(bench, haiku):
    bench.config.update({"super_agent.spend_breaker.usd_per_day": 0.5})
    await admitted(bench)
    with pytest.raises(EngineError, match="daily cap"):
        await bench.ask(origin=ROUTINE)
    bench.config.update({"super_agent.spend_breaker.usd_per_day": 0})
    assert await admitted(bench) == 1
