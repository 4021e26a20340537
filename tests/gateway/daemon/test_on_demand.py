"""What is not set up is not imported, and what is set up later starts with no restart."""

import asyncio
import json
import subprocess
import sys

from agent.engines.scripted import call
from agent.store.database import Database
from gateway.daemon import on_demand
from gateway.daemon.on_demand import unloaded_tools
from gateway.phone.settings import NO_PHONE_SET
from gateway.settings import open_config
from gateway.shop.service import Shop
from tests.support.api import open_api, until

FEATURES = tuple(
    f"gateway.{name}." for name in ("whatsapp", "phone", "link", "shop", "booking", "staff", "figures")
)
FOR_SETTINGS = {
    "gateway.whatsapp.settings",
    "gateway.phone.settings",
    "gateway.phone.link_settings",
    "gateway.shop.amounts",
}

BARE_DAEMON = """
import asyncio, json, subprocess, sys
from agent.system.home import Home
from gateway.daemon.wiring import running_daemon

EXEC = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import gateway.cli.__main__"

async def main():
    async with running_daemon(Home.locate()) as daemon:
        command = [sys.executable, "-P", "-c", EXEC, "exec", "Hello"]
        printed = await asyncio.to_thread(subprocess.check_output, command, input="", text=True)
        await daemon.retention.sweep()
        after_turn = list(sys.modules)
        await daemon.health()
        print(json.dumps([printed.split(), after_turn, list(sys.modules)]))

asyncio.run(main())
"""


def test_a_bare_daemon_and_exec_import_only_what_they_use(home):
    open_config(home).update({"server.port": 0, "super_agent.model": "mock"})
    printed = subprocess.check_output([sys.executable, "-P", "-c", BARE_DAEMON])
    by_exec, after_turn, after_health = map(set, json.loads(printed))
    assert "gateway.cli.turn" in by_exec
    assert not by_exec & {"asyncio", "aiohttp", "pydantic", "sqlite3", "gateway.settings"}
    assert {name for name in after_turn if name.startswith(FEATURES)} <= FOR_SETTINGS
    assert "agent.plan.phases" not in after_turn
    assert "aiohttp" in after_health
    assert not after_health & {"gateway.whatsapp.service", "gateway.telegram.bot", "agent.mcp.connection"}


async def test_with_no_phone_loading_changes_nothing_that_a_user_or_model_sees(home):
    async def seen():
        api.engine.follow([call("load_skill", name="whatsapp-send"), "Hello"])
        trace = (await api.chat())[1]["trace"]
        request, health = api.engine.requests[-1], await api.daemon.health()
        return request.system, request.tools, trace[0]["result"], health["parts"], set(api.daemon.catalog)

    async with open_api(home, bare=True) as api:
        before = await seen()
        assert NO_PHONE_SET in before[2] and not api.daemon.loader.is_loaded
        assert (await api.call("GET", "/api/whatsapp/waiting", token=""))[0] == 401
        assert not api.daemon.loader.is_loaded
        answers = await asyncio.gather(*(api.call("GET", "/api/whatsapp/waiting") for _ in range(3)))
        assert [status for status, _ in answers] == [200] * 3
        assert await seen() == before
        assert all(api.daemon.catalog[name].run != tool.run for name, tool in unloaded_tools().items())


async def test_a_turn_right_after_a_phone_is_added_has_its_tools(home):
    async with open_api(home, bare=True) as api:
        open_config(home).update({"phones.main": {"adb": False}})
        api.engine.follow(["Hello"])
        await api.chat()
        assert "whatsapp_send" in {tool.name for tool in api.engine.requests[-1].tools}
        assert list((await api.daemon.whatsapp.health())["phones"]) == ["main"]


async def test_what_a_command_publishes_is_taken_up_now_and_at_the_next_start(home, monkeypatch):
    monkeypatch.setattr(on_demand, "_LOOK_SECONDS", 0.01)
    async with open_api(home, bare=True) as api, Database.open(home.database) as database:
        await Shop(database, api.clock, api.daemon.config).migrate()
        await until(lambda: api.daemon.loader.is_loaded)
    async with open_api(home, bare=True) as api:
        assert api.daemon.loader.is_loaded
