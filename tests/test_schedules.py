"""Whatever arrives, moves, drops or crashes: nothing lost, sent twice, sent astray or falsely claimed.

`python -m tests.support.schedules.schedule SEED` prints what happens in one schedule.
"""

import pytest

from agent.home import Home
from tests.support.schedules.schedule import Schedule

QUICK = range(2)
# Each once found the fault that it is named for.
REGRESSIONS = {
    "the chat moved before its emoji were read": 3,
    "a chat set to never came up by itself": 7,
    "the owner opened another chat just after our tap": 38,
    "a message landed during a drag past identical photos": 49,
    "a burst landed in a chat that was opened to send": 89,
    "names that differ by emoji were relayed as one": 208,
    "a deleted message made a chat pass for its namesake": 415,
    "the owner opened another chat during the last look": 872,
    "the link dropped inside a chat set to never": 886,
    "a half-drawn page was joined to its neighbours": 1063,
    "a photo slid under the tap on Read more": 469,
    "emoji were asked for while the chat was being drawn": 658,
    "two rounds in a row broke off inside one chat": 631,
    "a chat was given the jid of its namesake": 675,
}
LONG = range(1200)
SWEPT = 5


@pytest.mark.parametrize(
    "seed",
    [
        *QUICK,
        *(pytest.param(seed, id=name) for name, seed in REGRESSIONS.items()),
        *(pytest.param(seed, marks=pytest.mark.soak, id=f"long-{seed}") for seed in LONG),
    ],
)
async def test_a_random_schedule_keeps_the_promises(home, seed):
    schedule = Schedule(seed)
    assert await schedule.run(home) == [], "\n".join(schedule.story)


@pytest.mark.soak
@pytest.mark.timeout(3600)
async def test_a_crash_at_every_step_of_a_schedule_keeps_the_promises(tmp_path):
    async def run(crash_at):
        schedule = Schedule(SWEPT, crash_at=crash_at)
        return schedule, await schedule.run(Home(tmp_path / str(crash_at)).create())

    whole, faults = await run(float("inf"))
    assert faults == []
    assert whole.phone.whatsapp.sent
    assert {step: faults for step in range(1, whole.steps) if (faults := (await run(step))[1])} == {}
