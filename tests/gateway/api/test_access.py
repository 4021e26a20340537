import base64
import re
from pathlib import Path

import aiohttp
from aiohttp import web

from gateway.api.listener import address_of, open_port, serving
from gateway.api.tokens import Tokens
from tests.support.api import CHAT

MANUAL = Path(__file__).parents[3] / "docs" / "api.md"


def basic(credentials):
    return {"Authorization": f"Basic {base64.b64encode(credentials.encode()).decode()}"}


async def test_every_documented_route_is_closed_to_strangers_and_bridges(api):
    routes = re.findall(r"^\| `(GET|POST|DELETE) (/api/\S+)`", MANUAL.read_text(), re.MULTILINE)
    assert len(routes) >= 11
    bridge = api.daemon.tokens.bridge()
    for method, pattern in routes:
        path = re.sub(r":\w+", "0", pattern)
        expected = (200, 200, 200) if path == "/api/health" else (401, 401, 202 if CHAT in path else 403)
        statuses = [
            (await api.call(method, path, token=token, json={"prompt": "hi"}))[0]
            for token in ("", "wrong", bridge)
        ]
        assert tuple(statuses) == expected, path
    assert not api.engine.requests


async def test_a_route_that_nobody_marked_is_the_owners(home):
    async def later(request):
        return web.json_response({})

    tokens = Tokens(home)
    with open_port("127.0.0.1", 0, "server.port") as port:
        url = f"http://{address_of(port)}/later"
        async with serving(port, [web.get("/later", later)], tokens), aiohttp.ClientSession() as http:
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
