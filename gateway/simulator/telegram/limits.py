"""What the Bot API refuses, and in which words."""

import math
import re
from typing import Any

from agent.system.clock import Clock

Json = dict[str, Any]

TEXT_UNITS = 4096
CAPTION_UNITS = 1024
TOAST_UNITS = 200
ENTITIES = 100
CALLBACK_BYTES = 64
PHOTO_BYTES = 10_000_000
UPLOAD_BYTES = 50_000_000
DOWNLOAD_BYTES = 20_000_000
PRESS_SECONDS = 15
DELETE_SECONDS = 48 * 3600

_STYLES = {"bold", "italic", "underline", "strikethrough", "spoiler", "code", "pre", "text_link"}
_QUOTES = {"blockquote", "expandable_blockquote"}
_URL = re.compile(r"https?://[\w-]+(\.[\w-]+)+(:[0-9]+)?([/?#]|$)")
_IMAGE_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF")


class BotApiRefusal(Exception):
    def __init__(self, status: int, description: str, retry_after: int | None = None) -> None:
        self.status = status
        self.body: Json = {"ok": False, "error_code": status, "description": description}
        if retry_after:
            self.body["parameters"] = {"retry_after": retry_after}


def bad_request(why: str) -> BotApiRefusal:
    return BotApiRefusal(400, f"Bad Request: {why}")


def too_many_requests(seconds: int) -> BotApiRefusal:
    return BotApiRefusal(429, f"Too Many Requests: retry after {seconds}", seconds)


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def checked_text(text: str, entities: list[Json], *, caption: bool) -> tuple[str, list[Json]]:
    """The text and entities as a chat would show them."""
    if not caption and not text.strip():
        raise bad_request("message text is empty")
    if units(text) > (CAPTION_UNITS if caption else TEXT_UNITS):
        raise bad_request("message caption is too long" if caption else "message is too long")
    encoded = text.encode("utf-16-le")
    for entity in entities:
        _check_entity(entity, encoded)
    # Telegram silently drops further entities, and trims the text.
    lead = units(text) - units(text.lstrip())
    return text.strip(), [
        entity | {"offset": max(0, entity["offset"] - lead)} for entity in entities[:ENTITIES]
    ]


def _check_entity(entity: Json, encoded: bytes) -> None:
    if entity["type"] not in _STYLES | _QUOTES:
        raise bad_request("can't parse MessageEntity: Unsupported type specified")
    start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
    if not 0 <= start <= end <= len(encoded):
        raise bad_request("entity ends after the end of the text")
    try:
        encoded[start:end].decode("utf-16-le")
    except UnicodeDecodeError:
        raise bad_request("entity begins or ends in a middle of a UTF-16 symbol") from None
    if entity["type"] == "text_link" and not _URL.match(entity["url"]):
        raise bad_request(f"entity URL '{entity['url']}' is invalid: Wrong HTTP URL")


def checked_keyboard(markup: Json) -> list[list[Json]]:
    rows: list[list[Json]] = markup.get("inline_keyboard", [])
    for button in (button for row in rows for button in row):
        if not button.get("text"):
            raise bad_request('can\'t parse inline keyboard button: Field "text" must be non-empty')
        if not 0 < len(button.get("callback_data", "").encode()) <= CALLBACK_BYTES:
            raise bad_request("BUTTON_DATA_INVALID")
    return rows


def check_upload(kind: str, content: bytes) -> None:
    if not content:
        raise bad_request("file must be non-empty")
    if len(content) > UPLOAD_BYTES:
        raise BotApiRefusal(413, "Request Entity Too Large")
    if kind == "photo" and len(content) > PHOTO_BYTES:
        raise bad_request(f"file of size {len(content)} bytes is too big for a photo")
    if kind == "photo" and not content.startswith(_IMAGE_STARTS):
        raise bad_request("IMAGE_PROCESS_FAILED")


class ChatRateLimit:
    """One message a second in a chat. Telegram allows short bursts, and does not say how short."""

    BURST = 20

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._left: float = self.BURST
        self._counted_at = clock.now()

    def spend(self) -> None:
        now = self._clock.now()
        self._left = min(self.BURST, self._left + now - self._counted_at)
        self._counted_at = now
        if self._left < 1:
            raise too_many_requests(math.ceil(1 - self._left))
        self._left -= 1
