"""The checks against the real daemon. test_kdeconnectd.py runs this inside new namespaces.

The daemon is a computer's half, so it cannot post as Android does. Our link pairs and reconnects with it.
The virtual phone posts to it and takes its reply, which is then compared with the reply that our link writes.
"""

import asyncio
import re
import subprocess
import sys
from pathlib import Path

from agent.system.clock import Clock
from agent.system.home import Home
from gateway.link.events import Connected, ConnectionState
from gateway.link.identity import LinkIdentity
from gateway.link.links import Links
from gateway.settings import open_config
from gateway.simulator.kdeconnect import KdeConnect
from gateway.simulator.phone import VirtualPhone
from tests.support.api import until
from tests.support.daemon_process import COMMAND
from tests.support.link import linked

# The daemon ignores announcements from loopback addresses.
PHONE, DAEMON = "10.77.0.1", "10.77.0.2"
BUS = "unix:abstract=kdeconnect-test"
ENVIRONMENT = ["HOME=/tmp", "LANG=C.UTF-8", "QT_QPA_PLATFORM=offscreen", f"DBUS_SESSION_BUS_ADDRESS={BUS}"]
SERVICE = "org.kde.kdeconnect"


class Daemon:
    def __init__(self, root):
        self._inside = ["chroot", root, "/usr/bin/env", "-i", "PATH=/usr/bin", *ENVIRONMENT]

    async def start(self):
        subprocess.Popen([*self._inside, "dbus-daemon", "--session", f"--address={BUS}"], stdout=sys.stderr)
        await until(lambda: "kdeconnect-test" in Path("/proc/net/unix").read_text())
        subprocess.Popen([*self._inside, "kdeconnectd"], stdout=sys.stderr)
        await until(
            lambda: ":06B4 " in Path("/proc/net/tcp6").read_text() + Path("/proc/net/tcp").read_text()
        )

    async def call(self, device_id, method, *arguments, under=""):
        """The reply as text, or nothing if the call failed."""
        path = f"/modules/kdeconnect/devices/{device_id}{under}"
        command = [*self._inside, "dbus-send", "--print-reply=literal", f"--dest={SERVICE}", path, method]
        result = await asyncio.to_thread(
            subprocess.run, [*command, *arguments], stdout=subprocess.PIPE, text=True
        )
        return result.stdout.strip()

    async def get(self, device_id, name, interface="device", under=""):
        arguments = f"string:{SERVICE}.{interface}", f"string:{name}"
        reply = await self.call(device_id, "org.freedesktop.DBus.Properties.Get", *arguments, under=under)
        return re.sub(r"^variant\s+(boolean )?", "", reply)

    async def wait_for(self, device_id, name):
        async def is_true():
            return await self.get(device_id, name) == "true"

        await until(is_true, 20)


async def check_the_link(daemon, home):
    command = await asyncio.create_subprocess_exec(
        *COMMAND, "phone", "link", DAEMON, "--yes", stdout=subprocess.PIPE
    )
    code = (await command.stdout.readline()).decode().removeprefix("Pairing code: ").strip()
    own = LinkIdentity.load(home).device_id
    await daemon.wait_for(own, "isPairRequestedByPeer")
    assert len(code) == 8 and await daemon.get(own, "verificationKey") == code
    await daemon.call(own, f"{SERVICE}.device.acceptPairing")
    assert await command.wait() == 0

    config = open_config(home)
    async with Links(home, Clock(), config.update) as links:
        await links.follow(config().phones)
        assert await asyncio.wait_for(links.next_event(), 20) == Connected("main")
        await daemon.wait_for(own, "isReachable")
        await daemon.wait_for(own, "isPaired")
        assert links.status("main").state is ConnectionState.CONNECTED
        await daemon.call(own, f"{SERVICE}.device.unpair")
        assert (await asyncio.wait_for(links.next_event(), 20)).status.state is ConnectionState.UNPAIRED
    print("link: ok")


async def check_the_virtual_phone(daemon, home):
    phone, text = VirtualPhone(), "Sí, hasta las 6\n👍"
    phone.other_notifications.clear()
    async with KdeConnect(phone, 1730, host=PHONE) as app:
        app.habits.offers_icons = False
        app.announce(1716, DAEMON)
        await daemon.wait_for(app.device_id, "isReachable")
        await daemon.call(app.device_id, f"{SERVICE}.device.requestPairing")
        await daemon.wait_for(app.device_id, "isPaired")
        await until(lambda: "kdeconnect.notification.request" in [each["type"] for each in app.received], 20)
        phone.whatsapp.receive("Ana", "¿Abren hoy?")

        async def shown(name="title"):
            interface = "device.notifications.notification"
            return await daemon.get(app.device_id, name, interface, "/notifications/1")

        await until(shown, 20)
        assert (await shown(), await shown("text")) == ("Ana", "¿Abren hoy?")
        arguments = f"string:{await shown('replyId')}", f"string:{text}"
        method = f"{SERVICE}.device.notifications.sendReply"
        await daemon.call(app.device_id, method, *arguments, under="/notifications")
        await until(lambda: phone.whatsapp.sent == [("Ana", text)], 20)
        [theirs] = [each for each in app.received if each["type"].endswith(".reply")]

    async with linked(home, VirtualPhone()) as rig:
        rig.phone.whatsapp.receive("Ana", "¿Abren hoy?")
        handle = (await rig.next()).handle
        assert rig.links.reply("main", handle, text)
        await rig.next()
        ours = rig.app.received[-1]
    assert ours == theirs | {"id": ours["id"], "body": theirs["body"] | {"requestReplyId": handle}}
    print("virtual phone: ok")


async def main(root, outer_network):
    assert str(Path("/proc/self/ns/net").readlink()) != outer_network, "run this through its test"
    for command in (
        ["ip", "link", "set", "lo", "up"],
        *(["ip", "address", "add", f"{address}/32", "dev", "lo"] for address in (PHONE, DAEMON)),
        ["mount", "--rbind", "/dev", f"{root}/dev"],
        ["mount", "-t", "tmpfs", "tmpfs", f"{root}/tmp"],
    ):
        subprocess.run(command, check=True)
    daemon, home = Daemon(root), Home.locate()
    await daemon.start()
    await check_the_link(daemon, home)
    await check_the_virtual_phone(daemon, home)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
