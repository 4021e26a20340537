"""Whatever arrives, moves, drops or crashes: nothing lost, sent twice, sent astray or falsely claimed.

`python -m tests.support.schedules.schedule SEED` prints what happens in one schedule.
"""

import pytest

from agent.system.home import Home
from tests.support.schedules.schedule import Schedule

# What a seed does shifts whenever the daemon changes, so a fault that one finds gets a test of its own.
QUICK = range(4)
SLOW = range(4, 12)
LONG = range(1200)
SWEPT = 5
# Until a test ends, pytest keeps its log records, and their tracebacks keep each crashed daemon alive.
PARTS = 24


@pytest.mark.parametrize(
    "seed",
    [
        *QUICK,
        *(pytest.param(seed, marks=pytest.mark.slow) for seed in SLOW),
        *(pytest.param(seed, marks=pytest.mark.soak, id=f"long-{seed}") for seed in LONG),
    ],
)
async def test_a_random_schedule_keeps_the_promises(home, seed):
    schedule = Schedule(seed)
    assert await schedule.run(home) == [], "\n".join(schedule.story)


@pytest.mark.soak
@pytest.mark.timeout(300)
@pytest.mark.parametrize("part", range(PARTS))
async def test_a_crash_at_every_step_of_a_schedule_keeps_the_promises(tmp_path, part):
    async def run(crash_at):
        schedule = Schedule(SWEPT, crash_at=crash_at)
        return schedule, await schedule.run(Home(tmp_path / str(crash_at)).create())

    whole, faults = await run(float("inf"))
    assert faults == []
    assert whole.phone.whatsapp.sent
    steps = range(1 + part, whole.steps, PARTS)
    assert {step: faults for step in steps if (faults := (await run(step))[1])} == {}
