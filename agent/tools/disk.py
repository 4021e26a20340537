"""Finding, reading and replacing the files that a model names."""

import os
import stat
from pathlib import Path

from agent.errors import DeskhandError
from agent.files import write_atomically

MAX_FILE_BYTES = 20 * 2**20
"""For reading, editing and searching."""


def locate(name: str, directory: Path) -> tuple[Path, ...]:
    """The file that the name leads to and then, if it is a link, the link: either may mark a credential."""
    try:
        given = directory / Path(name).expanduser()
        target = given.resolve()
        return (target, given.parent.resolve() / given.name) if given.is_symlink() else (target,)
    except (ValueError, RuntimeError) as error:
        raise DeskhandError(f"{name[:200]!r} is not a usable path: {error}") from None


def unmoved(path: Path) -> Path:
    """An approval can take minutes, in which a link could come to stand in the approved path."""
    if path.resolve() != path:
        raise DeskhandError(f"{path} now leads somewhere else. Nothing was done.")
    return path


def read_bytes(path: Path, max_bytes: int) -> bytes:
    _require_regular(path)
    with path.open("rb") as file:
        # The size on record is not enough: files in /proc claim none, and a log grows.
        if path.stat().st_size > max_bytes or len(data := file.read(max_bytes + 1)) > max_bytes:
            raise DeskhandError(f"{path} is too large: the limit is {max_bytes / 2**20:g} MB.")
    return data


def replace_file(path: Path, data: bytes, new_mode: int = 0o666) -> None:
    """Write in one step. An old file keeps its mode."""
    existed = path.exists()
    if existed:
        _require_regular(path)
        if not os.access(path, os.W_OK):
            raise DeskhandError(f"{path} is read-only.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data, new_mode, keep_mode=existed)


def _require_regular(path: Path) -> None:
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        raise DeskhandError(f"{path} does not exist.") from None
    if stat.S_ISDIR(mode):
        raise DeskhandError(f"{path} is a folder.")
    if not stat.S_ISREG(mode):
        raise DeskhandError(f"{path} is a pipe, a socket or a device, not a file.")
