"""The cases of `benchmarks.round`, for release 0.1.0 and this tree, on this tree's virtual phone and costs.

Run from the repository: python -m benchmarks.round_beside_release [THREADS...] [large]
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

import aiohttp

from agent.system.files import write_private
from agent.system.home import Home
from benchmarks.rig.release import REPOSITORY, daemon_from, release_in
from benchmarks.round import THANKS, cases, check_done, counters, decide, prepare
from gateway.client.lock import holder_of
from gateway.client.tokens import Tokens
from gateway.simulator import bakery
from gateway.simulator.stand_ins import PHONE_NAME, post_alert
from tests.support.rounds import add_read_chats
from tests.support.world import surroundings

_LOOK_SECONDS = 0.25


async def until(condition):
    while not (result := condition()):
        await asyncio.sleep(0.02)
    return result


async def run_round(world, url):
    """Post an alert, and wait until the owner has had a digest and the daemon is at rest."""
    tokens, told = Tokens(world.home), len(world.told)
    await post_alert(url, tokens.bridge(PHONE_NAME))
    await until(lambda: len(world.telegram.owner.received) > told)
    async with aiohttp.ClientSession(url, headers={"Authorization": f"Bearer {tokens.owner()}"}) as http:
        rests = 0
        while rests < 3:
            await asyncio.sleep(_LOOK_SECONDS)
            async with http.get("/api/health") as response:
                phone = (await response.json())["parts"]["whatsapp"]["phones"][PHONE_NAME]
            rests = 0 if phone["working"] else rests + 1


async def measure(name, source, home, case):
    """Print a row, and return the seconds from the alert to the last message to the owner."""
    write_private(home.public_facts, bakery.PUBLIC_FACTS)
    async with surroundings(home, decide, settings={"whatsapp.settle_seconds": 0}) as world:
        bakery.add_history(world.app)
        add_read_chats(world.app, case.read_chats)
        # An earlier round, so that neither loading libraries nor the first full scan is measured.
        world.app.receive("Earlier customer", THANKS)
        replied_at = []

        def note_reply(_):
            replied_at.extend([time.time()] * (len(world.app.sent) - len(replied_at)))

        world.phone.calls.after.append(note_reply)
        with daemon_from(source, home) as process:
            async with asyncio.timeout(600):
                address = await until(lambda: (holder := holder_of(home)) and holder.address)
                await run_round(world, f"http://{address}")
                before, began = prepare(world, case), time.time()
                await run_round(world, f"http://{address}")
            after = counters(world)
            # It says goodbye to the stand-ins, which this event loop serves.
            process.terminate()
            await asyncio.to_thread(process.wait)
        check_done(world, case)
    calls, tokens, trips, _ = (now - then for now, then in zip(after, before, strict=True))
    seconds = world.telegram.owner.received[-1].date - began
    first = f"{replied_at[0] - began:.1f} s" if replied_at else ""
    print(f"| {case.name} | {name} | {calls} | {tokens:,} | {trips:,} | {first} | {seconds:.1f} s |", end=" ")
    return seconds


async def main(folder, names):
    columns = "Threads", "Version", "Model calls", "Input tokens", "Device round trips", "First reply"
    print(f"| {' | '.join(columns)} | Wall time | Over the release's |\n{'|---:' * 8}|")
    with release_in(folder / "release") as release:
        # After a restart there is no alert to time from.
        for number, case in enumerate(each for each in cases(names) if not each.after_restart):
            times = []
            for name, source in (("0.1.0", release), ("This version", REPOSITORY)):
                home = Home(folder / f"home-{number}-{len(times)}").create()
                times.append(await measure(name, source, home, case))
                print(f"{times[-1] / times[0]:.2f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch), sys.argv[1:] or ["5", "50"]))
