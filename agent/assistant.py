"""Answers a request from any channel: finds its conversation, prepares the turn and runs it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from weakref import WeakValueDictionary

from agent.channels import CHANNELS, Channel
from agent.config.settings import CoreSettings
from agent.engine import ModelChoice, Origin
from agent.events import Event, Listener
from agent.feed import Feed
from agent.identity import ASSISTANT, Identity
from agent.memory.service import Memory
from agent.messages import AttachedFile, Message, UserMessage
from agent.owner import Awaited, AwaitedOwner, Owner
from agent.projects.agents import Agent
from agent.projects.registry import Project, Projects
from agent.prompt import Recalled, guest_prompt, message_context, system_prompt
from agent.reasons import source_of_message
from agent.skills import find_skills
from agent.store.conversations import (
    Authorship,
    Conversation,
    Conversations,
    StoredTurn,
    as_seen_by,
    new_conversation_id,
)
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.tool import Tool
from agent.toolsets import Toolbox
from agent.transcript import Transcript
from agent.turn import Delegation, Ending, Outcome, Taint, Turn
from agent.whole_answer import whole_answer

MAX_REQUEST_CHARS = 1_000_000

TurnWork = Callable[[Turn], Awaitable[object]]
"""A function that runs a prepared turn to its end and fills in its outcome."""


@dataclass(frozen=True)
class TurnRequest:
    text: str
    channel: Channel
    conversation: str = field(default_factory=new_conversation_id)
    """An id that is not stored yet starts a conversation."""
    project: str | int | None = None
    agent: str | None = None
    """`project` and `agent` default to the conversation's, or else to the workspace and the assistant."""
    choice: ModelChoice = field(default_factory=ModelChoice)
    max_steps: int | None = None
    previous: Sequence[Message] = ()
    """History that the client kept, for a new conversation."""
    attachments: tuple[AttachedFile, ...] = ()
    outside_text: bool = False
    """The text quotes somebody other than the owner."""
    owner: Owner | None = None
    listener: Listener | None = None
    stream: bool = False
    delegation: Delegation = field(default_factory=Delegation)
    taint: Taint | None = None
    """The caller's taint. It is shared, so outside text that this turn reads also marks the caller."""
    watched: bool | None = None
    """Whether a person is waiting for the answer. None means the channel's default."""
    authorship: Authorship = field(default_factory=Authorship)
    """Used in a shared conversation. The speaker defaults to the agent that takes the turn."""
    internal: bool = False
    """The text only prompts the agent, and is shown to nobody."""
    work: TurnWork | None = None
    """Takes the place of `Assistant.work` for this turn."""


@dataclass(frozen=True)
class TurnResult:
    conversation: str
    name: str
    """The name of the agent that answered, as shown to the owner."""
    outcome: Outcome


