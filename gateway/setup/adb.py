"""Getting an adb that can pair. Debian 12's cannot, and adbutils prefers it to its own if it is on PATH."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import adbutils
import dotenv

from agent.errors import DeskhandError
from agent.home import Home

CHANGED_OVER = "This machine's adb cannot pair, so the home's .env now names the one that came with Deskhand."

_VARIABLE = "ADBUTILS_ADB_PATH"
_TO_INSTALL = (
    "No adb here can pair over Wi-Fi. Install version 30 or later (the adb package of Debian 13, "
    "Ubuntu 24.04 or Debian 12's backports, or Android's platform-tools), or use a cable"
)


def use_adb_that_pairs(home: Home) -> bool:
    """Whether it had to change over. That is saved, since a paired phone needs it after a reboot too."""
    present = None
    with suppress(adbutils.AdbError):
        present = adbutils.adb_path()
    if present and _pairs(present):
        return False
    shipped = str(Path(adbutils.__file__).with_name("binaries") / "adb")
    if not _pairs(shipped):
        raise DeskhandError(_TO_INSTALL)
    if present:
        _output(present, "kill-server")
    home.dotenv.touch(mode=0o600)
    dotenv.set_key(home.dotenv.resolve(), _VARIABLE, shipped)
    os.environ[_VARIABLE] = shipped
    return True


def _pairs(adb: str) -> bool:
    return "pair HOST" in _output(adb, "help")


def _output(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
