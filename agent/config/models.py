"""Settings for engines, the router and spending."""

from pydantic import SecretStr

from agent.config.section import Section


class EngineSettings(Section):
    api_key: SecretStr | None = None
    base_url: str | None = None


class ModelSettings(Section):
    """The part of super_agent that the router reads."""

    model: str = ""
    """The model that everything runs on unless it has its own, as provider:model."""
