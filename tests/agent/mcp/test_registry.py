import json

import pytest

from agent.mcp.registry import Registry
from agent.mcp.servers import McpServer


def read(home, text):
    (home.root / "mcps.json").write_bytes(text.encode())
    return Registry(home).read(None)


def test_another_clients_file_reads_as_it_is(home):
    servers = {
        "a": {"command": "no-such-npx -y 'my server'", "env": None, "autoApprove": []},
        "b": {"serverUrl": "https://b.test/mcp", "disabled": True},
        "broken": {"command": "x", "args": "-y"},
    }
    text = json.dumps({"globalShortcut": "", "mcpServers": servers}, indent=2)
    listing = read(home, "\ufeff" + text.replace("\n", "\r\n"))
    assert listing.entries["a"].server.argv == ["no-such-npx", "-y", "my server"]
    assert listing.entries["b"].server.url == "https://b.test/mcp"
    assert listing.problems == [f"{home.root}/mcps.json: broken: args must be a list"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"servers": {"a": {"command": "x"}}}', "inside"),
        ('{"a": {"command": "x"}}', "inside"),
        ('{"mcpServers": {\n"a": {},}}', "line 2"),
        ('{"mcpServers": []}', "mcpServers must"),
        ('{"mcpServers": {"a": {}}}', "either a command or a url"),
        ('{"mcpServers": {"a": {"url": "file:///x"}}}', "http://"),
        ('{"mcpServers": {"a": {"command": "x \'y"}}}', "quotation"),
        ('{"mcpServers": {"a\\nb": {"command": "x"}}}', "name must"),
    ],
)
def test_a_fault_is_named(home, text, problem):
    listing = read(home, text)
    assert not listing.entries and problem in listing.problems[0]


def test_secrets_are_starred_and_nothing_else():
    args = ["--api-key", "S1", "--token=S2", "postgres://ana:S3@db/x", "-H", "Authorization: Bearer S4"]
    script = "key=1; rm -r notes"
    shown = McpServer.parse(
        {"command": "run", "args": [*args, script], "env": {"GH_PAT": "S5", "A_KEY": "${OURS}"}}
    ).describe()
    shown += McpServer.parse({"url": "https://a.test/?apiKey=S6&v=2", "headers": {"X": "S7"}}).describe()
    assert not any(f"S{n}" in shown for n in range(1, 8))
    assert all(plain in shown for plain in (script, "${OURS}", "@db/x", "v=2"))
