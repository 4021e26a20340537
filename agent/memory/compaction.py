"""Replaces the older turns of a long conversation with a summary, after the answer has gone."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from agent import bundled
from agent.config.settings import CoreSettings
from agent.engine import CHARS_PER_TOKEN, Engine, Request, message_chars
from agent.messages import AssistantMessage, Message, ToolResult, UserMessage
from agent.store.conversations import Conversations, StoredTurn
from agent.system.background import stop_tasks
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.text import ends
from agent.transcript import skill_loads
from agent.turn import Turn

log = logging.getLogger(__name__)

_RETRY_SECONDS = 600
_KEPT_SHARE = 4
"""The newest turns are kept unchanged, up to the size limit divided by this number."""
_TOOL_CHARS = 1500
_SAID_CHARS = 20_000
_HEADING = "A summary of the earlier part of this conversation:\n"


class Compactor:
    def __init__(
        self, conversations: Conversations, engine: Engine, clock: Clock, settings: Callable[[], CoreSettings]
    ) -> None:
        self._conversations = conversations
        self._engine = engine
        self._clock = clock
        self._settings = settings
        self._working: dict[str, asyncio.Task[None]] = {}
        self._failed_at: dict[str, float] = {}

    def consider(self, conversation: str, turn: Turn) -> None:
        limit = self._settings().memory.compact_at_tokens * CHARS_PER_TOKEN
        if (
            sum(map(message_chars, turn.transcript.messages)) > limit
            and conversation not in self._working
            and self._clock.now() - self._failed_at.get(conversation, float("-inf")) > _RETRY_SECONDS
        ):
            self._working[conversation] = asyncio.create_task(self._compact(conversation, turn, limit))

    async def stop(self) -> None:
        await stop_tasks(*self._working.values())

    async def _compact(self, conversation: str, latest: Turn, limit: int) -> None:
        try:
            older = _older(await self._conversations.held_turns(conversation), limit // _KEPT_SHARE)
            # Turns with outside text get a separate summary, so that it can expire without the others.
            for _, group in groupby(older, lambda turn: turn.outside):
                turns = list(group)
                messages = [message for turn in turns for message in turn.messages]
                if sum(map(message_chars, messages)) > limit // _KEPT_SHARE:
                    summary = [await self._summary(messages, latest), *_kept_skills(messages)]
                    await self._conversations.summarise(conversation, turns, summary)
        except DeskhandError as error:
            self._failed_at[conversation] = self._clock.now()
            log.warning("A conversation could not be summarised. %s", error)
        finally:
            del self._working[conversation]

    async def _summary(self, messages: Sequence[Message], latest: Turn) -> UserMessage:
        record = "\n\n".join(filter(None, map(_as_text, messages)))
        request = Request(
            replace(latest.origin, watched=False),
            bundled.prompt("summary"),
            [UserMessage(f"<conversation>\n{record}\n</conversation>")],
            choice=replace(latest.choice, max_tokens=None),
        )
        completion = await self._engine.complete(request)
        if completion.stop != "done" or not completion.message.text.strip():
            raise DeskhandError("The model did not give a complete summary")
        return UserMessage(_HEADING + completion.message.text.strip(), internal=True)


def _older(turns: list[StoredTurn], kept_chars: int) -> list[StoredTurn]:
    """The turns to summarise. The last turn is never included, since it may still be running."""
    for index in reversed(range(len(turns))):
        kept_chars -= sum(map(message_chars, turns[index].messages))
        if kept_chars < 0:
            return turns[: min(index + 1, len(turns) - 1)]
    return []


def _as_text(message: Message) -> str:
    """The recalled context is left out, so that a deleted note does not survive in a summary."""
    if isinstance(message, ToolResult):
        return f"{message.name} {'failed' if message.is_error else 'gave'}: {ends(message.text, _TOOL_CHARS)}"
    if isinstance(message, AssistantMessage):
        calls = (f"\ncalls {call.name} {ends(call.arguments, _TOOL_CHARS)}" for call in message.calls)
        return f"Assistant: {ends(message.text, _SAID_CHARS)}{''.join(calls)}"
    if message.internal:
        return message.text if message.text.startswith(_HEADING) else ""
    files = "".join(f"\nattached {attachment.path}" for attachment in message.attachments)
    return f"Owner: {ends(message.text, _SAID_CHARS)}{files}"


def _kept_skills(messages: Sequence[Message]) -> Iterator[Message]:
    """The latest load of each skill, as messages to keep beside the summary."""
    loads = {call.arguments: (call, result) for call, result in skill_loads(messages)}
    for call, result in loads.values():
        yield from (AssistantMessage(calls=(call,)), result)
