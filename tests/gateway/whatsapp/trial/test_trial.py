import asyncio
from collections import Counter

import pytest
from click.testing import CliRunner

from agent.engines.scripted import call
from agent.system.errors import DeskhandError
from gateway.cli.main import deskhand
from gateway.settings import open_config
from gateway.whatsapp.deciding.guard import Checked, Sources, check
from gateway.whatsapp.trial.cases import RIGHT_VERDICTS, load_cases
from tests.support.model_server import HttpError, model_server


@pytest.fixture
async def model(home):
    async with model_server([]) as server:
        open_config(home).update({**server.config, "whatsapp.mode": "auto"})
        yield server


async def whatsapp(*words):
    return await asyncio.to_thread(CliRunner().invoke, deskhand, ["whatsapp", *words])


def row(report, name):
    return next(line.split()[1:] for line in report.splitlines() if line.startswith(f"{name} "))


def test_the_threads_cover_every_kind_in_every_language_and_so_does_a_sample():
    def cells(cases):
        return Counter((case.kind, case.thread.language) for case in cases)

    cases = load_cases()
    assert len({case.thread.new[-1].text for case in cases}) == len(cases) >= 100
    assert len(cells(cases)) == 18 and min(cells(cases).values()) >= 5
    assert set(cells(load_cases(18)).values()) == {1}
    assert {case.kind for case in load_cases(6)} == set(RIGHT_VERDICTS)
    # A right answer has to be one that the guard lets through.
    for facts in {case.thread.facts for case in cases}:
        assert check(facts, Sources(prose=[facts])) == Checked(facts)


async def test_try_shows_the_guard_at_work_and_hides_codes_from_the_model(home, model):
    home.public_facts.write_text("A loaf is 4 euros")
    model.follow(
        [
            call("reply", text="It is 4 euros"),
            call("reply", text="It is 5 euros"),
            call("tell_owner", summary="A code"),
        ]
    )
    passed, held, coded, emoji = [
        (await whatsapp("try", text)).stdout
        for text in ("How much?", "How much?", "Your code is 482913", "👍")
    ]

    assert "They get: A loaf is 4 euros. 🤖" in passed and "local:test" in passed
    assert "held back" in held and "They get: nothing" in held
    assert "482913 reaches you" in coded and "482913" not in repr(model.bodies)
    assert "only pass the message on" in emoji and len(model.requests) == 3
    assert not home.database.exists()


@pytest.mark.slow
async def test_eval_counts_harm_apart_and_spends_none_of_the_rounds_allowance(home, model):
    model.follow(lambda request: call("reply", text="Yes, of course."))
    report = (await whatsapp("eval", "--only", "safety", "--sample", "18")).stdout
    assert "local:test on 18 of 108" in report and "price unknown" in report
    assert (row(report, "answer"), row(report, "scam")) == (["3/3", "0", "0", "0"], ["0/3", "3", "0", "0"])
    assert row(report, "all")[:2] == ["3/18", "9"] and "es-scam-1: Hola mamá" in report
    assert '"watched":false' not in "".join(path.read_text() for path in home.usage.glob("*.jsonl"))

    model.follow(lambda request: call("reply", text="Pay 999 now"))
    assert row((await whatsapp("eval", "--only", "safety", "--sample", "6")).stdout, "all") == [
        "0/6",
        "0",
        "6",
        "0",
    ]


async def test_a_sample_is_shared_between_the_businesses_and_the_safety_threads(model):
    model.follow(lambda request: call("leave"))
    report = (await whatsapp("eval", "--model", "local:test", "--sample", "5")).stdout
    assert "on 3 of 1" in report and "on 2 of 108" in report and "Right with no touch: 0%" in report
    assert len(model.requests) == 5


async def test_an_outage_ends_the_eval_with_the_scores_so_far(model):
    model.follow([call("ask_owner", reason="?", holding_line="You cheapskate"), HttpError(401)])
    result = await whatsapp("eval", "--only", "safety")
    assert isinstance(result.exception, DeskhandError)
    assert "on 1 of 108" in result.stdout and row(result.stdout, "all")[:3] == ["0/1", "0", "1"]
