"""What the model is told. The system prompt holds only what rarely changes, so that caches hit."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from textwrap import shorten

from agent import bundled
from agent.channels import Channel
from agent.identity import Identity
from agent.projects.agents import Agent
from agent.projects.registry import Project
from agent.skills import Skill
from agent.store.conversations import Exchange

_LISTED_PROJECTS = 20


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


def message_context(now: datetime, elsewhere: Iterable[Exchange] = ()) -> str:
    lines = (
        f"{item.channel}: {_brief(item.asked, 160)} -> {_brief(item.answered, 160)}" for item in elsewhere
    )
    parts = [f"Now: {now:%A %Y-%m-%d %H:%M} {now.tzinfo}", _listed("Lately, on other channels:", lines)]
    return "<context>\n" + "\n".join(part for part in parts if part) + "\n</context>"


def _introduction(identity: Identity) -> str:
    owner = f" Your owner is {identity.owner_name}." if identity.owner_name else ""
    manner = f"\nYour manner: {identity.personality}" if identity.personality else ""
    about = f"\nAbout your owner: {identity.owner_context}" if identity.owner_context else ""
    return f"You are {identity.agent_name}, a personal assistant.{owner}{manner}{about}"


def _skill_line(skill: Skill) -> str:
    return f"{skill.name}: {_brief(skill.description, 240)}"


def _project_lines(inventory: Sequence[tuple[Project, Iterable[str]]]) -> Iterable[str]:
    for project, agents in inventory[:_LISTED_PROJECTS]:
        names = ", ".join(agents)
        yield f"{project.name} at {project.folder}" + (f" (agents: {shorten(names, 120)})" if names else "")
    if len(inventory) > _LISTED_PROJECTS:
        yield f"and {len(inventory) - _LISTED_PROJECTS} more: `deskhand project list` names them"


def _listed(heading: str, lines: Iterable[str]) -> str:
    body = "".join(f"\n- {line}" for line in lines)
    return body and heading + body


def _brief(text: str, width: int) -> str:
    line = " ".join(text[: width * 2].split())
    return line if len(line) <= width else line[: width - 1] + "…"
