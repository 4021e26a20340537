"""Times a plan of four independent steps at each step_concurrency, with a model that takes half a second.

python -m benchmarks.plan
"""

import asyncio
import os
import statistics
import tempfile
import time

from agent.home import Home
from tests.support.plans import open_studio, todo

MODEL_SECONDS = 0.5
RUNS = 3


async def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DESKHAND_HOME"] = folder
        async with open_studio(Home.locate().create()) as studio:
            studio.api.engine.delay = MODEL_SECONDS
            medians = {}
            for width in (1, 2, 4):
                times = []
                for run in range(RUNS):
                    agents = f"r: {{super_agent: {{step_concurrency: {width}}}}}"
                    studio.script(agents, plan=todo(a="", b="", c="", d=""))
                    start = time.perf_counter()
                    result = await studio.start(session=f"{width}-{run}")
                    times.append(time.perf_counter() - start)
                    assert result["_status"] == "completed", result
                medians[width] = statistics.median(times)
                print(
                    f"step_concurrency {width}: {medians[width]:.2f} s, {medians[width] / medians[1]:.2f} of "
                    f"the time at 1, {len(studio.model.requests)} model calls"
                )


if __name__ == "__main__":
    asyncio.run(main())
