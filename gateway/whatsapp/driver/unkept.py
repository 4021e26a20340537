"""A `never` chat can still come up: under a tap meant for another, or to send what the owner ordered.

Its words are then stored as fingerprints, which let the driver count new messages and know the chat again.
"""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace

from gateway.whatsapp.driver.transcript import Transcript, same_words
from gateway.whatsapp.records import Message
from gateway.whatsapp.screens.model import Bubble
from gateway.whatsapp.text import fingerprint, is_fingerprint


def without_words(transcript: Transcript, *, ours: Iterable[str]) -> Transcript:
    """Our own texts stay, since a send is confirmed by its bubble."""
    sent, hidden = list(ours), copy(transcript)
    hidden.bubbles = [
        bubble
        if bubble.direction == "out" and bubble.text and any(same_words(bubble.text, text) for text in sent)
        else _hidden(bubble)
        for bubble in transcript.bubbles
    ]
    return hidden


def with_words(messages: Sequence[Message], transcript: Transcript) -> Sequence[Message]:
    """The stored messages with the words that are on screen for their fingerprints, only for comparing."""
    if not any(is_fingerprint(message.text) for message in messages):
        return messages
    words = {fingerprint(bubble.text): bubble.text for bubble in transcript.bubbles if bubble.text}
    return [replace(message, text=words.get(message.text, message.text)) for message in messages]


def _hidden(bubble: Bubble) -> Bubble:
    text = bubble.text and fingerprint(bubble.text)
    return replace(bubble, text=text, sender=None, quoted=None, duration=None, filename=None, details=())
