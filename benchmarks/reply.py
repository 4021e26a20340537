"""From a message to its reply, with default settings in auto and no bridge, beside release 0.1.0.

Run from the repository: python -m benchmarks.reply [MESSAGES]
"""

import asyncio
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

import aiohttp

from agent.system.home import Home
from benchmarks.rig.desk import PHONE, virtual_phone
from benchmarks.rig.figures import cpu_seconds_of, heading, row
from benchmarks.rig.instant_model import instant_model
from benchmarks.rig.release import REPOSITORY, daemon_from, release_in
from benchmarks.round import CALL, MODEL, QUESTION, SCREEN
from gateway.settings import open_config

IDLE_SECONDS = 20
# The round has ended after the first. The second is a whole period of the release's polling.
REST_SECONDS, RANDOM_SECONDS = 3, 3


async def seconds_to_reply(phone, chat):
    async def count_sent():
        async with phone.get("/state") as response:
            chats = (await response.json())["chats"]
        return sum(said["direction"] == "out" for each in chats for said in each["messages"])

    before = await count_sent()
    (await phone.post("/receive", json={"chat": chat, "text": QUESTION})).close()
    began = time.monotonic()
    async with asyncio.timeout(120):
        await asyncio.sleep(MODEL)
        while await count_sent() == before:
            await asyncio.sleep(0.03)
    return time.monotonic() - began


async def measure(name, source, home, phone, model, messages):
    chance, times = random.Random(1), []
    with daemon_from(source, home) as process:
        # Neither starting nor the first full scan is measured.
        await seconds_to_reply(phone, f"First of {name}")
        calls = model.requests
        for number in range(messages):
            await asyncio.sleep(REST_SECONDS + chance.uniform(0, RANDOM_SECONDS))
            times.append(await seconds_to_reply(phone, f"Customer {number} of {name}"))
        await asyncio.sleep(REST_SECONDS)
        cpu = cpu_seconds_of(process.pid)
        await asyncio.sleep(IDLE_SECONDS)
        idle = (cpu_seconds_of(process.pid) - cpu) / IDLE_SECONDS
    row(f"{name}: mean, median, longest", f"{mean(times):.2f} s, {median(times):.2f} s, {max(times):.2f} s")
    row(f"{name}: model calls a message", f"{(model.requests - calls) / messages:.2f}")
    row(f"{name}: share of a core while idle", f"{idle:.2%}")
    return mean(times)


async def main(folder, messages):
    heading("Message to reply", "Figure")
    with release_in(folder / "release") as release, virtual_phone() as (adb_server, url):
        async with instant_model() as model, aiohttp.ClientSession(url, raise_for_status=True) as phone:
            model.seconds = MODEL
            (await phone.post("/set", json={"latency": {"call": CALL, "screen": SCREEN}})).close()
            settings = model.settings | {"server.port": 0, "whatsapp.mode": "auto"}
            settings[f"phones.{PHONE}"] = {"serial": "virtual", "adb_server": adb_server}
            means = []
            for name, source in (("0.1.0", release), ("This version", REPOSITORY)):
                home = Home(folder / f"home-{len(means)}").create()
                open_config(home).update(settings)
                means.append(await measure(name, source, home, phone, model, messages))
    row("This version's mean over the release's", f"{means[1] / means[0]:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 12))
