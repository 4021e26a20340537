"""The daemon in this process, with a scripted model and an HTTP client that holds the owner's token."""

import asyncio
import json
from contextlib import asynccontextmanager

import aiohttp

from agent.engines.scripted import ScriptedEngine
from gateway.daemon.wiring import running_daemon
from gateway.settings import open_config
from tests.support.migrated import copy_tables
from tests.support.office import JumpingClock

CHAT = "/api/projects/0/super-agent/chat"


async def until(condition, seconds=60):
    """The condition may be a coroutine function."""
    async with asyncio.timeout(seconds):
        while not (await result if asyncio.iscoroutine(result := condition()) else result):
            await asyncio.sleep(0.01)


async def next_frame(response, kind):
    async for line in response.content:
        if (frame := json.loads(line))["type"] == kind:
            return frame
    raise AssertionError(f"The stream ended with no {kind} frame")


class Api:
    def __init__(self, daemon, engine, clock, http):
        self.daemon, self.engine, self.clock, self.http = daemon, engine, clock, http

    def request(self, method, path, token=None, headers=(), **options):
        """With the owner's token unless given another. '' sends none."""
        token = self.daemon.tokens.owner() if token is None else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | dict(headers)
        url = self.daemon.url + path if path.startswith("/") else path
        return self.http.request(method, url, headers=headers, **options)

    async def call(self, method, path, **options):
        async with self.request(method, path, **options) as response:
            return response.status, await response.json()

    async def chat(self, prompt="Hello", **body):
        return await self.call("POST", CHAT, json={"prompt": prompt, **body})

    def stream(self, prompt="Hello", **body):
        return self.request("POST", f"{CHAT}/stream", json={"prompt": prompt, **body})

    async def frames(self, prompt="Hello", **body):
        async with self.stream(prompt, **body) as response:
            return [json.loads(line) async for line in response.content]


@asynccontextmanager
async def open_api(home, settings=(), more_routes=(), *, bare=False):
    """Unless it is `bare`, WhatsApp's tables and tools are there, as in a daemon that has used them."""
    open_config(home).update({"server.port": 0, **dict(settings)})
    engine, clock = ScriptedEngine([]), JumpingClock()
    if not bare:
        await copy_tables(home.database)
    async with (
        running_daemon(home, clock, engine, more_routes=more_routes) as daemon,
        aiohttp.ClientSession() as http,
    ):
        if not bare:
            await daemon.loader.load()
        yield Api(daemon, engine, clock, http)
