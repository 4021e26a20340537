"""Taking figures, and printing them as the tables of docs/performance.md."""

import os
import re
import time
from pathlib import Path
from statistics import median, quantiles


def heading(*titles):
    row(*titles)
    print("|---" + "|---:" * (len(titles) - 1) + "|")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def ms(seconds):
    return f"{seconds * 1000:,.{1 if seconds < 0.01 else 0}f} ms"


def percentile(times, rank):
    return quantiles(times, n=100)[rank - 1]


async def seconds_for(work):
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


async def median_seconds(do, runs):
    return median([await seconds_for(do()) for _ in range(runs)])


def memory_of(pid):
    """Resident, in MiB."""
    resident = re.findall(r"VmRSS:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(resident[0]) / 1024


def cpu_seconds_of(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
