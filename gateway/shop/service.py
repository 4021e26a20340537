"""What the owner publishes: the one way in for the command line, Telegram, the console and a thread's turn.

    preview = await shop.prepare("menu.csv", data)      # or prepare_link(address)
    while preview.question:
        preview = await shop.answer(preview.id, index)  # of question.choices
    await shop.confirm(preview.id)                      # once the owner has seen describe(preview)

    catalog = await shop.catalog()
    catalog.whole.text, (await catalog.pick(messages)).text
    catalog.bill([{"id": "p3", "quantity": 2}]).written("es")

What cannot be done raises Refusal, whose `said(language)` is for the owner.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Protocol

from agent.config.features import WebSettings
from agent.config.settings import User
from agent.store.database import Database
from agent.store.words import folded
from agent.system.clock import Clock
from agent.system.text import brief
from gateway.shop import files
from gateway.shop.amounts import amount_in, currencies_of
from gateway.shop.catalog import Catalog
from gateway.shop.customers import Customers
from gateway.shop.reading import read_prices
from gateway.shop.records import (
    DOUBTS,
    MIGRATIONS,
    Content,
    Item,
    Passage,
    Preview,
    Publication,
    PublishedFile,
)
from gateway.shop.store import ShopStore, content_from, search_words
from gateway.shop.wording import Refusal, say

log = logging.getLogger(__name__)

REFRESH_SECONDS = 15 * 60

Tell = Callable[[str], Awaitable[object]]


class _Money(Protocol):
    @property
    def currency(self) -> str: ...


class ShopSettings(Protocol):
    @property
    def user(self) -> User: ...

    @property
    def web(self) -> WebSettings: ...

    @property
    def whatsapp(self) -> _Money: ...


class Shop:
    def __init__(self, database: Database, clock: Clock, settings: Callable[[], ShopSettings]) -> None:
        self.customers = Customers(database, clock)
        self._database, self._clock, self._settings = database, clock, settings
        self._store = ShopStore(database, clock)
        self._catalog: tuple[object, Catalog] | None = None
        self._loading = asyncio.Lock()
        self._reading = asyncio.Lock()  # Read one file at a time, to limit the memory used.

    async def migrate(self) -> None:
        await self._database.migrate("shop", MIGRATIONS)

    async def prepare(self, filename: str, data: bytes, name: str = "") -> Preview:
        """Read a file, and publish nothing yet. `name` defaults to the file's."""
        form = await asyncio.to_thread(files.format_of, filename, data)
        return await self._prepare(Content(_name(name or Path(filename).name), "prices"), form, data)

    async def prepare_link(self, link: str, name: str = "") -> Preview:
        """Only for an address that the owner typed, since it may be on their own network."""
        from gateway.shop.links import fetch, name_for

        data = await fetch(link, self._settings().web, self._clock)
        content = Content(_name(name or name_for(link)), "prices", link=link)
        return await self._prepare(content, _table_format(data), data)

    async def preview(self, preview_id: str) -> Preview:
        return (await self._store.preview(preview_id))[0]

    async def answer(self, preview_id: str, choice: int) -> Preview:
        preview, _, upload = await self._store.preview(preview_id)
        question = preview.question
        if not question or upload is None or not 0 <= choice < len(question.choices):
            raise Refusal("no_choice")
        answers = {**preview.content.answers, question.key: question.choices[choice].value}
        return await self._prepare(replace(preview.content, answers=answers), _table_format(upload), upload)

    async def confirm(self, preview_id: str, tell: Callable[[], Awaitable[object]] | None = None) -> Content:
        """Publish exactly that preview, once. `tell` runs in the same transaction."""
        preview, file, _ = await self._store.preview(preview_id)
        if preview.question:
            raise Refusal("unanswered", question=preview.question.text)
        words = await asyncio.to_thread(search_words, preview.content)
        async with self._database.transaction():
            if not await self._store.drop_preview(preview_id):
                raise Refusal("no_preview")
            content = await self._store.put(preview.content, words, file)
            if tell:
                await tell()
        return content

    async def cancel(self, preview_id: str) -> None:
        await self._store.drop_preview(preview_id)

    async def unpublish(self, name: str) -> None:
        if not await self._store.remove(_name(name)):
            raise Refusal("unknown", name=_name(name))

    async def set_price(self, item_id: str, text: str) -> Item:
        """The new price applies until the list is published again."""
        amount, currency = amount_in(files.tidy(text)), (await self.catalog()).currency
        is_foreign = (
            amount and amount.mark and currency and not currencies_of(amount.mark) & currencies_of(currency)
        )
        if not amount or amount.doubt or is_foreign or amount.value != round(amount.value, 4):
            raise Refusal("bad_price", text=brief(text, 40))
        for revision, content in (await self._store.contents()).items():
            if old := next((item for item in content.reading.items if item.id == item_id), None):
                if content.link:
                    raise Refusal("linked")
                new = replace(old, price=amount.value, mark=amount.mark or old.mark, sale=None, reason=None)
                items = tuple(new if item is old else item for item in content.reading.items)
                if await self._update(
                    revision, replace(content, reading=replace(content.reading, items=items))
                ):
                    return new
                return await self.set_price(item_id, text)
        raise Refusal("unknown", name=brief(item_id, 40))

    async def publications(self) -> list[Publication]:
        rows = await self._database.all(
            "SELECT content, read_at, failure FROM shop_publications ORDER BY key"
        )
        contents = await asyncio.to_thread(lambda: [content_from(row[0]) for row in rows])
        return [
            Publication(c.name, c.kind, len(c.reading.items or c.passages), bool(c.link), row[1], row[2])
            for c, row in zip(contents, rows, strict=True)
        ]

    async def handout(self, name: str) -> PublishedFile | None:
        query = "SELECT content, file FROM shop_publications WHERE key = ? AND file IS NOT NULL"
        if not (row := await self._database.one(query, [folded(_name(name))])):
            return None
        content = content_from(row[0])
        return PublishedFile(content.name, content.media_type, row[1])

    async def catalog(self) -> Catalog:
        """One small query unless something has changed, in this process or another."""
        settings = self._settings()
        currency = settings.whatsapp.currency
        today = datetime.fromtimestamp(self._clock.now(), settings.user.zone).date()
        revisions = await self._store.revisions()
        if self._catalog and self._catalog[0] == (revisions, currency, today):
            return self._catalog[1]
        texts = await self._store.texts()

        def build() -> Catalog:
            contents = {revision: content_from(text) for revision, text in texts.items()}
            return Catalog(self._database, contents, currency, today)

        # Nothing waits for the database under this lock, because a caller may be in a transaction.
        async with self._loading:
            key = tuple(texts), currency, today
            if not self._catalog or self._catalog[0] != key:
                self._catalog = key, await asyncio.to_thread(build) if texts else build()
            return self._catalog[1]

    async def keep_fresh(self, tell: Tell) -> None:
        """Runs until it is cancelled."""
        while True:
            try:
                await self.refresh(tell)
            except Exception:
                log.exception("The published links could not be refreshed")
            await self._clock.sleep(REFRESH_SECONDS)

    async def refresh(self, tell: Tell) -> None:
        """Read every link again. `tell` gets one line, in a transaction, when a link starts to fail."""
        await self._store.drop_old_previews()
        query = "SELECT revision, content, failure FROM shop_publications WHERE is_linked"
        for revision, text, failure in await self._database.all(query):
            old = await asyncio.to_thread(content_from, text)
            now, language = self._clock.now(), self._settings().user.language
            try:
                new = await self._read_again(old)
            except Refusal as refusal:
                cause = refusal.said(language)
                change = "UPDATE shop_publications SET failure = ? WHERE revision = ?"
                async with self._database.transaction():
                    if await self._database.run(change, [cause, revision]) and failure is None:
                        await tell(say("refresh_failed", language, name=old.name, cause=cause))
                continue
            if new.reading.items == tuple(replace(item, id="") for item in old.reading.items):
                change = "UPDATE shop_publications SET failure = NULL, read_at = ? WHERE revision = ?"
                await self._database.run(change, [now, revision], synced=False)
            else:
                await self._update(revision, new)

    async def _read_again(self, old: Content) -> Content:
        from gateway.shop.links import fetch

        data = await fetch(old.link, self._settings().web, self._clock)
        new = await self._read(old, _table_format(data), data)
        if question := new.reading.question:
            # The question itself may quote a private column, and this line may be kept in a conversation.
            raise Refusal("headers_changed" if question.safe_choice is None else "new_question")
        if new.reading.layouts != old.reading.layouts:
            raise Refusal("headers_changed")
        doubted = {item.name for item in old.reading.items if item.reason in DOUBTS}
        for item in new.reading.items:
            if item.reason in DOUBTS and item.name not in doubted:
                raise Refusal("new_doubt", name=item.name)
        return new

    async def _update(self, revision: int, content: Content) -> bool:
        """Update the publication, unless it was replaced or unpublished meanwhile."""
        words = await asyncio.to_thread(search_words, content)
        async with self._database.transaction():
            if is_current := await self._store.revision_of(content.name) == revision:
                await self._store.put(content, words)
        return is_current

    async def _prepare(self, content: Content, form: files.Format, data: bytes) -> Preview:
        content = await self._read(content, form, data)
        file, upload = data if content.media_type else None, data if content.reading.question else None
        return await self._store.keep_preview(content, file, upload)

    async def _read(self, content: Content, form: files.Format, data: bytes) -> Content:
        async with self._reading:
            return await asyncio.to_thread(_read, content, form, data, self._settings())


def _name(text: str) -> str:
    return brief(files.tidy(text), 80) or "file"


def _table_format(data: bytes) -> files.Format:
    if (form := files.format_of("", data)) not in ("csv", "xlsx"):
        raise Refusal("not_table")
    return form


def _read(content: Content, form: files.Format, data: bytes, settings: ShopSettings) -> Content:
    if form in ("csv", "xlsx"):
        sheets, currency = files.sheets_of(form, data), settings.whatsapp.currency
        return replace(
            content, reading=read_prices(sheets, content.answers, currency, settings.user.language)
        )
    if form == "photo":
        import filetype

        files.check_photo(data)
        return replace(content, kind="photo", media_type=filetype.guess_mime(data))
    passages = tuple(
        Passage(content.name, number if form == "pdf" else None, text)
        for number, page in enumerate(files.pages_of(form, data), 1)
        for text in files.passages_of(page)
    )
    return replace(
        content, kind="document", passages=passages, media_type="application/pdf" * (form == "pdf")
    )
