"""The program behind glob and grep. It reads its request as JSON, and prints each hit at once.

It runs as a process because a pattern can take for ever, and only a process can be stopped.
"""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from wcmatch import glob

from agent.credentials import is_credential
from agent.system.errors import DeskhandError
from agent.system.files import MAX_FILE_BYTES, read_bytes
from agent.system.home import Home

MAX_HITS = 200
_SHOWN_CHARS = 240
_NOT_ENTERED = {".git", ".hg", ".venv", "node_modules", "__pycache__", ".mypy_cache", ".ruff_cache"}


def _files(root: Path, pattern: str) -> Iterator[Path]:
    if not root.is_dir():
        yield root
        return
    wanted = glob.compile(pattern, flags=glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB)
    for folder, folders, names in os.walk(root):
        within = Path(folder).relative_to(root)
        deep_enough = "**" not in pattern and len(within.parts) >= pattern.count("/")
        folders[:] = [] if deep_enough else sorted(set(folders) - _NOT_ENTERED)
        yield from (Path(folder, name) for name in sorted(names) if wanted.match(str(within / name)))


def _searchable_text(path: Path, root: Path, home: Home, skipped: Counter[str]) -> str:
    try:
        target = path.resolve()
        if is_credential(path, home) or is_credential(target, home):
            skipped["credential"] += 1
        elif target.is_relative_to(home.outside_results) and not root.is_relative_to(home.outside_results):
            skipped["outside-text"] += 1
        elif b"\0" in (data := read_bytes(target, MAX_FILE_BYTES)):
            skipped["binary"] += 1
        else:
            return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n")
    except (DeskhandError, OSError, RuntimeError):
        skipped["unreadable or huge"] += 1
    return ""


def _matching_lines(text: str, expression: re.Pattern[str]) -> Iterator[str]:
    for number, line in enumerate(text.removesuffix("\n").split("\n") if text else (), 1):
        if found := expression.search(line):
            start = max(0, found.start() - _SHOWN_CHARS // 4) if len(line) > _SHOWN_CHARS else 0
            yield f"{number}:{line[start : start + _SHOWN_CHARS]}"


def _scan(root: Path, directory: Path, home: Home, files: str, expression: str | None) -> None:
    def shown(path: Path) -> str:
        return str(path.relative_to(directory) if path.is_relative_to(directory) else path)

    skipped: Counter[str] = Counter()
    if expression is None:
        hits = (shown(path) for path in _files(root, files))
    else:
        compiled = re.compile(expression)
        hits = (
            f"{shown(path)}:{line}"
            for path in _files(root, files)
            for line in _matching_lines(_searchable_text(path, root, home, skipped), compiled)
        )
    count = 0
    for count, hit in enumerate(islice(hits, MAX_HITS + 1), 1):
        _say(hit if count <= MAX_HITS else f"[More than {MAX_HITS} matches. Narrow the search.]")
    if not count:
        _say("No matches.")
    if skipped:
        _say(f"[Files not searched: {', '.join(f'{total} {kind}' for kind, total in skipped.items())}]")


def _say(line: str) -> None:
    sys.stdout.buffer.write(f"{line}\n".encode(errors="replace"))
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    order = json.load(sys.stdin)
    try:
        _scan(
            Path(order["root"]),
            Path(order["directory"]),
            Home(Path(order["home"])),
            order["files"],
            order["expression"],
        )
    except Exception as error:  # The two pattern libraries have no error type in common.
        sys.exit(f"The pattern cannot be used: {error}")
