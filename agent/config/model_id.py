"""The grammar of a model id: provider:model@effort, where the provider and the effort may be left out."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from agent.engine import EngineError, Failure

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]

_INFERRED = {"anthropic": r"claude-", "openai": r"gpt-|o[134](-|$)", "gemini": r"gemini-", "mock": r"mock$"}


@dataclass(frozen=True)
class ModelId:
    provider: str
    name: str
    effort: str | None = None

    @property
    def plain(self) -> str:
        """The id without the effort. Two efforts are settings of the same model."""
        return f"{self.provider}:{self.name}"

    def __str__(self) -> str:
        return f"{self.plain}@{self.effort}" if self.effort else self.plain


def parse_model_id(text: str) -> ModelId:
    name, effort = text.strip(), None
    # Other uses of @ belong to the name, as in claude-x@20251001 or @cf/meta/llama.
    if suffix := re.search(r"@([A-Za-z]*)$", name):
        name, effort = name[: suffix.start()], suffix[1].lower()
        if effort not in get_args(Effort):
            allowed = ", ".join(get_args(Effort))
            raise EngineError(Failure.UNKNOWN_MODEL, f"The effort after @ must be one of {allowed}")
    provider, colon, rest = name.partition(":")
    if colon:
        name = rest.strip()
    else:
        provider = next((known for known, start in _INFERRED.items() if re.match(start, name)), "")
    if not re.fullmatch(r"[\w-]+", provider) or not name or not name.isprintable():
        raise EngineError(
            Failure.UNKNOWN_MODEL,
            f"Cannot tell who serves {text[:80]!r}: write it as provider:model, such as ollama:llama3.2",
        )
    return ModelId(provider, name, effort)
