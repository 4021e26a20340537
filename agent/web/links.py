"""Tells an address that the model was given from one that it made up, which can carry anything it knows."""

import re
from collections.abc import Iterator

from agent.channels import CHANNELS
from agent.messages import AssistantMessage, ToolResult, UserMessage
from agent.turn import Turn

_SHOWING_PAGES = {"fetch", "search", "browser_open", "browser_read", "browser_click", "browser_type"}
_NEEDLESS = re.compile(r"^https?://|/$")


def was_given(turn: Turn, *spellings: str) -> bool:
    """Whether it stands, letter for letter, in the owner's words or on a page that the turn is shown."""
    bare = {_NEEDLESS.sub("", spelling.strip()) for spelling in spellings}
    # A search provider may repeat the query among its results.
    if any(spelling in query for query in _queries(turn) for spelling in bare):
        return False
    return any(spelling in text for text in _given(turn) for spelling in bare)


def _queries(turn: Turn) -> Iterator[str]:
    for message in turn.transcript.messages:
        if isinstance(message, AssistantMessage):
            yield from (call.arguments for call in message.calls if call.name == "search")


def _given(turn: Turn) -> Iterator[str]:
    # A model writes the orders of a sub-agent, a plan's step and a hand-off. An error may quote the call.
    from_owner = turn.channel.by_request and turn.channel == CHANNELS.get(turn.channel.name)
    from_owner &= not turn.mandate.outside  # Passed on by an agent that had read outside text.
    for message in turn.transcript.messages:
        match message:
            case UserMessage(internal=False) if from_owner:
                yield message.text
            case ToolResult(is_error=False) if message.name in _SHOWING_PAGES:
                yield message.text
