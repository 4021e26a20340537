"""Publishing from Telegram. No model takes part, because a preview quotes columns that may stay private."""

import hashlib
import secrets
from collections.abc import Awaitable
from dataclasses import replace

from agent.language import Text, translate
from agent.system.errors import DeskhandError
from gateway.owner.notices import (
    USE_A_BUTTON,
    Bold,
    Button,
    Command,
    Notice,
    Notices,
    Press,
    Reply,
    Span,
    Topic,
)
from gateway.shop.previews import describe
from gateway.shop.records import Preview
from gateway.shop.service import Shop
from gateway.shop.wording import Refusal
from gateway.text.marks import one_line
from gateway.whatsapp.settings import SettingsFile

PUBLISH_TOPIC = "publish"
_MAX_LABEL_CHARS = 30
_LISTED = 50
_PHOTO = "photo.jpg"

UNPUBLISHED = Text("➖ No longer published: {name}")
_HELD = Text(
    "This may be a price list with private columns, so no model has seen it or your message. "
    "To let me read all of it, reply to your file with what you need. Or publish it:"
)
_USAGE = Text(
    "Send a price list, document or photo with the caption /publish, or reply /publish to one. "
    "For a published sheet: /publish LINK"
)


class Publishing:
    """A notice's topic holds its key, and each button holds the id of the very preview that it is under."""

    def __init__(self, shop: Shop, config: SettingsFile, notices: Notices) -> None:
        self._shop = shop
        self._config = config
        self._notices = notices
        notices.on_response(PUBLISH_TOPIC, self._respond)

    def commands(self) -> list[Command]:
        about = Text("Publish a price list, document or photo")
        return [
            Command("publish", about, self.link, self.file, self._hold_if_private),
            Command("published", Text("List or remove published files"), self._published),
        ]

    async def file(self, name: str, data: bytes, title: str = "") -> Notice:
        """Telegram gives every photo one name, so each gets its title or a name of its own."""
        if name == _PHOTO:
            name = f"{title.strip() or f'photo-{hashlib.sha256(data).hexdigest()[:6]}'}.jpg"
            return await self._first_notice(self._shop.prepare(_PHOTO, data, name))
        return await self._first_notice(self._shop.prepare(name, data))

    async def _hold_if_private(self, name: str, data: bytes) -> Notice | None:
        """A price list that may have columns which are not to be published gets its preview first."""
        try:
            preview = await self._shop.prepare(name, data)
        except Refusal:
            return None
        reading = preview.content.reading
        if not (reading.question or reading.skipped_sheets or any(each.private for each in reading.columns)):
            await self._shop.cancel(preview.id)
            return None
        notice = self._preview(secrets.token_hex(8), preview)
        return replace(notice, spans=(_HELD(self._config.language), "\n\n", *notice.spans))

    async def link(self, typed: str) -> Notice:
        if not typed.strip().lower().startswith(("http://", "https://")):
            raise DeskhandError(_USAGE(self._config.language))
        return await self._first_notice(self._shop.prepare_link(typed.strip()))

    async def _first_notice(self, reading: Awaitable[Preview]) -> Notice:
        try:
            return self._preview(secrets.token_hex(8), await reading)
        except Refusal as refusal:
            raise DeskhandError(refusal.said(self._config.language)) from None

    async def _published(self, _typed: str) -> Notice:
        return await self._listing(secrets.token_hex(8))

    async def _listing(self, key: str) -> Notice:
        language, published = self._config.language, await self._shop.publications()
        spans: list[Span] = []
        for each in published:
            count = f" ({each.count})" if each.kind == "prices" else ""
            spans += [
                Bold(each.name),
                count,
                " 🔗" * each.is_linked,
                f" ⚠️ {each.failure}" if each.failure else "",
            ]
            spans.append("\n")
        buttons = [
            Button(
                translate(language, "Unpublish {name}", name=one_line(each.name, 40)), f"remove {each.name}"
            )
            for each in published[:_LISTED]
        ]
        nothing: list[Span] = [translate(language, "Nothing yet."), "\n", _USAGE(language)]
        return _notice(key, spans or nothing, buttons)

    def _preview(self, key: str, preview: Preview) -> Notice:
        language = self._config.language
        spans: list[Span] = [self._described(preview)]
        buttons = [Button(translate(language, "Publish"), f"confirm {preview.id}")]
        if question := preview.question:
            labels = [choice.label for choice in question.choices]
            spans += ["\n\n", Bold(question.text)]
            if any(len(label) > _MAX_LABEL_CHARS for label in labels):
                spans += [f"\n{number}. {label}" for number, label in enumerate(labels, 1)]
                labels = [one_line(f"{n}. {label}", _MAX_LABEL_CHARS) for n, label in enumerate(labels, 1)]
            buttons = [Button(label, f"{index} {preview.id}") for index, label in enumerate(labels)]
        return _notice(key, spans, [*buttons, Button(translate(language, "Cancel"), f"cancel {preview.id}")])

    def _described(self, preview: Preview) -> str:
        return describe(preview, self._config().whatsapp.currency, self._config.language)

    async def _respond(self, response: Press | Reply) -> str | None:
        if not isinstance(response, Press):
            return USE_A_BUTTON(self._config.language)
        verb, _, subject = response.action.partition(" ")
        try:
            notice = await self._press(response.topic.id, verb, subject)
        except Refusal as refusal:
            return refusal.said(self._config.language)
        await self._notices.revise(notice.key or "", notice)
        return UNPUBLISHED(self._config.language, name=subject) if verb == "remove" else None

    async def _press(self, key: str, verb: str, subject: str) -> Notice:
        shop, language = self._shop, self._config.language
        if verb == "remove":
            await shop.unpublish(subject)
            return await self._listing(key)
        if verb.isdecimal():
            return self._preview(key, await shop.answer(subject, int(verb)))
        preview = await shop.preview(subject)
        if verb == "cancel":
            await shop.cancel(subject)
            return _notice(
                key, [preview.content.name, "\n", Bold(translate(language, "➖ Not published."))], []
            )
        done = _notice(
            key, [self._described(preview), "\n\n", Bold(translate(language, "✅ Published."))], []
        )
        # Otherwise a crash could leave the Publish button under what is already published.
        await shop.confirm(subject, lambda: self._notices.revise(done.key or "", done))
        return done


def _notice(key: str, spans: list[Span], buttons: list[Button]) -> Notice:
    rows = tuple((button,) for button in buttons)
    return Notice(tuple(filter(None, spans)), f"{PUBLISH_TOPIC}:{key}", Topic(PUBLISH_TOPIC, key), rows)
