"""The adb server that adbutils bundles, on a port of the test's own."""

import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import adbutils
import pytest

BINARY = Path(adbutils.__file__).with_name("binaries") / "adb"
# No USB, mDNS or emulator scan: it must meet no phone but the test's.
ALONE = {"ADB_USB": "0", "ADB_MDNS": "0", "ADB_EMU": "0", "ADB_LOCAL_TRANSPORT_MAX_PORT": "0"}


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def real_adb_server(key_folder):
    """Gives a client of the running server."""
    if not BINARY.exists():
        pytest.skip("this build of adbutils has no adb binary")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def listening():
        with socket.socket() as attempt:
            return attempt.connect_ex(("127.0.0.1", port)) == 0

    command = [BINARY, "-P", str(port), "server", "nodaemon"]
    with subprocess.Popen(
        command, env={"HOME": str(key_folder), **ALONE}, stderr=subprocess.DEVNULL
    ) as server:
        try:
            until(listening)
            yield adbutils.AdbClient(port=port)
        finally:
            server.kill()
