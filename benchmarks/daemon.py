"""The daemon's own overhead: a real process and the real SDK, against a model that answers at once."""

import asyncio
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median
from subprocess import PIPE

from benchmarks.rig.desk import CLIENTS, running_desk, scratch_home
from benchmarks.rig.figures import heading, median_seconds, memory_of, ms, row, seconds_for

STARTS, EXECS, TURNS, STEPS = 5, 9, 200, 200
BARE = Path(__file__).with_name("rig") / "bare.py"


@asynccontextmanager
async def bare_server(model):
    process = await asyncio.create_subprocess_exec(sys.executable, "-P", BARE, model.url, stdout=PIPE)
    try:
        yield process.pid, (await process.stdout.readline()).decode().strip()
    finally:
        process.terminate()
        await process.wait()


async def libraries_alone(desk):
    starts = []
    for _ in range(STARTS):
        began = time.perf_counter()
        async with bare_server(desk.model) as (pid, url):
            starts.append(time.perf_counter() - began)
            for _ in range(TURNS):
                async with desk.http.post(url, data="Say hello") as response:
                    await response.read()
            memory = memory_of(pid)
    row("The libraries alone: start to ready", ms(median(starts)))
    row(f"The libraries alone: memory after {TURNS} calls", f"{memory:.1f} MiB")


async def main(home):
    heading("Measure", "Figure")
    async with running_desk(home) as desk:
        await desk.turn()  # So that the SDK has its byte code.
        starts = []
        for _ in range(STARTS):
            await asyncio.to_thread(desk.daemon.stop)
            starts.append((await seconds_for(desk.start()), await seconds_for(desk.turn())))
        row("Start to ready", ms(median(ready for ready, _ in starts)))
        row("A turn asked for at that moment", ms(median(turn for _, turn in starts)))
        row("A turn, daemon warm", ms(await median_seconds(desk.turn, TURNS)))
        row(f"Memory after {TURNS} turns", desk.memory)
        row("`deskhand exec`", ms(await median_seconds(lambda: desk.command("exec", "Hello"), EXECS)))

        cpu, count = desk.cpu_seconds, 5 * TURNS
        row(f"Turns a second, {CLIENTS} clients", f"{count / await seconds_for(desk.turns(count)):.0f}")
        row("The daemon's CPU for one of them", ms((desk.cpu_seconds - cpu) / count))

        desk.write_files(STEPS)
        await desk.long_turn(STEPS)
        row(f"Between tool steps, {STEPS}-step turn", ms(median(desk.model.gaps)))
        await libraries_alone(desk)


if __name__ == "__main__":
    with scratch_home() as home:
        asyncio.run(main(home))
