import os
import shutil
import signal
from pathlib import Path

import pytest

from agent.store.database import Database
from agent.system.home import Home
from tests.support.machine import folder_for_homes, tune_process
from tests.support.migrated import copy_tables

# With no adb server listening, adbutils would start a real one and reach whatever phone is plugged in.
os.environ["ADBUTILS_ADB_PATH"] = shutil.which("false") or "false"
os.environ["ANDROID_ADB_SERVER_PORT"] = "1"
os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", folder_for_homes())


def pytest_collection_finish():
    tune_process()
    # A shell's background job ignores Ctrl-C, and so would each command that a test starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def variables_to_hide():
    """Real keys, and settings that would override a test's."""
    return [
        name
        for name in os.environ
        if name.endswith("_API_KEY") or (name.startswith("DESKHAND_") and "__" in name)
    ]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty home, and an environment that holds no real key."""
    for name in variables_to_hide():
        monkeypatch.delenv(name)
    monkeypatch.setenv("DESKHAND_HOME", str(tmp_path / "home"))
    return Home.locate().create()


@pytest.fixture
async def database(home):
    await copy_tables(home.database, parts=())
    async with Database.open(home.database) as opened:
        yield opened


@pytest.fixture(scope="session")
def captures():
    """The folder of real captures: screens/, dumpsys/ and alerts.jsonl."""
    folder = os.environ.get("DESKHAND_CAPTURES")
    if not folder:
        pytest.skip("set DESKHAND_CAPTURES to a folder of real captures")
    return Path(folder)
