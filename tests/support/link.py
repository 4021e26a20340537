"""Deskhand's link and the virtual phone's KDE Connect, already paired, in one process."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import dataclass

from gateway.link.events import Connected
from gateway.link.identity import LinkIdentity
from gateway.link.links import Links
from gateway.settings import open_config
from gateway.simulator.kdeconnect import KdeConnect
from gateway.simulator.phone import VirtualPhone
from tests.support.api import until
from tests.support.office import JumpingClock
from tests.support.world import World, surroundings


def pair(home, app, name="main", **section):
    """Leave both sides as `deskhand phone link` would. A new name is a phone with no adb."""
    own, config = LinkIdentity.load_or_create(home, 1_799_000_000), open_config(home)
    section["link"] = app.pair_with(own.device_id, own.certificate)
    section.setdefault("adb", name in config().phones and config().phones[name].adb)
    config.update({("phones", name, key): value for key, value in section.items()})


@dataclass
class Linked:
    phone: VirtualPhone
    app: KdeConnect
    links: Links

    async def next(self):
        return await asyncio.wait_for(self.links.next_event(), 20)

    async def next_soon(self):
        """The next event, while virtual time passes."""
        event = asyncio.ensure_future(self.next())
        while not (await asyncio.wait([event], timeout=0.03))[0]:
            await self.phone.clock.advance(0.5)
        return event.result()


@asynccontextmanager
async def linked(home, phone):
    """Connected, with the first list already answered. It hears announcements on a free port."""
    config = open_config(home)
    async with KdeConnect(phone) as app, Links(home, phone.clock, config.update, udp_port=0) as links:
        pair(home, app, package=phone.whatsapp.package)
        await links.follow(config().phones)
        rig = Linked(phone, app, links)
        assert await rig.next() == Connected("main")
        async with asyncio.timeout(20):
            while not app.received:
                await asyncio.sleep(0.001)
        yield rig


@asynccontextmanager
async def linked_world(home, script=(), *, adb=False, habits=None, settings=None, phone=None):
    """A locked phone, and a daemon that is not started. Time stands still unless the test moves it."""
    phone = phone or VirtualPhone(JumpingClock())
    settings = {"whatsapp.settle_seconds": 0, "whatsapp.merge_minutes": 0, **(settings or {})}
    async with (
        surroundings(home, script, phone=phone, settings=settings) as world,
        KdeConnect(phone, habits=habits) as app,
    ):
        pair(home, app, adb=adb)
        phone.lock()
        yield LinkedWorld(**vars(world), kde=app)


@dataclass
class LinkedWorld(World):
    kde: KdeConnect = None

    @property
    def replies(self):
        return [each["body"] for each in self.kde.received if each["type"].endswith(".reply")]

    @asynccontextmanager
    async def running(self):
        async with super().running():
            await self.connected()
            yield self

    async def connected(self):
        async def is_connected():
            return (await self.daemon.whatsapp.link.health("main"))["state"] == "connected"

        await self.after_a_while(is_connected)

    async def after_a_while(self, condition, step=0.5):
        """Let time pass until the condition holds. It may be a coroutine function."""
        async with asyncio.timeout(60):
            while not (await result if asyncio.iscoroutine(result := condition()) else result):
                await asyncio.sleep(0.03)
                await self.phone.clock.advance(step)

    async def sends(self):
        rows = await self.daemon.database.all("SELECT route, state FROM sends ORDER BY id")
        return [tuple(row) for row in rows]

    async def until_sends(self, *wanted):
        async def are_as_wanted():
            return await self.sends() == list(wanted)

        try:
            await until(are_as_wanted, 40)
        except TimeoutError:
            assert await self.sends() == list(wanted), self.told
