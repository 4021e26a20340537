"""From a contact's message to our reply, by the link, with default settings in `auto` and a 2 s model.

Run from the repository: python -m benchmarks.link
"""

import asyncio
import random
import time
from statistics import median

from agent.system.files import write_private
from benchmarks.rig.desk import scratch_home
from benchmarks.rig.figures import heading, row
from benchmarks.round import CALL, MODEL, QUESTION, SCREEN, decide
from gateway.simulator import bakery
from gateway.simulator.kdeconnect import KdeConnect
from tests.support.api import until
from tests.support.link import pair
from tests.support.world import surroundings

MESSAGES = 8


async def seconds_to_reply(world, number):
    began = time.monotonic()
    world.app.receive(f"Customer {number}", QUESTION)
    await until(lambda: len(world.app.sent) > number)
    return time.monotonic() - began


async def measure(home, *, adb, keep_from_us):
    write_private(home.public_facts, bakery.PUBLIC_FACTS)
    async with surroundings(home, decide) as world, KdeConnect(world.phone) as app:
        pair(home, app, adb=adb)
        async with world.running():
            await until(lambda: app.received)
            world.phone.latency.call, world.phone.latency.screen, world.model.delay = CALL, SCREEN, MODEL
            dice, times = random.Random(0), []
            # The first message loads libraries, and is not measured.
            for number in range(MESSAGES + 1):
                await asyncio.sleep(dice.uniform(0.2, 2))
                keep_from_us(world.phone)
                times.append(await seconds_to_reply(world, number))
            assert not world.app.opened
            return times[1:]


async def main():
    heading("Phone", "Median", "Slowest")
    for name, adb, keep_from_us in (
        ("Locked, link only", False, lambda phone: phone.lock()),
        ("Locked, link and adb", True, lambda phone: phone.lock()),
        ("In use, link and adb", True, lambda phone: phone.owner_uses()),
    ):
        with scratch_home() as home:
            times = await measure(home, adb=adb, keep_from_us=keep_from_us)
        row(name, f"{median(times):.2f} s", f"{max(times):.2f} s")


if __name__ == "__main__":
    asyncio.run(main())
