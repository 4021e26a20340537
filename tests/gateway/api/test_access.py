import base64
import re
import socket
from contextlib import suppress
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web
from yarl import URL

from agent.system.clock import Clock
from gateway.api.access import MAX_BAD_TOKENS_A_MINUTE, MAX_REQUESTS_A_MINUTE
from gateway.api.listener import address_of, open_port, serving
from gateway.client.tokens import Tokens
from tests.support.api import CHAT, open_api

# What each of these answers to no token, a wrong one and a bridge's.
OPEN = {
    ("GET", "/api/health"): (200, 200, 200),
    ("POST", "/console/session"): (403, 403, 403),
    ("GET", "/"): (200, 200, 200),
    ("GET", "/console/language"): (200, 200, 200),
    ("GET", "/console/manifest"): (200, 200, 200),
    ("GET", "/static/{name}"): (404, 404, 404),
}


def basic(credentials):
    return {"Authorization": f"Basic {base64.b64encode(credentials.encode()).decode()}"}


async def test_every_route_is_closed_to_strangers_and_bridges_on_both_ports(home):
    async def list_routes(request):
        # The routes for any method only pass a request on to the loaded ones.
        routes = [*request.app.router.routes(), *api.daemon.loader.loaded_routes()]
        return web.json_response(
            [(each.method, each.resource.canonical) for each in routes if each.method != "*"]
        )

    async with open_api(home, {"bridge.listen": "127.0.0.1:0"}, [web.get("/routes", list_routes)]) as api:
        bridge = api.daemon.tokens.bridge()

        async def statuses(method, url):
            found = []
            for token in ("", "wrong", bridge):
                async with api.request(
                    method, url, token=token, json={"prompt": "hi", "channel": "cli"}
                ) as response:
                    found.append(response.status)
            return tuple(found)

        _, routes = await api.call("GET", "/routes")
        assert len(routes) > 50
        for method, pattern in routes:
            path = re.sub(r"\{\w+\}", "0", pattern)
            takes_alerts = (401, 401, 202)
            expected = OPEN.get(("GET" if method == "HEAD" else method, pattern), (401, 401, 403))
            assert await statuses(method, path) == (takes_alerts if CHAT in path else expected), (
                method,
                path,
            )
            on_bridge_port = takes_alerts if path == CHAT else (401, 401, 403)
            assert await statuses(method, api.daemon.bridge_url + path) == on_bridge_port, (method, path)
        assert not api.engine.requests


async def test_a_run_of_bad_tokens_is_cut_short_and_locks_nobody_out(api, caplog):
    async def status(token):
        return (await api.call("GET", "/api/conversations", token=token))[0]

    statuses = [await status("wrong") for _ in range(MAX_BAD_TOKENS_A_MINUTE + 2)]
    assert statuses == [401] * MAX_BAD_TOKENS_A_MINUTE + [429] * 2
    assert caplog.text.count("no valid token") == 1
    assert await status(None) == 200
    assert (await api.call("POST", CHAT, token=api.daemon.tokens.bridge()))[0] == 202
    await api.clock.advance(1)
    assert await status("wrong") == 401


async def test_a_route_that_nobody_marked_is_the_owners(home):
    async def later(request):
        return web.json_response({})

    tokens = Tokens(home)
    with open_port("127.0.0.1", 0, "server.port") as port:
        url = f"http://{address_of(port)}/later"
        async with (
            serving(port, [web.get("/later", later)], tokens, Clock()),
            aiohttp.ClientSession() as http,
        ):
            for token, status in (("", 401), (tokens.bridge(), 403), (tokens.owner(), 200)):
                async with http.get(url, headers={"Authorization": f"Bearer {token}"}) as response:
                    assert response.status == status


async def test_a_token_may_come_as_basic_and_nonsense_is_refused(api):
    token = api.daemon.tokens.owner()
    for headers, status in (
        (basic(f"anyone:{token}"), 200),
        (basic(f"{token}:"), 200),
        ({"Authorization": f"bearer  {token}"}, 200),
        (basic(":"), 401),
        ({"Authorization": "Basic ñ=="}, 401),
        ({"Authorization": "Bearer ñ"}, 401),
        ({"Authorization": token}, 401),
    ):
        assert (await api.call("GET", "/api/conversations", headers=headers))[0] == status, headers


async def test_only_the_owner_gets_healths_details(api):
    for token in ("", api.daemon.tokens.bridge()):
        assert await api.call("GET", "/api/health", token=token) == (200, {"status": "up"})
    _, health = await api.call("GET", "/api/health")
    assert {"models", "telegram", "whatsapp", "config"} <= health["parts"].keys()
    assert all(part["detail"] for part in health["parts"].values())


async def test_a_renewed_token_shuts_out_the_old_one_at_once(api):
    old = api.daemon.tokens.owner()
    new = api.daemon.tokens.owner(renew=True)
    assert (await api.call("GET", "/api/conversations", token=old))[0] == 401
    assert (await api.call("GET", "/api/conversations", token=new))[0] == 200


async def test_an_emptied_token_file_lets_nobody_in(api, home):
    api.daemon.tokens.bridge()
    for path in home.tokens.iterdir():
        path.write_text("")
    assert (await api.call("POST", CHAT, token="", headers={"Authorization": "Bearer "}))[0] == 401


async def test_unknown_routes_and_methods_answer_in_json(api):
    assert await api.call("GET", "/api/nothing") == (404, {"error": "Not Found"})
    assert await api.call("GET", CHAT) == (405, {"error": "Method Not Allowed"})
    assert (await api.call("GET", "/api/nothing", token=""))[0] == 401


async def test_by_default_only_this_machine_can_connect(home):
    async with open_api(home) as api:
        assert (api.daemon.config().server.host, api.daemon.bridge_url) == ("127.0.0.1", None)


@pytest.mark.soak
@pytest.mark.timeout(900)
async def test_past_the_owners_rate_a_turn_is_refused_and_an_alert_is_not(api):
    for _ in range(MAX_REQUESTS_A_MINUTE):
        assert (await api.call("GET", "/api/nothing"))[0] == 404
    assert (await api.call("GET", "/api/conversations"))[0] == (await api.chat())[0] == 429
    assert (await api.chat(channel="whatsapp"))[0] == 202


async def test_the_socket_itself_is_bound_to_loopback_by_default(home):
    """The daemon's URL names loopback even when it listens everywhere."""
    async with open_api(home) as api:
        bound = set()
        for descriptor in [int(path.name) for path in Path("/dev/fd").iterdir()]:
            with suppress(OSError), socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as own:
                bound.add(own.getsockname())
        assert [each[0] for each in bound if each[1:2] == (URL(api.daemon.url).port,)] == ["127.0.0.1"]
