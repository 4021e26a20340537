"""Reading and writing files safely: the owner's own files, and the files that a model names."""

import os
import shutil
import stat
import tempfile
from pathlib import Path

from agent.system.errors import DeskhandError

MAX_OWNER_FILE_BYTES = 1_000_000


def read_owner_file(path: Path, max_bytes: int = MAX_OWNER_FILE_BYTES) -> str:
    """The file's text, whatever its BOM or line ends. A missing file is empty."""
    try:
        if path.stat().st_size > max_bytes:
            raise DeskhandError(f"{path} is larger than the limit of {max_bytes:,} bytes")
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise DeskhandError(f"{path} is not UTF-8 text: save it again as UTF-8") from None
    except OSError as error:
        raise DeskhandError(f"{path} cannot be read: {error.strerror}") from error


def write_private(path: Path, text: str) -> None:
    """Replace the file in one step, with mode 0600."""
    path = path.resolve()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path, text.encode(), 0o600)
    except OSError as error:
        raise DeskhandError(f"{path} cannot be written: {error.strerror}") from error


def write_atomically(path: Path, data: bytes, mode: int, keep_mode: bool = False) -> None:
    """After a crash the file has its old or its new bytes. `keep_mode` keeps the old file's mode."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=mode)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if keep_mode:
            shutil.copymode(path, draft)
        draft.replace(path)


def version_of(path: Path) -> tuple[int, int, int] | None:
    """A value that changes whenever the file does. Use it to cache what was read from the file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


MAX_FILE_BYTES = 20 * 2**20
"""For reading, editing and searching."""


def locate(name: str, directory: Path) -> tuple[Path, ...]:
    """The resolved path, and also the link if the name is one. Either may be a credential."""
    try:
        given = directory / Path(name).expanduser()
        target = given.resolve()
        return (target, given.parent.resolve() / given.name) if given.is_symlink() else (target,)
    except (ValueError, RuntimeError) as error:
        raise DeskhandError(f"{name[:200]!r} is not a usable path: {error}") from None


def unmoved(path: Path) -> Path:
    """Check that no link has replaced the approved path. An approval can take minutes."""
    if path.resolve() != path:
        raise DeskhandError(f"{path} now leads somewhere else. Nothing was done.")
    return path


def read_bytes(path: Path, max_bytes: int) -> bytes:
    _require_regular(path)
    with path.open("rb") as file:
        # The reported size is not enough: files in /proc report 0, and a log can grow.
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
