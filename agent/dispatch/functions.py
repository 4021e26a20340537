"""A project's Python function for an agent. It runs in a process of its own, with a time limit."""

import json
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from agent.clock import Clock
from agent.credentials import FUNCTIONS_FILE
from agent.errors import DeskhandError
from agent.files import read_owner_file
from agent.text import brief
from agent.tools.processes import plain_environment, run_program

SECONDS = 60


class AgentFunction:
    def __init__(self, folder: Path, agent: str) -> None:
        self._path = folder / FUNCTIONS_FILE
        self._name = agent.replace("-", "_")

    def exists(self) -> bool:
        """Found out without running any of the file."""
        pattern = rf"^(?:async\s+)?def\s+{re.escape(self._name)}\s*\("
        return bool(re.search(pattern, read_owner_file(self._path), re.MULTILINE))

    async def call(self, clock: Clock, *arguments: Any) -> Any:
        # The gate guards the file by its name, which the target of a link need not have.
        if self._path.is_symlink():
            raise DeskhandError(f"{self._path} is a link, and only a regular file is run")
        with tempfile.TemporaryDirectory() as folder:
            answer, runner = Path(folder, "answer.json"), Path(__file__).with_name("function_runner.py")
            # -I keeps the project's other files, which the assistant may write, from being imported.
            argv = [sys.executable, "-I", str(runner), str(self._path), self._name, str(answer)]
            given = json.dumps(arguments).encode()
            finished = await run_program(argv, self._path.parent, plain_environment(), clock, SECONDS, given)
            if finished.code == 0 and answer.exists():
                return from_json(read_owner_file(answer))
        last_line = brief(finished.output.strip().rpartition("\n")[2], 300) or f"exit code {finished.code}"
        cause = f"took more than {SECONDS} s" if finished.code is None else f"failed: {last_line}"
        raise DeskhandError(f"{self._name} in {FUNCTIONS_FILE} {cause}")
