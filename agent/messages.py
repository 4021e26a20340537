"""A conversation's parts, in a form that belongs to no vendor."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class AttachedFile:
    """An image or a PDF. It stays on disk, and an engine reads it when it builds a request."""

    path: str
    media_type: str

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")


@dataclass(frozen=True)
class AttachedImage(AttachedFile):
    """An image that is held in memory, for a turn that is not stored. Its path is only a name."""

    data: bytes = field(repr=False)


@dataclass(frozen=True)
class UserMessage:
    text: str
    context: str = ""
    """What the model reads before the text, such as the clock. It is here, not in the system prompt,
    so that the prefix which providers cache never changes."""
    attachments: tuple[AttachedFile, ...] = ()
    internal: bool = False
    """Written by the loop to steer the model, and shown to nobody."""
    role: Literal["user"] = "user"

    @property
    def content(self) -> str:
        return f"{self.context}\n\n{self.text}" if self.context else self.text


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON exactly as the model wrote it, valid or not."""


@dataclass(frozen=True)
class Replay:
    """A provider's own record of its answer (thinking, signatures). Only its adapter reads it."""

    model: str
    data: Any


@dataclass(frozen=True)
class AssistantMessage:
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    replay: Replay | None = None
    role: Literal["assistant"] = "assistant"


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    name: str
    text: str
    is_error: bool = False
    attachments: tuple[AttachedFile, ...] = ()
    role: Literal["tool"] = "tool"


Message = UserMessage | AssistantMessage | ToolResult
