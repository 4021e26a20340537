import socket

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from agent.web.service import Web
from gateway.simulator.clock import VirtualClock
from tests.support.tool_calls import SkillUser


class Site:
    """One loopback server under every .test name. No other name resolves, so nothing can get out."""

    def __init__(self):
        self.pages, self.requests, self.looked_up = {}, [], []

    def url(self, path="/", host="home.test"):
        return f"http://{host}:{self.port}{path}"

    def serve(self, path, body="", content_type="text/html; charset=utf-8", status=200, **headers):
        async def answer(request):
            data = body.encode() if isinstance(body, str) else body
            return web.Response(body=data, status=status, headers={"Content-Type": content_type, **headers})

        self.pages[path] = answer
        return self.url(path)

    def redirect(self, path, to):
        return self.serve(path, status=302, Location=to)

    @property
    def hosts(self):
        return {request.url.host for request in self.requests}

    async def handle(self, request):
        self.requests.append(request)
        if request.path not in self.pages:
            return web.Response(status=404, text="Nothing here")
        return await self.pages[request.path](request)

    async def resolve(self, host):
        self.looked_up.append(host)
        if not host.endswith(".test"):
            raise socket.gaierror
        return ["127.0.0.1"]


@pytest.fixture
async def site():
    site, app = Site(), web.Application()
    app.router.add_route("*", "/{path:.*}", site.handle)
    async with TestServer(app) as server:
        site.port = server.port
        yield site


@pytest.fixture
async def user(home, database, site):
    """home.test and other.test stand for public sites. inner.test and 127.0.0.1 stay private."""
    user = SkillUser(home, database, "web", VirtualClock())
    user.config.update({"web.private_hosts": ["home.test", "www.home.test", "other.test"]})
    user.web = Web(home, user.clock, lambda: user.config().web, site.resolve)
    user.catalog |= user.web.tools
    async with user.web.running():
        yield user
