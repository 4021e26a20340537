"""Which adb program starts the server. Debian 12's can neither pair nor reach a paired phone."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import adbutils

_SHIPPED = str(Path(adbutils.__file__).with_name("binaries") / "adb")


@cache
def prefer_adb_that_pairs() -> None:
    """adbutils takes any adb on PATH before its own. A saved path would not outlive a move or an upgrade."""
    on_path = None if os.environ.get("ADBUTILS_ADB_PATH") else shutil.which("adb")
    if on_path and not can_pair(on_path) and can_pair(_SHIPPED):
        os.environ["ADBUTILS_ADB_PATH"] = _SHIPPED


def can_pair(adb: str) -> bool:
    return "pair HOST" in output_of(adb, "help")


def output_of(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
