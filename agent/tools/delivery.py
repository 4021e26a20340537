"""Which files may be handed to the owner. One that passes is archived in media/."""

import codecs
import io
import zipfile
from dataclasses import dataclass
from pathlib import Path

from agent.config.settings import FileDelivery
from agent.credentials import is_credential
from agent.media import keep
from agent.system.errors import DeskhandError
from agent.system.files import read_bytes
from agent.system.home import Home


@dataclass(frozen=True)
class Format:
    kind: str
    """A key of file_delivery.kinds."""
    media_type: str
    sniffed_as: str = ""
    """The type names that `filetype` may detect in its bytes. Text files have none."""


_MP4 = "mp4 m4v m4a mov 3gp"
_OFFICE = "application/vnd.openxmlformats-officedocument"
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument"
_FORMATS = {
    ".png": Format("image", "image/png", "png apng"),
    ".jpg": Format("image", "image/jpeg", "jpg"),
    ".jpeg": Format("image", "image/jpeg", "jpg"),
    ".gif": Format("image", "image/gif", "gif"),
    ".webp": Format("image", "image/webp", "webp"),
    ".bmp": Format("image", "image/bmp", "bmp"),
    ".tif": Format("image", "image/tiff", "tif"),
    ".tiff": Format("image", "image/tiff", "tif"),
    ".heic": Format("image", "image/heic", "heic"),
    ".avif": Format("image", "image/avif", "avif"),
    ".mp4": Format("video", "video/mp4", _MP4),
    ".m4v": Format("video", "video/mp4", _MP4),
    ".mov": Format("video", "video/quicktime", _MP4),
    ".webm": Format("video", "video/webm", "webm mkv"),
    ".mkv": Format("video", "video/x-matroska", "webm mkv"),
    ".avi": Format("video", "video/x-msvideo", "avi"),
    ".mp3": Format("audio", "audio/mpeg", "mp3"),
    ".m4a": Format("audio", "audio/mp4", _MP4),
    ".aac": Format("audio", "audio/aac", "aac"),
    ".ogg": Format("audio", "audio/ogg", "ogg"),
    ".opus": Format("audio", "audio/ogg", "ogg"),
    ".wav": Format("audio", "audio/wav", "wav"),
    ".flac": Format("audio", "audio/flac", "flac"),
    ".pdf": Format("document", "application/pdf", "pdf"),
    ".txt": Format("document", "text/plain"),
    ".log": Format("document", "text/plain"),
    ".md": Format("document", "text/markdown"),
    ".csv": Format("document", "text/csv"),
    ".json": Format("document", "application/json"),
    ".rtf": Format("document", "application/rtf", "rtf"),
    ".doc": Format("document", "application/msword", "doc"),
    ".xls": Format("document", "application/vnd.ms-excel", "xls"),
    ".ppt": Format("document", "application/vnd.ms-powerpoint", "ppt"),
    ".docx": Format("document", f"{_OFFICE}.wordprocessingml.document", "docx zip"),
    ".xlsx": Format("document", f"{_OFFICE}.spreadsheetml.sheet", "xlsx zip"),
    ".pptx": Format("document", f"{_OFFICE}.presentationml.presentation", "pptx zip"),
    ".odt": Format("document", f"{_OPEN_DOCUMENT}.text", "odt zip"),
    ".ods": Format("document", f"{_OPEN_DOCUMENT}.spreadsheet", "ods zip"),
    ".odp": Format("document", f"{_OPEN_DOCUMENT}.presentation", "odp zip"),
    ".zip": Format("document", "application/zip", "zip"),
}
_KEY_FOLDERS = (".ssh", ".aws", ".gnupg")
_PROGRAM_MANIFESTS = {"AndroidManifest.xml", "META-INF/MANIFEST.MF"}
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def allowed_format(paths: tuple[Path, ...], home: Home, settings: FileDelivery) -> Format:
    """Judge a file by its name and place, and by those of the link that leads to it."""
    for path in paths:
        if is_credential(path, home):
            raise DeskhandError(f"{path} may hold credentials, and is never sent.")
        if _is_private(path, home):
            raise DeskhandError(f"{path} is in a private folder, and is never sent.")
    format = _FORMATS.get(paths[0].suffix.lower())
    if format is None:
        raise DeskhandError(
            f"{paths[0].name} is not an image, video, audio or document. Programs and scripts are never sent."
        )
    if not getattr(settings.kinds, format.kind):
        raise DeskhandError(
            f"Sending {format.kind} files is off. The owner can turn it on: "
            f"deskhand config set file_delivery.kinds.{format.kind} true"
        )
    return format


def archive(path: Path, format: Format, home: Home, settings: FileDelivery) -> Path:
    """Check the bytes and archive that copy, so that a later change to the file is not sent."""
    return keep(home, path.stem, path.suffix, checked_bytes(path, format, settings))


def checked_bytes(path: Path, format: Format, settings: FileDelivery) -> bytes:
    data = read_bytes(path, int(settings.max_mb * 2**20))
    if not data:
        raise DeskhandError(f"{path.name} is empty.")
    if not _holds(format, data):
        raise DeskhandError(f"The bytes of {path.name} do not match its extension.")
    return data


def _is_private(path: Path, home: Home) -> bool:
    """The workspace is a project like any other, although it lies in the home."""
    if _within(path, *(Path.home() / name for name in _KEY_FOLDERS)):
        return True
    in_a_home = _within(path, home.root, Path.home() / ".deskhand")
    return in_a_home and not _within(path, home.workspace, home.media)


def _within(path: Path, *folders: Path) -> bool:
    """Ignores case, as the file systems of macOS do."""
    places = (place for folder in folders for place in (folder, folder.resolve()))
    return any(Path(str(path).casefold()).is_relative_to(str(place).casefold()) for place in places)


def _holds(format: Format, data: bytes) -> bool:
    import filetype

    if not format.sniffed_as:
        is_text = b"\0" not in data or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return is_text and not data.startswith(b"#!")
    if format.sniffed_as in ("doc", "xls", "ppt"):
        # Old Office formats share one container, and the library cannot always tell them apart.
        return data.startswith(_OLD_OFFICE)
    names = format.sniffed_as.split()
    if filetype.guess_extension(data) not in names:
        return False
    if "zip" not in names:
        return True
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as packed:
            return _PROGRAM_MANIFESTS.isdisjoint(packed.namelist())
    except zipfile.BadZipFile:
        return False
