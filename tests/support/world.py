"""The real daemon in one process with a virtual phone, a Telegram stand-in and a scripted model."""

from contextlib import asynccontextmanager
from dataclasses import dataclass

from gateway.daemon.wiring import running_daemon
from gateway.settings import open_config
from gateway.simulator.phone import VirtualPhone
from gateway.simulator.stand_ins import PHONE_NAME, post_alert, stand_ins
from tests.support.migrated import copy_tables
from tests.support.model_server import model_server


@dataclass
class World:
    home: object
    phone: object
    adb: object
    telegram: object
    model: object
    daemon: object = None

    @property
    def app(self):
        return self.phone.whatsapp

    @property
    def told(self):
        """The text of every Telegram message that the owner has had."""
        return [message.text for message in self.telegram.owner.received]

    @asynccontextmanager
    async def running(self):
        """Start the daemon, and wait out the round that it starts with. Enter it again to restart."""
        await copy_tables(self.home.database)
        async with running_daemon(self.home, clock=self.phone.clock) as self.daemon:
            await self.daemon.whatsapp.idle()
            yield self

    async def alert(self, title="", text=""):
        return await post_alert(self.daemon.url, self.daemon.tokens.bridge(PHONE_NAME), title, text)

    async def settled(self):
        await self.daemon.whatsapp.idle()
        await self.daemon.telegram.notices.flushed()

    async def round(self, title="", text=""):
        assert await self.alert(title, text) == 202
        await self.settled()

    async def rounds(self):
        return (await self.daemon.whatsapp.health())["phones"][PHONE_NAME]["rounds"]


@asynccontextmanager
async def surroundings(home, script=(), *, phone=None, settings=None):
    """A world whose home is configured and whose daemon is not started. Its clock is the phone's."""
    phone = phone or VirtualPhone()
    async with stand_ins(phone) as outside, model_server(script) as model:
        open_config(home).update({**outside.settings, **model.config, **(settings or {})})
        yield World(home, phone, outside.adb, outside.telegram, model)
    assert phone.errors == []


@asynccontextmanager
async def running_world(home, script=(), *, phone=None, settings=None):
    """A world with its daemon running and idle. Alerts start a round at once."""
    settings = {"whatsapp.settle_seconds": 0, **(settings or {})}
    async with surroundings(home, script, phone=phone, settings=settings) as world, world.running():
        yield world
