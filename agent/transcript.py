"""The messages that a model is shown, kept in a state that a strict provider accepts."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from agent.messages import AssistantMessage, Message, ToolCall, ToolResult, UserMessage

Recorder = Callable[[Sequence[Message]], Awaitable[None]]

_INTERRUPTED = (
    "The turn was interrupted. This call may or may not have taken effect: check before repeating it."
)
STOPPED_HERE = UserMessage("[The answer above was stopped before its end.]", internal=True)
"""Follows the part of an answer that had been streamed when its turn was stopped."""
_DROPPED = "[Dropped to make room. Call the tool again if you need it.]"


def starts_turn(message: Message) -> bool:
    return isinstance(message, UserMessage) and not message.internal


def skill_loads(messages: Iterable[Message]) -> Iterator[tuple[ToolCall, ToolResult]]:
    """Each call that loaded a skill, with its instructions. A skill's tools last as long as these do."""
    calls: dict[str, ToolCall] = {}
    for message in messages:
        if isinstance(message, AssistantMessage):
            calls = {call.id: call for call in message.calls}
        elif isinstance(message, ToolResult) and message.name == "load_skill" and not message.is_error:
            yield calls[message.call_id], message


class Transcript:
    def __init__(self, messages: Iterable[Message] = (), record: Recorder | None = None) -> None:
        self.messages = list(messages)
        self._record = record

    async def append(self, *messages: Message) -> None:
        if self._record:
            await self._record(messages)
        self.messages.extend(messages)

    @property
    def current_turn(self) -> list[Message]:
        return self.messages[self._turn_starts()[-1] :]

    @property
    def is_cut_short(self) -> bool:
        """Whether its last turn was stopped, or failed, before it had an answer."""
        match self.messages[-1:]:
            case [AssistantMessage(calls=())] | [ToolResult(name="finish", is_error=False)] | []:
                return False
        return True

    def missing_results(self) -> list[ToolResult]:
        """Results for the calls that an abort or a crash left open."""
        answered = set()
        for message in reversed(self.messages):
            if isinstance(message, ToolResult):
                answered.add(message.call_id)
                continue
            calls = message.calls if isinstance(message, AssistantMessage) else ()
            return [
                ToolResult(call.id, call.name, _INTERRUPTED, is_error=True)
                for call in calls
                if call.id not in answered
            ]
        return []

    def shrink(self) -> bool:
        """Make room after an overflow, leaving the stored history whole. Say whether there was any to make.

        The older half of the earlier turns goes first, then the older half of this turn's results.
        """
        starts = self._turn_starts()
        if len(starts) > 1:
            del self.messages[: starts[len(starts) // 2]]
            return True
        bulky = [
            (index, message)
            for index, message in enumerate(self.messages)
            if isinstance(message, ToolResult) and (len(message.text) > len(_DROPPED) or message.attachments)
        ]
        for index, result in bulky[: (len(bulky) + 1) // 2]:
            self.messages[index] = replace(result, text=_DROPPED, attachments=())
        return bool(bulky)

    def _turn_starts(self) -> list[int]:
        return [index for index, message in enumerate(self.messages) if starts_turn(message)] or [0]
