"""What is seen of chats without opening them: previews of messages, and the backlog of old unread rows.

A preview comes from an alert or a notification. It is relayed if its chat cannot be read, and never answered.
"""

import json
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agent.store.database import Database, Row
from agent.store.retention import retention_now
from agent.system.clock import DAY, Clock
from gateway.phone.dump import emoji_of
from gateway.phone.notifications import tag_of
from gateway.whatsapp.comparing import (
    abbreviates,
    comparable,
    fingerprint,
    is_called,
    is_fingerprint,
    is_named_in,
    may_be_titled,
    name_of,
)
from gateway.whatsapp.model import Chat, ChatMessage, ListedChat

MAX_KEPT = 2000
_ADDED_BETWEEN_TRIMS = 200
KEPT_SECONDS = 7 * DAY
MAX_TEXT_LENGTH = 4096
# One message raises several alerts, and they carry no time to tell them apart by.
SAME_MESSAGE_SECONDS = 600.0
ALERT_DELAY_SECONDS = 60.0
"""How far before or after we hear of a message its alert may come."""


@dataclass(frozen=True)
class MessagePreview:
    title: str
    """Empty if the alert named nobody."""
    sender: str | None
    """Who wrote it, in a group."""
    text: str
    written_at: float | None = None
    seen_at: float = 0
    id: int = 0
    any_phone: bool = False
    """Its alert did not say which phone it was from."""
    missed: bool = False
    """It had a notification, yet a round that did not fail found no unread chat for it."""
    state: str = "new"
    jid: str | None = None
    tag: str | None = None
    """Its notification's. The link gives this, and no jid."""

    def is_about(self, title: str) -> bool:
        """An alert that is one sentence has the chat's name somewhere among its words."""
        if self.title:
            return name_of(self.title) == name_of(title)
        return bool(title) and is_named_in(self.text, title)

    def shows_only_start_of(self, text: str) -> bool:
        """Android cuts a long message short in its notification."""
        said = comparable(self.text)
        return said != comparable(text) and abbreviates(said, text)

    def shows(self, title: str, text: str) -> bool:
        said, words = comparable(self.text), comparable(text)
        if self.title:
            return said == words and self.is_about(title)
        return said == words or (bool(words) and said.endswith(words) and self.is_about(title))


def mark_of(phone: str, preview: MessagePreview) -> str:
    """An id for a relayed message that contains neither its words nor its chat's name."""
    return f"{_checksum(preview.title, preview.text)}@{int(preview.written_at or preview.seen_at)}@{phone}"


def _checksum(title: str, text: str) -> str:
    return str(zlib.crc32(f"{name_of(title)}\n{comparable(text)}".encode()))


