"""What every call pays for before the owner has said a word, with all of the daemon's tools and skills."""

from dataclasses import replace

import pytest

from agent.assistant import TurnRequest
from agent.channels import CHANNELS
from agent.engine import prompt_tokens
from agent.skills import find_skills
from agent.toolsets import WITH_A_PHONE
from tests.support.api import open_api
from tests.support.errands import running_errands


@pytest.mark.parametrize(
    ("channel", "limit"), [("telegram", 1600), ("cli", 5000), ("web", 5000), ("code", 5000)]
)
async def test_the_system_prompt_and_the_schemas_stay_small(home, channel, limit):
    async with open_api(home) as api:
        api.engine.follow(lambda request: "Anything else?")
        await api.chat(channel=channel)
        request = api.engine.requests[0]

    assert "routines" in request.system and request.tools
    assert "whatsapp" not in f"{request.system}{request.tools}".lower()
    assert prompt_tokens(replace(request, messages=())) <= limit


async def test_with_a_phone_the_common_tools_need_no_skill_and_the_prompt_stays_small(home):
    async with running_errands(home) as errands:
        errands.follow("Anything else?")
        await errands.daemon.assistant.answer(TurnRequest("Hello", CHANNELS["telegram"]))
        request = errands.model.requests[0]
        assert all(command.is_listed() for command in errands.daemon.desk.commands())

    assert {tool.name for tool in request.tools} >= set(WITH_A_PHONE)
    assert prompt_tokens(replace(request, messages=())) < 2500


async def test_with_no_phone_its_commands_are_not_listed(home):
    async with open_api(home) as api:
        assert {command.is_listed() for command in api.daemon.desk.commands()} == {False}


async def test_every_tool_that_a_skill_names_exists(home):
    skills = find_skills(home, home.workspace)
    async with open_api(home) as api:
        named = {tool for skill in skills.by_name.values() for tool in skill.tools}
        assert (named - api.daemon.catalog.keys(), skills.problems) == (set(), [])
