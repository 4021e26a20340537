"""Deskhand's link and the virtual phone's KDE Connect, already paired, in one process."""

import asyncio
import base64
from contextlib import asynccontextmanager
from dataclasses import dataclass

from gateway.link.events import Connected
from gateway.link.identity import LinkIdentity
from gateway.link.links import Links
from gateway.settings import open_config
from gateway.simulator.kdeconnect import KdeConnect
from gateway.simulator.phone import VirtualPhone


def pair(home, app, name="main", **section):
    """Leave both sides as `deskhand phone link` would. A new name is a phone with no adb."""
    own, config = LinkIdentity.load_or_create(home, 1_799_000_000), open_config(home)
    app.trusted[own.device_id] = own.certificate
    certificate = base64.b64encode(app.credentials.certificate).decode()
    section["link"] = {"address": app.address, "device_id": app.device_id, "certificate": certificate}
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
