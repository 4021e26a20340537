"""Release 0.1.0 and this tree, each as a daemon in a process of its own, so that one run times both."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.daemon_process import COMMAND

RELEASE = "f6e5d34"
REPOSITORY = Path(__file__).parents[2]


@contextmanager
def release_in(folder):
    subprocess.run(["git", "worktree", "add", "-q", "--detach", folder, RELEASE], cwd=REPOSITORY, check=True)
    try:
        yield folder
    finally:
        subprocess.run(["git", "worktree", "remove", "--force", folder], cwd=REPOSITORY, check=True)


@contextmanager
def daemon_from(source, home):
    environment = os.environ | {"PYTHONPATH": str(source), "DESKHAND_HOME": str(home.root)}
    command = [*COMMAND, "daemon", "run"]
    with subprocess.Popen(command, env=environment, cwd=home.root, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()
