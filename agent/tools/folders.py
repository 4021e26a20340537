"""Tools that look through folders."""

import asyncio
import json
import re
import sys
from pathlib import Path

from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.files import locate, unmoved
from agent.system.home import Home
from agent.system.processes import plain_environment, run_program
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context

MAX_LISTED = 500
SCAN_SECONDS = 15

_FIXED_FOLDERS = re.compile(r"(?:[^*?\[{/]*/)*")


class FolderTools:
    def __init__(self, home: Home, clock: Clock) -> None:
        self._home = home
        self._clock = clock

    def _directory(self, context: Context) -> Path:
        return context.turn.directory or self._home.workspace

    async def _to_list(self, context: Context, path: str) -> Intent:
        paths = locate(path, self._directory(context))
        return Intent(f"List {paths[0]}", paths=paths)

    async def _to_glob(self, context: Context, pattern: str, path: str) -> Intent:
        # A pattern may start with folders, even ../ or /, and the gate must see where they lead.
        files = _FIXED_FOLDERS.sub("", pattern, count=1)
        paths = locate(pattern.removesuffix(files), locate(path, self._directory(context))[0])
        return Intent(f"Find {files} in {paths[0]}", paths=paths, subject=files or "*")

    async def _to_grep(self, context: Context, pattern: str, path: str, glob: str) -> Intent:
        where = await self._to_glob(context, glob if "/" in glob else f"**/{glob or '*'}", path)
        summary = f"Search {where.paths[0]} ({where.subject}) for {pattern}"
        return Intent(summary, paths=where.paths, subject=where.subject)

    @tool(Effect.READ, _to_list)
    async def list_files(self, context: Context, path: str = "") -> str:
        """List a folder."""
        return await asyncio.to_thread(_listing, _root(context))

    @tool(Effect.READ, _to_glob)
    async def glob(self, context: Context, pattern: str, path: str = "") -> Output:
        """Find files by name, such as **/*.py."""
        return await self._scan(context, None)

    @tool(Effect.READ, _to_grep)
    async def grep(self, context: Context, pattern: str, path: str = "", glob: str = "") -> Output:
        """Find lines in files by Python regex. (?i) ignores case."""
        return await self._scan(context, pattern)

    async def _scan(self, context: Context, expression: str | None) -> Output:
        root = _root(context)
        order = {
            "root": str(root),
            "directory": str(self._directory(context)),
            "home": str(self._home.root),
            "files": context.intent.subject,
            "expression": expression,
        }
        # Without -P, a folder named `agent` in the working directory would be imported instead of ours.
        argv = [sys.executable, "-P", "-W", "ignore", "-m", "agent.tools.scan"]
        finished = await run_program(
            argv, self._home.root, plain_environment(), self._clock, SCAN_SECONDS, json.dumps(order).encode()
        )
        late = f"[Stopped after {SCAN_SECONDS} s. Use a simpler pattern or a smaller folder.]"
        return Output(
            (finished.output + (late if finished.code is None else "")).rstrip("\n"),
            is_error=finished.code != 0,
            outside_text=root.is_relative_to(self._home.outside_results),
        )


def _root(context: Context) -> Path:
    root = unmoved(context.intent.paths[0])
    if not root.exists():
        raise DeskhandError(f"{root} does not exist.")
    return root


def _listing(folder: Path) -> str:
    if not folder.is_dir():
        raise DeskhandError(f"{folder} is not a folder.")
    names = sorted((entry.name for entry in folder.iterdir()), key=str.casefold)
    lines = [_entry(folder / name) for name in names[:MAX_LISTED]]
    if len(names) > MAX_LISTED:
        lines.append(f"[{len(names) - MAX_LISTED:,} more. Use glob.]")
    return "\n".join(lines) or "[The folder is empty.]"


def _entry(path: Path) -> str:
    try:
        return f"{path.name}/" if path.is_dir() else f"{path.name} ({path.stat().st_size:,} B)"
    except OSError:
        return f"{path.name} (unreadable)"
