"""The packages and top-level folders that the project is required to have."""

import re
import tomllib
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Each package, and the name that it is imported by.
PACKAGES = {
    "adbutils": "adbutils",
    "aiohttp": "aiohttp",
    "aiosqlite": "aiosqlite",
    "anthropic": "anthropic",
    "openai": "openai",
    "pydantic-settings": "pydantic_settings",
    "python-telegram-bot": "telegram",
    "uiautomator2": "uiautomator2",
}
FOLDERS = [
    "agent",
    "benchmarks",
    "deploy",
    "deskhand_client",
    "docs",
    "examples",
    "gateway",
    "prompts",
    "skills",
    "tests",
]


@cache
def source():
    """The product's code, without the simulator."""
    files = [path for top in ("agent", "gateway") for path in (ROOT / top).rglob("*.py")]
    return "\n".join(path.read_text() for path in files if path.relative_to(ROOT).parts[1] != "simulator")


@pytest.mark.parametrize(("package", "module"), PACKAGES.items())
def test_a_required_package_is_declared_pinned_and_used(package, module):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert package in [re.match(r"[\w.-]+", line)[0] for line in declared]
    assert re.search(rf"^{package}==", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    imported = re.search(rf'^\s*(import|from) {module}\b|import_module\(.*"{module}"', source(), re.MULTILINE)
    assert imported


def test_all_database_work_goes_through_aiosqlite():
    assert not re.search(r"\bsqlite3\.connect\b|from sqlite3 import.*\bconnect\b", source())


def test_the_required_folders_are_there():
    assert [name for name in FOLDERS if not (ROOT / name).is_dir()] == []
