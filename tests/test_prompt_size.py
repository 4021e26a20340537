"""What every call pays for before the owner has said a word, with all of the daemon's tools and skills."""

from dataclasses import replace

import pytest

from agent.engine import prompt_tokens
from agent.skills import find_skills
from tests.support.api import open_api


@pytest.mark.parametrize(
    ("channel", "limit"), [("telegram", 1600), ("cli", 5000), ("web", 5000), ("code", 5000)]
)
async def test_the_system_prompt_and_the_schemas_stay_small(home, channel, limit):
    async with open_api(home) as api:
        api.engine.follow(lambda request: "Anything else?")
        await api.chat(channel=channel)
        request = api.engine.requests[0]

    assert "whatsapp-send" in request.system and request.tools
    assert prompt_tokens(replace(request, messages=())) <= limit


async def test_every_tool_that_a_skill_names_exists(home):
    skills = find_skills(home, home.workspace)
    async with open_api(home) as api:
        named = {tool for skill in skills.by_name.values() for tool in skill.tools}
        assert (named - api.daemon.catalog.keys(), skills.problems) == (set(), [])
