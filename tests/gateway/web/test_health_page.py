"""Health and approvals in real Chromium. One page serves every case, to keep this cheap."""

import asyncio
import json
import socket

import pytest
from click.testing import CliRunner

from agent.engines.scripted import call
from agent.owner import Approval, Consent
from agent.spend.pauses import pauses_file, resume
from agent.store.failure import StorageFailure
from gateway.cli.commands import daemon as daemon_command
from gateway.simulator.clock import VirtualClock
from gateway.simulator.phone import VirtualPhone
from tests.support.api import until
from tests.support.console import button, open_chromium, open_tab, say, visit
from tests.support.model_server import model_server
from tests.support.world import running_world

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.async_api").expect

COMMAND = Approval("run_shell", "df -h", "dangerous", (Consent.ONCE, Consent.NO))


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


async def test_each_part_goes_down_and_comes_back_and_approvals_are_answered(home, closed_port):
    async with (
        open_chromium() as browser,
        model_server() as spare,
        running_world(home, phone=VirtualPhone(clock=VirtualClock())) as world,
        open_tab(browser, world.daemon, viewport={"width": 1100, "height": 1300}) as page,
    ):
        daemon, clock = world.daemon, world.phone.clock

        async def shows(*texts, exit_code=0):
            await clock.advance(31)
            async with asyncio.timeout(60):
                while not await has_all(texts):
                    await visit(page, "usage")
                    await page.get_by_role("heading", name="Usage", level=1).wait_for()
                    await visit(page, "health")
                    await page.get_by_role("heading", name="Health", level=1).wait_for()
                    await clock.advance(5)
            status = await asyncio.to_thread(CliRunner().invoke, daemon_command.command, ["status"])
            assert status.exit_code == exit_code, status.output

        async def has_all(texts):
            shown = await page.locator("main").inner_text()
            return all(text in shown for text in texts)

        async def is_well():
            await shows("All is well")
            await expect(page.get_by_text("What to do")).to_have_count(0)

        await is_well()

        daemon.config.update({"engines.local.base_url": f"http://127.0.0.1:{closed_port}/v1"})
        await shows("Needs attention", "Cannot reach local", "the model's server is up")
        daemon.config.update({"engines.local.base_url": world.model.url})
        await is_well()

        daemon.config.update(
            {"engines.spare.base_url": spare.url, "super_agent.model_fallback.models": ["spare:m"]}
        )
        world.model.key = "other"
        await shows("Needs attention", "spare:m answers instead", "Copy the key again")
        world.model.key = None
        await is_well()

        pauses_file(home).update({("hourly", "all"): clock.now() + 3600})
        await shows("Needs attention", "are paused", "deskhand usage resume")
        resume(home, clock.now())
        await is_well()

        link, world.phone.link = world.phone.link, "offline"
        await world.round()
        await shows("Needs attention", "Unreachable", "Check the cable")
        world.phone.link = link
        await world.round()
        await is_well()

        token = daemon.config().telegram.token.get_secret_value()
        daemon.config.update({"telegram.token": "1:wrong"})
        await shows("Needs attention", "Send /token to @BotFather", exit_code=1)
        daemon.config.update({"telegram.token": token})
        await is_well()

        await daemon.database.run("PRAGMA query_only = ON")
        with pytest.raises(StorageFailure):
            await daemon.board.add(0, "A task")
        await shows("Needs attention", "cannot be used", "free space", exit_code=1)
        await daemon.database.run("PRAGMA query_only = OFF")
        await is_well()

        settings = home.config.read_text()
        home.config.write_text("{broken")
        await shows("Needs attention", "config.json, line 1", "Correct that file")
        home.config.write_text(settings)
        await is_well()

        servers = home.root / "mcps.json"
        servers.write_text(json.dumps({"mcpServers": {"notes": {"command": "no-such-program"}}}))
        await shows("Needs attention", "notes: its program is not installed", "deskhand mcp list")
        servers.unlink()
        await is_well()
        assert world.model.bodies == spare.bodies == []

        asking = asyncio.create_task(daemon.telegram.owner.approve(COMMAND))
        waiting = page.get_by_role("region", name="Waiting for your approval")
        await expect(waiting).to_contain_text("I always ask before")
        await button(waiting, "Allow once").click()
        assert await asking is Consent.ONCE
        await expect(waiting).to_be_hidden()

        daemon.config.update({"super_agent.judge.continue_unfinished": False})
        home.outside_results.mkdir(parents=True, exist_ok=True)
        (saved := home.outside_results / "page.txt").write_text("Someone's words")
        world.model.follow([call("read_file", path=str(saved)), "Read it", call("create_task", title="A")])
        await visit(page, "chat")
        await say(page, "Read the page")
        await page.get_by_text("Read it", exact=True).wait_for()
        await say(page, "Add a task")
        await expect(page.get_by_role("region", name="Approval")).to_contain_text("from the tool read_file")
        await button(page, "Start a new conversation").click()
        await expect(page.get_by_role("heading", level=1)).to_have_text("New chat")
        await until(lambda: not daemon.assistant.busy_conversations)
        assert await daemon.board.matching(None, "all") == []
