import asyncio
import threading

import adbutils
import pytest

from gateway.simulator.adb.server import AdbServer
from gateway.simulator.chats import BUSINESS, WHATSAPP
from gateway.simulator.clock import VirtualClock
from gateway.simulator.phone import VirtualPhone


@pytest.fixture
def phone():
    return VirtualPhone(VirtualClock(), packages=(WHATSAPP, BUSINESS))


@pytest.fixture
def on_loop():
    """Runs coroutines on a loop in another thread, so that a test can call the blocking libraries plainly."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    yield lambda coroutine: asyncio.run_coroutine_threadsafe(coroutine, loop).result(60)
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def adb_server(phone, on_loop):
    server = on_loop(AdbServer(phone).__aenter__())
    yield server
    on_loop(server.__aexit__())


@pytest.fixture
def adb(adb_server):
    return adbutils.AdbClient(port=adb_server.port)


@pytest.fixture
def device(adb):
    return adb.device("virtual")
