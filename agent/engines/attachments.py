"""Images and PDFs, read from disk when a request is built."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from agent.messages import AssistantMessage, Attachment, Message

_MAX_FILE_BYTES = 20 << 20
# Base64 adds a third, and Anthropic takes 5 MB an image.
_MAX_IMAGE_BYTES = 3_700_000
_SHRUNK_PIXELS = 2000


@dataclass(frozen=True)
class Media:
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


def load(attachments: Iterable[Attachment]) -> list[Media | str]:
    """Each file's content, or a line that tells the model why it is missing."""
    return [_load(Path(attachment.path), attachment.media_type) for attachment in attachments]


def attachments_in(messages: Sequence[Message]) -> list[Attachment]:
    return [each for message in messages if message.role != "assistant" for each in message.attachments]


def leave_out(messages: Sequence[Message], unwanted: Callable[[Attachment], bool]) -> list[Message]:
    """The model is told of each, so that it does not make up what was in it."""
    result = list(messages)
    for index, message in enumerate(messages):
        if isinstance(message, AssistantMessage) or not any(map(unwanted, message.attachments)):
            continue
        lines = [_missing(Path(a.path), "you cannot read it") for a in message.attachments if unwanted(a)]
        kept = tuple(attachment for attachment in message.attachments if not unwanted(attachment))
        result[index] = replace(message, text="\n".join([message.text, *lines]), attachments=kept)
    return result


def _load(path: Path, media_type: str) -> Media | str:
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            return _missing(path, "it is larger than 20 MB")
        data = path.read_bytes()
        if media_type.startswith("image/") and len(data) > _MAX_IMAGE_BYTES:
            data, media_type = _shrunk(data), "image/jpeg"
    except OSError:
        return _missing(path, "the file is gone or damaged")
    return Media(path.name, media_type, base64.b64encode(data).decode())


def _shrunk(data: bytes) -> bytes:
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(data)) as image:
            image.thumbnail((_SHRUNK_PIXELS, _SHRUNK_PIXELS))
            output = io.BytesIO()
            ImageOps.exif_transpose(image).convert("RGB").save(output, "JPEG", quality=85)
    except Image.DecompressionBombError as error:
        raise OSError from error
    return output.getvalue()


def _missing(path: Path, reason: str) -> str:
    return f"[The attachment {path.name} is not shown: {reason}.]"
