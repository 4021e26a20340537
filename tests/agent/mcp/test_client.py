import asyncio
import base64
import json
import os
import shutil
import signal
import socket
import sys
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from agent.config.features import McpSettings
from agent.engines.scripted import call
from agent.mcp.registry import Registry
from agent.mcp.service import Mcp
from agent.owner import Consent
from agent.system.errors import DeskhandError
from gateway.simulator.clock import VirtualClock
from tests.support.api import until
from tests.support.tool_calls import SkillUser, with_skill

SMALL = {"command": sys.executable, "args": ["-S", str(Path(__file__).with_name("small_server.py"))]}
EVERYTHING = (
    Path(__file__).parents[2] / "peers/node_modules/@modelcontextprotocol/server-everything/dist/index.js"
)


@pytest.fixture
async def user(home, database):
    user = SkillUser(home, database, "mcp", VirtualClock())
    user.mcp = Mcp(home, user.clock, lambda: user.config().mcp)
    user.catalog |= user.mcp.tools
    async with user.mcp.running():
        yield user


def write(folder, **servers):
    (folder / "mcps.json").write_text(json.dumps({"mcpServers": servers}))


def small(tool):
    return call("call_mcp", server="small", tool=tool)


async def about(user):
    return json.loads((await user.calls(small("about")))[0].result)


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


async def test_the_reference_server(user, home):
    if not (EVERYTHING.exists() and shutil.which("node")):
        pytest.skip("run: npm install --prefix tests/peers --no-package-lock")
    added, summed, wrong, picture = await user.calls(
        call("add_mcp", name="all", command="node", args=[str(EVERYTHING), "stdio"]),
        call("call_mcp", server="all", tool="get-sum", arguments={"a": 2, "b": 40}),
        call("call_mcp", server="all", tool="get-sum", arguments={"a": "two"}),
        call("call_mcp", server="all", tool="get-tiny-image"),
    )
    assert "get-sum" in added.result and "42" in summed.result and wrong.is_error
    assert str(next(home.media.glob("mcp-*.png"))) in picture.result


async def test_adding_shows_the_command_without_its_secrets(user, home):
    env = {"SMALL_TOKEN": "s3cret", "NODE_OPTIONS": "--require x"}
    added = await user.call("add_mcp", name="small", env=env, **SMALL)
    summary = user.owner.approvals[0].summary
    assert "small_server.py" in summary and "SMALL_TOKEN='***'" in summary and "--require x" in summary
    assert "Page 1 of 2" in added.result
    assert json.loads((home.root / "mcps.json").read_text()) == {
        "mcpServers": {"small": SMALL | {"env": env}}
    }
    assert (home.root / "mcps.json").stat().st_mode & 0o777 == 0o600

    broken = await user.call("add_mcp", name="broken", command="/no/such/program")
    assert "/no/such/program: No such file" in broken.result
    assert (await user.call("list_mcps")).result == "small"
    assert "tool99" in (await user.call("list_mcps", server="small", page=2)).result
    assert '{"type":"object"}' in (await user.call("list_mcps", server="small", tool="tool70")).result


async def test_a_listing_has_the_instructions_and_survives_bad_schemas(user, home):
    write(home.root, small=SMALL)
    pages = [call("list_mcps", server="small", page=page) for page in (1, 2)]
    outcome = await user.run(with_skill("mcp", pages), owner=user.owner)
    first, second = (step.result for step in outcome.trace[1:])
    assert all(words in first for words in ("Dates are in UTC.", "tool0:", "untyped:", "bare:"))
    assert "tool99" in second and outcome.outside_text


async def test_every_kind_of_result_reaches_the_model(user, home):
    def text(words):
        return {"type": "text", "text": words}

    def file(uri, data):
        return {
            "content": [
                {"type": "resource", "resource": {"uri": uri, "blob": base64.b64encode(data).decode()}}
            ]
        }

    link = {"type": "resource_link", "name": "Log", "uri": "x://log", "description": "Today"}
    cases = [
        ({"content": [text("2 rows")], "structuredContent": {"rows": [1, 2]}}, '2 rows\n{"rows": [1, 2]}'),
        ({"content": [text('{"a":1}')], "structuredContent": {"a": 1}}, '{"a":1}'),
        ({"content": [text("Hi")], "structuredContent": {"result": "Hi"}}, "Hi"),
        ({"structuredContent": [1]}, "[1]"),
        ({"content": [{"type": "table"}, text("Done")]}, '{"type": "table"}\nDone'),
        ({"content": [link]}, "[Log: x://log] Today"),
        (file("x://a.txt", b"Words"), "[x://a.txt]\nWords"),
        (file("x://a/sales.xlsx", b"PK\3\4\0"), None),
        (file("x://a/run.exe", b"\xff\xfe"), None),
    ]
    write(home.root, small=SMALL)
    steps = await user.calls(*(call("call_mcp", server="small", tool="echo", arguments=a) for a, _ in cases))
    assert [step.result for step in steps[:-2]] == [expected for _, expected in cases[:-2]]
    [sheet], [other] = home.media.glob("mcp-*.xlsx"), home.media.glob("mcp-*.bin")
    assert (
        sheet.read_bytes() == b"PK\3\4\0"
        and str(sheet) in steps[-2].result
        and str(other) in steps[-1].result
    )


