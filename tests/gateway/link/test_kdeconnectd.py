"""Both halves against the real KDE Connect daemon. docs/link.md says how to get it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.manual import ROOT

pytestmark = pytest.mark.kdeconnectd


def test_pairing_a_notification_and_a_reply():
    root = os.environ.get("DESKHAND_KDECONNECT_ROOT")
    if not root or not Path(root, "usr/bin/kdeconnectd").exists():
        pytest.skip("set DESKHAND_KDECONNECT_ROOT to a Debian 13 chroot that has kdeconnectd")
    # The daemon broadcasts, so it gets a network of its own. It ends when its process namespace does.
    apart = ["unshare", "--map-root-user", "--net", "--mount", "--pid", "--fork", "--kill-child"]
    script = [
        sys.executable,
        "-m",
        "tests.support.kdeconnectd",
        root,
        str(Path("/proc/self/ns/net").readlink()),
    ]
    result = subprocess.run([*apart, *script], cwd=ROOT, capture_output=True, text=True, timeout=110)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.splitlines() == ["link: ok", "virtual phone: ok"]
