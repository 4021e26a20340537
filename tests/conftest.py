import gc
import os
import shutil
from pathlib import Path

import pytest

from agent.store.database import Database
from agent.system.home import Home

# With no adb server listening, adbutils would start a real one and reach whatever phone is plugged in.
os.environ["ADBUTILS_ADB_PATH"] = shutil.which("false") or "false"
os.environ["ANDROID_ADB_SERVER_PORT"] = "1"


def pytest_collection_finish():
    """Each garbage collection would otherwise walk every imported module and collected test again."""
    gc.freeze()
    gc.set_threshold(50_000)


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
    async with Database.open(home.database) as opened:
        yield opened


@pytest.fixture(scope="session")
def captures():
    """The folder of real captures: screens/, dumpsys/ and alerts.jsonl."""
    folder = os.environ.get("DESKHAND_CAPTURES")
    if not folder:
        pytest.skip("set DESKHAND_CAPTURES to a folder of real captures")
    return Path(folder)
