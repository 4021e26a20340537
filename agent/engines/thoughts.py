"""Removes the reasoning that some servers leave at the start of a model's answer."""

import re

from agent.engine import TextSink

_MARKS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "[THINK]": "[/THINK]",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis": "<|channel|>final<|message|>",
}
_MARKED = re.compile(
    r"\A(?:\s*(?:{})\s*)+".format(
        "|".join(rf"{re.escape(start)}.*?(?:{re.escape(end)}|\Z)" for start, end in _MARKS.items())
    ),
    re.S,
)
# Some chat templates write the opening tag themselves, so the answer has only the closing one.
_ONLY_CLOSED = re.compile(r"\A(?:(?!<think>|```).)*?(?<![`'\" ])</think>\s*", re.S)


def without_thoughts(text: str) -> str:
    answer, found = _MARKED.subn("", text)
    return _ONLY_CLOSED.sub("", text) if not found and "</think>" in text else answer


class ThoughtFilter:
    """Passes streamed text on, from the point where it is known to be the answer."""

    def __init__(self, on_text: TextSink) -> None:
        self._on_text = on_text
        self._held: str | None = ""
        self._awaited: str | None = None

    def __call__(self, text: str) -> None:
        if self._held is None:
            return self._on_text(text)
        held = self._held + text
        while True:
            if self._awaited:
                _, closed, rest = held.partition(self._awaited)
                if not closed:
                    self._held = held[-len(self._awaited) :]
                    return None
                held = rest
            held = held.lstrip()
            self._awaited = next((end for start, end in _MARKS.items() if held.startswith(start)), None)
            if not self._awaited:
                break
        undecided = any(start.startswith(held) for start in _MARKS)
        self._held = held if undecided else None
        return None if undecided else self._on_text(held)
