"""The owner's projects: folders that the assistant may work in, each with its own agents."""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field, PositiveInt

from agent.config.file import ConfigFile
from agent.config.section import Section
from agent.credentials import AGENTS_FILE
from agent.projects.agents import Agent, Roster
from agent.system.errors import DeskhandError
from agent.system.files import version_of
from agent.system.home import Home

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Project:
    id: int
    name: str
    folder: Path

    @property
    def agents_file(self) -> Path:
        return self.folder / AGENTS_FILE


class _StoredProject(Section):
    name: str
    folder: Path


class _Register(Section):
    projects: dict[PositiveInt, _StoredProject] = Field(default_factory=dict)
    last_id: int = 0
    """Ids are never used again, or a new project would inherit a removed one's tasks."""


class Projects:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._register = ConfigFile(home.root / "projects.json", _Register)
        self._workspace = Project(0, "workspace", home.workspace.resolve())
        self._rosters: dict[Path, tuple[object, Roster]] = {}

    def all(self) -> list[Project]:
        """The workspace comes first, and is there even if the register is broken."""
        entries = {} if self.problem else self._register().projects
        added = (Project(id, entry.name, entry.folder) for id, entry in sorted(entries.items()))
        return [self._workspace, *added]

    @property
    def problem(self) -> str | None:
        """Why the register cannot be read."""
        try:
            self._register()
        except DeskhandError as error:
            return str(error)
        return None

    def find(self, reference: str | int | None) -> Project:
        """By id, by name, or by the absolute path of its folder or of anything in it."""
        wanted, projects = str(reference or 0).strip(), self.all()
        for project in projects:
            if wanted.casefold() in (str(project.id), project.name.casefold()):
                return project
        if wanted.startswith(("/", "~/")) and "\0" not in wanted:
            path = Path(wanted).expanduser().resolve()
            if around := [project for project in projects if path.is_relative_to(project.folder)]:
                return max(around, key=lambda project: len(project.folder.parts))
        names = ", ".join(project.name for project in projects)
        raise DeskhandError(self.problem or f"There is no project {wanted!r}. The projects are: {names}")

    def add(self, folder: Path, name: str | None = None) -> Project:
        folder = folder.expanduser().resolve()
        name = (folder.name if name is None else name).strip()
        if not folder.is_dir():
            raise DeskhandError(f"{folder} is not a folder")
        if not 0 < len(name) <= 60 or name.isdecimal() or "/" in name or not name.isprintable():
            raise DeskhandError(
                f"{name!r} cannot name a project: give --name up to 60 characters, no / and not only digits"
            )
        with self._lock():
            for other in self.all():
                if other.folder == folder:
                    raise DeskhandError(f"{folder} is already the project {other.name}")
                if other.name.casefold() == name.casefold():
                    raise DeskhandError(f"There is already a project {other.name}: choose another --name")
            id = max([self._register().last_id, *self._register().projects]) + 1
            self._register.update({"last_id": id, f"projects.{id}": {"name": name, "folder": str(folder)}})
        return Project(id, name, folder)

    def remove(self, project: Project) -> None:
        """Forget the project. Its folder is left as it is."""
        if project.id == 0:
            raise DeskhandError("The workspace cannot be removed")
        with self._lock():
            self._register.update({f"projects.{project.id}": None})

    def roster(self, project: Project) -> Roster:
        path = project.agents_file
        version = version_of(path)
        if version is None:
            misnamed = path.with_suffix(".yml")
            return Roster(
                path, unreadable=f"Rename {misnamed} to {path.name}" if version_of(misnamed) else None
            )
        if path not in self._rosters or self._rosters[path][0] != version:
            from agent.projects.agents_file import read_roster

            self._rosters[path] = version, read_roster(path)
            for problem in self._rosters[path][1].problems:
                log.info("%s", problem)
        return self._rosters[path][1]

    def agents(self, project: Project) -> Mapping[str, Agent]:
        """Those that can run. `roster` says what is wrong with the others."""
        return self.roster(project).agents

    def agent(self, project: Project, name: str) -> Agent:
        roster = self.roster(project)
        if not roster.unreadable and not roster.spelling_of(name) and (others := self.having(name)):
            names = " and ".join(other.name for other in others)
            raise DeskhandError(f"There is no agent {name!r} in the project {project.name}. It is in {names}")
        return roster.agent(name)

    def default_for(self, agent: str) -> Project:
        """The project for an agent named without one: the only project that has it, or the workspace."""
        workspace, having = self.find(0), self.having(agent)
        # If the workspace's file cannot be read, it may hold an agent with the same name.
        return having[0] if len(having) == 1 and not self.roster(workspace).unreadable else workspace

    def having(self, agent: str) -> list[Project]:
        return [project for project in self.all() if self.roster(project).spelling_of(agent)]

    def _lock(self) -> AbstractContextManager[object]:
        from filelock import FileLock

        return FileLock(self._home.create().run / "projects.lock", mode=0o600)