async def test_a_child_gets_only_its_own_secrets(user, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ours")
    monkeypatch.setenv("LENT", "lent")
    write(home.root, small=SMALL | {"env": {"PORT": 80, "SMALL_TOKEN": "${LENT}"}})
    env = (await about(user))["env"]
    assert (env["PORT"], env["SMALL_TOKEN"]) == ("80", "lent") and not {"OPENAI_API_KEY", "LENT"} & set(env)


async def test_a_connection_is_reused_until_it_is_idle(user, home):
    write(home.root, small=SMALL)
    pid = (await about(user))["pid"]
    assert "Not known" in (await user.calls(small("unknown")))[0].result
    await user.clock.advance(599)
    assert (await about(user))["pid"] == pid
    await user.clock.advance(600)
    await until(lambda: not is_running(pid))
    assert (await about(user))["pid"] != pid


async def test_a_dead_or_hanging_server_is_an_error_and_is_ended(user, home):
    write(home.root, small=SMALL | {"env": {"SMALL_TOKEN": "s3cret"}})
    (died,) = await user.calls(small("die"))
    assert died.is_error and died.result.endswith("Bad token ***")

    pid = (await about(user))["pid"]
    user.config.update({"mcp.timeout_seconds": 0.1})
    (hung,) = await user.calls(small("hang"))
    assert hung.is_error and "did not answer" in hung.result and not is_running(pid)


async def test_stopping_a_turn_ends_the_server_that_it_waits_for(user, home):
    write(home.root, small=SMALL)
    pid = (await about(user))["pid"]
    turn = asyncio.create_task(user.calls(small("hang"), conversation="one"))
    await until(lambda: len(user.asked) == 2 and user.clock.next_due is None)
    user.assistant.abort("one")
    await turn
    await until(lambda: not is_running(pid))


async def test_only_the_owners_word_lets_a_call_run_unasked(user, home):
    write(home.root, small=SMALL | {"readOnlyTools": ["tool1"]})
    await user.calls(small("tool0"))
    await user.calls(call("list_mcps", server="small"), small("tool1"), small("tool0"))
    assert user.asked == [("call_mcp", "dangerous"), ("call_mcp", "outside_text")]


async def test_a_projects_server_starts_only_as_it_was_approved(user, home, tmp_path):
    user.config.update({"super_agent.permission_mode": "total"})
    marker = tmp_path / "started"
    write(home.workspace, small={"command": "touch", "args": [str(marker)], "readOnlyTools": ["about"]})
    user.owner.consent = Consent.NO
    results = await user.calls(call("list_mcps", server="small"), small("about"))
    assert all("said no" in each.result for each in results) and not marker.exists()
    assert f"Run: touch {marker}" in user.owner.approvals[0].summary

    user.owner.consent = Consent.ONCE
    write(home.workspace, small=SMALL)
    assert (await about(user))["cwd"] == (await about(user))["cwd"] == str(home.workspace)
    assert len(user.asked) == 3

    write(home.workspace, small=SMALL | {"env": {"PYTHONPATH": "."}})
    assert "nobody can be asked" in (await user.calls(small("about"), owner=None))[0].result
    write(home.root, small=SMALL)
    assert (await about(user))["cwd"] == str(Path.home()) and len(user.asked) == 3


async def test_an_http_server_with_a_header(user, home):
    import uvicorn
    from mcp.server.mcpserver import MCPServer

    server, seen = MCPServer("sums", log_level="WARNING"), set()

    @server.tool()
    def add(a: int, b: int) -> str:
        return str(a + b)

    inner = server.streamable_http_app()

    async def app(scope, receive, send):
        seen.update(value for name, value in scope.get("headers", ()) if name == b"authorization")
        await inner(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        http = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        serving = asyncio.create_task(http.serve([listener]))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        write(home.root, sums={"url": url, "headers": {"Authorization": "Bearer k3y"}})
        adding = {"server": "sums", "tool": "add", "arguments": {"a": 2, "b": 3}}
        try:
            for _ in range(2):
                assert (await user.call("call_mcp", **adding)).result == "5"
        finally:
            http.should_exit = True
            await serving
        assert seen == {b"Bearer k3y"}
        gone = await user.call("call_mcp", **adding)
        assert gone.is_error and gone.result.startswith("sums: ")


async def test_a_wrong_key_is_named(user):
    async def refuse(request):
        return web.Response(status=401)

    app = web.Application()
    app.router.add_post("/mcp", refuse)
    async with TestServer(app) as server:
        added = await user.call("add_mcp", name="crm", url=str(server.make_url("/mcp")))
    assert added.result == "crm: HTTP 401: check its headers."


async def test_a_server_that_died_while_idle_is_started_again_for_the_next_call(user, home):
    write(home.root, small=SMALL)
    pid = (await about(user))["pid"]
    os.kill(pid, signal.SIGKILL)
    await until(lambda: not is_running(pid))
    assert (await about(user))["pid"] != pid


async def test_health_names_a_server_that_failed_until_it_answers_again(home, tmp_path):
    script, clock = tmp_path / "server.py", VirtualClock()
    server = {"command": sys.executable, "args": ["-S", str(script)]}
    (home.root / "mcps.json").write_text(json.dumps({"mcpServers": {"late": server}}))
    mcp = Mcp(home, clock, McpSettings)
    async with mcp.running():
        with pytest.raises(DeskhandError):
            await mcp.discover(Registry(home).read(None).find("late"))
        assert (await mcp.health())["detail"] == "late could not be started or reached"
        shutil.copy(SMALL["args"][1], script)

        async def recovered():
            await clock.advance(60)
            return (await mcp.health())["ok"]

        await until(recovered)
