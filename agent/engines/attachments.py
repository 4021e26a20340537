"""Images and PDFs, read from disk when a request is built."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from agent.messages import AssistantMessage, AttachedFile, AttachedImage, Message
from agent.system.files import version_of

_MAX_FILE_BYTES = 20 << 20
# Base64 adds a third, and Anthropic takes 5 MB an image.
_MAX_IMAGE_BYTES = 3_700_000
# Anthropic's limit for requests with over 20 images. A phone's screenshot is larger than this.
_MAX_IMAGE_SIDE = 2000
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP")


@dataclass(frozen=True)
class EncodedFile:
    name: str
    media_type: str
    data: str
    """Base64."""

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"


def load(attachments: Iterable[AttachedFile]) -> list[EncodedFile | str]:
    """Each file's content, or a line that tells the model why it is missing."""
    return [
        EncodedFile(each.path, each.media_type, base64.b64encode(each.data).decode())
        if isinstance(each, AttachedImage)
        else _load(Path(each.path), each.media_type)
        for each in attachments
    ]


def attachments_in(messages: Sequence[Message]) -> list[AttachedFile]:
    return [each for message in messages if message.role != "assistant" for each in message.attachments]


def leave_out(messages: Sequence[Message], unwanted: Callable[[AttachedFile], bool]) -> list[Message]:
    """Remove these attachments. The model is told of each, so that it does not invent the content."""
    result = list(messages)
    for index, message in enumerate(messages):
        if isinstance(message, AssistantMessage) or not any(map(unwanted, message.attachments)):
            continue
        lines = [_missing(Path(a.path), "you cannot read it") for a in message.attachments if unwanted(a)]
        kept = tuple(attachment for attachment in message.attachments if not unwanted(attachment))
        result[index] = replace(message, text="\n".join([message.text, *lines]), attachments=kept)
    return result


def _load(path: Path, media_type: str) -> EncodedFile | str:
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            return _missing(path, "it is larger than 20 MB")
        if media_type.startswith("image/"):
            data, media_type = _fitted(path)
        else:
            data = path.read_bytes()
    except OSError:
        return _missing(path, "the file is gone or damaged")
    return EncodedFile(path.name, media_type, base64.b64encode(data).decode())


def _fitted(path: Path) -> tuple[bytes, str]:
    """The image within the size limits, and its real media type. Anthropic rejects a wrong type."""
    from PIL import Image

    try:
        with Image.open(path, formats=_FORMATS) as image:
            is_small = path.stat().st_size <= _MAX_IMAGE_BYTES and max(image.size) <= _MAX_IMAGE_SIDE
            if is_small and image.format in _FORMATS:
                return path.read_bytes(), f"image/{image.format.lower()}"
        return _shrunk(path, version_of(path)), "image/jpeg"
    except (Image.DecompressionBombError, SyntaxError, ValueError) as error:
        raise OSError from error


@lru_cache(maxsize=24)
def _shrunk(path: Path, _version: object) -> bytes:
    """The result is cached, because a conversation's images are sent again at each step."""
    from PIL import Image, ImageOps

    with Image.open(path, formats=_FORMATS) as image:
        image.thumbnail((_MAX_IMAGE_SIDE, _MAX_IMAGE_SIDE))
        upright = ImageOps.exif_transpose(image).convert("RGBA")
    on_white, output = Image.new("RGB", upright.size, "white"), io.BytesIO()
    on_white.paste(upright, mask=upright)
    on_white.save(output, "JPEG", quality=85)
    return output.getvalue()


def _missing(path: Path, reason: str) -> str:
    return f"[The attachment {path.name} is not shown: {reason}.]"
