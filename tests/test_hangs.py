"""Servers that take a connection and never answer. The limits pass in real time, so these are long."""

import asyncio
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

import pytest

from agent.engines.scripted import call
from gateway.settings import open_config
from tests.support.api import until
from tests.support.world import surroundings

pytestmark = [pytest.mark.soak, pytest.mark.timeout(400)]


class Tunnel:
    """Leads to a port. A connection made while it hangs stays open and silent for good."""

    def __init__(self, port):
        self.hangs = True
        self._port = port

    async def serve(self, reader, writer):
        async def carry(source, sink):
            with suppress(OSError):
                while chunk := await source.read(65_536):
                    sink.write(chunk)
            sink.close()

        with suppress(OSError, asyncio.CancelledError):
            if self.hangs:
                await reader.read()
            else:
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
                await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))
        writer.close()


@asynccontextmanager
async def tunnel_to(port):
    tunnel = Tunnel(port)
    async with await asyncio.start_server(tunnel.serve, "127.0.0.1", 0) as server:
        tunnel.address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield tunnel


def says_hello(request):
    return call("reply", text="Hello")


async def test_an_adb_server_that_hangs_is_told_and_caught_up_with(home):
    async with (
        surroundings(home, says_hello) as world,
        tunnel_to(int(world.adb.address.split(":")[1])) as tunnel,
    ):
        open_config(home).update({"phones.main.adb_server": tunnel.address})
        async with world.running():
            assert "link" in [each["subject"] for each in (await world.daemon.whatsapp.health())["troubles"]]
            await until(lambda: world.told)
            world.app.receive("Ana", "Are you open?")
            tunnel.hangs = False
            await until(lambda: world.app.sent, 120)


async def test_a_telegram_that_hangs_holds_up_no_round_and_gets_its_digest_once(home):
    async with (
        surroundings(home, says_hello) as world,
        tunnel_to(urlsplit(world.telegram.base_url).port) as tunnel,
    ):
        open_config(home).update({"telegram.base_url": f"http://{tunnel.address}/bot"})
        async with world.running():
            world.app.receive("Ana", "Are you open?")
            await until(lambda: world.app.sent)
            while (await world.daemon.telegram.health())["state"] != "unreachable":
                await asyncio.sleep(0.5)
            tunnel.hangs = False
            await until(lambda: world.told, 120)
            await world.settled()
            assert sum("Are you open?" in text for text in world.told) == 1
