"""Reads what a coding program prints, a line at a time."""

import json
from collections.abc import Iterator
from typing import Any

from agent.text import brief


class PlainOutput:
    """Any program: all that it prints is shown, and is its answer."""

    answer: str | None = None
    """None until the program marks some of its output as the answer."""
    error: str | None = None

    def shown(self, line: str) -> list[str]:
        return [line]


class _EventOutput(PlainOutput):
    """One JSON object a line. Standard error's plain lines come in between."""

    def shown(self, line: str) -> list[str]:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            return [line]
        return list(self._read(event)) if isinstance(event, dict) else [line]

    def _read(self, event: Any) -> Iterator[str]:
        raise NotImplementedError


class ClaudeOutput(_EventOutput):
    def _read(self, event: Any) -> Iterator[str]:
        match event:
            case {"type": "assistant", "message": {"content": list(blocks)}}:
                for block in blocks:
                    match block:
                        case {"type": "text", "text": str(text)}:
                            yield text
                        case {"type": "tool_use", "name": name, "input": given}:
                            yield brief(f"→ {name} {json.dumps(given, ensure_ascii=False)}", 200)
            case {"type": "result", "is_error": True}:
                self.error = str(event.get("result") or event.get("errors") or event.get("subtype"))
            case {"type": "result", "result": str(text)}:
                denied = {str(each.get("tool_name")) for each in event.get("permission_denials") or ()}
                refusals = f"\n\n[Its own permissions refused: {', '.join(sorted(denied))}]" if denied else ""
                self.answer = text + refusals


class CodexOutput(_EventOutput):
    def _read(self, event: Any) -> Iterator[str]:
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self.answer = text
                yield text
            case {"type": "item.started", "item": {"type": "command_execution", "command": command}}:
                yield brief(f"→ {command}", 200)
            case {"type": "error", "message": str(text)}:
                yield text
            case {"type": "turn.failed", "error": {"message": str(text)}}:
                self.error = text
