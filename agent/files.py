"""Reading and writing the files that an owner may also edit by hand."""

import os
import shutil
import tempfile
from pathlib import Path

from agent.errors import DeskhandError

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
    """A crash leaves the old bytes or the new. With `keep_mode`, the old file's mode wins."""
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
    """Changes whenever the file does, so that what was read from it can be kept until then."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
