"""Times a plan of four independent steps at each step_concurrency, with a model that takes half a second."""

import asyncio
from functools import partial
from itertools import count

from benchmarks.rig.desk import scratch_home
from benchmarks.rig.figures import heading, median_seconds, ms, row
from tests.support.plans import open_studio, todo

MODEL_SECONDS = 0.5
RUNS = 3


async def main(home):
    sessions = count()

    async def run_plan(width):
        studio.script(f"r: {{super_agent: {{step_concurrency: {width}}}}}", plan=todo(a="", b="", c="", d=""))
        result = await studio.start(session=str(next(sessions)))
        assert result["_status"] == "completed", result

    heading("`step_concurrency`", "Time", "Model calls")
    async with open_studio(home) as studio:
        studio.api.engine.delay = MODEL_SECONDS
        for width in (1, 2, 4):
            row(width, ms(await median_seconds(partial(run_plan, width), RUNS)), len(studio.model.requests))


if __name__ == "__main__":
    with scratch_home() as home:
        asyncio.run(main(home))
