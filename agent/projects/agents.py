"""What an agent is, and the agents that one agents.yaml defines."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from agent.config.section import Section
from agent.projects import conditions
from agent.projects.planning import Planning, with_nested_planning
from agent.system.errors import DeskhandError

RESPONSE = "response"
"""What the answer is called, for an agent that declares no yields."""

YieldType = Literal["string", "number", "integer", "boolean", "array", "object"]


def check_agent_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise DeskhandError(f"{name[:80]!r} cannot name an agent: use up to 64 letters, digits, - and _")
    if name.casefold() in ("super_agent", "owner"):
        raise DeskhandError(f"{name!r} cannot name an agent: it stands for the assistant or for you")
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


class CallRule(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    agent: str
    condition: str = Field("true", max_length=conditions.MAX_CHARS)

    @model_validator(mode="before")
    @classmethod
    def _spelt_out(cls, given: Any) -> Any:
        return {"agent": given} if isinstance(given, str) else given

    @field_validator("condition", mode="before")
    @classmethod
    def _as_text(cls, given: object) -> object:
        return str(given) if isinstance(given, bool) else given


class Agent(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str
    """Its key in the file."""
    description: str = ""
    prompt: str = ""
    agent_type: Literal["llm"] = "llm"
    model: Annotated[str | None, BeforeValidator(_own_model)] = None
    """None, written `inherit` in the file, means super_agent.model."""
    model_fallback: bool = True
    """Whether the router's fallback models may replace the agent's own model."""
    tools: Names = None
    """None means the channel's tools."""
    skills: Names = None
    """None means all skills."""
    super_agent: Planning
    yields: dict[str, YieldType] = Field(default_factory=dict)
    stream_yield: str | None = None
    """The yield whose text is sent as it is written."""
    can_call: Annotated[tuple[CallRule, ...], BeforeValidator(names_from)] = ()
    communication_type: Literal["dual", "chain", "execute"] = "dual"
    wait_for: Annotated[tuple[str, ...], BeforeValidator(names_from)] = ()

    @model_validator(mode="before")
    @classmethod
    def _planning_in_one_form(cls, given: dict[str, Any]) -> dict[str, Any]:
        return with_nested_planning(given)

    @field_validator("yields")
    @classmethod
    def _apart_from_the_envelope(cls, yields: dict[str, YieldType]) -> dict[str, YieldType]:
        if any(name.startswith("_") for name in yields):
            raise ValueError("must have no name that starts with _, which marks the envelope")
        return yields

    @field_validator("stream_yield", mode="before")
    @classmethod
    def _names_a_text(cls, given: object, info: ValidationInfo) -> object:
        texts = [name for name, kind in info.data.get("yields", {}).items() if kind == "string"]
        if isinstance(given, bool):
            return texts[0] if given and texts else None
        if given not in texts:
            raise ValueError(f"must name a yield of type string ({', '.join(texts) or 'there is none'})")
        return given

    @field_validator("can_call")
    @classmethod
    def _reads_only_yields(cls, rules: tuple[CallRule, ...], info: ValidationInfo) -> tuple[CallRule, ...]:
        for rule in rules:
            conditions.check_condition(rule.condition, info.data.get("yields") or [RESPONSE])
        return rules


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
