"""Every way into the loop, and what a turn that came that way gets."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from agent.system.errors import DeskhandError


class ToolSet(Enum):
    FULL = auto()
    CORE = auto()
    OWN = auto()
    """None of the owner's tools: only what the caller brings."""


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
    """A chat, where a turn that goes quiet halfway is sent back to finish."""
    ends_by_tool: bool = False
    """Prose is no answer here: the turn ends when a tool says so."""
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
# Whether a person is waiting on one of these differs from turn to turn, and the order says it.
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
