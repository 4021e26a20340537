"""Runs every benchmark, or those named, each in a process of its own. Linux only.

python -m benchmarks [NAME...]
"""

import subprocess
import sys

NAMES = (
    "daemon",
    "phone",
    "idle",
    "endurance",
    "features",
    "round",
    "round_beside_release",
    "reply",
    "link",
    "engines",
    "memory",
    "search",
    "plan",
    "shop",
    "booking",
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"There is no benchmark {unknown.pop()!r}. Choose from: {', '.join(NAMES)}")
    failed = []
    for name in sys.argv[1:] or NAMES:
        print(f"\n## {name}\n", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
