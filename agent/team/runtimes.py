"""External coding programs that take a piece of work whole."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agent.clock import Clock
from agent.config.settings import CoreSettings
from agent.errors import DeskhandError
from agent.events import RuntimeOutput
from agent.messages import AssistantMessage
from agent.team.runtime_output import ClaudeOutput, CodexOutput, PlainOutput
from agent.team.settings import PROMPT
from agent.text import storable
from agent.tools.processes import environment_under, run_program
from agent.turn import Turn

_MAX_ARGUMENT_BYTES = 100_000
_ERROR_CHARS = 2000


@dataclass(frozen=True)
class Runtime:
    command: tuple[str, ...]
    env: tuple[str, ...] = ()
    output: type[PlainOutput] = PlainOutput


# The keys of Deskhand's own engines are not among these: Claude Code would bill one in place of its login.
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
        """With its program's whole path. A relative one starts at the project's folder."""
        runtime, own = _BUILT_IN.get(name, Runtime(())), self._settings().runtimes.get(name)
        command = (own and own.command) or runtime.command
        if not command:
            raise DeskhandError(f"The runtime {name} has no program: set runtimes.{name}.command")
        program = shutil.which(folder / Path(command[0]).expanduser() if "/" in command[0] else command[0])
        if program is None:
            raise DeskhandError(
                f"{command[0]} is not installed, or not on the daemon's PATH. "
                f"Install it, or give its path in runtimes.{name}.command"
            )
        return Runtime((program, *command[1:]), (*runtime.env, *(own.env if own else ())), runtime.output)

    async def work(self, name: str, prompt: str, turn: Turn) -> None:
        """Take the turn in a model's place. Its job sets the time limit."""
        assert turn.directory
        runtime = self.installed(name, turn.directory)
        output = runtime.output()
        # It can read the web, and we cannot see whether it did.
        turn.exposure.outside_text = True

        def show(line: str) -> None:
            for text in output.shown(line):
                turn.emit(RuntimeOutput(name, text))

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
