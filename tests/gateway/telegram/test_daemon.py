"""The real command and the real daemon, as processes."""

import asyncio
from copy import deepcopy

import pytest

from agent.engines.scripted import call
from gateway.settings import open_config
from gateway.simulator.telegram.server import TelegramStandIn
from tests.support.daemon_process import DaemonProcess, run_deskhand
from tests.support.model_server import model_server


@pytest.mark.slow
async def test_pairing_then_a_kill_in_the_middle_of_a_turn(home):
    script = [call("create_task", title="Buy milk"), "Second answer"]
    async with TelegramStandIn.serve() as server, model_server(script) as model:
        config, chat = open_config(home), server.owner
        config.update(model.config)
        config.update({"telegram.base_url": server.base_url, "super_agent.permission_mode": "permiso"})
        daemon = DaemonProcess(home)
        await asyncio.to_thread(daemon.start)
        try:
            mistyped = await run_deskhand("telegram", "pair", stdin=f"{server.token[:-1]}\n")
            assert "rejects the bot's token" in mistyped.stderr
            printed = await run_deskhand("telegram", "pair", stdin=f"{server.token}\n")
            link, _, code = printed.stdout.strip().partition("?start=")
            assert link == "https://t.me/deskhand_demo_bot", printed.stderr
            chat.write(f"/start {code}")
            await chat.wait_for("Paired")
            chat.write("First order")
            card = await chat.wait_for(lambda shown: shown.buttons, seconds=60)
            stale = deepcopy(card)
            chat.write("Second order")
            await chat.wait_for("Queued")
            daemon.kill()
            await asyncio.to_thread(daemon.start)
            await chat.wait_for("interrupted “First order”")
            await chat.wait_for("Second answer", seconds=60)
            assert "restarted before you answered" in await chat.press(stale, "Once")
            assert not card.buttons and len(model.requests) == 2
            chat.write("/usage")
            await chat.wait_for("local:test")
            guest = server.chat(55)
            guest.write(
                f"/start {(await run_deskhand('telegram', 'invite')).stdout.strip().partition('=')[2]}"
            )
            await guest.wait_for("Welcome")
            assert (await run_deskhand("telegram", "guests")).stdout == "55\n"
            await run_deskhand("telegram", "remove", 55)
            assert not config().telegram.guests
        finally:
            await asyncio.to_thread(daemon.stop)
        assert server.token not in daemon.stderr