class Assistant:
    def __init__(
        self,
        work: TurnWork,
        catalog: Callable[[], Mapping[str, Tool]],
        memory: Memory | None,
        home: Home,
        settings: Callable[[], CoreSettings],
        identity: Callable[[], Identity],
        projects: Projects,
        conversations: Conversations,
        feed: Feed,
        clock: Clock,
    ) -> None:
        """`work` runs a prepared turn: the job runner in the daemon, or a plain `Loop.run`.

        `catalog` gives every tool. It is a function because some tools start turns, and so need this object.
        `memory` is used only on the owner's channels.
        """
        self.work = work
        self._catalog = catalog
        self._memory = memory
        self._home = home
        self._settings = settings
        self._identity = identity
        self._projects = projects
        self._conversations = conversations
        self._feed = feed
        self._clock = clock
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._running: dict[str, asyncio.Task[None]] = {}
        self._owners: dict[str, AwaitedOwner] = {}

    @property
    def busy_conversations(self) -> list[str]:
        return list(self._running)

    def waits_for(self, conversation: str) -> Awaited | None:
        """What the conversation's running turn needs from the owner right now."""
        owner = self._owners.get(conversation)
        return owner.awaited[0] if owner and owner.awaited else None

    def abort(self, conversation: str) -> bool:
        """Stop the turn that is running in this conversation. Return whether there was one."""
        task = self._running.get(conversation)
        return task is not None and task.cancel()

    async def answer(self, request: TurnRequest) -> TurnResult:
        """Run a turn, after the conversation's earlier turns have ended. Raises DeskhandError."""
        return await self._answer(request, Outcome())

    async def try_answer(self, request: TurnRequest) -> tuple[Outcome, Exception | None]:
        """Like `answer`, but a failed turn returns its error with what it had done, such as shared files."""
        outcome = Outcome()
        try:
            await self._answer(request, outcome)
        except Exception as error:
            return outcome, error
        return outcome, None

    async def _answer(self, request: TurnRequest, outcome: Outcome) -> TurnResult:
        self._check(request)
        async with self._queues.setdefault(request.conversation, asyncio.Lock()):
            stored = await self._conversations.find(request.conversation)
            conversation, project, agent = self._locate(request, stored)
            past = await self._conversations.resume(stored) if stored else []
            name = agent.name if agent else self._identity().agent_name
            about = {"conversation": request.conversation, "channel": request.channel.name, "name": name}
            self._feed.publish({"type": "turn_started", **about})
            if request.owner:
                owner = self._owners[request.conversation] = AwaitedOwner(request.owner)
                request = replace(request, owner=owner)
            task = asyncio.create_task(self._run(request, conversation, past, project, agent, outcome))
            self._running[request.conversation] = task
            try:
                await task
            except asyncio.CancelledError:
                caller = asyncio.current_task()
                if caller and caller.cancelling():
                    raise
                outcome.text, outcome.ending = "", Ending.ABORTED
            finally:
                del self._running[request.conversation]
                self._owners.pop(request.conversation, None)
                self._feed.publish({"type": "turn_finished", **about})
            return TurnResult(request.conversation, name, outcome)

    async def file(self, request: TurnRequest, *answer: Message) -> None:
        """Store the request and its answer as a turn, without calling a model."""
        await self.answer(replace(request, work=lambda turn: turn.transcript.append(*answer)))

    def delegation_of(self, project: Project, agent: Agent | None, given: Delegation) -> Delegation:
        """The limits that a turn of this agent would run under."""
        return self._toolbox(CHANNELS["a2a"], project, agent, given).delegation

    def _check(self, request: TurnRequest) -> None:
        if not self._settings().super_agent.enabled:
            raise DeskhandError("The assistant is switched off: deskhand config set super_agent.enabled true")
        if not request.text.strip() and not request.attachments:
            raise DeskhandError("The message is empty")
        if len(request.text) > MAX_REQUEST_CHARS:
            raise DeskhandError(f"The message is longer than the limit of {MAX_REQUEST_CHARS:,} characters")

    def _locate(
        self, request: TurnRequest, stored: Conversation | None
    ) -> tuple[Conversation, Project, Agent | None]:
        project = self._projects.find(stored.project if stored else request.project)
        name = request.agent or (stored.agent if stored and not request.channel.shared else None)
        agent = self._projects.agent(project, name) if name else None
        name = agent.name if agent else None
        if stored is None:
            draft = self._conversations.draft(
                request.conversation, request.channel.name, project.id, name, request.text
            )
            return draft, project, agent
        if request.channel.is_owners != CHANNELS[stored.channel].is_owners:
            raise DeskhandError(f"Conversation {stored.id} belongs to the {stored.channel} channel")
        if name != stored.agent and not CHANNELS[stored.channel].shared:
            raise DeskhandError(f"Conversation {stored.id} is not with {name}")
        if request.previous:
            raise DeskhandError(f"Conversation {stored.id} has its own history: leave out previousMessages")
        return replace(stored, agent=name), project, agent

    async def _run(
        self,
        request: TurnRequest,
        conversation: Conversation,
        past: Sequence[StoredTurn],
        project: Project,
        agent: Agent | None,
        outcome: Outcome,
    ) -> None:
        channel, taint = request.channel, _taint(request, past)
        authorship, history = Authorship(), [message for turn in past for message in turn.messages]
        if shared := CHANNELS[conversation.channel].shared:
            speaker = request.authorship.speaker or conversation.agent or ASSISTANT
            authorship, history = (
                Authorship(speaker, request.authorship.is_note),
                list(as_seen_by(speaker, past)),
            )
        memory = self._memory if channel.is_owners else None
        recalled = Recalled()
        if memory:
            recalled = await memory.retriever.recall(request.text, channel, conversation, history)
        now = datetime.fromtimestamp(self._clock.now(), self._settings().user.zone)
        context = message_context(now, recalled, not shared and Transcript(history).is_cut_short)
        message = UserMessage(request.text, context, request.attachments, request.internal)
        opening = [*request.previous, message]
        watched = channel.watched if request.watched is None else request.watched
        turn = Turn(
            channel,
            Origin(channel.name, watched, project.id, conversation.agent),
            guest_prompt(channel, self._identity()) if not channel.is_owners else "",
            await self._conversations.begin_turn(conversation, history, opening, taint, authorship),
            choice=_choice(request, agent),
            max_steps=request.max_steps,
            conversation=conversation.id,
            owner=request.owner,
            taint=taint,
            listener=self._listener(request),
            stream=request.stream,
            outcome=outcome,
            agent=agent,
            delegation=request.delegation,
            callers_tools=request.delegation.tools,
        )
        if channel.is_owners:
            self._add_tools(turn, project, agent)
        for problem in recalled.problems:
            turn.note(problem)
        try:
            await (request.work or self.work)(turn)
        finally:
            # A stream has shown every word already, and a structured result has only its own text.
            if channel.is_owners and not (request.work or request.stream or outcome.result):
                outcome.text = whole_answer(turn.transcript.current_turn, outcome.text)
        outcome.outside_text = taint.outside_text
        # A summary has one point of view, so a shared conversation gets none.
        if memory and not shared:
            memory.turn_ended(conversation.id, turn)

    def _add_tools(self, turn: Turn, project: Project, agent: Agent | None) -> None:
        """Give the turn what only the owner's channels get: tools, skills and projects."""
        projects = self._projects.all()
        toolbox = self._toolbox(turn.channel, project, agent, turn.delegation)
        turn.delegation = toolbox.delegation
        if turn.channel.name != "a2a" and not turn.delegation.asked_in:
            turn.delegation = replace(turn.delegation, asked_in=turn.conversation)
        inventory = [(each, self._projects.agents(each)) for each in projects]
        turn.system = system_prompt(
            turn.channel, self._identity(), agent, project, inventory, toolbox.skills.values()
        )
        turn.tools = toolbox.starting_tools(turn.transcript.messages)
        turn.directory = project.folder
        turn.project_folders = tuple(each.folder for each in projects)

    def _toolbox(
        self, channel: Channel, project: Project, agent: Agent | None, delegation: Delegation
    ) -> Toolbox:
        return Toolbox(
            self._catalog(), find_skills(self._home, project.folder).by_name, channel, agent, delegation
        )

    def _listener(self, request: TurnRequest) -> Listener:
        def pass_on(event: Event) -> None:
            if request.listener:
                request.listener(event)
            if self._feed.is_followed:
                self._feed.publish({**vars(event), "conversation": request.conversation})

        return pass_on


def _taint(request: TurnRequest, past: Sequence[StoredTurn]) -> Taint:
    """The taint that the turn starts with. It comes from the request and from the earlier turns."""
    taint = request.taint or Taint(hosts=set(past[-1].hosts if past else ()))
    if earlier := [turn for turn in past if turn.outside]:
        taint.only_from_earlier_turns |= not taint.outside_text
        taint.outside_text = True
        taint.source = taint.source or next((turn.source for turn in earlier if turn.source), None)
    if request.outside_text and request.channel.conversational and not request.internal:
        taint.mark(source_of_message(request.text))
    elif request.outside_text or request.delegation.outside or not request.channel.is_owners:
        taint.mark()
    return taint


def _choice(request: TurnRequest, agent: Agent | None) -> ModelChoice:
    if agent and agent.model and not request.choice.preferred:
        return replace(request.choice, preferred=agent.model, fallback=agent.model_fallback)
    return request.choice
