"""Chats that were already unread when their phone was first met, and others of unknown age."""

from dataclasses import dataclass

from agent.store.database import Database
from gateway.whatsapp.books.names import name_of
from gateway.whatsapp.records import Chat, ListedChat
from gateway.whatsapp.text import comparable, fingerprint, is_fingerprint


@dataclass(frozen=True)
class OldChat:
    title: str
    preview: str
    unread: int


class Backlog:
    """A row stays backlog while its preview and count stand. Its time is left out: that turns into a date."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, phone: str, row: ListedChat) -> None:
        await self._database.run(
            "INSERT OR IGNORE INTO backlog (phone, name, preview, unread, title) VALUES (?, ?, ?, ?, ?)",
            [phone, name_of(row.title), row.preview, row.unread, row.title],
        )

    async def is_released(self, phone: str, row: ListedChat) -> bool | None:
        """None if the row is not in the backlog."""
        found = await self._database.one(
            "SELECT released FROM backlog WHERE phone = ? AND name = ? AND preview IN (?, ?) AND unread = ?",
            [phone, name_of(row.title), row.preview, fingerprint(row.preview), row.unread],
        )
        return bool(found["released"]) if found else None

    async def release(self, title: str | None) -> int:
        """Let one chat be opened, or all. Return how many that was."""
        return await self._database.run(
            "UPDATE backlog SET released = 1 WHERE NOT released AND coalesce(name = ?, 1)",
            [title and name_of(title)],
        )

    async def hide_previews(self, phone: str, title: str) -> None:
        rows = await self._database.all(
            "SELECT rowid, preview FROM backlog WHERE phone = ? AND title = ?", [phone, title]
        )
        await self._database.run_many(
            "UPDATE OR REPLACE backlog SET preview = ? WHERE rowid = ?",
            [(fingerprint(preview), rowid) for rowid, preview in rows],
        )

    async def closed(self) -> list[OldChat]:
        return await self._select("NOT released")

    async def untold(self, phone: str) -> list[OldChat]:
        return await self._select("phone = ? AND NOT told", phone)

    async def mark_told(self, phone: str) -> None:
        await self._database.run("UPDATE backlog SET told = 1 WHERE phone = ? AND NOT told", [phone])

    async def note_opening(self, phone: str, row: ListedChat, dated: bool) -> None:
        await self._database.run(
            "DELETE FROM undated_chats WHERE phone = ? AND name = ?"
            if dated
            else "INSERT OR IGNORE INTO undated_chats VALUES (?, ?)",
            [phone, name_of(row.title)],
        )

    async def is_undated(self, chat: Chat) -> bool:
        return bool(
            await self._database.one(
                "SELECT 1 FROM undated_chats WHERE phone = ? AND name = ?", [chat.phone, name_of(chat.title)]
            )
        )

    async def note_read(self, chat: Chat) -> None:
        """The chat has left the backlog. Namesakes cannot be told apart, so theirs stay as they are."""
        await self._database.run(
            """DELETE FROM backlog WHERE phone = :phone AND name = :name AND title IN (:title, :row)
               AND (SELECT count(*) FROM backlog WHERE phone = :phone AND name = :name) = 1
               AND (SELECT count(*) FROM listed_chats WHERE phone = :phone AND title = :row) < 2""",
            {
                "phone": chat.phone,
                "name": name_of(chat.title),
                "title": chat.title,
                "row": comparable(chat.title),
            },
        )

    async def _select(self, condition: str, *values: object) -> list[OldChat]:
        rows = await self._database.all(
            f"SELECT title, preview, unread FROM backlog WHERE {condition} ORDER BY rowid", values
        )
        return [
            OldChat(title, "" if is_fingerprint(preview) else preview, unread)
            for title, preview, unread in rows
        ]
