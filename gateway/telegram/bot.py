"""Every call to the Bot API. The library's types and errors, which can hold the token, stay in here."""

import logging
import mimetypes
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
from gateway.telegram.incoming import Incoming, QuotedMessage, Upload
from gateway.telegram.layout import MessagePart
from gateway.telegram.settings import TelegramSettings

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


class Bot:
    def __init__(self, settings: TelegramSettings) -> None:
        """Slow, since it loads the certificates: call it off the event loop."""
        self._token = settings.token.get_secret_value()
        self.id = int(self._token.partition(":")[0])
        self._request = HTTPXRequest(
            read_timeout=TIMEOUT_SECONDS,
            write_timeout=TIMEOUT_SECONDS,
            connect_timeout=10,
            media_write_timeout=UPLOAD_SECONDS,
        )
        self._bot = telegram.Bot(
            self._token,
            base_url=settings.base_url,
            base_file_url=settings.base_url.removesuffix("bot") + "file/bot",
            request=self._request,
            get_updates_request=self._request,
        )

    async def close(self) -> None:
        await self._request.shutdown()

    async def username(self) -> str:
        with self._translated():
            return (await self._bot.get_me()).username or ""

    async def poll(self, offset: int | None, seconds: int) -> tuple[list[Incoming], int | None]:
        """Confirm the updates before the offset.

        Return the new ones from private chats, and the next offset.
        """
        with self._translated():
            updates = await self._bot.get_updates(
                offset, timeout=seconds, allowed_updates=["message", "callback_query"]
            )
        heard = [incoming for update in updates if (incoming := _incoming(self.id, update))]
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
            raise TelegramFailure(_trouble(failure), cause) from None


def _trouble(failure: error.TelegramError) -> BotError:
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


def _incoming(bot: int, update: telegram.Update) -> Incoming | None:
    chat, user = update.effective_chat, update.effective_user
    if not chat or not user or chat.id != user.id:
        return None
    if press := update.callback_query:
        return Incoming(bot=bot, id=update.update_id, user=user.id, press=press.id, button=press.data)
    message = update.message
    if not message or not (message.text or message.effective_attachment):
        return None
    return Incoming(
        bot=bot,
        id=update.update_id,
        user=user.id,
        text=message.text or message.caption or "",
        forwarded=_is_borrowed(message),
        quote=_quote(message),
        upload=_upload(message),
        album=message.media_group_id,
    )


def _is_borrowed(message: telegram.Message) -> bool:
    return bool(message.forward_origin or message.via_bot)


def _quote(message: telegram.Message) -> QuotedMessage | None:
    excerpt = message.quote.text if message.quote else ""
    earlier = message.reply_to_message
    if not earlier:
        return QuotedMessage(message=None, text=excerpt) if excerpt else None
    rows = earlier.reply_markup.inline_keyboard if earlier.reply_markup else ()
    return QuotedMessage(
        message=earlier.id,
        text=excerpt or earlier.text or earlier.caption or "",
        own=earlier.from_user == message.from_user and not _is_borrowed(earlier),
        button=str(rows[0][0].callback_data) if rows else None,
    )


def _upload(message: telegram.Message) -> Upload | None:
    if message.photo:
        return Upload(kind="photo", id=message.photo[-1].file_id, name="photo.jpg", media_type="image/jpeg")
    if message.voice:
        return Upload(kind="voice", id=message.voice.file_id, name="voice.ogg", media_type="audio/ogg")
    if file := message.document or message.audio or message.video:
        media_type = file.mime_type or "application/octet-stream"
        name = file.file_name or f"file{mimetypes.guess_extension(media_type) or ''}"
        return Upload(kind="document", id=file.file_id, name=name, media_type=media_type)
    return None
