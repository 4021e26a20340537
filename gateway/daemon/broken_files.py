"""Tells the owner once when an edit breaks a settings file, and once when the file is fixed."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path

from agent.config.file import ConfigFile
from agent.identity import Identity
from agent.language import Text, translate
from agent.mcp.registry import Registry
from agent.projects.registry import Projects
from agent.skills import skill_problems
from agent.system.background import background_tasks
from agent.system.errors import DeskhandError
from agent.system.files import version_of
from agent.system.home import Home
from gateway.owner.notices import Notice, Notices
from gateway.settings import Settings
from gateway.settings_file import read_dotenv

log = logging.getLogger(__name__)

# This is real time, even under a test's clock, because a person is editing a file.
LOOK_SECONDS = 2

_BROKEN = Text(
    "⚠️ {name} has a mistake, so your edit is not applied. /pause and /resume still work.\n{problem}"
)

Check = Callable[[], str | None]
"""Returns or raises what is wrong with one file."""


class BrokenFiles:
    def __init__(
        self, home: Home, config: ConfigFile[Settings], projects: Projects, notices: Notices
    ) -> None:
        self._home = home
        self._config = config
        self._projects = projects
        self._notices = notices
        self._versions: dict[Path, object] = {}
        self._told: set[Path] = set()

    def running(self) -> AbstractAsyncContextManager[None]:
        return background_tasks(self._watch())

    async def health(self) -> dict[str, object]:
        # Every project has the owner's skills too, so one problem can be found several times.
        skills = [
            each for project in self._projects.all() for each in skill_problems(self._home, project.folder)
        ]
        problems = dict.fromkeys(filter(None, [*(_found_by(check) for _, check in self._checks()), *skills]))
        detail = "; ".join(problems).replace("\n", "; ")
        return {"ok": not problems, "detail": detail or str(self._config.path)}

    async def look(self) -> None:
        for path, check in self._checks():
            if (version := version_of(path)) == self._versions.get(path):
                continue
            problem = _found_by(check)
            if problem and path not in self._told:
                await self._tell(_BROKEN(self._config().user.language, name=path.name, problem=problem))
                self._told.add(path)
            elif path in self._told and not problem:
                language, is_paused = self._config().user.language, self._config().whatsapp.paused
                await self._tell(
                    translate(language, "✅ {name} is fixed.", name=path.name)
                    + translate(language, " WhatsApp stays paused until you send /resume.") * is_paused
                )
                self._told.remove(path)
            self._versions[path] = version

    async def _tell(self, text: str) -> None:
        await self._notices.post(Notice((text,)))

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            try:
                await self.look()
            except DeskhandError as error:  # The database is failing, and the owner is told of that.
                log.debug("A settings file's notice must wait: %s", error)

    def _checks(self) -> Iterator[tuple[Path, Check]]:
        home, projects = self._home, self._projects
        yield home.config, partial(_problem_of, self._config)
        yield home.dotenv, self._dotenv_problem
        yield home.identity, lambda: _problem_of(ConfigFile(home.identity, Identity))
        yield home.root / "projects.json", lambda: Projects(home).problem
        yield home.root / "mcps.json", lambda: "\n".join(Registry(home).read(None).problems)
        for project in projects.all():
            yield project.agents_file, partial(lambda it: "\n".join(projects.roster(it).problems), project)

    def _dotenv_problem(self) -> None:
        read_dotenv(self._home, Settings)


def _found_by(check: Check) -> str | None:
    try:
        return check()
    except DeskhandError as error:
        return str(error)


def _problem_of(file: "ConfigFile[Settings] | ConfigFile[Identity]") -> str | None:
    file()
    return file.problem
