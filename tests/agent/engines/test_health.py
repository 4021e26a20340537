"""What the router reports about its models, and what finding that out costs."""

import asyncio

import pytest

from agent.engine import EngineError
from tests.support.model_server import HttpError, model_server


@pytest.fixture
async def pair(bench):
    servers = [await bench.serve(name) for name in ("first", "second")]
    bench.use("first:m", "second:m")
    return servers


async def test_reports_share_one_free_check_and_leave_the_fallback_alone(bench, pair):
    reports = await asyncio.gather(*(bench.router.health() for _ in range(5)))
    bench.clock.time += 29
    assert all(each["ok"] for each in [*reports, await bench.router.health()])
    assert (pair[0].paths, pair[1].paths) == (["/v1/models"], [])


async def test_a_rejected_key_shows_behind_a_fallback_before_any_call_and_ends(bench, pair):
    pair[0].key = "other"
    health = await bench.router.health()
    assert (health["ok"], health["failure"], health["active"]) == (False, "bad_key", "second:m")
    pair[0].key = None
    bench.clock.time += 10
    assert (await bench.router.health())["ok"] and pair[0].bodies == []


@pytest.mark.parametrize(("status", "passes"), [(503, True), (401, False), (404, False)])
async def test_a_failure_that_the_check_cannot_see_stays_unless_it_is_of_a_passing_kind(
    bench, pair, status, passes
):
    pair[0].follow([HttpError(status)] * 2)
    with pytest.raises(EngineError):
        await bench.ask(only=("first:m",))
    assert not (await bench.router.health())["ok"]
    bench.clock.time += 60
    assert (await bench.router.health())["ok"] is passes


@pytest.mark.parametrize("failure", ["bad_key", "spent"])
async def test_a_problem_still_shows_after_a_restart_with_no_paid_call(bench, pair, failure):
    pair[0].key = "other" if failure == "bad_key" else None
    pair[0].follow([HttpError(402)])
    assert (await bench.ask()).model == "second:m"
    calls = len(bench.ledger())
    bench.restart()
    health = await bench.router.health()
    assert (health["ok"], health["failure"], health["active"]) == (False, failure, "second:m")
    assert len(bench.ledger()) == calls


async def test_a_model_that_is_down_shows_at_once_after_a_restart(bench):
    async with model_server(lambda request: "ok") as server:
        bench.config.update({"engines.first.base_url": server.url})
        bench.use("first:m")
        assert (await bench.router.health())["ok"]
    bench.restart()
    health = await bench.router.health()
    assert (health["ok"], health["failure"], health["active"]) == (False, "unavailable", None)
