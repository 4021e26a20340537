from pathlib import Path
from typing import Annotated

from pydantic import Field

from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.system.processes import in_shell, run_program
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context, environment_under


class ShellTools:
    def __init__(self, home: Home, clock: Clock) -> None:
        self._home = home
        self._clock = clock

    async def _to_run(self, context: Context, command: str, **_: object) -> Intent:
        if not command.strip() or "\0" in command:
            raise DeskhandError("The command is empty, or holds a NUL character.")
        directory = context.turn.directory or self._home.workspace
        return Intent(f"In {directory}, run:\n{command}", command=command, subject=directory)

    @tool(Effect.RUN_PROGRAM, _to_run)
    async def run_shell(
        self, context: Context, command: str, seconds: Annotated[float, Field(gt=0, le=3600)] = 120
    ) -> Output:
        """Run a shell command in the project's folder. No input; background jobs end with it."""
        directory: Path = context.intent.subject
        argv = in_shell(context.intent.command)
        finished = await run_program(
            argv, directory, environment_under(context.turn.authority), self._clock, seconds
        )
        ending = (
            f"[Stopped after {seconds:g} s.]" if finished.code is None else f"[Exit code {finished.code}]"
        )
        text = finished.output.rstrip()
        return Output(
            text if text and finished.code == 0 else f"{text}\n{ending}".lstrip("\n"),
            is_error=finished.code != 0,
            outside_text=self._home.outside_results.relative_to(self._home.root).as_posix() in command,
        )
