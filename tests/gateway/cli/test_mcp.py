import json
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from gateway.cli.main import deskhand

SMALL_SERVER = str(Path(__file__).parents[2] / "agent/mcp/small_server.py")


def mcp(*words, input=None):
    result = CliRunner().invoke(deskhand, ["mcp", *words], input=input)
    return result.output or str(result.exception)


def test_add_list_and_remove(home):
    mcp("add", "small", "-e", "SMALL_TOKEN=a=b", "--", sys.executable, "-S", SMALL_SERVER)
    mcp("add", "crm.v2", "https://crm.test/mcp?key=s3cret", "-H", "Authorization: Bearer k", "--project", "0")
    assert json.loads((home.root / "mcps.json").read_text())["mcpServers"]["small"]["env"] == {
        "SMALL_TOKEN": "a=b"
    }
    assert mcp("list", "--project", "0").endswith("\ncrm.v2: https://crm.test/mcp?key=***\n")
    assert "tool99: Does a thing." in mcp("list", "small")
    assert "Removed small" in mcp("remove", "small")
    assert mcp("list") == "No MCP servers yet.\n"


def test_a_projects_server_is_not_started_without_a_yes(home, tmp_path):
    servers = {"cloned": {"command": "touch", "args": [str(tmp_path / "started")]}}
    (home.workspace / "mcps.json").write_text(json.dumps({"mcpServers": servers}))
    assert "Run: touch" in mcp("list", "cloned", "--project", "workspace", input="n\n")
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (("add", "a", "x"), "already a server a"),
        (("add", "b", "-e", "KEY", "x"), "NAME=VALUE"),
        (("add", "b", "https://b.test", "more"), "no arguments"),
        (("remove", "b"), "no server 'b'"),
    ],
)
def test_mistakes_are_named(words, problem):
    mcp("add", "a", "x")
    assert problem in mcp(*words)
