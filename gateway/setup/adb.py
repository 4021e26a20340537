"""Getting this machine an adb server that can pair."""

from contextlib import suppress

import adbutils

from agent.system.errors import DeskhandError
from gateway.phone.adb import can_pair, output_of
from gateway.phone.transport import knows_wireless_debugging

CHANGED_OVER = "The adb server that was running cannot pair, so a newer one takes its place."

_TO_INSTALL = (
    "No adb here can pair over Wi-Fi. Install version 30 or later (the adb package of Debian 13, "
    "Ubuntu 24.04 or Debian 12's backports, or Android's platform-tools), or use a cable"
)


def use_adb_that_pairs() -> bool:
    """Whether an older server had to be stopped. The next call to adb starts the new one."""
    if knows_wireless_debugging(None):
        return False
    with suppress(adbutils.AdbError):
        if can_pair(adb := adbutils.adb_path()):
            output_of(adb, "kill-server")
            return True
    raise DeskhandError(_TO_INSTALL)
