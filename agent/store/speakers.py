"""A conversation that several agents share, as one of them sees it."""

from collections.abc import Iterator, Sequence

from agent.messages import AssistantMessage, Message, UserMessage
from agent.store.conversations import HeldTurn
from agent.transcript import Transcript, starts_turn


def as_seen_by(speaker: str, turns: Sequence[HeldTurn]) -> Iterator[Message]:
    """Its own turns whole. Of the others', only what was said: not their tools, memories or notes."""
    for turn in turns:
        first, last = turn.messages[0], turn.messages[-1]
        if turn.voice.speaker == speaker:
            yield from turn.messages
            yield from Transcript(turn.messages).missing_results()
        elif not turn.voice.is_note:
            if starts_turn(first):
                yield UserMessage(first.text)
            if isinstance(last, AssistantMessage) and not last.calls:
                yield UserMessage(f"[{turn.voice.speaker}] {last.text}")
