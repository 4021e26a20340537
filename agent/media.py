"""Pictures, sound and PDFs that a tool received, kept where send_file can hand them over."""

import hashlib
from pathlib import Path

from agent.home import Home
from agent.tools.disk import replace_file


def save_media(home: Home, stem: str, data: bytes) -> Path | None:
    """None if the bytes are anything else. They decide the extension: the sender's word does not."""
    import filetype

    kind = filetype.guess(data)
    if kind is None or not kind.mime.startswith(("image/", "audio/", "video/", "application/pdf")):
        return None
    path = home.media / f"{stem}-{hashlib.sha256(data).hexdigest()[:12]}.{kind.extension}"
    replace_file(path, data, 0o600)
    return path
