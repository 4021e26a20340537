import asyncio
import json
import resource
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress

import pytest
from aiohttp import web
from yarl import URL

from agent.system.clock import Clock
from gateway.api.connection_limit import MAX_CONNECTIONS
from gateway.api.listener import open_port, serving
from gateway.client.tokens import Tokens
from tests.support.api import until


@pytest.fixture(autouse=True)
def enough_files():
    if resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 4 * MAX_CONNECTIONS:
        pytest.skip("ulimit -n is too low to hold both ends of every connection")


@asynccontextmanager
async def connecting(url):
    async with AsyncExitStack() as stack:

        async def connect(sent):
            reader, writer = await asyncio.open_connection(URL(url).host, URL(url).port)
            stack.enter_context(closing(writer)).write(sent.encode())
            return reader

        yield connect


async def test_idle_and_slow_connections_make_way_oldest_first(api, caplog):
    async with connecting(api.daemon.url) as connect:
        starts = ["", "GET /api/hea", "GET /api/health HTTP/1.1\r\nHost: x\r\n\r\n"]
        readers = [await connect(starts[number % 3]) for number in range(MAX_CONNECTIONS + 40)]
        assert (await api.call("GET", "/api/conversations"))[0] == 200
        async with asyncio.timeout(30):
            for reader in readers[:20]:
                with suppress(ConnectionResetError):
                    await reader.read()
        assert not readers[-2].at_eof()
    assert caplog.text.count("limit of 256 connections") == 1


async def test_requests_under_way_are_kept_and_one_too_many_is_refused(home):
    tokens, waiting, release = Tokens(home), [], asyncio.Event()
    request = f"GET /slow HTTP/1.0\r\nAuthorization: Bearer {tokens.owner()}\r\n\r\n"

    async def slow(request):
        waiting.append(request)
        await release.wait()
        return web.Response(text="Done")

    with open_port("127.0.0.1", 0, "server.port") as port:
        async with (
            serving(port, [web.get("/slow", slow)], tokens, Clock()) as url,
            connecting(url) as connect,
        ):
            readers = [await connect(request) for _ in range(MAX_CONNECTIONS)]
            await until(lambda: len(waiting) == MAX_CONNECTIONS)
            head, _, body = (await (await connect("")).read()).partition(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 503") and "limit of 256" in json.loads(body)["error"]
            release.set()
            assert all([(await reader.read()).endswith(b"Done") for reader in readers])
            assert (await (await connect(request)).read()).endswith(b"Done")
