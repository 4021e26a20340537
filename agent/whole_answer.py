"""Keeps what a model writes beside its tool calls. Some give the answer there, and then only say "Done"."""

import re
from collections.abc import Sequence

from agent.messages import AssistantMessage, Message

# One short sentence that only announces the call. Wording that is not listed here is kept, so none is lost.
_ANNOUNCEMENT = re.compile(
    r"(?:(?:ok|okay|sure|now|first|vale|claro|ahora|agora)[,.!]? )?"
    r"(?:let me|let's|i['’]ll|i will|checking|looking|searching|reading|one moment"
    r"|voy a|d[eé]jame|un momento|vou|deixa eu|deixe-me|um momento)\b"
    r"(?:[^\n.!?:;]|\.(?=\w)){0,120}[.:!…]*",
    re.IGNORECASE,
)


def whole_answer(turn: Sequence[Message], last_words: str) -> str:
    """The turn's last words, after any that came with a call and were not said again."""
    beside = [each.text.strip() for each in turn if isinstance(each, AssistantMessage) and each.calls]
    kept = [text for text in beside if text not in last_words and not _ANNOUNCEMENT.fullmatch(text)]
    return "\n\n".join(filter(None, dict.fromkeys([*kept, last_words])))
