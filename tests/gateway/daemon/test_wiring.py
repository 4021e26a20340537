import re

from agent.bundled import SKILLS
from agent.engines.scripted import call
from agent.skills import find_skills
from gateway.simulator.telegram.server import TelegramStandIn
from tests.support.api import open_api


async def test_telegram_can_be_written_to_from_any_console_but_its_own(home):
    async with open_api(home) as api:
        for channel in ("telegram", "desktop", "api"):
            api.engine.follow(["Hello"])
            await api.chat(channel=channel)
            offered = {tool.name for tool in api.engine.requests[-1].tools}
            assert ("send_telegram" in offered) == (channel != "telegram")


async def test_telegram_reaches_the_assistant_its_tools_and_every_parts_commands(home):
    async with open_api(home) as api, TelegramStandIn.serve(api.clock) as telegram:
        api.engine.follow([call("send_telegram", text="Too soon"), "Failed"])
        assert "Not sent" in (await api.chat())[1]["trace"][0]["result"]

        api.daemon.config.update({"telegram": telegram.settings()})
        api.engine.follow([call("send_telegram", text="From the API"), "Sent", "From the assistant"])
        await api.chat()
        await telegram.owner.wait_for("From the API")
        for written, expected in (
            ("Hello", "From the assistant"),
            ("/pause", "Paused"),
            ("/status", "WhatsApp: mode draft (paused)"),
            ("/usage", "Model use"),
        ):
            telegram.owner.write(written)
            await telegram.owner.wait_for(expected)
        assert not any("Too soon" in message.text for message in telegram.owner.received)


async def test_status_names_the_part_that_is_wrong(home):
    async with open_api(home) as api, TelegramStandIn.serve(api.clock) as telegram:
        api.daemon.config.update({"telegram": telegram.settings()})
        (home.skills / "odd").mkdir(parents=True)
        (home.skills / "odd" / "SKILL.md").write_text("no front matter")
        telegram.owner.write("/status")
        await telegram.owner.wait_for("⚠️ config: ")


async def test_every_tool_that_a_bundled_skill_names_is_wired(home):
    skills = find_skills(home, home.workspace).by_name
    assert len(skills) == len(list(SKILLS.glob("*/SKILL.md")))
    async with open_api(home) as api:
        assert {tool for skill in skills.values() for tool in skill.tools} <= api.daemon.catalog.keys()


async def test_health_names_a_broken_file_and_outlives_a_broken_part(home):
    async with open_api(home) as api:
        home.config.write_text("{\n\nbroken")
        (home.workspace / "agents.yaml").write_text("agents: [")
        await api.daemon.database.run("ALTER TABLE cards RENAME TO lost")
        status, health = await api.call("GET", "/api/health")
        await api.daemon.database.run("ALTER TABLE lost RENAME TO cards")
    assert (status, health["ok"], health["parts"]["whatsapp"]["ok"]) == (200, False, False)
    assert re.search(r"config.json, line 3.*agents.yaml, line 1", health["parts"]["config"]["detail"])


async def test_health_names_a_broken_skill_once_and_until_it_is_mended(home, tmp_path):
    path = home.skills / "orders" / "SKILL.md"
    path.parent.mkdir(parents=True)
    path.write_text("No header")
    (tmp_path / "shop").mkdir()
    async with open_api(home) as api:
        api.daemon.projects.add(tmp_path / "shop")
        config = (await api.call("GET", "/api/health"))[1]["parts"]["config"]
        assert not config["ok"] and config["detail"].count(f"{path} must start with") == 1
        path.write_text("---\ndescription: Takes orders\n---\nAsk what they want.")
        assert (await api.call("GET", "/api/health"))[1]["parts"]["config"]["ok"]
