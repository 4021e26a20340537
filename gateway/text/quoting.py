"""Other people's words in a tool's result: each on one line, and no more than fit."""

import json
from collections.abc import Sequence

from agent.calls import MAX_RESULT_CHARS

# Short of where a result would be clipped, and a copy of it left in a file.
_ROOM = MAX_RESULT_CHARS - 1000


def quoted(text: str, length: int) -> str:
    cut = text if len(text) <= length else f"{text[:length]}… [cut]"
    return json.dumps("\n".join(cut.splitlines()), ensure_ascii=False)


def within_room(lines: Sequence[str]) -> list[str]:
    """As many of the first lines as fit in a result."""
    size = 0
    return [line for line in lines if (size := size + len(line) + 1) <= _ROOM]
