"""Plan mode's published examples, from a copy of their page that has lost its indentation."""

import os
import re
from pathlib import Path

import pytest

from agent.projects.agents_file import parse_roster

AGENT_KEYS = ("name", "agent_type", "model", "prompt", "yields", "super_agent")
PROSE_RUN_ON = re.compile(r"(?<=[a-z\d)])[A-Z|]|(?<=\d)[a-z_]{4}")


@pytest.fixture(scope="module")
def page():
    folder = os.environ.get("DESKHAND_SPEC")
    if not folder:
        pytest.skip("set DESKHAND_SPEC to a folder that holds plan-mode.txt")
    return Path(folder, "plan-mode.txt").read_text()


def depth_of(line):
    key = line.partition(":")[0]
    if key in AGENT_KEYS or key.startswith("super_agent_"):
        return 2
    return {"agents": 0, "researcher": 1, "mode": 4, "count": 4, "rounds": 4}.get(key, 3)


def examples(page):
    """Each ends where the next paragraph runs on from its last line."""
    lines = []
    for line in page.splitlines():
        if not lines and line == "super_agent:":
            lines = ["agents:", "researcher:"]
        if lines or line == "agents:":
            prose = PROSE_RUN_ON.search(line)
            lines.append(line[: prose.start()] if prose else line)
            if prose:
                yield "".join(f"{'  ' * depth_of(each)}{each}\n" for each in lines)
                lines = []


def test_every_example_loads_as_written(page):
    agents = [parse_roster(text, Path("agents.yaml")).agent("researcher") for text in examples(page)]
    plans = [agent.super_agent for agent in agents]
    assert [(each.enabled, each.cost_ceiling, each.wall_clock) for each in plans] == [
        (True, 50_000, 600),
        (True, 80_000, 900),
        (True, 80_000, 900),
        (False, 80_000, 600),
        (True, 50_000, 600),
        (True, 80_000, 900),
    ]
    assert list(agents[0].yields.values()) == ["string", "array", "number"]
    assert agents[0].model and len(agents[0].prompt.splitlines()) == 2
    assert vars(plans[4].tries) == {"mode": "fixed", "count": 3, "rounds": 3}


@pytest.mark.parametrize(("key", "value"), [("mode", "eager"), ("count", "11"), ("rounds", "0")])
def test_the_refusals_are_word_for_word(page, key, value):
    before, after = re.search(rf"(super_agent\.tries\.{key} must .*?)<.>('?)", page).groups()
    text = f"agents: {{r: {{super_agent: {{tries: {{{key}: {value}}}}}}}}}"
    assert parse_roster(text, Path("agents.yaml")).problems[0].endswith(before + value + after)
