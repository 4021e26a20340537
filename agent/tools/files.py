"""Tools that read, write and edit one file."""

import asyncio
import hashlib
import io
import re
from pathlib import Path

from agent.credentials import is_credential
from agent.media import was_received
from agent.messages import AttachedFile
from agent.system.errors import DeskhandError
from agent.system.files import MAX_FILE_BYTES, locate, read_bytes, replace_file, unmoved
from agent.system.home import Home
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context

PAGE_CHARS = 15_000
"""Smaller than the size at which results are clipped, so a clipped result can be read in pages."""

_MAX_IMAGE_SIDE = 1568
_MAX_IMAGE_PIXELS = 64_000_000
_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff"}
_LINE_END = re.compile(r"\r\n|\n|\r")


class FileTools:
    def __init__(self, home: Home) -> None:
        self._home = home

    def _locate(self, context: Context, path: str) -> tuple[Path, ...]:
        return locate(path, context.turn.directory or self._home.workspace)

    async def _to_read(self, context: Context, path: str, **_: object) -> Intent:
        paths = self._locate(context, path)
        return Intent(f"Read {paths[0]}", paths=paths)

    async def _to_write(self, context: Context, path: str, content: str) -> Intent:
        paths = self._locate(context, path)
        verb = "Overwrite" if paths[0].exists() else "Create"
        return Intent(f"{verb} {paths[0]} with:\n{content}", paths=paths)

    async def _to_edit(self, context: Context, path: str, old: str, new: str, replace_all: bool) -> Intent:
        paths = self._locate(context, path)
        verb = "replace every" if replace_all else "replace"
        return Intent(f"In {paths[0]}, {verb}:\n{old}\nwith:\n{new}", paths=paths)

    @tool(Effect.READ, _to_read)
    async def read_file(
        self, context: Context, path: str, line: int | None = None, count: int | None = None, column: int = 0
    ) -> Output:
        """Read a text file (or count lines from line), or see an image."""
        target = unmoved(context.intent.paths[0])
        outside = target.is_relative_to(self._home.outside_results) or was_received(self._home, target)
        if target.suffix.lower() in _IMAGE_SUFFIXES:
            folder = self._home.outside_results if outside else self._home.results
            image = await asyncio.to_thread(_snapshot, target, folder)
            return Output(f"The image {target} is attached.", (image,), outside_text=outside)
        if min(line or 0, count or 0, column) < 0:
            raise DeskhandError("line, count and column cannot be negative.")
        page = await asyncio.to_thread(_page, target, line or 1, count, column or 1)
        return Output(page, outside_text=outside)

    @tool(Effect.WRITE_FILE, _to_write)
    async def write_file(self, context: Context, path: str, content: str) -> str:
        """Create or overwrite a text file."""
        target, data = unmoved(context.intent.paths[0]), content.encode()
        mode = 0o600 if is_credential(target, self._home) else 0o666
        await asyncio.to_thread(replace_file, target, data, mode)
        return f"Wrote {len(data):,} bytes to {target}."

    @tool(Effect.WRITE_FILE, _to_edit)
    async def edit_file(
        self, context: Context, path: str, old: str, new: str, replace_all: bool = False
    ) -> str:
        """Replace exact text in a file. old must occur once, unless replace_all."""
        if not old:
            raise DeskhandError("old is empty. To make a file, use write_file.")
        target = unmoved(context.intent.paths[0])
        count = await asyncio.to_thread(_edit, target, old, new, replace_all)
        return f"Made {count} replacement{'s' * (count > 1)} in {target}."


def _read_text(path: Path) -> str:
    """With its BOM and line ends as they are."""
    try:
        text = read_bytes(path, MAX_FILE_BYTES).decode()
        if "\0" not in text:
            return text
    except UnicodeDecodeError:
        pass
    raise DeskhandError(f"{path} is binary, or text that is not UTF-8.")


def _page(path: Path, first: int, count: int | None, column: int) -> str:
    text = _read_text(path).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not text:
        return "[The file is empty.]"
    total = text.count("\n") + (not text.endswith("\n"))
    if first > total:
        raise DeskhandError(f"{path} has only {total:,} lines.")
    start = 0
    for _ in range(first - 1):
        start = text.index("\n", start) + 1
    start += column - 1
    page = text[start : start + PAGE_CHARS]
    if count and page.count("\n") >= count:
        page = "\n".join(page.split("\n")[:count]) + "\n"
    if start + len(page) >= len(text):
        return page
    if "\n" not in page:
        return f"{page}\n[The line goes on: line={first}, column={column + len(page)}]"
    page = page[: page.rindex("\n") + 1]
    following = first + page.count("\n")
    return f"{page}[{total:,} lines in all. Next: line={following}]"


def _edit(path: Path, old: str, new: str, replace_all: bool) -> int:
    text = _read_text(path)
    # The model was shown \n, whatever the file has.
    pattern = re.compile(r"(?:\r\n|\n|\r(?!\n))".join(map(re.escape, _LINE_END.split(old))))
    found = pattern.search(text)
    if not found:
        raise DeskhandError(f"old is not in {path}. Read the file, and copy the text exactly.")
    if not replace_all and pattern.search(text, found.end()):
        raise DeskhandError(f"old occurs more than once in {path}. Include more text, or set replace_all.")
    line_end = _LINE_END.search(text, found.start()) or _LINE_END.search(text)
    new = _LINE_END.sub(line_end[0], new) if line_end else new
    if len(new) > len(old) and sum(len(new) for _ in pattern.finditer(text)) > MAX_FILE_BYTES:
        raise DeskhandError(f"That would make {path} too large.")
    edited, count = pattern.subn(lambda _: new, text)
    replace_file(path, edited.encode())
    return count


def _snapshot(path: Path, folder: Path) -> AttachedFile:
    """A copy that providers accept. It is sent again with every later request, so it must never change."""
    from PIL import Image, ImageOps

    data, copy = read_bytes(path, MAX_FILE_BYTES), io.BytesIO()
    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")) as image:
            kind = "jpeg" if image.format in ("JPEG", "MPO") else "png"
            if kind == "png" and image.width * image.height > _MAX_IMAGE_PIXELS:
                raise DeskhandError(f"{path} has more than {_MAX_IMAGE_PIXELS:,} pixels.")
            image.thumbnail((_MAX_IMAGE_SIDE, _MAX_IMAGE_SIDE))
            upright = ImageOps.exif_transpose(image)
            upright.convert("RGBA" if upright.has_transparency_data else "RGB").save(copy, kind)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise DeskhandError(f"{path} is damaged, or is not an image.") from None
    snapshot = folder / f"{hashlib.sha256(data).hexdigest()[:12]}.{kind}"
    replace_file(snapshot, copy.getvalue(), 0o600)
    return AttachedFile(str(snapshot), f"image/{kind}")
