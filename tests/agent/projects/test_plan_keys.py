from pathlib import Path

import pytest

from agent.projects.agents_file import parse_roster
from agent.projects.conditions import holds


def roster(keys):
    return parse_roster(f"agents:\n  other:\n  r: {{{keys}}}\n", Path("agents.yaml"))


def planning(keys):
    return roster(keys).agent("r").super_agent


def test_defaults():
    assert not planning("").enabled and not roster("").agent("other").super_agent.enabled
    on = planning("name: r, agent_type: llm, model: gpt-4o, super_agent: true")
    assert (on.enabled, on.cost_ceiling, on.wall_clock) == (True, 50_000, 600)
    assert vars(on.tries) == {"mode": "fixed", "count": 1, "rounds": 2}


@pytest.mark.parametrize(
    "keys",
    [
        "super_agent: true, super_agent_cost_ceiling: 80000, super_agent_wall_clock: 900",
        "super_agent: {cost_ceiling: 80000, wall_clock: 900}",
        "super_agent: {cost_ceiling: 80000, wall_clock_seconds: 900}",
    ],
)
def test_every_spelling_of_the_budgets(keys):
    read = planning(keys)
    assert (read.enabled, read.cost_ceiling, read.wall_clock) == (True, 80_000, 900)


def test_tuning_is_kept_while_planning_is_off():
    read = planning("super_agent: {enabled: false, cost_ceiling: 80000, tries: 3}")
    assert (read.enabled, read.cost_ceiling) == (False, 80_000)
    assert vars(read.tries) == {"mode": "fixed", "count": 3, "rounds": 2}


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        (
            "super_agent: {tries: {mode: eager}}",
            "super_agent.tries.mode must be 'fixed' or 'auto', got 'eager'",
        ),
        ("super_agent: {tries: 11}", "super_agent.tries.count must be a whole number from 1 to 10, got 11"),
        ("super_agent: {tries: {count: 2.5}}", "tries.count must be a whole number from 1 to 10, got 2.5"),
        (
            "super_agent: {tries: {rounds: 0}}",
            "super_agent.tries.rounds must be a whole number from 1 to 10, got 0",
        ),
        ("super_agent: true, agent_type: human", "agent_type must be 'llm'"),
        ("super_agent: maybe", "must be true or false"),
        ("super_agent: {cost_celing: 1}", "did you mean cost_ceiling"),
        ("super_agent: {wall_clock: 5}, super_agent_wall_clock: 6", "also given, differently"),
        ("super_agent: {cost_ceiling: true}", "cost_ceiling must be a number"),
        ("super_agent: {tries: {mode: , count: 0}}", "tries.count must be"),
        ("wait_for: other", "wait_for names other, whose can_call does not name r"),
        ("yields: {a: text}", "yields.a must be 'string'"),
        ("yields: {_status: string}", "marks the envelope"),
        ("yields: {a: number}, stream_yield: a", "must name a yield of type string"),
        ("can_call: [nobody]", "can_call names nobody"),
        (
            "wait_for: other, yields: {a: number}, can_call: [{agent: other, condition: b > 1}]",
            "b is not one",
        ),
        ("can_call: [{agent: other, condition: _status == 'partial'}]", "_status is not one"),
        ("can_call: [{agent: other, condition: response.upper()}]", "may hold only comparisons"),
        ("can_call: [{agent: other, condition: response >}]", "is not a condition"),
    ],
)
def test_a_wrong_value_is_refused_at_load_with_its_line(keys, complaint):
    [problem] = roster(keys).problems
    assert complaint in problem and "line 3" in problem


def test_the_names_that_jobs_use_name_no_agent():
    assert "cannot name an agent" in parse_roster("agents: {Owner: }", Path("a")).problems[0]


def test_conditions():
    yields = {"n": 2, "tags": ["x"], "ok": True, "who": {"tier": "gold"}}
    assert holds("1 < n <= 2 and 'x' in tags and ok == true and who['tier'] in ['gold']", yields)
    assert not holds("len(tags) > 1 or not ok", yields)
