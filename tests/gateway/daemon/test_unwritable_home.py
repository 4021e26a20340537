"""Starting on a real file system that is read-only or full, mounted where only this test sees it."""

import shlex
import subprocess

import pytest

from gateway.settings import open_config
from tests.support.daemon_process import COMMAND

DESKHAND = shlex.join(COMMAND)


def with_own_mounts(script):
    """Permissions would not do, since they do not bind root."""
    try:
        subprocess.run(["unshare", "-rm", "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("This machine has no mount namespaces for users")
    command = ["unshare", "-rm", "sh", "-c", script]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_a_read_only_home_is_one_line_that_names_the_file(home):
    open_config(home).update({"server.port": 0})
    done = with_own_mounts(
        f'mount --bind -o ro "$DESKHAND_HOME" "$DESKHAND_HOME" && timeout 60 {DESKHAND} daemon run'
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert str(home.root) in done.stderr and "Read-only file system" in done.stderr


@pytest.mark.parametrize("free_kilobytes", [0, 100])
@pytest.mark.slow
def test_a_full_disk_is_named_and_the_daemon_starts_once_there_is_room(home, free_kilobytes):
    done = with_own_mounts(
        f"""set -e
        mount -t tmpfs -o size=8m tmpfs "$DESKHAND_HOME"
        cd "$DESKHAND_HOME"
        echo '{{"server": {{"port": 0}}}}' > config.json
        head -c {8188 - free_kilobytes}K /dev/zero > filler
        timeout 60 {DESKHAND} daemon run || echo "refused $?"
        rm filler
        {DESKHAND} daemon start
        {DESKHAND} daemon stop"""
    )
    assert (done.returncode, done.stderr.count("\n")) == (0, 1), done.stderr
    assert "space" in done.stderr
    assert "refused 1\n" in done.stdout and "Stopped" in done.stdout
