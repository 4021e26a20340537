"""Settings for engines, the router and spending."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
)

from agent.config.model_id import Effort, parse_model_id
from agent.config.section import Section
from agent.engine import EngineError

_MINUTES_IN_A_YEAR = 525_600


def _model_id(text: str) -> str:
    try:
        return text and str(parse_model_id(text))
    except EngineError:
        raise ValueError(
            "must be provider:model, such as ollama:llama3.2, or start with claude-, gpt- or gemini-; "
            "an @effort after it is one of none, minimal, low, medium, high, xhigh, max"
        ) from None


def _web_address(text: str) -> str:
    try:
        address = urlsplit(text)
        if not text or (address.scheme in ("http", "https") and address.hostname and address.port != 0):
            return text
    except ValueError:
        pass
    raise ValueError("must be an address such as http://localhost:8080/v1")


ModelName = Annotated[str, AfterValidator(_model_id)]
"""A model id, or empty for none."""
_RequiredModel = Annotated[str, Field(min_length=1), AfterValidator(_model_id)]
_Minutes = Annotated[float, Field(gt=0, le=_MINUTES_IN_A_YEAR)]


class EngineSettings(Section):
    api_key: SecretStr | None = None
    """Unset means the provider's variable, such as ANTHROPIC_API_KEY."""
    base_url: Annotated[str, AfterValidator(_web_address)] = ""
    """Empty means the provider's own. Under a new name, it adds a Chat Completions endpoint."""
    reasoning_effort: Effort | None = None
    """For models whose id has no @effort."""
    timeout_seconds: PositiveFloat = 300
    """The longest wait for an answer, or for the next part of a streamed one."""
    context_tokens: PositiveInt = 16_384
    """Ollama only: the window to ask for when a prompt does not fit the server's own."""


class ModelFallback(Section):
    enabled: bool = True
    """Whether other models stand in for super_agent.model."""
    models: tuple[_RequiredModel, ...] = ()
    """The stand-ins, in order."""
    health_timeout_ms: PositiveInt = 800
    """How long a provider has to answer a health check."""


class RoutingCondition(Section):
    has_image: bool | None = None
    """Whether the message carries an image."""
    min_prompt_chars: NonNegativeInt = 0
    """The message is at least this long."""
    max_prompt_chars: NonNegativeInt | None = None
    """The message is at most this long."""
    min_context_chars: NonNegativeInt = 0
    """The conversation, with the message, is at least this long."""
    channels: tuple[str, ...] = ()
    """The turn came by one of these."""
    keywords: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    """The message contains one of these, in any case."""


class RoutingRule(Section):
    model: _RequiredModel
    """Tried first when every condition holds."""
    when: RoutingCondition = Field(default_factory=RoutingCondition)


class Routing(Section):
    enabled: bool = False
    """Whether the rules apply."""
    rules: tuple[RoutingRule, ...] = ()
    """The first that matches wins."""


class SpendBreaker(Section):
    enabled: bool = True
    """Whether unwatched work has limits at all."""
    calls_per_hour: PositiveInt = 400
    """Unwatched model calls in any hour."""
    project_calls_per_hour: PositiveInt = 250
    """The same, for one project."""
    pause_min: _Minutes = 30
    """The shortest pause after either is reached."""
    usd_per_day: NonNegativeFloat = 5
    """US dollars that unwatched work may spend in a UTC day. 0 means no cap."""


class ModelSettings(Section):
    """The part of super_agent that the router reads."""

    model: ModelName = ""
    """The model that everything runs on unless it has its own, as provider:model."""
    self_model: ModelName = ""
    """The assistant's own model, which project agents do not inherit."""
    self_model_fallback: bool = True
    """Whether the chain stands in for self_model."""
    model_fallback: ModelFallback = Field(default_factory=ModelFallback)
    quota_cooldown_min: _Minutes = 60
    """How long a model is skipped after its plan runs out."""
    routing: Routing = Field(default_factory=Routing)
    spend_breaker: SpendBreaker = Field(default_factory=SpendBreaker)
