"""Small tools, named as real ones are, that only record that they ran."""

import asyncio

from agent.system.errors import DeskhandError
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context


class Probes:
    def __init__(self):
        self.ran = []
        self.reading = 0
        self.most_at_once = 0
        self.waiting = asyncio.Event()

    @tool(Effect.READ)
    async def read_file(self, context: Context, path: str, lines: int = 1) -> str | Output:
        """Read a file.

        Args:
            path: Which one.
        """
        self.reading += 1
        self.most_at_once = max(self.most_at_once, self.reading)
        await asyncio.sleep(0)
        self.reading -= 1
        self.ran.append(path)
        if path == "hangs":
            self.waiting.set()
            await asyncio.Event().wait()
        if path == "missing":
            raise DeskhandError(f"No such file ({len(self.ran)})")
        if path == "buggy":
            raise KeyError("oops")
        return Output(f"text of {path}\n" * lines, outside_text=path == "chat")

    async def _command(self, context, command):
        return Intent(command, command=command)

    @tool(Effect.RUN_PROGRAM, _command)
    async def run_shell(self, context: Context, command: str) -> str:
        """Run a command."""
        self.ran.append(command)
        return "ran"

    async def _target(self, context, path):
        return Intent(path, paths=((context.turn.directory / path).resolve(),))

    @tool(Effect.WRITE_FILE, _target)
    async def write_file(self, context: Context, path: str) -> str:
        """Write a file."""
        self.ran.append(f"wrote {path}")
        return "written"

    @tool(Effect.SEND_WHATSAPP)
    async def send_file(self, context: Context, text: str) -> str:
        """Send to a contact."""
        self.ran.append(text)
        return "sent"
