"""How an agent plans: the `super_agent` key of agents.yaml."""

from typing import Any

from pydantic import PositiveFloat, PositiveInt, ValidationInfo, field_validator, model_validator

from agent.config.section import Section

MAX_TRIES = 10


class Tries(Section):
    mode: str = "fixed"
    count: int = 1
    rounds: int = 2

    @model_validator(mode="before")
    @classmethod
    def _spelt_out(cls, given: Any) -> Any:
        return _filled(given) if isinstance(given, dict) else {"count": given}

    @field_validator("mode", mode="before")
    @classmethod
    def _known_mode(cls, given: object) -> object:
        if given not in ("fixed", "auto"):
            raise ValueError(f"must be 'fixed' or 'auto', got '{given}'")
        return given

    @field_validator("count", "rounds", mode="before")
    @classmethod
    def _in_range(cls, given: object) -> object:
        if str(given) not in map(str, range(1, MAX_TRIES + 1)):
            raise ValueError(f"must be a whole number from 1 to {MAX_TRIES}, got {given}")
        return given

    def at_once(self, failed_rounds: int) -> int:
        return self.count if self.mode == "fixed" or failed_rounds else 1


class Planning(Section):
    enabled: bool = True
    cost_ceiling: PositiveInt = 50_000
    wall_clock: PositiveFloat = 600
    step_max_tokens: PositiveInt = 4000
    synth_max_tokens: PositiveInt = 4000
    verify_view_chars: PositiveInt = 6000
    goal_check: bool = True
    goal_check_view_chars: PositiveInt = 6000
    step_concurrency: PositiveInt = 2
    tries: Tries = Tries.model_construct()

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_not_one(cls, given: object, info: ValidationInfo) -> object:
        if isinstance(given, bool) and info.field_name not in ("enabled", "goal_check", "tries"):
            raise ValueError("must be a number")
        return given


def with_nested_planning(agent: dict[str, Any]) -> dict[str, Any]:
    """The agent's keys, with every other spelling of its planning moved into the nested form."""
    agent = dict(agent)
    given = agent.get("super_agent", False)
    nested = dict(given) if isinstance(given, dict) else {"enabled": given}
    for holder, spelling, key in (
        (nested, "wall_clock_seconds", "wall_clock"),
        (agent, "super_agent_wall_clock", "wall_clock"),
        (agent, "super_agent_cost_ceiling", "cost_ceiling"),
    ):
        if spelling in holder and nested.setdefault(key, value := holder.pop(spelling)) != value:
            raise ValueError(f"super_agent.{key} is also given, differently, as {spelling}")
    return agent | {"super_agent": _filled(nested)}


def _filled(keys: dict[str, Any]) -> dict[str, Any]:
    """A key left empty has its default."""
    return {key: value for key, value in keys.items() if value is not None}
