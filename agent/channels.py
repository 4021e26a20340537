"""The channels that a turn can come from, with the tools and limits of each."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from agent.system.errors import DeskhandError


class ToolSet(Enum):
    FULL = auto()
    CORE = auto()
    OWN = auto()
    """The turn gets none of the owner's tools, only those that the caller passes in."""


class HandOff(Enum):
    """How a turn hands work to another agent."""

    AS_ASKED = auto()
    WAITING = auto()
    BACKGROUND = auto()
    NEVER = auto()


@dataclass(frozen=True)
class Channel:
    name: str
    prompt: str
    """A file's name in prompts/channels/."""
    tools: ToolSet
    steps: int
    """The most model calls in one turn."""
    steps_setting: str | None = None
    """The super_agent key that overrides `steps`."""
    watched: bool = True
    takes_questions: bool = True
    reaches_owner: bool = True
    """Whether it gets the tools that message the owner."""
    conversational: bool = False
    """Whether this is a chat. There, a turn that stops halfway is told to finish its work."""
    ends_by_tool: bool = False
    """Whether the turn must end with a tool call. Plain text does not count as an answer."""
    by_request: bool = True
    """Whether an API client may name it."""
    hands_off: HandOff = HandOff.AS_ASKED
    shared: bool = False
    """Several agents speak in one conversation."""

    @property
    def is_owners(self) -> bool:
        return self.tools is not ToolSet.OWN


_CLI = Channel("cli", "terminal", ToolSet.FULL, 40, "cli_max_iters", hands_off=HandOff.WAITING)
_WEB = Channel("web", "chat", ToolSet.FULL, 1000, "web_max_iters", conversational=True)
_ROUTINE = Channel(
    "routine", "routine", ToolSet.FULL, 1000, "routine_max_iters", watched=False, takes_questions=False
)
# On these two channels, each request says whether a person is waiting.
_GROUP = Channel(
    "group", "group", ToolSet.FULL, 50, "group_max_iters", watched=False, by_request=False, shared=True
)
_A2A = replace(
    _GROUP,
    name="a2a",
    prompt="a2a",
    steps=20,
    steps_setting="a2a_max_iters",
    takes_questions=False,
    hands_off=HandOff.BACKGROUND,
)

CHANNELS = {
    channel.name: channel
    for channel in (
        _CLI,
        replace(_CLI, name="api", hands_off=HandOff.AS_ASKED),
        _WEB,
        replace(_WEB, name="desktop", tools=ToolSet.CORE),
        replace(_WEB, name="deck", tools=ToolSet.CORE),
        replace(_WEB, name="code", prompt="code", conversational=False, ends_by_tool=True),
        Channel("telegram", "telegram", ToolSet.CORE, 1000, "telegram_max_iters", conversational=True),
        _ROUTINE,
        _GROUP,
        _A2A,
        Channel("guest", "guest", ToolSet.OWN, 2, watched=False, takes_questions=False, by_request=False),
        Channel(
            "whatsapp",
            "whatsapp",
            ToolSet.OWN,
            2,
            watched=False,
            takes_questions=False,
            ends_by_tool=True,
            by_request=False,
        ),
    )
}


def requested_channel(name: str) -> Channel:
    allowed = [channel.name for channel in CHANNELS.values() if channel.by_request]
    if name not in allowed:
        raise DeskhandError(f"Unknown channel {name!r}: use one of {', '.join(allowed)}")
    return CHANNELS[name]
