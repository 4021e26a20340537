"""Mistakes in the settings: who is told, what is blamed, and what still works."""

import json
import os

import pytest
from click.testing import CliRunner

from agent.system.errors import DeskhandError
from gateway.cli.main import deskhand
from gateway.settings import open_config
from tests.support.api import open_api

COMMA = '{"whatsapp": {"mode": "auto",}}'
MENDED = '{"whatsapp": {"mode": "auto", "paused": false}, "server": {"port": 0}}'


@pytest.fixture(autouse=True)
def own_environment():
    before = set(os.environ)
    yield
    for name in set(os.environ) - before:
        del os.environ[name]


def is_paused(home):
    return open_config(home)().whatsapp.paused


async def told(daemon):
    await daemon.broken_files.look()
    rows = await daemon.database.all("UPDATE telegram_notices SET quiet = 2 WHERE quiet < 2 RETURNING body")
    return [json.loads(body)[0][0][1] for (body,) in rows]


async def test_each_broken_file_is_told_once_and_once_when_mended(home):
    async with open_api(home) as api:
        await told(api.daemon)
        for name in ("config.json", "identity.json", "projects.json", "mcps.json", ".env"):
            path = home.root / name
            path.write_text(COMMA)
            [notice] = await told(api.daemon)
            assert f"{name} has a mistake" in notice and "line 1" in notice
            path.write_text(f"{COMMA} and more")
            assert await told(api.daemon) == []
            path.write_text("")
            assert await told(api.daemon) == [f"✅ {name} is fixed."]


@pytest.mark.parametrize("broken", [COMMA, '{"whatsapp": {"mode": "sometimes"}}'])
async def test_a_pause_works_on_a_broken_file_and_outlasts_its_repair(home, broken):
    async with open_api(home) as api:
        home.config.write_text(broken)
        await told(api.daemon)
        for paused in (True, False, True):
            status, body = await api.call("PATCH", "/api/whatsapp", json={"paused": paused})
            assert (status, body["paused"]) == (200, paused)
        assert not await api.daemon.whatsapp.modes.opens_any_chat()
        home.config.write_text(MENDED)
        assert "stays paused" in (await told(api.daemon))[-1]
    home.config.write_text(MENDED)
    assert is_paused(home)
    open_config(home).set_typed("whatsapp.paused", "false")
    assert not is_paused(home)


@pytest.mark.parametrize("name", ["config.json", ".env"])
def test_the_command_pauses_and_resumes_with_a_broken_file(home, name):
    for order in ("pause", "resume"):
        (home.root / name).write_text(COMMA)
        result = CliRunner().invoke(deskhand, ["whatsapp", order], catch_exceptions=False)
        assert result.exit_code == 0 and name in result.output
        home.dotenv.write_text("")
        home.config.write_text(json.dumps({"whatsapp": {"paused": order == "resume"}}))
        assert is_paused(home) == (order == "pause")
    assert not is_paused(home)
    # The setting rules again.
    home.config.write_text('{"whatsapp": {"paused": true}}')
    assert is_paused(home)


def test_a_pause_outranks_the_environment(home, monkeypatch):
    monkeypatch.setenv("DESKHAND_WHATSAPP__PAUSED", "false")
    open_config(home).update({"whatsapp.paused": True})
    assert is_paused(home)


@pytest.mark.parametrize(
    ("dotenv", "environment", "config", "said"),
    [
        ("DESKHAND_SERVER__PORT=abc", {}, {}, r"^DESKHAND_SERVER__PORT in \S+/\.env: server\.port"),
        ("deskhand_server__prot=1", {}, {}, r"^deskhand_server__prot in \S+/\.env: .*did you mean port"),
        ("DESKHAND_WHATSAPP={oops", {}, {}, r"^DESKHAND_WHATSAPP in \S+/\.env: .*JSON"),
        ("DESKHAND_WHATSAP__MODE=watch", {}, {}, r"\.env, line 1: .*did you mean whatsapp"),
        ("DESKHAND_WHATSAPP_MODE=watch", {}, {}, r"\.env, line 1: .*two underscores"),
        (
            "DESKHAND_SERVER__PORT=1\nDESKHAND_SERVER__HOST=a",
            {"DESKHAND_SERVER__PORT": "abc"},
            {},
            "^DESKHAND_SERVER__PORT in the environment: ",
        ),
        ("DESKHAND_SERVER__HOST=a", {}, {"server": {"port": "abc"}}, r"config\.json: server\.port"),
    ],
)
def test_an_error_names_where_the_value_came_from(home, monkeypatch, dotenv, environment, config, said):
    home.dotenv.write_text(dotenv)
    home.config.write_text(json.dumps(config))
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    # The second time, the variables are in the environment already, as they are for a daemon.
    for _ in range(2):
        with pytest.raises(DeskhandError, match=said):
            open_config(home)()
