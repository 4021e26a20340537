from typing import Annotated

from pydantic import AfterValidator, Field, PositiveFloat

from agent.config.section import Section


def _engine_and_model(text: str) -> str:
    if text and not all(text.partition(":")):
        raise ValueError("must be engine:model, such as ollama:embeddinggemma")
    return text


class MemorySettings(Section):
    budget_tokens: int = Field(600, ge=0, le=20_000)
    """The most that recalled notes and exchanges add to one message. 0 recalls nothing."""
    embeddings: Annotated[str, AfterValidator(_engine_and_model)] = ""
    """An embedding model, as engine:model, to recall by meaning too. Empty recalls by words alone."""
    embeddings_seconds: PositiveFloat = 1
    """How long a turn waits for that model before it goes on with words alone."""
    compact_at_tokens: int = Field(24_000, ge=1000, le=40_000)
    """The size at which a conversation's older turns are replaced by a summary."""
