"""What an agent is, and the agents that one agents.yaml defines."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict

from agent.config.section import Section
from agent.errors import DeskhandError


def check_agent_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise DeskhandError(f"{name[:80]!r} cannot name an agent: use up to 64 letters, digits, - and _")
    return name


def names_from(value: object) -> object:
    if isinstance(value, str):
        names = value.replace(",", " ").split()
        return None if names == ["inherit"] else [] if names == ["none"] else names
    if value is not None and not isinstance(value, list | tuple):
        raise ValueError("must be a list of names")
    return value


def _own_model(value: object) -> object:
    return None if isinstance(value, str) and value.strip().lower() in ("", "inherit") else value


Names = Annotated[tuple[str, ...] | None, BeforeValidator(names_from)]


class Agent(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str
    """Its key in the file."""
    description: str = ""
    prompt: str = ""
    agent_type: Literal["llm"] = "llm"
    model: Annotated[str | None, BeforeValidator(_own_model)] = None
    """None, written `inherit`, is the assistant's model."""
    model_fallback: bool = True
    """Whether the router's chain may stand in for its own model."""
    tools: Names = None
    """None is the channel's set."""
    skills: Names = None
    """None is all of them."""


@dataclass(frozen=True)
class Roster:
    path: Path
    agents: Mapping[str, Agent] = field(default_factory=dict)
    broken: Mapping[str, str] = field(default_factory=dict)
    """What is wrong with each agent that could not be read."""
    unreadable: str | None = None
    """What is wrong with the file as a whole."""

    @property
    def problems(self) -> list[str]:
        return [self.unreadable] if self.unreadable else list(self.broken.values())

    def spelling_of(self, name: str) -> str | None:
        """The name as the file has it, since people type it in any case."""
        return next((key for key in (*self.broken, *self.agents) if key.casefold() == name.casefold()), None)

    def agent(self, name: str) -> Agent:
        key = self.spelling_of(name) or name
        if key in self.agents:
            return self.agents[key]
        missing = f"There is no agent {name!r} in {self.path}. It has: {', '.join(self.agents) or 'none'}"
        raise DeskhandError(self.unreadable or self.broken.get(key, missing))
