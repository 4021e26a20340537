"""The interface between the loop and a model. Adapters, the router and test scripts implement it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, Protocol

from agent.messages import AssistantMessage, Message, UserMessage
from agent.system.errors import DeskhandError


@dataclass(frozen=True, eq=False)
class ToolSchema:
    """Hashed by identity, so that an adapter can keep its own form of it."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Origin:
    """Who a model call is for. It is used for routing and for counting costs."""

    channel: str
    watched: bool
    """A person is waiting for this, directly or through the agents that they asked."""
    project: int = 0
    agent: str | None = None
    """None is the assistant itself."""


@dataclass(frozen=True)
class ModelChoice:
    """What the caller wants to run on. The router does the rest."""

    only: tuple[str, ...] = ()
    """An explicit choice: these models, in order, and no other."""
    preferred: str | None = None
    """An agent's or a routine's own model."""
    fallback: bool = True
    """Whether the router's fallback models may replace the preferred model."""
    temperature: float | None = None
    max_tokens: int | None = None
    seconds: float | None = None
    """How long the caller will wait. A model that has a fallback gets half of the time left."""
    needs_attachments: bool = False
    """If no model takes the attachments, fail. Otherwise the request is made again without them."""


@dataclass(frozen=True)
class Request:
    origin: Origin
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSchema] = ()
    may_call_tools: bool = True
    """False on a turn's last step. The schemas are still sent, because the history refers to them."""
    choice: ModelChoice = field(default_factory=ModelChoice)
    scratch: dict[object, Any] = field(default_factory=dict, compare=False, repr=False)
    """A cache for the engine, shared by the steps of one turn."""


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    """All of them, cached ones included."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
        )

    @property
    def fresh_tokens(self) -> int:
        return self.input_tokens - self.cached_tokens + self.output_tokens


Stop = Literal["done", "cut_off", "refused"]


@dataclass(frozen=True)
class Completion:
    message: AssistantMessage
    model: str
    """The one that answered, as provider:model."""
    usage: Usage = field(default_factory=Usage)
    stop: Stop = "done"
    notes: tuple[str, ...] = ()
    """Plain remarks for the owner, such as a temperature that this model does not take."""


class Failure(StrEnum):
    NOT_CONFIGURED = "not_configured"
    BAD_KEY = "bad_key"
    UNKNOWN_MODEL = "unknown_model"
    BAD_REQUEST = "bad_request"
    OVERFLOW = "overflow"
    RATE_LIMITED = "rate_limited"
    SPENT = "spent"
    UNAVAILABLE = "unavailable"
    PAUSED = "paused"
    """Our own spend limits stopped the call."""


class EngineError(DeskhandError):
    def __init__(self, failure: Failure, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.failure = failure
        self.retry_after = retry_after


TextSink = Callable[[str], None]


class Engine(Protocol):
    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        """Answer, or raise EngineError. With on_text, the answer's text is also streamed to it."""


CHARS_PER_TOKEN = 4


def estimate_tokens(chars: int) -> int:
    return -(-chars // CHARS_PER_TOKEN)


def message_chars(message: Message) -> int:
    if isinstance(message, AssistantMessage):
        return len(message.text) + sum(len(call.name) + len(call.arguments) for call in message.calls)
    return len(message.content if isinstance(message, UserMessage) else message.text)


def prompt_tokens(request: Request) -> int:
    tools = sum(len(json.dumps(vars(tool), separators=(",", ":"))) for tool in request.tools)
    return estimate_tokens(len(request.system) + tools + sum(map(message_chars, request.messages)))


def estimated_usage(request: Request, answer: AssistantMessage) -> Usage:
    return Usage(prompt_tokens(request), estimate_tokens(message_chars(answer)))
