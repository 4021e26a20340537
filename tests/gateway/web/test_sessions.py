import asyncio
import logging
import re

import aiohttp
import pytest
from click.testing import CliRunner

from gateway.backup.packing import pack
from gateway.backup.unpacking import restore
from gateway.cli.main import deskhand
from tests.support.api import open_api

PUBLIC = "https://desk.example.org"


@pytest.fixture
async def api(home):
    async with open_api(home) as opened:
        yield opened


async def ask(api, method, path, headers=(), **options):
    async with aiohttp.request(method, api.daemon.url + path, headers=dict(headers), **options) as response:
        await response.read()
        return response


async def present(api, link, **headers):
    secret = link.rpartition("=")[2]
    headers = {"Origin": api.daemon.url} | headers
    return await ask(api, "POST", "/console/session", headers, json={"secret": secret})


async def sign_in(api, **headers):
    """The headers of a signed-in page."""
    response = await present(api, api.daemon.sessions.new_link(), **headers)
    [cookie] = response.cookies.values()
    session = {"Cookie": f"{cookie.key}={cookie.value}", "X-CSRF-Token": (await response.json())["proof"]}
    return {"Origin": api.daemon.url} | session | headers


async def status(api, headers, method="GET", path="/api/settings"):
    return (await ask(api, method, path, {name: value for name, value in headers.items() if value})).status


async def test_the_command_prints_a_link_that_works_once_and_is_never_logged(api, caplog):
    caplog.set_level(logging.INFO)
    link = (await asyncio.to_thread(CliRunner().invoke, deskhand, ["web"])).stdout.strip()
    assert re.fullmatch(rf"{api.daemon.url}/#sign-in=[\w-]{{32}}", link)
    [cookie] = (await present(api, link)).cookies.values()
    assert (cookie["httponly"], cookie["samesite"], cookie["secure"]) == (True, "Strict", "")
    assert (await present(api, link)).status == 401
    assert link[-32:] not in caplog.text


async def test_links_and_sessions_expire(api):
    link, session = api.daemon.sessions.new_link(), await sign_in(api)
    await api.clock.advance(601)
    assert (await present(api, link)).status == 401
    assert await status(api, session) == 200
    await api.daemon.database.run("UPDATE console_sessions SET expires_at = ?", [api.clock.now()])
    assert await status(api, session) == 401


async def test_a_sign_in_while_the_clock_is_far_ahead_ends_no_other_session(api, monkeypatch):
    session, now = await sign_in(api), api.clock.now()
    with monkeypatch.context() as ahead:
        ahead.setattr(api.clock, "now", lambda: now + 365 * 86_400)
        assert await status(api, await sign_in(api)) == 200
    assert await status(api, session) == 200


async def test_a_request_needs_both_halves_of_one_session(api):
    session, other = await sign_in(api), await sign_in(api)
    assert await status(api, session) == 200
    for change in ({"Cookie": ""}, {"X-CSRF-Token": ""}, {"Cookie": other["Cookie"]}):
        assert await status(api, session | change) == 401
    assert await status(api, session, "POST", "/console/links") == 403


@pytest.mark.parametrize(
    "change",
    [{"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Origin": ""}, {"Host": "other.example"}],
)
async def test_another_origin_or_name_is_refused(api, change):
    assert await status(api, await sign_in(api) | change, "PATCH") == 403
    assert (await present(api, api.daemon.sessions.new_link(), **change)).status == 403


async def test_it_works_through_a_tunnel_and_at_the_public_address(api):
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert await status(api, await sign_in(api, **tunnel), "PATCH") == 200
    assert await status(api, {"Host": "desk.example.org"}, path="/") == 403
    api.daemon.config.update({"server.public_url": PUBLIC})
    for proxied in ({"Origin": PUBLIC}, {"Origin": PUBLIC, "Host": "desk.example.org"}):
        assert await status(api, await sign_in(api, **proxied), "PATCH") == 200
    [cookie] = (await present(api, api.daemon.sessions.new_link(), Origin=PUBLIC)).cookies.values()
    assert cookie["secure"]


async def test_every_way_of_signing_out(api):
    one, other = await sign_in(api), await sign_in(api)
    await ask(api, "DELETE", "/console/session", one)
    assert (await status(api, one), await status(api, other)) == (401, 200)
    await asyncio.to_thread(CliRunner().invoke, deskhand, ["web", "--sign-out"])
    assert await status(api, other) == 401
    last = await sign_in(api)
    api.daemon.tokens.owner(renew=True)
    assert await status(api, last) == 401


async def test_a_session_outlives_a_restart(home):
    async with open_api(home) as api:
        session = await sign_in(api)
    async with open_api(home) as api:
        assert await status(api, session | {"Origin": ""}) == 200


async def test_only_the_static_files_are_open_and_the_demo_is_absent(api):
    policy = (await ask(api, "GET", "/")).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert await status(api, {}, path="/static/..%2Fsessions.py") == 404
    for path in ("/console/overview", "/api/whatsapp/cards", "/api/usage", "/api/routines"):
        assert await status(api, {}, path=path) == 401
    for path in ("/demo", "/demo/state", "/demo/static/main.js"):
        assert (await api.call("GET", path))[0] == 404


async def test_a_restore_does_not_let_a_signed_out_browser_back_in(home, tmp_path):
    async with open_api(home) as api:
        session = await sign_in(api)
        await asyncio.to_thread(pack, home, tmp_path / "b.tgz")
        assert await status(api, session, "DELETE", "/console/sessions") == 200
    await asyncio.to_thread(restore, tmp_path / "b.tgz", home, lambda: None)
    async with open_api(home) as api:
        assert await status(api, session | {"Origin": api.daemon.url}) == 401
