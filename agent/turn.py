"""One turn: what it was given, and how it came out."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from agent.channels import Channel
from agent.engine import ModelChoice, Origin, Usage
from agent.events import (
    Event,
    FileShared,
    JudgeVerdict,
    Listener,
    Noted,
    RuntimeOutput,
    ToolFinished,
    ToolStarted,
)
from agent.owner import Owner, Source
from agent.projects.agents import Agent
from agent.system.processes import plain_environment
from agent.tool import Intent, Tool
from agent.transcript import Transcript

# A routine later runs with all of its creator's tools, so a limited turn may not pass these on.
_ROUTINE_TOOLS = ("add_routine", "change_routine")


@dataclass
class Taint:
    """The outside content that a conversation has read. A turn shares it with the turns it starts."""

    outside_text: bool = False
    hosts: set[str] = field(default_factory=set)
    """The hosts that have already been opened."""
    source: Source | None = None
    """Where the first outside text came from, if that is known."""
    only_from_earlier_turns: bool = False

    def mark(self, source: Source | None = None) -> None:
        """Record that the current turn has read outside text."""
        self.outside_text, self.only_from_earlier_turns = True, False
        self.source = self.source or source


@dataclass(frozen=True)
class Delegation:
    """The limits of a turn that another turn started. It is plain JSON, so it survives a restart."""

    depth: int = 0
    """How many hand-offs lie between this turn and the owner's."""
    tools: Sequence[str] | None = None
    """The only tools that the turn may have, whatever its own list and skills say. None means any."""
    outside: bool = False
    asked_in: str | None = None
    """The owner's conversation where the chain began. Background results are reported there."""
    job: int | None = None
    """The job that this turn works for."""
    withheld: Sequence[str] = ()
    """Tools that the turn may not have, even if `tools` allows them."""

    def handed_on(self, job: int | None = None) -> "Delegation":
        """The limits for the agent that takes work from this one. A job adds one level of depth."""
        tools = self.tools and [name for name in self.tools if name not in _ROUTINE_TOOLS]
        return replace(self, depth=self.depth + (job is not None), tools=tools, job=job or self.job)

    def allows(self, tool: str) -> bool:
        return tool not in self.withheld and (self.tools is None or tool in self.tools)


class Ending(StrEnum):
    ANSWERED = "answered"
    BY_TOOL = "by_tool"
    OUT_OF_STEPS = "out_of_steps"
    OUT_OF_TOKENS = "out_of_tokens"
    STUCK = "stuck"
    CUT_OFF = "cut_off"
    REFUSED = "refused"
    EMPTY = "empty"
    ABORTED = "aborted"
    UNFINISHED = "unfinished"
    """A plan that ended partial, errored or cancelled. Its text says why."""

    @property
    def is_whole(self) -> bool:
        """The model ended the turn itself, with its answer complete."""
        return self in (Ending.ANSWERED, Ending.BY_TOOL)


@dataclass
class Outcome:
    text: str = ""
    ending: Ending = Ending.ANSWERED
    model: str = ""
    usage: Usage = field(default_factory=Usage)
    steps: int = 0
    trace: list[ToolFinished] = field(default_factory=list)
    files: list[FileShared] = field(default_factory=list)
    verdicts: list[JudgeVerdict] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_running: bool = False
    """It handed work to a background job, so it is waiting rather than unfinished."""
    result: dict[str, Any] | None = None
    """An agent's yields, with the status fields such as `_status`."""
    outside_text: bool = True
    """Whether the text may repeat outside text. It is assumed to, until the turn ends normally."""


@dataclass
class Turn:
    channel: Channel
    origin: Origin
    system: str
    transcript: Transcript
    """Ends with the message to answer."""
    tools: dict[str, Tool] = field(default_factory=dict)
    """All that this turn can call. Loading a skill adds to it."""
    choice: ModelChoice = field(default_factory=ModelChoice)
    max_steps: int | None = None
    """Overrides the channel's budget."""
    conversation: str | None = None
    directory: Path | None = None
    """The project's folder, where relative paths start."""
    project_folders: tuple[Path, ...] = ()
    owner: Owner | None = None
    """None where nobody can be asked."""
    taint: Taint = field(default_factory=Taint)
    listener: Listener | None = None
    stream: bool = False
    outcome: Outcome = field(default_factory=Outcome)
    """Filled in as the turn runs, so that an aborted one still says what it did."""
    consents: set[tuple[str, str]] = field(default_factory=set)
    """The tools that the owner allowed for the rest of this turn, each with the reason they were asked."""
    agent: Agent | None = None
    delegation: Delegation = field(default_factory=Delegation)
    callers_tools: Sequence[str] | None = None
    """The caller's allowed tools, before the agent's own list narrowed them."""
    scratch: dict[object, Any] = field(default_factory=dict, init=False)
    """A cache for the engine. See `Request.scratch`."""

    @property
    def authority(self) -> Delegation:
        """The current limits for any work that this turn hands on."""
        return replace(self.delegation, outside=self.taint.outside_text)

    def relay(self, event: Event) -> None:
        """Listens to a turn that this one waits for. Its files go with this turn's reply."""
        if isinstance(event, FileShared):
            self.emit(event)
        elif self.listener and isinstance(event, ToolStarted | ToolFinished | Noted | RuntimeOutput):
            self.listener(event)

    def note(self, text: str) -> None:
        """A remark for the owner, made once however often it applies."""
        if text not in self.outcome.notes:
            self.outcome.notes.append(text)
            self.emit(Noted(text))

    def emit(self, event: Event) -> None:
        match event:
            case ToolFinished():
                self.outcome.trace.append(event)
            case FileShared():
                self.outcome.files.append(event)
            case JudgeVerdict():
                self.outcome.verdicts.append(event)
        if self.listener:
            self.listener(event)


@dataclass(frozen=True)
class Context:
    turn: Turn
    intent: Intent = field(default_factory=Intent)


def environment_under(delegation: Delegation) -> dict[str, str]:
    """The environment for a program that a turn starts. Its `deskhand send` keeps the turn's limits."""
    return plain_environment() | {"DESKHAND_MANDATE": json.dumps(asdict(delegation))}