class Previews:
    """A preview starts as `new`, becomes `due` if no round could read it, and `told` once shown in full.

    It is deleted when its chat is read.
    """

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def add(self, phone: str, preview: MessagePreview, tag: str | None = None) -> None:
        now, name, text = self._clock.now(), name_of(preview.title[:200]), preview.text[:MAX_TEXT_LENGTH]
        if preview.written_at and await self._is_too_old(preview.written_at):
            return
        values = {"phone": phone, "name": name, "text": text, "at": preview.written_at, "now": now}
        values |= {"any_phone": preview.any_phone, "missed": preview.missed, "jid": preview.jid, "tag": tag}
        async with self._database.transaction():
            # The link gives no times, but brings each message once. So the same words again are another one.
            # A time that is still to come shows only that the phone's clock is ahead of ours.
            same = await self._database.one(
                f"""SELECT id, written_at FROM glimpses WHERE phone = :phone AND name = :name AND text = :text
                    AND iif(:at IS NULL OR written_at IS NULL,
                            min(coalesce(:at, :now), :now) < seen_at + {SAME_MESSAGE_SECONDS},
                            written_at = :at)
                    AND NOT (:at IS NULL AND written_at IS NULL AND :tag NOT NULL AND tag NOT NULL)
                    ORDER BY written_at IS NULL""",
                values,
            )
            if same is None:
                added = await self._database.insert(
                    """INSERT INTO glimpses
                       (phone, name, title, sender, text, written_at, seen_at, any_phone, missed, jid, tag)
                       VALUES (:phone, :name, :title, :sender, :text, :at, :now,
                               :any_phone, :missed, :jid, :tag)""",
                    values
                    | {"title": preview.title[:200], "sender": preview.sender and preview.sender[:200]},
                )
                if added % _ADDED_BETWEEN_TRIMS == 0:
                    await self._database.run("DELETE FROM glimpses WHERE id <= ?", [added - MAX_KEPT])
            elif preview.written_at is None or same["written_at"] is None:
                await self._database.run(
                    """UPDATE glimpses SET seen_at = :now, written_at = coalesce(written_at, :at),
                       jid = coalesce(jid, :jid), tag = coalesce(tag, :tag) WHERE id = :id""",
                    values | {"id": same["id"]},
                )
            if same and preview.missed:
                await self._database.run("UPDATE glimpses SET missed = 1 WHERE id = ?", [same["id"]])

    async def follow_rename(self, phone: str, jid: str | None, title: str, tag: str | None = None) -> None:
        """Move a chat's previews to its current title, so that its messages are not taken as new ones."""
        title = title[:200]
        if not ((jid or tag) and title):
            return
        is_renamed = "phone = ? AND (jid = ? OR tag = ?) AND title NOT IN (?, '')"
        for old in await self._select(is_renamed, phone, jid, tag or tag_of(jid or ""), title):
            # A bridge may already have repeated the message under the new title.
            await self._database.run(
                """DELETE FROM glimpses WHERE phone = ? AND name = ? AND text = ?
                   AND state != 'told' AND written_at IS NULL AND id != ?""",
                [phone, name_of(title), old.text, old.id],
            )
            # A bridge's copy of the message has no id, and goes with it.
            await self._database.run(
                """UPDATE glimpses SET name = ?, title = ? WHERE id = ?
                   OR (phone = ? AND title = ? AND text = ? AND jid IS NULL AND tag IS NULL)""",
                [name_of(title), title, old.id, phone, old.title, old.text],
            )

    async def move(self, phone: str, preview: MessagePreview, title: str) -> None:
        """Give a new title to this preview, and to the others that may be from its chat."""
        await self._database.run(
            """UPDATE glimpses SET name = ?, title = ? WHERE phone = ? AND title = ?
               AND coalesce(jid = ?, 1) AND coalesce(tag = ?, 1)""",
            [name_of(title[:200]), title[:200], phone, preview.title, preview.jid, preview.tag],
        )

    async def _is_too_old(self, written_at: float) -> bool:
        ends_at = written_at + KEPT_SECONDS
        return ends_at < self._clock.now() and ends_at < await retention_now(self._database, self._clock)

    async def last_id(self) -> int:
        row = await self._database.one("SELECT max(id) FROM glimpses")
        return row[0] or 0 if row else 0

    async def any_lately(self, phone: str) -> bool:
        since = self._clock.now() - SAME_MESSAGE_SECONDS
        return bool(await self._select("phone = ? AND seen_at > ?", phone, since))

    async def named_since(self, phone: str, moment: float) -> list[MessagePreview]:
        return await self._select("phone = ? AND name != '' AND seen_at >= ?", phone, moment)

    async def of_chat(self, title: str) -> list[MessagePreview]:
        return await self._select("name = ?", name_of(title))

    async def of_tag(self, phone: str, tag: str) -> list[MessagePreview]:
        return await self._select("phone = ? AND tag = ?", phone, tag)

    async def link_tags(self, title: str) -> set[tuple[str, str]]:
        """The phone and tag of each chat with this title that only the link has shown."""
        query = "SELECT phone, tag, title FROM glimpses WHERE name = ? AND tag NOT NULL AND jid IS NULL"
        rows = await self._database.all(query, [name_of(title)])
        return {(phone, tag) for phone, tag, shown in rows if is_called(title, shown)}

    async def of_title(self, title: str) -> list[MessagePreview]:
        """Previews are stored under a folded name, so those of a title that only looks alike are left out."""
        return [
            each
            for each in await self.of_chat(title)
            if may_be_titled(each.title, title.removeprefix("~").strip()) or each.title == title
        ]

    async def names_since(self, moment: float) -> set[tuple[str, str]]:
        """The phone and folded name of each chat that has a preview this recent."""
        rows = await self._database.all(
            "SELECT DISTINCT phone, name FROM glimpses WHERE seen_at >= ?", [moment]
        )
        return {(phone, name) for phone, name in rows}

    async def latest(self, phone: str, title: str, limit: int) -> list[MessagePreview]:
        """A chat's last ones, oldest first, without those that were told long ago."""
        last = """SELECT id FROM glimpses WHERE phone = ? AND name = ? AND (state != 'told' OR seen_at > ?)
                  ORDER BY id DESC LIMIT ?"""
        since = self._clock.now() - SAME_MESSAGE_SECONDS
        return await self._select(f"id IN ({last})", phone, name_of(title[:200]), since, limit)

    async def read_lately(self, phone: str, title: str) -> list[str]:
        """The texts that rounds have just read in chats of this name, oldest first."""
        rows = await self._read(phone, self._clock.now() - SAME_MESSAGE_SECONDS)
        return [row["text"] for row in rows if name_of(row["title"]) == name_of(title)]

    async def untold(self, phone: str) -> list[MessagePreview]:
        return await self._select("phone = ? AND state IN ('new', 'due')", phone)

    async def due(self, phone: str) -> list[MessagePreview]:
        return await self._select("phone = ? AND state = 'due'", phone)

    async def mark(self, previews: Iterable[MessagePreview], state: str) -> None:
        if rows := [(state, preview.id, state) for preview in previews]:
            await self._database.run_many("UPDATE glimpses SET state = ? WHERE id = ? AND state != ?", rows)

    async def forget(self, previews: Iterable[MessagePreview]) -> None:
        if rows := [(preview.id,) for preview in previews]:
            await self._database.run_many("DELETE FROM glimpses WHERE id = ?", rows)

    async def forget_untold(self, phone: str, title: str) -> None:
        await self._database.run(
            "DELETE FROM glimpses WHERE phone = ? AND name = ? AND name != '' AND state != 'told'",
            [phone, name_of(title)],
        )

    async def was_read(self, phone: str, preview: MessagePreview) -> bool:
        """Whether a round has stored the message, though its alert came late or the round then failed."""
        since = preview.written_at or preview.seen_at - ALERT_DELAY_SECONDS
        return any(preview.shows(row["title"], row["text"]) for row in await self._read(phone, since))

    async def chat_was_read(self, phone: str, title: str, since: float, jid: str | None = None) -> bool:
        """Words are not compared, since notifications and bubbles show photos and long texts differently."""
        rows = await self._read(phone, since)
        return any(name_of(row["title"]) == name_of(title) or (jid and row["jid"] == jid) for row in rows)

    async def is_repeat(self, phone: str, preview: MessagePreview) -> bool:
        """Whether an alert that named nobody says only what a notification has, with its chat's name."""
        if preview.title:
            return False
        since = preview.seen_at - SAME_MESSAGE_SECONDS
        return any(preview.shows(each.title, each.text) for each in await self.named_since(phone, since))

    async def chats_read_since(self, phone: str, moment: float) -> set[int]:
        return {row["chat_id"] for row in await self._read(phone, moment)}

    async def chats_marked(self, mark: str) -> set[int]:
        """The chats in which the message with this `mark_of` has been read since."""
        checksum, since, phone = mark.split("@", 2)
        rows = await self._read(phone, int(since) + 1)
        return {row["chat_id"] for row in rows if _checksum(row["title"], row["text"]) == checksum}

    async def _read(self, phone: str, since: float) -> list[Row]:
        """Contacts' new messages, from among the last 500 that were stored."""
        return await self._database.all(
            """SELECT chat_id, title, jid, text FROM chat_messages JOIN chats ON chats.id = chat_id
               WHERE chat_messages.id IN (SELECT id FROM chat_messages ORDER BY id DESC LIMIT 500)
                 AND phone = ? AND author = 'contact' AND fresh AND seen_at >= ?
               ORDER BY chat_messages.id""",
            [phone, since],
        )

    async def match(self, chat: Chat, messages: Sequence[ChatMessage]) -> list[ChatMessage]:
        """Delete the previews of messages that have now been read. Return those that the owner has seen."""
        await self.follow_rename(chat.phone, chat.jid, chat.title)
        told = await self._select(
            "phone = ? AND name = ? AND state = 'told'", chat.phone, name_of(chat.title)
        )
        told, seen = [each for each in told if emoji_of(each.title) in ("", emoji_of(chat.title))], []
        for message in messages:
            if preview := next((each for each in told if each.shows(chat.title, message.text)), None):
                told.remove(preview)
                seen.append(message)
                await self.forget([preview])
        # A preview that came after the reading is kept. So is a new alert, because it may be the only copy
        # of a message from another chat with the same name. One that was cut short is kept to tell the
        # digest that the owner has seen only a part.
        cut = [each.id for each in told if any(each.shows_only_start_of(m.text) for m in messages)]
        await self._database.run(
            """DELETE FROM glimpses WHERE phone = ? AND name = ? AND seen_at <= ?
               AND (state != 'new' OR written_at IS NOT NULL)
               AND id NOT IN (SELECT value FROM json_each(?))""",
            [chat.phone, name_of(chat.title), messages[-1].seen_at if messages else 0, json.dumps(cut)],
        )
        return seen

    async def _select(self, condition: str, *values: object) -> list[MessagePreview]:
        rows = await self._database.all(
            f"""SELECT title, sender, text, written_at, seen_at, id, any_phone, missed, state, jid, tag
                FROM glimpses WHERE {condition} ORDER BY id""",
            values,
        )
        return [MessagePreview(*row) for row in rows]


@dataclass(frozen=True)
class OldChat:
    title: str
    preview: str
    unread: int


class Backlog:
    """A row stays in the backlog until its preview or count changes. Its time turns into a date."""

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

    async def titles(self) -> list[tuple[str, str]]:
        """The phone and title of each chat that has words here or among the previews."""
        rows = await self._database.all(
            "SELECT phone, title FROM glimpses UNION SELECT phone, title FROM backlog"
        )
        return [tuple(row) for row in rows]

    async def erase_words(self, phone: str, title: str) -> None:
        """Delete a chat's previews, and keep only a fingerprint of its words in the backlog."""
        await self._database.run("DELETE FROM glimpses WHERE phone = ? AND title = ?", [phone, title])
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
