"""The daemon's health report, and the /status and /usage commands."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol

from agent.config.file import ConfigFile
from agent.language import Language, Text, translate
from agent.projects.registry import Projects
from agent.skills import skill_problems
from agent.system.clock import Clock
from agent.system.home import Home
from gateway.owner.notices import Bold, Command, Notice, Span
from gateway.settings import Settings

log = logging.getLogger(__name__)

_STATUS = Text("How everything is")
_USAGE = Text("What the models cost today")
_PAUSED = Text("paused")


class HealthSource(Protocol):
    async def health(self) -> dict[str, Any]: ...


@dataclass
class HealthReports:
    home: Home
    config: ConfigFile[Settings]
    projects: Projects
    clock: Clock
    parts: Mapping[str, HealthSource]
    started_at: float = field(init=False)

    def __post_init__(self) -> None:
        self.started_at = self.clock.now()

    async def health(self) -> dict[str, Any]:
        language = self.config().user.language
        parts = {name: await _health_of(name, part, language) for name, part in self.parts.items()}
        problems = self._broken_files()
        parts["config"] = {"ok": not problems, "detail": "; ".join(problems) or str(self.config.path)}
        return {
            "ok": all(part["ok"] for part in parts.values()),
            "version": _version(),
            "pid": os.getpid(),
            "uptime_seconds": round(self.clock.now() - self.started_at),
            "parts": parts,
        }

    def commands(self) -> list[Command]:
        return [Command("status", _STATUS, self._status), Command("usage", _USAGE, self._usage)]

    def _broken_files(self) -> list[str]:
        rosters = (self.projects.roster(project) for project in self.projects.all())
        in_agents = (problem for roster in rosters for problem in roster.problems)
        skills = (skill_problems(self.home, project.folder) for project in self.projects.all())
        # Every project has the owner's skills too.
        in_skills = dict.fromkeys(problem for found in skills for problem in found)
        return list(filter(None, (self.config.problem, self.projects.problem, *in_agents, *in_skills)))

    async def _status(self, _: str) -> Notice:
        """What Telegram adds below its own lines: WhatsApp's state, and whatever is wrong."""
        parts = (await self.health())["parts"]
        whatsapp = parts.pop("whatsapp")
        spans: list[Span] = ["" if whatsapp["ok"] else "⚠️ ", Bold("WhatsApp"), f": {whatsapp['detail']}"]
        spans += [f"\n⚠️ {name}: {part['detail']}" for name, part in parts.items() if not part["ok"]]
        return Notice(tuple(spans))

    async def _usage(self, _: str) -> Notice:
        from agent.spend.status import usage_text

        return Notice((await usage_text(self.home, self.config(), self.clock),))


async def _health_of(name: str, part: HealthSource, language: Language) -> dict[str, Any]:
    """Always return `ok` and `detail`, even if the check fails: that is when a report is needed most."""
    try:
        health = await part.health()
    except Exception as error:
        log.exception("The health of %s could not be read", name)
        return {"ok": False, "detail": f"The check of {name} failed with {type(error).__name__}: see the log"}
    if name == "whatsapp":
        return {"detail": _whatsapp_line(health, language), **health}
    return health | {"detail": health.get("detail") or health.get("problem") or health.get("active") or "ok"}


def _whatsapp_line(health: dict[str, Any], language: Language) -> str:
    mode = f"{health['mode']} ({_PAUSED(language)})" if health["paused"] else health["mode"]
    phones = ", ".join(health["phones"]) or translate(language, "none")
    troubles = (
        ": ".join(filter(None, (each["phone"], each["detail"].rstrip(".")))) for each in health["troubles"]
    )
    return "; ".join(
        (
            translate(
                language,
                "mode {mode}; phones: {phones}; chats waiting for you: {pending}",
                mode=mode,
                phones=phones,
                pending=health["pending"],
            ),
            *troubles,
        )
    )


@cache
def _version() -> str:
    from importlib.metadata import version

    return version("deskhand")
