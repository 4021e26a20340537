import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from agent.system.errors import DeskhandError
from gateway.cli.main import deskhand
from gateway.cli.reference import keys, table
from tests.support import daemon_process
from tests.support.terminal import on_terminal


def run(*arguments, **options):
    result = CliRunner().invoke(deskhand, arguments, catch_exceptions=False, prog_name="deskhand", **options)
    assert result.exit_code == 0, result.output
    return result.output.strip()


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())


def test_a_key_is_set_read_and_unset(home):
    run("config", "set", "--global", "server.port", "7500")
    assert run("config", "get", "server.port", "--global") == "7500"
    assert json.loads(run("config", "show"))["server"]["port"] == 7500
    run("config", "unset", "server.port")
    assert run("config", "get", "server.port") == "7430"


def test_a_secret_is_piped_in_kept_private_and_never_shown(home):
    run("config", "set", "engines.groq.api_key", input="gsk-secret\r\n")
    assert json.loads(home.config.read_text())["engines"]["groq"]["api_key"] == "gsk-secret"
    assert home.config.stat().st_mode & 0o777 == 0o600
    assert "gsk-secret" not in run("config", "show") + run("config", "get", "engines.groq.api_key")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("set server.prot 1", "did you mean port"),
        ("unset server.prot", "did you mean port"),
        ("set server.port -1", "server.port must be"),
        ("set whatsapp.mode loud", "'auto', 'draft' or 'watch'"),
        ("set bridge.listen 7431", "host:port"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(home, arguments, complaint):
    with pytest.raises(DeskhandError, match=complaint):
        run("config", *arguments.split())
    assert not home.config.exists()


def test_a_mistyped_key_in_the_file_can_be_removed(home):
    home.config.write_text('{"server": {"prot": 1}}')
    run("config", "unset", "server.prot")
    assert run("config", "get", "server.port") == "7430"


def test_dotenv_fills_in_for_the_environment_however_it_was_saved(home):
    os.environ["DESKHAND_USER__LANGUAGE"] = "pt"
    home.dotenv.write_bytes(
        b'\xef\xbb\xbfexport DESKHAND_SERVER__PORT = "7501"  \r\n# note\r\nDESKHAND_USER__LANGUAGE=es\r\n'
    )
    home.dotenv.chmod(0o644)
    assert (run("config", "get", "server.port"), run("config", "get", "user.language")) == ("7501", "pt")
    assert home.dotenv.stat().st_mode & 0o777 == 0o600
    assert "DESKHAND_SERVER__PORT is set and overrides" in run("config", "set", "server.port", "1")


def test_a_broken_dotenv_line_is_named_and_not_quoted(home):
    home.dotenv.write_text("A=1\n\nGROQ_API_KEY gsk-secret\n")
    with pytest.raises(DeskhandError, match=r"line 3: expected NAME=value$"):
        run("config", "show")


def test_tokens_are_stable_private_and_one_a_phone(home):
    owner, unnamed = run("token", "owner"), run("token", "bridge")
    run("config", "set", "phones.shop.serial", "A")
    assert (run("token", "owner"), run("token", "bridge")) == (owner, unnamed)
    run("config", "set", "phones.spare.serial", "B")
    assert len({owner, run("token", "bridge", "shop"), run("token", "bridge", "spare")}) == 3
    assert run("token", "owner", "--renew") != owner
    assert {path.stat().st_mode & 0o777 for path in home.tokens.iterdir()} == {0o600}
    for unclear in ([], ["sohp"]):
        with pytest.raises(DeskhandError, match="shop, spare"):
            run("token", "bridge", *unclear)


def test_identity_and_permission_are_set(home):
    run("identity", "set", "owner_name", "Sam", "Reed")
    assert "Sam Reed" in run("identity", "show")
    run("permission", "set", "permiso")
    assert run("config", "get", "super_agent.permission_mode") == "permiso"


async def test_the_wizard_asks_again_after_a_bad_answer(home):
    with on_terminal("identity", "wizard") as terminal:
        for prompt, typed in (
            ("Agent name [Deskhand]:", "x" * 61),
            ("Agent name [Deskhand]:", "Ada"),
            ("Owner:", "Lúcia"),
            ("Personality:", ""),
            ("Context:", ""),
            ("[en]:", "pt"),
        ):
            await terminal.expect(prompt)
            terminal.type(f"{typed}\n")
        assert await terminal.finished() == 0
    shown = run("identity", "show")
    assert all(f": {value}\n" in shown for value in ("Ada", "Lúcia", "pt"))


def test_completion_offers_keys():
    assert "_DESKHAND_COMPLETE" in run("completion", "zsh")
    typed = {"COMP_WORDS": "deskhand config set server.po", "COMP_CWORD": "3"}
    assert run(env={"_DESKHAND_COMPLETE": "bash_complete", **typed}) == "plain,server.port"


def test_every_key_is_described_and_the_manual_is_current():
    assert [key.name for key in keys() if not key.meaning] == []
    manual = Path(__file__).parents[3] / "docs" / "configuration.md"
    assert manual.read_text(encoding="utf-8").endswith(table()), "run `make docs`"


def test_a_mistyped_command_is_one_line(home):
    ended = daemon_process.deskhand("permission", "set", "automatic")
    [line] = ended.stderr.splitlines()
    assert ended.returncode == 2 and "'automatico'" in line and "`deskhand permission set --help`" in line
