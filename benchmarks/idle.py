"""What doing nothing costs with a phone on adb, its link and a bot, under the default settings in `auto`.

python -m benchmarks.idle [SECONDS [DAYS]]

The seconds are real, and the daemon is a process. The days are virtual: the clock jumps two minutes, and
what is due then runs to its end. There the memory is this process's, so it includes the simulators.
"""

import asyncio
import gc
import os
import sys
from contextlib import asynccontextmanager

from agent.system.clock import DAY
from agent.system.files import write_private
from benchmarks.rig.desk import PHONE, scratch_home
from benchmarks.rig.figures import cpu_seconds_of, heading, memory_of, row
from benchmarks.round import QUESTION, decide
from gateway.simulator import bakery
from gateway.simulator.clock import VirtualClock
from gateway.simulator.kdeconnect import KdeConnect
from gateway.simulator.phone import VirtualPhone
from tests.support.api import until
from tests.support.daemon_process import DaemonProcess
from tests.support.link import pair
from tests.support.world import surroundings

REST_SECONDS = 5
JUMP_SECONDS = 120


class JumpingClock(VirtualClock):
    async def jump(self, seconds):
        """Unlike `advance`, it does not stop for each of a week's 800,000 looks at the phone."""
        await self._move_to(self.now() + seconds)


@asynccontextmanager
async def linked_surroundings(phone):
    with scratch_home() as home:
        write_private(home.public_facts, bakery.PUBLIC_FACTS)
        async with surroundings(home, decide, phone=phone) as world, KdeConnect(phone) as app:
            pair(home, app, adb=True)
            yield world, app


async def answer_one(world, app):
    """So that all that a reply needs is loaded. Return the model calls so far."""
    await until(lambda: app.received)
    world.app.receive("Ana", QUESTION)
    await until(lambda: world.app.sent)
    await asyncio.sleep(REST_SECONDS)
    return len(world.model.bodies)


async def in_real_time(seconds):
    async with linked_surroundings(VirtualPhone()) as (world, app):
        daemon = await asyncio.to_thread(DaemonProcess(world.home).start)
        try:
            calls, pid = await answer_one(world, app), daemon.process.pid
            cpu = cpu_seconds_of(pid)
            await asyncio.sleep(seconds)
            share = (cpu_seconds_of(pid) - cpu) / seconds
            heading("Idle for", "Model calls", "Share of a core", "Memory")
            row(f"{seconds} s", len(world.model.bodies) - calls, f"{share:.2%}", f"{memory_of(pid):.1f} MiB")
        finally:
            await asyncio.to_thread(daemon.stop)


async def in_virtual_time(days):
    clock = JumpingClock(pace=1)
    async with linked_surroundings(VirtualPhone(clock)) as (world, app), world.running():
        calls, told = await answer_one(world, app), len(world.told)
        heading("Day", "Model calls", "Notices", "Rounds", "Link", "Memory", "Python's memory blocks")
        for day in range(1, days + 1):
            end = clock.now() + DAY
            while clock.now() < end:
                await clock.jump(JUMP_SECONDS)
                await world.daemon.whatsapp.idle()
            phone = (await world.daemon.whatsapp.health())["phones"][PHONE]
            # The simulator's own record would otherwise count as growth.
            world.phone.calls.log.clear()
            gc.collect()
            counts = len(world.model.bodies) - calls, len(world.told) - told, phone["rounds"]
            memory = f"{memory_of(os.getpid()):.1f} MiB", f"{sys.getallocatedblocks():,}"
            row(day, *counts, phone["link"]["state"], *memory)


async def main(seconds=60, days=7):
    await in_real_time(seconds)
    print()
    await in_virtual_time(days)


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
