"""Whether memory stays flat over many turns and many rounds.

python -m benchmarks.endurance [TURNS [ROUNDS]]
"""

import asyncio
import sys

from benchmarks.rig.desk import running_desk, scratch_home
from benchmarks.rig.figures import heading, row

READINGS = 5
CHATS = 350
"""Enough that no chat is stopped for repeating itself, so each round asks the model and sends."""


async def readings(desk, work):
    found = []
    for _ in range(READINGS):
        await work()
        found.append(desk.memory)
    return found


async def over_turns(count):
    with scratch_home() as home:
        async with running_desk(home) as desk:
            row(f"{count:,} turns", *await readings(desk, lambda: desk.turns(count // READINGS)))


async def over_rounds(count):
    numbers = iter(range(count))

    async def rounds():
        for _ in range(count // READINGS):
            number = next(numbers)
            await desk.round(f"Customer {number % CHATS}", f"Is order {number} ready?")

    with scratch_home() as home:
        async with running_desk(home, phone=True, bot=True) as desk:
            found = await readings(desk, rounds)
            ran = (await desk.phone_health())["rounds"]
            row(f"{ran:,} rounds, {desk.model.requests:,} model calls", *found)


async def main(turns=10_000, rounds=1000):
    heading("Memory over", *(f"{(part + 1) / READINGS:.0%}" for part in range(READINGS)))
    await over_turns(turns)
    await over_rounds(rounds)


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
