import json

import pytest

from agent.config.file import ConfigFile, read_json_object, secrets_in
from agent.config.settings import CoreSettings
from agent.system.errors import DeskhandError


@pytest.fixture
def config(home):
    return ConfigFile(home.config, CoreSettings)


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("super_agent.modle", "x", ["super_agent.modle", "did you mean model?", "permission_mode"]),
        ("superagent.model", "x", ["superagent", "did you mean super_agent?"]),
        ("engines.groq.key", "x", ["engines.groq.key", "api_key, base_url"]),
        (
            "super_agent.permission_mode",
            "yolo",
            ["super_agent.permission_mode must be 'total', 'automatico'"],
        ),
        ("super_agent.judge", "on", ["super_agent.judge must be a section", "success_threshold"]),
        ("super_agent.enabled", "perhaps", ["must be true or false"]),
        ("user.timezone", "Mars/Base", ["user.timezone", "Europe/Madrid"]),
        ("user.language", "fr", ["user.language", "'en', 'es' or 'pt'"]),
    ],
)
def test_a_wrong_key_or_value_gets_one_line_and_changes_nothing(config, key, value, said):
    with pytest.raises(DeskhandError) as error:
        config.set_typed(key, value)
    assert all(part in str(error.value) for part in said)
    assert "\n" not in str(error.value)
    assert not config.path.exists()


def test_the_keys_type_decides_how_typed_text_is_read(config):
    config.set_typed("super_agent.cli_max_iters", "12")
    config.set_typed("engines.groq.api_key", "12")
    config.set_typed("super_agent.allowed_tools", '["grep"]')
    assert json.loads(config.path.read_text()) == {
        "super_agent": {"cli_max_iters": 12, "allowed_tools": ["grep"]},
        "engines": {"groq": {"api_key": "12"}},
    }
    assert config.path.stat().st_mode & 0o777 == 0o600


def test_a_secret_is_starred_but_known_to_the_log_filter(config):
    config.update({"engines.groq.api_key": "gsk-secret"})
    assert "gsk-secret" not in json.dumps(config.get(""))
    assert list(secrets_in(config())) == ["gsk-secret"]


def test_the_environment_wins_and_is_not_written_down(config, monkeypatch):
    monkeypatch.setenv("DESKHAND_SUPER_AGENT__MODEL", "groq:y")
    config.update({"super_agent.model": "groq:x", "super_agent.cli_max_iters": 3})
    assert (config().super_agent.model, config().super_agent.cli_max_iters) == ("groq:y", 3)
    assert "groq:y" not in config.path.read_text()


def test_a_file_saved_on_windows_reads_the_same(config):
    config.path.write_bytes('\ufeff{\r\n "user": {"language": " es-AR "}\r\n}\r\n'.encode())
    assert config().user.language == "es"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b'{\n"user": {},\n}', "not valid JSON"),
        (b'{"user": {}, "user": {}}', "appears twice"),
        (b"[]", "one JSON object"),
        ("{}".encode("utf-16"), "not UTF-8"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_broken_file_names_the_cause(config, content, said):
    config.path.write_bytes(content)
    with pytest.raises(DeskhandError, match=said):
        config()


def test_a_broken_edit_leaves_the_last_good_values_and_can_be_mended_key_by_key(config):
    config.update({"user.language": "pt"})
    assert config().user.language == "pt"
    config.path.write_text('{"user": {"language": "xx", "zone": 1}}')
    assert config().user.language == "pt"
    assert "user.language" in config.problem
    config.update({"user.zone": None})
    config.set_typed("user.language", "es")
    assert (config().user.language, config.problem) == ("es", None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"user": {"language": "es",\n}}', "line [12]: .*comma before"),
        ('// Mine\n{"user": {}}', "line 1: .*cannot hold comments"),
        ("{“user”: {}}", "straight and double"),
        ('{\n\xa0"user": {}}', "line 2: .*non-breaking"),
        ("```json\n{}\n```", "remove the ``` lines"),
    ],
)
def test_a_slip_in_the_json_is_named(home, text, cause):
    home.config.write_text(text, encoding="utf-8")
    with pytest.raises(DeskhandError, match=cause):
        read_json_object(home.config)
