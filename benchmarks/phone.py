"""With a phone and a bot attached: what doing nothing costs, and how soon an alert is acknowledged."""

import asyncio
from statistics import median

from benchmarks.rig.desk import running_desk, scratch_home
from benchmarks.rig.figures import heading, ms, percentile, row, seconds_for

IDLE_SECONDS, REQUESTS, PAUSE_SECONDS, THREADS = 60, 1000, 0.01, 20


async def idle(desk):
    await asyncio.sleep(5)
    cpu, requests = desk.cpu_seconds, desk.model.requests
    await asyncio.sleep(IDLE_SECONDS)
    row(f"Idle for {IDLE_SECONDS} s: model calls", desk.model.requests - requests)
    row("Idle: share of a core", f"{(desk.cpu_seconds - cpu) / IDLE_SECONDS:.2%}")
    row("Idle: memory", desk.memory)


async def spaced(request):
    await asyncio.sleep(PAUSE_SECONDS)
    return await seconds_for(request)


async def alerts(desk):
    """The phone answers at once, so a round keeps the daemon far busier than a real one would."""
    health = [await spaced(desk.request("GET", "/api/health", headers={})) for _ in range(REQUESTS)]
    acknowledged, batch = [], 0
    while len(acknowledged) < REQUESTS:
        batch += 1
        for number in range(THREADS):
            await desk.receive(f"Customer {batch}-{number}", "Are you open on Sunday?")
        unanswered = desk.model.requests + THREADS
        while desk.model.requests < unanswered:
            acknowledged.append(await spaced(desk.alert(f"Customer {batch}-0", "Are you open on Sunday?")))
        await desk.rested()
    for title, times in (("Health, idle", health), ("An alert, during a round", acknowledged)):
        row(f"{title}: median, p99", f"{ms(median(times))}, {ms(percentile(times, 99))}")
    row("The ratio of the two p99s", f"{percentile(acknowledged, 99) / percentile(health, 99):.1f}")


async def main(home):
    heading("Measure", "Figure")
    async with running_desk(home, phone=True, bot=True) as desk:
        await desk.round("Ana", "Hello")
        await desk.restart()  # With the byte code of all that a round loads.
        await desk.round("Bea", "Hello")
        await idle(desk)
        await alerts(desk)


if __name__ == "__main__":
    with scratch_home() as home:
        asyncio.run(main(home))
