"""Who a name means: a project's agent, the assistant, or a runtime."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from agent.identity import ASSISTANT, Identity
from agent.jobs.runtimes import Runtimes
from agent.projects.registry import Project, Projects
from agent.system.errors import DeskhandError

_ALIASES = (ASSISTANT, "super-agent", "assistant", "deskhand")
# Not the @ of an email address, nor of a package such as @scope/name.
_MENTION = re.compile(r"(?<![\w@./])@(\w(?:[\w-]{0,62}\w)?)(?![\w/])")


def mentions(text: str) -> list[str]:
    return list(dict.fromkeys(name.casefold() for name in _MENTION.findall(text)))


def agent_named(name: str) -> str | None:
    """The value for `TurnRequest.agent`, which is None for the assistant."""
    return None if name == ASSISTANT else name


@dataclass(frozen=True)
class Peer:
    kind: Literal["agent", "assistant", "runtime"]
    name: str
    project: Project


class Peers:
    def __init__(self, projects: Projects, identity: Callable[[], Identity], runtimes: Runtimes) -> None:
        self._projects = projects
        self._identity = identity
        self._runtimes = runtimes

    def within(self, project: Project, name: str) -> Peer | None:
        """Look for a project's agent first, then for the assistant's aliases, then for a runtime."""
        wanted = name.strip().removeprefix("@").casefold()
        if spelling := self._projects.roster(project).spelling_of(wanted):
            return Peer("agent", self._projects.agent(project, spelling).name, project)
        if wanted in self.aliases(ASSISTANT):
            return Peer("assistant", ASSISTANT, project)
        runtime = self._runtimes.spelling_of(wanted)
        return Peer("runtime", runtime, project) if runtime else None

    def find(self, project: Project, name: str) -> Peer:
        if peer := self.within(project, name):
            return peer
        roster = self._projects.roster(project)
        known = ", ".join([*roster.agents, self._identity().agent_name, *self._runtimes.names()])
        raise DeskhandError(
            roster.unreadable or f"There is no agent {name[:80]!r} in {project.name}. There are: {known}"
        )

    def anywhere(self, name: str, nearest: Project | None = None) -> Peer:
        """In the nearest project, or else in the only one that has such an agent."""
        if nearest and (peer := self.within(nearest, name)):
            return peer
        having = self._projects.having(name.strip().removeprefix("@"))
        if len(having) > 1:
            names = ", ".join(project.name for project in having)
            raise DeskhandError(f"{name} is an agent in several projects ({names}): name the project")
        return self.find(having[0] if having else nearest or self._projects.find(None), name)

    def aliases(self, name: str) -> tuple[str, ...]:
        own = self._identity().agent_name.casefold()
        return (*_ALIASES, own, "-".join(own.split())) if name == ASSISTANT else ()

    def shown(self, name: str) -> str:
        """The name that is shown to the owner."""
        return agent_named(name) or self._identity().agent_name
