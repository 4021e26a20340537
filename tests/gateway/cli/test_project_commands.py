import json
import shlex

import pytest
from click.testing import CliRunner

from agent.system.errors import DeskhandError
from gateway.cli.main import deskhand

WRITTEN = """\
---
# My team
agents:
    writer:   # the first
        model:   'a:b'   # cheap
        prompt: |
            Write well.
            # Not a comment
        tools:
        - read_file  # enough for now
        - grep

    # Checks the writer
    critic: {prompt: "Be hard"}
# The end
"""


def run(line):
    result = CliRunner().invoke(deskhand, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def agents():
    return {agent["name"]: agent for agent in json.loads(run("agent list --json"))}


def test_a_project_with_an_agent_and_a_task(tmp_path, monkeypatch):
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    run("project add")
    with pytest.raises(DeskhandError, match="already the project shop"):
        run("project add --name other")
    run("agent add reviewer --project . --description Reviews --tools read_file,grep")
    assert run("agent list") == "reviewer (shop, inherit) Reviews\n"
    run("task add Pay the rent --due 2027-02-01 --project 1")
    run("task comment 1 Half paid")
    run("task set 1 --state doing")
    assert run("task show 1") == "#1 [doing] Pay the rent (shop, due 2027-02-01)\n- Owner: Half paid\n"
    run("task done 1")
    assert run("task list") == "No tasks.\n"
    run("project remove shop")
    assert "shop" not in run("project list")
    assert (tmp_path / "shop/agents.yaml").exists()


@pytest.mark.parametrize(
    ("line", "old", "new"),
    [
        ("set writer --model c:d", "model:   'a:b'   # cheap", "model: c:d   # cheap"),
        (
            "set writer --prompt 'One\nTwo'",
            "Write well.\n            # Not a comment",
            "One\n            Two",
        ),
        ("set writer --no-model-fallback", "- grep\n", "- grep\n        model_fallback: false\n"),
        (
            "set writer --tools none",
            "tools:\n        - read_file  # enough for now\n        - grep",
            "# enough for now\n        tools: []",
        ),
        ("set critic --model x", '"Be hard"}', '"Be hard", model: x}'),
        ("add third --prompt Hi", "# The end", "    third:\n        prompt: Hi\n# The end"),
    ],
)
@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_change_leaves_the_rest_of_the_file_as_written(home, line, old, new, saved):
    path = home.workspace / "agents.yaml"
    path.write_bytes(saved(WRITTEN))
    run(f"agent {line}")
    assert path.read_bytes() == saved(WRITTEN.replace(old, new))


@pytest.mark.parametrize(
    "start", ["", "# Mine", "agents:", "agents: {}\n", "agents:\n  a:\n", "{agents: {a: {}}}"]
)
def test_any_text_can_be_a_prompt_in_any_file(home, start):
    (home.workspace / "agents.yaml").write_text(start)
    run("agent add 123")
    for prompt in ("a: b # c", "no", "- x\n  # y\n\nz", "\ttab\nand\x1b", "*ñ"):
        run(f"agent set 123 --prompt={shlex.quote(prompt)} --tools inherit")
        assert (agents()["123"]["prompt"], agents()["123"]["tools"]) == (prompt.strip(), None)


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        ("agents:\n  a: [\n", "add b", "line 3"),
        ("agents:\n  a:\n", "add A", "already an agent a"),
        ("agents:\n  a:\n", "add 'b c'", "cannot name"),
        ("agents:\n  a:\n", "set b --model x", "no agent 'b'"),
        ("agents:\n  a: &a\n    model: x\n  b: *a\n", "set a --model y", "by hand"),
        ("agents:\n  a: &a\n    model: x\n  b: *a\n", "set b --model y", "by hand"),
    ],
)
def test_a_refused_change_writes_nothing(home, text, line, problem):
    (home.workspace / "agents.yaml").write_text(text)
    with pytest.raises(DeskhandError, match=problem):
        run(f"agent {line}")
    assert (home.workspace / "agents.yaml").read_text() == text


def test_what_a_model_or_a_cloned_file_wrote_cannot_command_the_terminal(home):
    set_clipboard = "\x1b]52;c;cm0gLXJm\x07"
    run(f"task add 'Pay {set_clipboard}' --details '{set_clipboard}'")
    (home.workspace / "agents.yaml").write_text('agents:\n  ana: {description: "\\e]52;c;cm0gLXJm\\a"}\n')
    for line in ("task list", "task show 1", "agent list"):
        assert "\x1b" not in run(line) and "\\x1b]52" in run(line)
