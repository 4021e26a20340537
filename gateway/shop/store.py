"""The tables of what is published, and of the previews that wait for the owner."""

import asyncio
import secrets
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import count

from pydantic import TypeAdapter

from agent.store.database import Database
from agent.store.words import folded
from agent.system.clock import DAY, Clock
from gateway.shop import limits
from gateway.shop.catalog import POSITIONS, searched_text
from gateway.shop.records import Content, Item, Passage, Preview
from gateway.shop.search import terms_of
from gateway.shop.wording import Refusal

PREVIEW_SECONDS = DAY


@cache
def _adapter() -> TypeAdapter[Content]:
    return TypeAdapter(Content)


def _json(content: Content) -> str:
    return _adapter().dump_json(content, exclude_defaults=True).decode()


def content_from(text: str) -> Content:
    return _adapter().validate_json(text)


def search_words(content: Content) -> list[list[str]]:
    """It is slow for a long list, so it is made in a thread before the transaction."""
    entries: tuple[Item | Passage, ...] = content.reading.items or content.passages
    return [[" ".join(terms_of(text)) for text in searched_text(each)] for each in entries]


class ShopStore:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock

    async def keep_preview(self, content: Content, file: bytes | None, upload: bytes | None) -> Preview:
        """It takes the place of an earlier preview of that name."""
        await self.drop_old_previews()
        values = [secrets.token_hex(6), folded(content.name), self._clock.now()]
        text = await asyncio.to_thread(_json, content)
        await self._database.run(
            "REPLACE INTO shop_previews VALUES (?, ?, ?, ?, ?, ?)", [*values, text, file, upload]
        )
        return Preview(str(values[0]), content, await self.revision_of(content.name) is not None)

    async def preview(self, preview_id: str) -> tuple[Preview, bytes | None, bytes | None]:
        """The preview, with the file to send to contacts, and the upload if a question is open."""
        row = await self._database.one(
            "SELECT * FROM shop_previews WHERE id = ? AND made_at > ?",
            [preview_id, self._clock.now() - PREVIEW_SECONDS],
        )
        if not row:
            raise Refusal("no_preview")
        content = await asyncio.to_thread(content_from, row["content"])
        replaces = await self.revision_of(content.name) is not None
        return Preview(preview_id, content, replaces), row["file"], row["upload"]

    async def drop_preview(self, preview_id: str) -> bool:
        return bool(await self._database.run("DELETE FROM shop_previews WHERE id = ?", [preview_id]))

    async def drop_old_previews(self) -> None:
        oldest = self._clock.now() - PREVIEW_SECONDS
        await self._database.run("DELETE FROM shop_previews WHERE made_at <= ?", [oldest], synced=False)

    async def revision_of(self, name: str) -> int | None:
        row = await self._database.one("SELECT revision FROM shop_publications WHERE key = ?", [folded(name)])
        return row[0] if row else None

    async def revisions(self) -> tuple[int, ...]:
        return tuple(
            row[0] for row in await self._database.all("SELECT revision FROM shop_publications ORDER BY key")
        )

    async def texts(self) -> dict[int, str]:
        rows = await self._database.all("SELECT revision, content FROM shop_publications ORDER BY key")
        return {row[0]: row[1] for row in rows}

    async def contents(self) -> dict[int, Content]:
        texts = await self.texts()
        return await asyncio.to_thread(lambda: {key: content_from(text) for key, text in texts.items()})

    async def put(self, content: Content, words: list[list[str]], file: bytes | None = None) -> Content:
        """Publish it in place of whatever has its name, and return it with its items' ids."""
        async with self._database.transaction():
            await self.remove(content.name)
            if len(await self.revisions()) >= limits.MAX_PUBLICATIONS:
                raise Refusal("publications")
            content = replace(content, reading=replace(content.reading, items=await self._with_ids(content)))
            now = self._clock.now()
            revision = await self._database.insert(
                "INSERT INTO shop_publications VALUES (NULL, ?, ?, ?, NULL, ?, ?)",
                [folded(content.name), bool(content.link), now, _json(content), file],
            )
            table = "shop_item_words" if content.kind == "prices" else "shop_passage_words"
            await self._database.run_many(
                f"INSERT INTO {table} (rowid, name, details) VALUES (?, ?, ?)",
                ([revision * POSITIONS + at, *each] for at, each in enumerate(words)),
            )
        return content

    async def remove(self, name: str) -> bool:
        async with self._database.transaction():
            if (revision := await self.revision_of(name)) is None:
                return False
            await self._database.run("DELETE FROM shop_publications WHERE revision = ?", [revision])
            for table in ("shop_item_words", "shop_passage_words"):
                span = [revision * POSITIONS, (revision + 1) * POSITIONS - 1]
                await self._database.run(f"DELETE FROM {table} WHERE rowid BETWEEN ? AND ?", span)
            return True

    async def _with_ids(self, content: Content) -> tuple[Item, ...]:
        """An item keeps its id if its row says the same as before, or else if its name is the same."""
        key, items = folded(content.name), content.reading.items
        known = await self._database.all(
            "SELECT * FROM shop_item_ids WHERE publication = ? ORDER BY id", [key]
        )
        before, now = Counter(row["identity"] for row in known), Counter(item.identity for item in items)
        by_identity = {
            row["identity"]: row["id"]
            for row in known
            if before[row["identity"]] == now[row["identity"]] == 1
        }
        taken = set(by_identity.values())
        by_name = {row["name"]: row["id"] for row in known if row["id"] not in taken}
        last = await self._database.all("SELECT coalesce(max(id), 0) FROM shop_item_ids")
        fresh = count(last[0][0] + 1)
        ids = [by_identity.get(i.identity) or by_name.pop(folded(i.name), None) or next(fresh) for i in items]
        await self._database.run_many(
            "REPLACE INTO shop_item_ids VALUES (?, ?, ?, ?)",
            (
                [number, key, folded(item.name), item.identity]
                for number, item in zip(ids, items, strict=True)
            ),
        )
        return tuple(replace(item, id=f"p{number}") for number, item in zip(ids, items, strict=True))
