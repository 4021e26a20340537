import pytest

from agent.projects.registry import Projects
from agent.system.errors import DeskhandError

GOOD = "agents:\n  good:\n    prompt: Be brief.\n"


@pytest.fixture
def projects(home):
    return Projects(home)


def roster(projects, text):
    workspace = projects.find(None)
    workspace.agents_file.write_text(text)
    return projects.roster(workspace)


def test_a_project_is_found_by_name_id_or_path_without_a_restart(projects, home, tmp_path):
    assert projects.find(0) == projects.find(None) == projects.all()[0]
    shop = Projects(home).add(tmp_path, "Shop")
    for reference in ("shop", 1, "1", str(tmp_path / "src")):
        assert projects.find(reference) == shop
    with pytest.raises(DeskhandError, match="workspace, Shop"):
        projects.find("shoe")


def test_an_id_is_never_used_twice(projects, tmp_path):
    projects.remove(projects.add(tmp_path))
    assert projects.add(tmp_path).id == 2


def test_a_broken_register_leaves_the_workspace_and_is_not_overwritten(projects, home, tmp_path):
    (home.root / "projects.json").write_text("{\noops")
    assert projects.find(None).id == 0
    for attempt in (lambda: projects.find("shop"), lambda: projects.add(tmp_path)):
        with pytest.raises(DeskhandError, match="line 2"):
            attempt()


def test_every_field_is_read_and_an_edit_applies_at_once(projects):
    assert roster(projects, GOOD).agent("GOOD").tools is None
    text = """\
shared: &shared
  model: inherit
  tools: read_file, grep
agents:
  good:
    <<: *shared
    name: Good
    agent_type: llm
    model_fallback: no
    skills: []
"""
    agent = roster(projects, text).agent("good")
    assert (agent.model, agent.model_fallback, agent.skills) == (None, False, ())
    assert agent.tools == ("read_file", "grep")


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        ("  bad:\n    prompt: x\n    tool: [a]\n", r"line 6: .*did you mean tools"),
        ("  bad:\n    model_fallback: maybe\n", "line 5: bad.model_fallback must be true or false"),
        ("  bad:\n    prompt: a\n    prompt: b\n", "line 6: .*duplicate"),
        ("  bad:\n    prompt: !!python/name:os.getcwd\n", "line 5"),
        ("  bad: words\n", "line 4: bad must hold keys"),
        ("  bad:\n  BAD:\n", "line 5: .*twice"),
    ],
)
def test_a_broken_agent_names_its_line_and_leaves_the_others(projects, bad, problem):
    read = roster(projects, GOOD + bad)
    assert list(read.agents) == ["good"]
    with pytest.raises(DeskhandError, match=problem):
        read.agent("bad")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (GOOD + "\tmodel: x\n", "line 4: not valid YAML .*indent with spaces"),
        (GOOD + "    model: \x01\n", "line 4: not valid YAML"),
        (GOOD + "stray:\n  prompt: x\n", "line 4: stray is not a known key"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
            "20,000 values",
        ),
        ("agents:\ngood:\nprompt: x\n", "line 2: good is not a known key.* Indent"),
        ("agents:\n\xa0\xa0good:\n\xa0\xa0\xa0\xa0prompt: x\n", "line 2: .* Indent"),
        ("agents:\n  good:\n  tools: [grep]\n", "line 3: tools is not under an agent"),
        (GOOD + "tools: grep\n", "line 4: tools is not a known key.* Indent"),
        ("agents: &a {x: *a}", "20,000 values"),
        ("- " * 2000, "nested too deeply"),
        ("#" * 300_000, "larger than the limit"),
    ],
    ids=range(11),
)
def test_a_broken_file_says_why(projects, text, problem):
    read = roster(projects, text)
    assert not read.agents
    with pytest.raises(DeskhandError, match=problem):
        read.agent("good")


def test_a_file_with_the_other_extension_is_pointed_out(projects):
    workspace = projects.find(None)
    workspace.agents_file.with_suffix(".yml").write_text(GOOD)
    assert "Rename" in projects.roster(workspace).problems[0]


def test_an_agent_sought_in_the_wrong_project_is_pointed_to(projects, tmp_path):
    projects.add(tmp_path, "shop").agents_file.write_text(GOOD)
    with pytest.raises(DeskhandError, match="It is in shop"):
        projects.agent(projects.find(None), "good")
