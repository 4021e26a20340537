import asyncio

from gateway.simulator.clock import VirtualClock


async def test_waiters_wake_in_order_each_at_its_own_moment():
    clock, woken = VirtualClock(start=0), []

    async def tick(name, every):
        while True:
            await clock.sleep(every)
            woken.append((clock.now(), name))

    tickers = [asyncio.create_task(tick("slow", 5)), asyncio.create_task(tick("fast", 2))]
    await clock.advance(7)
    for ticker in tickers:
        ticker.cancel()
    assert (woken, clock.now()) == ([(2, "fast"), (4, "fast"), (5, "slow"), (6, "fast")], 7)


async def test_an_event_ends_a_wait_without_time_passing():
    clock, event = VirtualClock(start=0), asyncio.Event()
    waiting = asyncio.create_task(clock.wait(event, 60))
    await clock.advance(1)
    event.set()
    assert (await waiting, clock.next_due) == (True, None)


async def test_a_clock_with_a_pace_runs_by_itself_and_can_still_jump():
    clock = VirtualClock(start=0, pace=100)
    await clock.sleep(1)
    sleeping = asyncio.create_task(clock.sleep(1_000_000))
    await clock.advance(999_999)
    await sleeping
    assert clock.now() >= 1_000_001
