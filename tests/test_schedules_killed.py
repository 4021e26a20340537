"""The schedules' oracle, over a daemon process that really is killed in the middle of its rounds."""

import asyncio
import random

import aiohttp
import pytest

from gateway.client.tokens import Tokens
from gateway.simulator.faults import LinkDropped
from gateway.simulator.stand_ins import PHONE_NAME, post_alert
from tests.support.daemon_process import DaemonProcess, run_deskhand
from tests.support.schedules import oracle
from tests.support.schedules.people import NEVER, Contacts, Model, Truth
from tests.support.schedules.schedule import works_screen
from tests.support.world import surroundings

SETTINGS = {"whatsapp.settle_seconds": 0, "whatsapp.merge_minutes": 0}


async def settle(daemon):
    """Wait until a round has run, none is running and Telegram has had everything."""
    while True:
        async with aiohttp.request("GET", f"{daemon.url}/api/health", headers=daemon.headers) as response:
            health = (await response.json())["parts"]
        worker = health["whatsapp"]["phones"][PHONE_NAME]
        if worker["rounds"] and not worker["working"] and not health["telegram"]["queued"]:
            return
        await asyncio.sleep(0.05)


async def kill_when(world, daemon, moment):
    """Start a round, and kill the daemon once a call has taken effect and before it hears so."""
    phone, killed = world.phone, asyncio.Event()

    def kill(call):
        if works_screen(call) and moment():
            daemon.kill()
            killed.set()
            raise LinkDropped

    phone.calls.after.append(kill)
    await post_alert(daemon.url, Tokens(world.home).bridge(PHONE_NAME))
    await asyncio.wait_for(killed.wait(), 60)
    phone.calls.after.remove(kill)
    # The next daemon would take its forerunner's last touch for the owner's, and wait a minute.
    phone.last_activity -= 61


async def play(home, seed, moment_for, kills):
    dice, truth, story = random.Random(seed), Truth(), []
    async with surroundings(home, Model(seed, truth, story.append).decide, settings=SETTINGS) as world:
        contacts, daemon = Contacts(world.app, dice, truth, story.append), DaemonProcess(home)
        if any(chat.title == NEVER for chat in contacts.chats):
            await run_deskhand("whatsapp", "mode", NEVER, "never")
        await asyncio.to_thread(daemon.start)
        try:
            for _ in range(kills):
                await settle(daemon)
                for _ in range(4):
                    contacts.write()
                await kill_when(world, daemon, moment_for(world, dice))
                contacts.write()
                await asyncio.to_thread(daemon.start)
            await settle(daemon)
            assert await oracle.faults(truth, world, lambda: settle(daemon)) == [], story
        finally:
            daemon.kill()
        return world.app.sent


@pytest.mark.slow
async def test_kill_9_just_after_send_is_tapped_loses_and_repeats_nothing(home):
    assert await play(home, 1, lambda world, dice: lambda: world.app.sent, kills=1)


@pytest.mark.soak
@pytest.mark.timeout(600)
@pytest.mark.parametrize("seed", range(5))
async def test_kill_9_at_random_calls_loses_and_repeats_nothing(home, seed):
    def moment_for(world, dice):
        calls = iter(range(dice.randrange(1, 30), -1, -1))
        # At the latest, as the round gives the phone back.
        return lambda: not next(calls) or not world.phone.u2

    await play(home, seed, moment_for, kills=3)
