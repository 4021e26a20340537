"""A download as text for a model."""

import asyncio
import sys

from agent.media import save_media
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.system.processes import plain_environment, run_program
from agent.web.download import Download

_HTML = ("text/html", "application/xhtml+xml")
_EXTRACTOR = (sys.executable, "-P", "-W", "ignore", "-m", "agent.web.article")


async def readable(download: Download, home: Home, seconds: float) -> str:
    body, media_type = download.body, download.media_type
    if not body.strip():
        return "(empty)"
    if media_type in _HTML:
        return await _article(download, home, seconds)
    if not media_type.startswith("text/") and (
        path := await asyncio.to_thread(save_media, home, "download", body)
    ):
        return f"Not text ({len(body):,} bytes). Saved as {path}"
    text = _decoded(download)
    if "\0" in text:
        raise DeskhandError(f"It is {media_type} ({len(body):,} bytes), which cannot be read as text.")
    return text


def _decoded(download: Download) -> str:
    try:
        return download.body.decode(download.charset or "utf-8", errors="replace").removeprefix("\ufeff")
    except (LookupError, UnicodeError):
        raise DeskhandError(f"Its character set, {download.charset}, is unknown.") from None


async def _article(download: Download, home: Home, seconds: float) -> str:
    page = (
        b"utf-8\n" + _decoded(download).encode(errors="replace")
        if download.charset
        else b"\n" + download.body
    )
    stdin = f"{download.url}\n".encode() + page
    finished = await run_program(_EXTRACTOR, home.root, plain_environment(), Clock(), seconds, stdin)
    if finished.code != 0:
        raise DeskhandError("The page's text could not be extracted. Try browser_open.")
    return finished.output
