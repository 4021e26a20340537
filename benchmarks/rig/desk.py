"""The real daemon as a process, on a scratch home, with a virtual phone and a bot if they are wanted."""

import asyncio
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path

import aiohttp

from agent.system.home import Home
from benchmarks.rig.figures import cpu_seconds_of, memory_of
from benchmarks.rig.instant_model import ANSWER, instant_model
from gateway.client.tokens import Tokens
from gateway.settings import open_config
from gateway.simulator.telegram.server import TelegramStandIn
from tests.support.api import CHAT
from tests.support.daemon_process import COMMAND, DaemonProcess, run_deskhand

CLIENTS = 20
PHONE = "main"

# A benchmark does in a minute what these limits allow in a day.
_UNLIMITED = {
    "whatsapp.settle_seconds": 0,
    "whatsapp.replies_per_hour": 100_000,
    "super_agent.spend_breaker.calls_per_hour": 100_000,
    "super_agent.spend_breaker.project_calls_per_hour": 100_000,
}


@contextmanager
def scratch_home():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DESKHAND_HOME"] = str(Path(folder, "home"))
        # An installed Deskhand has its byte code.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        # If the virtual phone stops first, release 0.1.0 would otherwise start a real adb server.
        os.environ["ADBUTILS_ADB_PATH"] = shutil.which("false") or "false"
        yield Home.locate().create()


class Desk:
    """What a user, a bridge or a contact can do to it, and what it takes of the machine."""

    http = telegram = phone_url = None

    def __init__(self, home, model):
        self.home, self.model, self.daemon = home, model, DaemonProcess(home)
        self._as_bridge = {"Authorization": f"Bearer {Tokens(home).bridge(PHONE)}"}

    @property
    def memory(self):
        return f"{memory_of(self.daemon.process.pid):.1f} MiB"

    @property
    def cpu_seconds(self):
        return cpu_seconds_of(self.daemon.process.pid)

    async def restart(self):
        await asyncio.to_thread(self.daemon.stop)
        await self.start()

    async def start(self):
        await asyncio.to_thread(self.daemon.start)

    async def request(self, method, path, body=None, headers=None):
        headers = self.daemon.headers if headers is None else headers
        async with self.http.request(method, self.daemon.url + path, json=body, headers=headers) as response:
            return await (response.json() if response.content_type == "application/json" else response.read())

    async def turn(self, prompt="Say hello", **options):
        result = await self.request("POST", CHAT, {"prompt": prompt, **options})
        assert result["text"] == ANSWER, result
        return result

    async def turns(self, count):
        async def client():
            for _ in range(count // CLIENTS):
                await self.turn()

        await asyncio.gather(*(client() for _ in range(CLIENTS)))

    async def long_turn(self, steps):
        """Each step reads a file."""
        self.model.script = [("read_file", {"path": f"{step}.txt"}) for step in range(steps)]
        self.model.gaps = []
        result = await self.turn("Read them all", maxIters=steps + 5)
        assert sum(not step["is_error"] for step in result["trace"]) == steps

    def write_files(self, count):
        for number in range(count):
            (self.home.workspace / f"{number}.txt").write_text(f"File {number}. " + "Some words. " * 8)

    async def command(self, *arguments):
        done = await run_deskhand(*arguments)
        assert done.returncode == 0, done.stderr

    async def alert(self, title="", text=""):
        await self.request("POST", CHAT, {"app": "WhatsApp", "title": title, "text": text}, self._as_bridge)

    async def receive(self, chat, text):
        async with self.http.post(f"{self.phone_url}/receive", json={"chat": chat, "text": text}) as response:
            await response.read()

    async def pace_phone(self, call, screen):
        latency = {"call": call, "screen": screen}
        async with self.http.post(f"{self.phone_url}/set", json={"latency": latency}) as response:
            await response.read()

    async def phone_health(self):
        return (await self.request("GET", "/api/health"))["parts"]["whatsapp"]["phones"][PHONE]

    async def rested(self):
        while (await self.phone_health())["working"]:
            await asyncio.sleep(0.05)

    async def round(self, chat, text):
        await self.receive(chat, text)
        await self.alert(chat, text)
        await self.rested()


@asynccontextmanager
async def running_desk(home, *, phone=False, bot=False):
    async with AsyncExitStack() as stack:
        desk = Desk(home, await stack.enter_async_context(instant_model()))
        settings = desk.model.settings | _UNLIMITED
        if bot:
            desk.telegram = await stack.enter_async_context(TelegramStandIn.serve())
            settings["telegram"] = desk.telegram.settings()
        if phone:
            adb_server, desk.phone_url = stack.enter_context(virtual_phone())
            settings[f"phones.{PHONE}"] = {"serial": "virtual", "adb_server": adb_server}
            settings["whatsapp.mode"] = "auto"
        open_config(home).update(settings)
        desk.http = await stack.enter_async_context(aiohttp.ClientSession(raise_for_status=True))
        await desk.start()
        stack.push_async_callback(asyncio.to_thread, desk.daemon.stop)
        if phone:
            await desk.rested()
        yield desk


@contextmanager
def virtual_phone():
    """In a process of its own, so that drawing its screens does not hold up a timed request."""
    command = [*COMMAND, "simulate", "--adb-port", "0", "--control-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield [re.findall(r"\S+", process.stdout.readline())[-1] for _ in range(2)]
        finally:
            process.terminate()
