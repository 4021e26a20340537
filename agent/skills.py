"""Skills: folders with a SKILL.md, in the Agent Skills format."""

import logging
import re
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from agent import bundled
from agent.system.errors import DeskhandError
from agent.system.files import read_owner_file, version_of
from agent.system.home import Home

log = logging.getLogger(__name__)

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_MAX_FRONT_MATTER_CHARS = 10_000


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    instructions: str
    folder: Path
    tools: tuple[str, ...] = ()
    """The tools that loading the skill adds. The gate still checks each call."""


@dataclass(frozen=True)
class Skills:
    by_name: dict[str, Skill]
    problems: list[str]


def find_skills(home: Home, project_folder: Path) -> Skills:
    """The bundled skills, the owner's and the project's. Of two with one name, the later wins."""
    shipped, own = _bundled_skills(), _skills_in(*_owners_roots(home.skills, project_folder))
    return Skills(shipped.by_name | own.by_name, shipped.problems + own.problems)


def skill_problems(home: Home, project_folder: Path) -> list[str]:
    """Skips the bundled ones, which cannot be broken and would load the YAML parser for nothing."""
    return _skills_in(*_owners_roots(home.skills, project_folder)).problems


@cache
def _bundled_skills() -> Skills:
    return _skills_in(bundled.SKILLS)


@lru_cache(maxsize=256)
def _owners_roots(in_home: Path, project_folder: Path) -> tuple[Path, ...]:
    return in_home, project_folder / "skills", project_folder / ".agents/skills"


def _skills_in(*roots: Path) -> Skills:
    found = Skills({}, [])
    for root in roots:
        for path in _files(root, version_of(root)):
            match _read(path, version_of(path)):
                case Skill() as skill:
                    found.by_name[skill.name] = skill
                case str() as problem:
                    found.problems.append(problem)
    return found


@lru_cache(maxsize=256)
def _files(root: Path, version: object) -> list[Path]:
    return [folder / "SKILL.md" for folder in sorted(root.glob("*/"))] if version else []


@lru_cache(maxsize=2048)
def _read(path: Path, version: object) -> Skill | str | None:
    try:
        return _parse(path) if version else None
    except DeskhandError as error:
        log.warning("A skill was left out. %s", error)
        return str(error)


def _parse(path: Path) -> Skill:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    text = read_owner_file(path)
    header = _FRONT_MATTER.match(text[:_MAX_FRONT_MATTER_CHARS])
    if not header:
        raise DeskhandError(f"{path} must start with a name and a description between two --- lines")
    try:
        fields = YAML(typ="base").load(header[1])
    except (YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = text.count("\n", 0, header.start(1)) + 1 + (mark.line if mark else 0)
        raise DeskhandError(f"{path}, line {line}: {getattr(error, 'problem', 'not valid YAML')}") from None
    if not isinstance(fields, dict) or not isinstance(fields.get("description"), str):
        raise DeskhandError(f"{path} needs a description: it is how the model knows when to load the skill")
    name, tools = fields.get("name") or path.parent.name, fields.get("allowed-tools", "")
    tools = tools.replace(",", " ").split() if isinstance(tools, str) else tools
    if not all(isinstance(word, str) for word in (name, *tools)):
        raise DeskhandError(f"{path}: name must be text, and allowed-tools a list of tools' names")
    description = " ".join(fields["description"].split())
    return Skill(name.strip(), description, text[header.end() :].strip(), path.parent, tuple(tools))
