import pytest

from agent.engines.scripted import call
from agent.messages import AssistantMessage
from agent.tool import tools_of
from tests.agent.probes import Probes
from tests.support.core import Core


@pytest.mark.parametrize("channel", ["api", "cli", "web", "routine"])
@pytest.mark.parametrize(
    ("beside", "last", "whole"),
    [
        ("It is 42.", "Done.", "It is 42.\n\nDone."),
        ("Let me see. It is 42.", "Done.", "Let me see. It is 42.\n\nDone."),
        ("It is 42.", "It is 42. Saved.", "It is 42. Saved."),
        ("Voy a mirar el archivo:", "Es 42.", "Es 42."),
    ],
)
async def test_words_beside_a_call_are_part_of_the_answer(home, database, channel, beside, last, whole):
    core = Core(home, database)
    core.config.update({"super_agent.judge.continue_unfinished": False})
    core.catalog |= tools_of(Probes())
    outcome = await core.run(
        [AssistantMessage(beside, (call("read_file", path="a"),)), last], channel=channel
    )
    assert outcome.text == whole
