"""Runs many random schedules, and prints each seed that fails: python -m tests.support.schedules 0 1000"""

import asyncio
import gc
import logging
import multiprocessing
import os
import shutil
import tempfile
import time
import traceback
from multiprocessing.connection import wait
from pathlib import Path

import click

from agent.system.home import Home
from tests.conftest import variables_to_hide
from tests.support.machine import folder_for_homes, tune_process
from tests.support.migrated import copy_tables
from tests.support.schedules.schedule import Schedule

# A new process then takes over, so that whatever a library keeps cannot add up.
SEEDS_A_PROCESS = 200
# A seed is idle half the time: adbutils sleeps whenever it closes a connection.
DEFAULT_JOBS = 2 * (os.cpu_count() or 1)


async def run_schedule(seed, home):
    await copy_tables(home.database)
    return await Schedule(seed).run(home)


def faults_of(seed, folder):
    home = Home(Path(folder, str(seed)))
    try:
        return [str(fault) for fault in asyncio.run(run_schedule(seed, home.create()))]
    except Exception:
        return [traceback.format_exc(limit=-3).rstrip()]
    finally:
        shutil.rmtree(home.root, ignore_errors=True)


def serve(pipe, folder, run_seed):
    # Schedules break things on purpose, and each would log its traceback.
    logging.disable()
    tune_process()
    while True:
        pipe.send(run_seed(pipe.recv(), folder))
        gc.collect()


class Worker:
    """A process that runs one seed at a time. Only ending the process stops a seed that hangs for sure."""

    def __init__(self, folder, run_seed):
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.Process(target=serve, args=(theirs, folder, run_seed), daemon=True)
        self.process.start()
        theirs.close()
        self.seeds_left = SEEDS_A_PROCESS

    def begin(self, seed, timeout):
        self.seed, self.deadline = seed, time.monotonic() + timeout
        self.seeds_left -= 1
        self.pipe.send(seed)

    def faults(self):
        """None while the seed runs."""
        if not self.pipe.poll() and time.monotonic() < self.deadline:
            return None
        try:
            if self.pipe.poll():
                return self.pipe.recv()
            fault = "it did not end in time"
        except EOFError:
            fault = "its process died"
        self.seeds_left = 0
        return [fault]

    def stop(self):
        self.process.kill()
        self.process.join()
        self.pipe.close()


def results(seeds, jobs, timeout, run_seed=faults_of):
    """Each seed with its faults, in the order that they end."""
    waiting, busy, idle = list(reversed(seeds)), [], []
    with tempfile.TemporaryDirectory(dir=folder_for_homes()) as folder:
        try:
            while waiting or busy:
                while waiting and len(busy) < jobs:
                    busy.append(idle.pop() if idle else Worker(folder, run_seed))
                    busy[-1].begin(waiting.pop(), timeout)
                wait([each.pipe for each in busy], min(each.deadline for each in busy) - time.monotonic())
                for worker in list(busy):
                    if (faults := worker.faults()) is not None:
                        busy.remove(worker)
                        if worker.seeds_left:
                            idle.append(worker)
                        else:
                            worker.stop()
                        yield worker.seed, faults
        finally:
            for worker in busy + idle:
                worker.stop()


@click.command()
@click.argument("first", type=int)
@click.argument("count", type=click.IntRange(1))
@click.option("--jobs", type=click.IntRange(1), default=DEFAULT_JOBS, help="Seeds to run at once.")
@click.option("--timeout", type=click.FloatRange(1), default=120, help="Seconds that one seed may take.")
def main(first, count, jobs, timeout):
    """Run COUNT seeds, starting at FIRST."""
    for name in variables_to_hide():
        del os.environ[name]
    started, failed = time.monotonic(), []
    for seed, faults in results(range(first, first + count), jobs, timeout):
        if faults:
            failed.append(seed)
            click.echo("\n  ".join([f"Seed {seed}:", *faults]))
    which = f": {' '.join(map(str, sorted(failed)))}" if failed else ""
    click.echo(f"{count} seeds in {time.monotonic() - started:.0f} s, {len(failed)} failed{which}")
    raise SystemExit(bool(failed))


if __name__ == "__main__":
    main()
