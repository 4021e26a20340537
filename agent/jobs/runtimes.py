"""Runs external coding programs, such as Claude Code, and reads their output."""

import asyncio
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent.config.features import PROMPT
from agent.config.settings import CoreSettings
from agent.events import RuntimeOutput
from agent.messages import AssistantMessage
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.processes import run_program
from agent.system.text import brief, storable
from agent.turn import Turn, environment_under

_MAX_ARGUMENT_BYTES = 100_000
_ERROR_CHARS = 2000
# The first rejection can be an expired login, which the program then renews by itself.
_MAX_KEY_REJECTIONS = 2

_EXAMPLE = """'["PROGRAM", "ARGUMENT"]'"""


class PlainOutput:
    """Any program: all that it prints is shown, and is its answer."""

    answer: str | None = None
    """None until the program marks some of its output as the answer."""
    error: str | None = None
    key_rejections = 0
    """How often in a row its provider has rejected its key or login."""
    key_remedy = ""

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
    key_remedy = "run `claude auth login`, or set CLAUDE_CODE_OAUTH_TOKEN"

    def _read(self, event: Any) -> Iterator[str]:
        match event:
            case {"type": "system", "subtype": "api_retry"}:
                status, kind = event.get("error_status"), event.get("error")
                self.key_rejections += status == 401 or kind == "authentication_failed"
                cause = f"HTTP {status} {kind}" if status else "no connection"
                count = f"{event.get('attempt')} of {event.get('max_retries')}"
                yield f"The model call failed ({cause}). Retry {count}."
            case {"type": "assistant", "message": {"content": list(blocks)}}:
                self.key_rejections = 0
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
    key_remedy = "run `codex login`, or set CODEX_API_KEY"

    def _read(self, event: Any) -> Iterator[str]:
        if event.get("type") == "item.started":
            self.key_rejections = 0
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self.answer = text
                yield text
            case {"type": "item.started", "item": {"type": "command_execution", "command": command}}:
                yield brief(f"→ {command}", 200)
            case {"type": "error", "message": str(text)} | {"item": {"type": "error", "message": str(text)}}:
                self.key_rejections += bool(re.search(r"\b401 Unauthorized", text))
                yield text
            case {"type": "turn.failed", "error": {"message": str(text)}}:
                self.error = text


@dataclass(frozen=True)
class Runtime:
    command: tuple[str, ...]
    env: tuple[str, ...] = ()
    output: type[PlainOutput] = PlainOutput


# Deskhand's own API keys are not passed on. Claude Code would bill the key instead of its login.
_BUILT_IN = {
    "claude-code": Runtime(
        (
            "claude",
            "--print",
            "--output-format",
            "stream-json",
            "--verbose",
            "--permission-mode",
            "acceptEdits",
        ),
        ("CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR"),
        ClaudeOutput,
    ),
    "codex": Runtime(
        ("codex", "exec", "--json", "--sandbox", "workspace-write", "--skip-git-repo-check", "-"),
        ("CODEX_API_KEY", "CODEX_HOME"),
        CodexOutput,
    ),
}


class Runtimes:
    def __init__(self, settings: Callable[[], CoreSettings], clock: Clock) -> None:
        self._settings = settings
        self._clock = clock

    def names(self) -> list[str]:
        return list(dict.fromkeys([*_BUILT_IN, *self._settings().runtimes]))

    def spelling_of(self, name: str) -> str | None:
        spellings = {"claude": "claude-code"} | {known.casefold(): known for known in self.names()}
        return spellings.get(name.strip().casefold())

    def named(self, name: str) -> str:
        if spelling := self.spelling_of(name):
            return spelling
        raise DeskhandError(f"There is no runtime {name[:80]!r}. There are: {', '.join(self.names())}")

    def installed(self, name: str, folder: Path) -> Runtime:
        """The runtime with the full path of its program. A relative path starts at the project's folder."""
        runtime, own = _BUILT_IN.get(name, Runtime(())), self._settings().runtimes.get(name)
        command = (own and own.command) or runtime.command
        if not command:
            raise DeskhandError(
                f"The runtime {name} has no program: deskhand config set runtimes.{name}.command {_EXAMPLE}"
            )
        program = shutil.which(folder / Path(command[0]).expanduser() if "/" in command[0] else command[0])
        if program is None:
            raise DeskhandError(
                f"{command[0]} is not installed, or not on the daemon's PATH. "
                f"Install it, or run: deskhand config set runtimes.{name}.command {_EXAMPLE}"
            )
        return Runtime((program, *command[1:]), (*runtime.env, *(own.env if own else ())), runtime.output)

    async def work(self, name: str, prompt: str, turn: Turn) -> None:
        """Run the program as this turn, instead of a model. Its job sets the time limit."""
        assert turn.directory
        runtime = self.installed(name, turn.directory)
        output = runtime.output()
        # It can read the web, and we cannot see whether it did.
        turn.taint.mark()

        # These programs would retry a bad key for minutes.
        stop = asyncio.timeout(None)

        def show(line: str) -> None:
            for text in output.shown(line):
                turn.emit(RuntimeOutput(name, text))
            if output.key_rejections >= _MAX_KEY_REJECTIONS and stop.when() is None:
                stop.reschedule(0)

        try:
            async with stop:
                finished = await run_program(
                    [_as_argument(prompt) if word == PROMPT else word for word in runtime.command],
                    turn.directory,
                    environment_under(turn.authority)
                    | {key: os.environ[key] for key in runtime.env if key in os.environ},
                    self._clock,
                    None,
                    b"" if PROMPT in runtime.command else prompt.encode(errors="replace"),
                    show,
                )
        except TimeoutError:
            raise DeskhandError(f"The key or login of {name} was rejected: {output.key_remedy}") from None
        if finished.code or output.error:
            why = storable(output.error or finished.output.strip())[-_ERROR_CHARS:]
            raise DeskhandError(f"{name} exited with code {finished.code}. {why}".strip())
        answer = finished.output if output.answer is None else output.answer
        turn.outcome.text = storable(answer).strip() or "It finished, and printed nothing."
        await turn.transcript.append(AssistantMessage(turn.outcome.text))


def _as_argument(prompt: str) -> str:
    if "\0" in prompt or len(prompt.encode(errors="replace")) > _MAX_ARGUMENT_BYTES:
        raise DeskhandError(f"As an argument, a prompt takes up to {_MAX_ARGUMENT_BYTES:,} bytes and no NUL")
    # With a dash first, the program would read it as an option.
    return f" {prompt}" if prompt.startswith("-") else prompt
