"""What the model is told. The system prompt holds only what rarely changes, so that caches hit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from textwrap import shorten

from agent import bundled
from agent.channels import Channel
from agent.identity import Identity
from agent.projects.agents import Agent
from agent.projects.registry import Project
from agent.skills import Skill
from agent.system.text import brief

_LISTED_PROJECTS = 20
# Without this note, the model would read a stopped request as part of the next one.
_CUT_SHORT = (
    "The request before this one was stopped or failed. Do not take it up unless this one asks you to."
)


@dataclass(frozen=True)
class Recalled:
    notes: Sequence[str] = ()
    exchanges: Sequence[str] = ()
    lately: Sequence[str] = ()
    problems: Sequence[str] = ()
    """For the owner: memory files that could not be read."""


def system_prompt(
    channel: Channel,
    identity: Identity,
    agent: Agent | None,
    project: Project,
    inventory: Sequence[tuple[Project, Iterable[str]]],
    skills: Iterable[Skill],
) -> str:
    parts = [
        f"You are {agent.name}. {agent.prompt}" if agent else _introduction(identity),
        bundled.prompt("conduct"),
        bundled.prompt(f"channels/{channel.prompt}"),
        _listed("Skills (load_skill one before doing what it covers):", map(_skill_line, skills)),
        _listed("Projects:", _project_lines(inventory)),
        f"You are in {project.name}: relative paths start at {project.folder}.",
    ]
    return "\n\n".join(part for part in parts if part)


def guest_prompt(channel: Channel, identity: Identity) -> str:
    return f"You are {identity.agent_name}.\n\n{bundled.prompt(f'channels/{channel.prompt}')}"


def message_context(now: datetime, recalled: Recalled, follows_cut: bool) -> str:
    parts = [
        f"Now: {now:%A %Y-%m-%d %H:%M} {now.tzinfo}",
        _CUT_SHORT if follows_cut else "",
        _listed("From your memory:", recalled.notes),
        _listed("Earlier exchanges that may bear on this:", recalled.exchanges),
        _listed("Lately, on other channels:", recalled.lately),
    ]
    return "<context>\n" + "\n".join(part for part in parts if part) + "\n</context>"


def _introduction(identity: Identity) -> str:
    owner = f" Your owner is {identity.owner_name}." if identity.owner_name else ""
    manner = f"\nYour manner: {identity.personality}" if identity.personality else ""
    about = f"\nAbout your owner: {identity.owner_context}" if identity.owner_context else ""
    return f"You are {identity.agent_name}, a personal assistant.{owner}{manner}{about}"


def _skill_line(skill: Skill) -> str:
    return f"{skill.name}: {brief(skill.description, 240)}"


def _project_lines(inventory: Sequence[tuple[Project, Iterable[str]]]) -> Iterable[str]:
    for project, agents in inventory[:_LISTED_PROJECTS]:
        names = ", ".join(agents)
        yield f"{project.name} at {project.folder}" + (f" (agents: {shorten(names, 120)})" if names else "")
    if len(inventory) > _LISTED_PROJECTS:
        yield f"and {len(inventory) - _LISTED_PROJECTS} more: `deskhand project list` names them"


def _listed(heading: str, lines: Iterable[str]) -> str:
    body = "".join(f"\n- {line}" for line in lines)
    return body and heading + body
