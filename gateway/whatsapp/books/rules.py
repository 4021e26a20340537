"""The owner's mode and note for each chat, filed under its name."""

from dataclasses import dataclass

from agent.store.database import Database
from gateway.whatsapp.books.names import name_of
from gateway.whatsapp.deciding.policy import Mode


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
