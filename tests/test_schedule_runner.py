import os
import time

from tests.support.schedules.__main__ import results


def run_seed(seed, folder):
    if seed == 1:
        time.sleep(60)
    if seed == 2:
        os._exit(1)
    return ["lost"] if seed == 3 else []


def test_a_seed_that_hangs_or_dies_is_named_and_the_rest_still_run():
    assert dict(results(range(5), jobs=2, timeout=1, run_seed=run_seed)) == {
        0: [],
        1: ["it did not end in time"],
        2: ["its process died"],
        3: ["lost"],
        4: [],
    }
