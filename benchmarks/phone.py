"""With a phone and a bot attached: what doing nothing costs, and how soon an alert is acknowledged."""

import asyncio
from statistics import median

from benchmarks.rig.desk import running_desk, scratch_home
from benchmarks.rig.figures import heading, ms, percentile, row, seconds_for
from benchmarks.round import CALL, SCREEN
from gateway.api.alerts import MAX_ALERTS_A_MINUTE

IDLE_SECONDS, REQUESTS, THREADS = 60, 1000, 20
# Within the rate past which an alert's text is no longer stored.
PAUSE_SECONDS = 60 / MAX_ALERTS_A_MINUTE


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


async def during_rounds(desk, name):
    acknowledged, batch = [], 0
    while len(acknowledged) < REQUESTS:
        batch += 1
        for number in range(THREADS):
            await desk.receive(f"{name} {batch}-{number}", "Are you open on Sunday?")
        unanswered = desk.model.requests + THREADS
        while desk.model.requests < unanswered:
            acknowledged.append(await spaced(desk.alert(f"{name} {batch}-0", "Are you open on Sunday?")))
        await desk.rested()
    return acknowledged


async def alerts(desk):
    health = [await spaced(desk.request("GET", "/api/health", headers={})) for _ in range(REQUESTS)]
    row("Health, idle: median, p99", f"{ms(median(health))}, {ms(percentile(health, 99))}")
    for phone, name, pace in (("a paced", "Client", (CALL, SCREEN)), ("an instant", "Customer", (0, 0))):
        await desk.pace_phone(*pace)
        times = await during_rounds(desk, name)
        p99 = percentile(times, 99)
        row(f"An alert, during a round on {phone} phone: median, p99", f"{ms(median(times))}, {ms(p99)}")
        row("That p99 over health's", f"{p99 / percentile(health, 99):.1f}")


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
