"""Chats by name: the owner's modes and notes, and finding the chat that the owner means."""

import re
import unicodedata
from dataclasses import dataclass

from agent.store.database import Database
from gateway.whatsapp.deciding.policy import Mode
from gateway.whatsapp.text import comparable

_PHONE_NUMBER = re.compile(r"\+?[\d ()\u2011-]{7,}")


def name_of(title: str) -> str:
    """The same for a chat's row, header and notification, and for what the owner would type."""
    name = unicodedata.normalize("NFC", comparable(title)).casefold().removeprefix("~").strip()
    return re.sub(r"\D", "", name) if _PHONE_NUMBER.fullmatch(name) else name


def is_named_in(sentence: str, title: str) -> bool:
    name, words = name_of(title), unicodedata.normalize("NFC", comparable(sentence)).casefold()
    if name.isdigit():
        return any(name_of(number) == name for number in _PHONE_NUMBER.findall(words))
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", words))


@dataclass(frozen=True)
class ChatRule:
    title: str
    mode: Mode | None = None
    note: str = ""


class ChatRules:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def of(self, title: str) -> ChatRule:
        return next(iter(await self._select("name = ?", name_of(title))), ChatRule(title))

    async def all(self) -> list[ChatRule]:
        return await self._select("mode IS NOT NULL OR note != ''")

    async def put(self, rule: ChatRule) -> None:
        await self._database.run(
            "REPLACE INTO chat_rules VALUES (?, ?, ?, ?)",
            [name_of(rule.title), rule.title, rule.mode, rule.note],
        )

    async def has_namesakes(self, title: str) -> bool:
        return bool(
            await self._database.one(
                "SELECT 1 FROM chats WHERE title = ? GROUP BY phone HAVING count(*) > 1", [title]
            )
        )

    async def titles_like(self, typed: str) -> list[str]:
        """The known title that is this name or, failing that, those that have it as whole words."""
        rows = await self._database.all(
            """SELECT title FROM listed_chats UNION ALL SELECT title FROM glimpses
               UNION ALL SELECT title FROM chat_rules UNION ALL SELECT title FROM chats"""
        )
        titles = {name_of(row["title"]): str(row["title"]) for row in rows}
        wanted = name_of(typed)
        if wanted in titles:
            return [titles[wanted]]
        return [title for name, title in titles.items() if f" {wanted} " in f" {name} "]

    async def _select(self, condition: str, *values: object) -> list[ChatRule]:
        rows = await self._database.all(f"SELECT * FROM chat_rules WHERE {condition} ORDER BY name", values)
        return [ChatRule(row["title"], row["mode"] and Mode(row["mode"]), row["note"]) for row in rows]
