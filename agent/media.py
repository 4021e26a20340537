"""Files kept in media/, where send_file can hand them over."""

import hashlib
import mimetypes
from pathlib import Path
from typing import Literal, get_args

from agent.system.files import replace_file
from agent.system.home import Home

Source = Literal["download", "page", "mcp", "phone"]

# Only data files keep their extension, so that nothing received can be opened as a program or a page.
_DATA_SUFFIXES = {
    ".xlsx", ".xls", ".ods", ".docx", ".doc", ".odt", ".pptx", ".ppt", ".odp", ".epub", ".rtf", ".csv",
    ".zip", ".gz", ".tar", ".7z", ".sqlite", ".parquet",
}  # fmt: skip


def keep(home: Home, stem: str, suffix: str, data: bytes) -> Path:
    """The same bytes under the same name are kept once."""
    digest = hashlib.sha256(data).hexdigest()[:12]
    path = home.media / f"{stem.removesuffix(f'-{digest}')[:50]}-{digest}{suffix}"
    replace_file(path, data, 0o600)
    return path


def save_media(home: Home, source: Source, data: bytes) -> Path | None:
    """A picture, sound or PDF that a tool received, or else None. The bytes decide the extension."""
    import filetype

    kind = filetype.guess(data)
    if kind is None or not kind.mime.startswith(("image/", "audio/", "video/", "application/pdf")):
        return None
    return keep(home, source, f".{kind.extension}", data)


def save_file(home: Home, source: Source, data: bytes, name: str, media_type: str | None) -> Path:
    """Any other file that a tool received. Its name, its stated type or its bytes give the extension."""
    import filetype

    suffixes = (
        Path(name).suffix.lower(),
        mimetypes.guess_extension(media_type or ""),
        f".{filetype.guess_extension(data)}",
    )
    return keep(
        home, source, next((each for each in suffixes if each and each in _DATA_SUFFIXES), ".bin"), data
    )


def was_received(home: Home, path: Path) -> bool:
    return path.parent == home.media and path.name.partition("-")[0] in get_args(Source)
