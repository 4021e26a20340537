"""Every call to the Bot API. The library's types and errors, which can hold the token, stay in here."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import telegram
from telegram import error
from telegram.request import HTTPXRequest

from gateway.telegram.failure import BotError, TelegramFailure
from gateway.telegram.incoming import Incoming, Upload
from gateway.telegram.layout import MessagePart
from gateway.telegram.settings import TelegramSettings
from gateway.telegram.updates import KINDS, incoming_of

# The timeout is long, because a send that times out is repeated and may then appear twice.
TIMEOUT_SECONDS = 30
UPLOAD_SECONDS = 300

_NO_PREVIEWS = telegram.LinkPreviewOptions(is_disabled=True)

# Below this level both log each address, which holds the token, and the library logs messages too.
for _name in ("telegram", "httpx"):
    logging.getLogger(_name).setLevel(logging.WARNING)
# The library warns on every 429 until its coming type for retry_after is chosen.
os.environ.setdefault("PTB_TIMEDELTA", "true")

# What media/ adds to a name, so that two files never share one.
_ARCHIVE_MARK = re.compile(r"-[0-9a-f]{12}(?=(\.\w+)?$)")

_SOCKS = (
    "ALL_PROXY or HTTPS_PROXY names a SOCKS proxy: install the socksio package beside Deskhand, or name an "
    "http:// proxy, and restart"
)
_BAD_PROXY = "ALL_PROXY, HTTPS_PROXY or HTTP_PROXY must be an http://, https:// or socks5:// address"


class _Request(HTTPXRequest):
    @staticmethod
    def parse_json_payload(payload: bytes) -> dict[str, Any]:
        """Pass each update through as JSON. The library refuses a whole batch if it cannot parse one."""
        answer = HTTPXRequest.parse_json_payload(payload)
        # Of the methods used here, only getUpdates returns a list.
        if isinstance(answer.get("result"), list):
            answer["result"] = [{"update_id": each["update_id"], "json": each} for each in answer["result"]]
        return answer


class Bot:
    def __init__(self, settings: TelegramSettings) -> None:
        """Slow, since it loads the certificates: call it off the event loop."""
        self._token = settings.token.get_secret_value()
        self.id = int(self._token.partition(":")[0])
        try:
            self._request = _Request(
                read_timeout=TIMEOUT_SECONDS,
                write_timeout=TIMEOUT_SECONDS,
                connect_timeout=10,
                media_write_timeout=UPLOAD_SECONDS,
            )
        # The library's own words are not shown, because a proxy's address may hold a password.
        except RuntimeError:
            raise TelegramFailure(BotError.UNREACHABLE, _SOCKS) from None
        except ValueError:
            raise TelegramFailure(BotError.UNREACHABLE, _BAD_PROXY) from None
        self._bot = telegram.Bot(
            self._token,
            base_url=settings.base_url,
            base_file_url=settings.base_url.removesuffix("bot") + "file/bot",
            request=self._request,
            get_updates_request=self._request,
        )

    async def aclose(self) -> None:
        await self._request.shutdown()

    async def username(self) -> str:
        with self._translated():
            return (await self._bot.get_me()).username or ""

    async def poll(self, offset: int | None, seconds: int) -> tuple[list[Incoming], int | None]:
        """Confirm the updates before the offset.

        Return the new ones from private chats, and the next offset.
        """
        with self._translated():
            updates = await self._bot.get_updates(offset, timeout=seconds, allowed_updates=KINDS)
        heard = [incoming for each in updates if (incoming := incoming_of(self.id, each.api_kwargs["json"]))]
        # Do not reuse an offset: after a week with no updates, Telegram starts its numbering again.
        return heard, updates[-1].update_id + 1 if updates else None

    async def send(self, chat: int, part: MessagePart, *, quiet: bool) -> int:
        with self._translated():
            return (await self._bot.send_message(chat, disable_notification=quiet, **_text(part))).id

    async def send_file(
        self, chat: int, part: MessagePart, content: bytes, *, photo: bool, quiet: bool
    ) -> int:
        name = _ARCHIVE_MARK.sub("", part.file.name) if part.file else "photo.jpg"
        send = self._bot.send_photo if photo else self._bot.send_document
        with self._translated():
            sent = await send(chat, content, filename=name, disable_notification=quiet, **_caption(part))
        return sent.id

    async def edit(self, chat: int, message: int, part: MessagePart) -> None:
        with self._translated():
            try:
                if part.file:
                    await self._bot.edit_message_caption(chat, message, **_caption(part))
                else:
                    await self._bot.edit_message_text(chat_id=chat, message_id=message, **_text(part))
            except error.BadRequest as refusal:
                if "not modified" not in refusal.message:
                    raise

    async def delete(self, chat: int, message: int) -> None:
        with self._translated():
            await self._bot.delete_message(chat, message)

    async def show_typing(self, chat: int) -> None:
        with self._translated():
            await self._bot.send_chat_action(chat, "typing")

    async def answer_press(self, press: str, line: str | None) -> None:
        with self._translated():
            await self._bot.answer_callback_query(press, line)

    async def set_menu(self, chat: int, commands: Mapping[str, str]) -> None:
        with self._translated():
            await self._bot.set_my_commands(list(commands.items()), telegram.BotCommandScopeChat(chat))

    async def download(self, upload: Upload) -> bytearray:
        with self._translated():
            return await (await self._bot.get_file(upload.id)).download_as_bytearray()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except error.RetryAfter as limit:
            pause = limit.retry_after
            seconds = pause.total_seconds() if isinstance(pause, timedelta) else pause
            raise TelegramFailure(BotError.RATE_LIMITED, f"{seconds:.0f} s", seconds) from None
        except error.TelegramError as failure:
            # A proxy's error page may quote the address, with the colon escaped or not.
            cause = failure.message.replace(self._token.partition(":")[2], "…")[:200]
            raise TelegramFailure(_kind_of(failure), cause) from None


def _kind_of(failure: error.TelegramError) -> BotError:
    # The library drops the HTTP status, and Telegram uses 400 for many errors. So two cases are recognised by
    # their text.
    words = failure.message.lower()
    if isinstance(failure, error.Forbidden) or "chat not found" in words:
        return BotError.BLOCKED
    if isinstance(failure, error.BadRequest) or "entity too large" in words:
        return BotError.REFUSED
    if isinstance(failure, error.InvalidToken):
        return BotError.BAD_TOKEN
    return BotError.CONFLICT if isinstance(failure, error.Conflict) else BotError.UNREACHABLE


def _text(part: MessagePart) -> dict[str, Any]:
    styled = {"text": part.text, "entities": _entities(part)}
    return styled | {"reply_markup": _keyboard(part), "link_preview_options": _NO_PREVIEWS}


def _caption(part: MessagePart) -> dict[str, Any]:
    return {"caption": part.text, "caption_entities": _entities(part), "reply_markup": _keyboard(part)}


def _entities(part: MessagePart) -> list[telegram.MessageEntity]:
    return [telegram.MessageEntity(**entity.to_dict()) for entity in part.entities]


def _keyboard(part: MessagePart) -> telegram.InlineKeyboardMarkup | None:
    rows = [
        [telegram.InlineKeyboardButton(label, callback_data=data) for label, data in row]
        for row in part.keyboard
    ]
    return telegram.InlineKeyboardMarkup(rows) if rows else None
