import pytest

from agent.system.errors import DeskhandError
from agent.tool import tools_of
from tests.agent.probes import Probes
from tests.support.core import Core


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("tools: [load_skill, raed_file]", "scout lists the tool 'raed_file'.*Did you mean read_file"),
        ("skills: [taks]", "scout lists the skill 'taks'.*Did you mean tasks"),
        ("tools: [zzz]", "There are: .*read_file"),
    ],
)
async def test_a_misspelt_name_in_an_agents_lists_is_named(home, database, line, complaint):
    core = Core(home, database)
    core.catalog |= tools_of(Probes())
    (home.workspace / "agents.yaml").write_text(f"agents:\n  scout:\n    {line}\n")
    with pytest.raises(DeskhandError, match=complaint):
        await core.run([], agent="scout")
    assert not core.engine.requests
