"""The owner's mode and note for each chat, and which of them a row, notification or alert may fall under."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from agent.store.database import Database, Row
from gateway.whatsapp.model import (
    Chat,
    ListedChat,
    Mode,
    comparable,
    fingerprint,
    is_called,
    is_fingerprint,
    is_named_in,
    is_number_of,
    is_spelled,
    jids_differ,
    may_be_titled,
    name_of,
    names_within,
)

_BY_STRICTNESS = (Mode.AUTO, Mode.DRAFT, Mode.WATCH, Mode.NEVER)
_SELECT = """
SELECT chat_rules.*, coalesce(title, typed_name) AS title, phone, jid,
       (SELECT json_group_array(title) FROM possible_titles
        WHERE chat_id = chats.id AND state != 'checking') AS other_titles
FROM chat_rules LEFT JOIN chats ON chats.id = chat_id"""


@dataclass(frozen=True)
class ChatRule:
    title: str
    """Its chat's title or, while it waits for a chat, the name that the owner typed."""
    mode: Mode | None = None
    note: str = ""
    chat_id: int | None = None
    unused_note: str = ""
    """It was set on a name that several chats have, and the owner has not said which is meant."""
    id: int | None = None
    phone: str | None = None
    jid: str | None = None
    likely_jid: str | None = None
    unopened: bool = False
    presence: Literal["listed", "missing"] | None = None
    other_titles: tuple[str, ...] = ()
    """Titles that the chat may have been renamed to."""

    @property
    def is_set(self) -> bool:
        return bool(self.mode or self.note or self.unused_note)

    @property
    def keeps_closed(self) -> bool:
        return self.mode is not None and not self.mode.opens_chats

    def waits_for(self, title: str, jid: str | None) -> bool:
        return self.chat_id is None and (is_spelled(self.title, title) or is_number_of(self.title, jid))

    def may_cover(self, title: str, jid: str | None) -> bool:
        """Whether a chat with this title, and this jid if one is known, may be the rule's."""
        if jid and jid in (self.jid, self.likely_jid):
            return True
        if jids_differ(jid, self.jid):
            return False
        if is_number_of(self.title, jid) or is_number_of(title, self.jid or self.likely_jid):
            return True
        if self.chat_id is None:
            return is_called(self.title, title)
        return any(may_be_titled(title, each) for each in (self.title, *self.other_titles))


def strictest(modes: Iterable[Mode]) -> Mode:
    return max(modes, key=_BY_STRICTNESS.index)


class ChatRules:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def all(self) -> list[ChatRule]:
        return [rule for rule in await self._select("1") if rule.is_set]

    async def on_phone(self, phone: str) -> list[ChatRule]:
        """Those of its chats, and those that wait for a chat on any phone."""
        return await self._select("coalesce(phone = ?, 1)", phone)

    async def of_chat(self, chat: Chat) -> ChatRule:
        blank = ChatRule(chat.title, chat_id=chat.id, phone=chat.phone, jid=chat.jid)
        return next(iter(await self._select("chat_id = ?", chat.id)), blank)

    async def waiting_for(self, typed: str) -> ChatRule:
        waiting = await self._select("chat_id IS NULL")
        return next((rule for rule in waiting if is_called(typed, rule.title)), ChatRule(typed))

    async def put(self, rule: ChatRule) -> None:
        """Store what the owner has set. What is known of the chat stays as it is."""
        typed_name = None if rule.chat_id else rule.title
        await self._database.run(
            """INSERT INTO chat_rules (id, chat_id, typed_name, mode, note, unused_note)
               VALUES (:id, :chat, :name, :mode, :note, :unused)
               ON CONFLICT DO UPDATE SET mode = :mode, note = :note, unused_note = :unused""",
            {"id": rule.id, "chat": rule.chat_id, "name": typed_name}
            | {"mode": rule.mode, "note": rule.note, "unused": rule.unused_note},
        )

    async def give_to(self, chat: Chat, rule: ChatRule) -> None:
        """Move a rule to this chat. If it has one already, the stricter mode holds."""
        own = await self.of_chat(chat)
        modes = [each for each in (own.mode, rule.mode) if each]
        await self._database.run("DELETE FROM chat_rules WHERE id = ?", [rule.id])
        await self.put(
            replace(
                own,
                mode=strictest(modes) if modes else None,
                note=own.note or rule.note,
                unused_note=own.unused_note or rule.unused_note,
            )
        )

    async def forget(self, title: str, chat_id: int | None) -> None:
        """Delete a chat's record and note. Its mode stays on an empty record, or it would be opened."""
        if (waiting := await self.waiting_for(title)).id:
            await self.put(replace(waiting, note="", unused_note=""))
        await self._database.run(
            "DELETE FROM chat_rules WHERE chat_id IS NULL AND mode IS NULL AND note = ''"
        )
        kept = await self._select("chat_id = ? AND mode IS NOT NULL", chat_id)
        await self._database.run("DELETE FROM chats WHERE id = ?", [chat_id])
        for rule in kept:
            await self._database.run(
                """INSERT INTO chats (id, phone, title, jid, kind, read_only)
                   VALUES (?, ?, ?, ?, 'unknown', 0)""",
                [chat_id, rule.phone, rule.title, rule.jid],
            )
            await self._database.run(
                "INSERT INTO chat_rules (chat_id, mode, unopened, presence) VALUES (?, ?, 1, ?)",
                [chat_id, rule.mode, rule.presence],
            )

    async def possible(self, phone: str, title: str, jid: str | None = None) -> list[ChatRule]:
        """The rules of all the chats that this may be."""
        rules = [rule for rule in await self.on_phone(phone) if rule.is_set]
        found = [rule for rule in rules if rule.may_cover(title, jid)]
        missing = [rule for rule in rules if rule.keeps_closed and rule.presence == "missing"]
        if missing and title and not jid and not await self.is_known(phone, title):
            return found + missing
        return found

    async def mode_of(self, phone: str, title: str, jid: str | None, overall: Mode) -> Mode:
        """The strictest mode among all the chats that this may be."""
        rules = await self.possible(phone, title, jid)
        modes = [rule.mode or overall for rule in rules]
        if strictest([*modes, overall]) not in modes and not await self._is_ruled(phone, title, jid, rules):
            modes.append(overall)
        return strictest(modes)

    async def mode_in(self, chat: Chat, overall: Mode) -> Mode:
        own, doubles = await self.of_chat(chat), await self.possible(chat.phone, chat.title, chat.jid)
        modes = [own.mode or overall, *(rule.mode for rule in doubles if rule.mode)]
        if strictest([*modes, overall]) not in modes and not await self._is_certain(chat):
            modes.append(overall)
        return strictest(modes)

    async def note_on(self, chat: Chat) -> str:
        note = (await self.of_chat(chat)).note
        return note if note and await self._is_certain(chat) else ""

    async def is_never(self, chat: Chat) -> bool:
        return await self.mode_in(chat, Mode.AUTO) is Mode.NEVER

    async def may_be_never(self, phone: str, title: str, jid: str | None = None) -> bool:
        return any(rule.mode is Mode.NEVER for rule in await self.possible(phone, title, jid))

    async def may_be_renamed_never(self, phone: str, title: str, jid: str | None) -> bool:
        """Whether only a look at the list can show that a new title is not a `never` chat's."""
        never = [rule for rule in await self.on_phone(phone) if rule.mode is Mode.NEVER and rule.chat_id]
        is_open = any(rule.presence != "missing" and not jids_differ(jid, rule.jid) for rule in never)
        return is_open and not await self.is_known(phone, title)

    async def may_name_never(self, phone: str, title: str, text: str) -> bool:
        """A bridge may write a title in its own way, or put it in one sentence with the message."""
        never = [rule for rule in await self.on_phone(phone) if rule.mode is Mode.NEVER]
        titles = [each for rule in never for each in (rule.title, *rule.other_titles)]
        if not title:
            return any(is_named_in(text, each) for each in titles)
        is_named = any(is_called(name, each) for name in names_within(title) for each in titles)
        return is_named and not await self.is_known(phone, title)

    async def is_known(self, phone: str, title: str) -> bool:
        """Whether a record or a row of the list has this title."""
        rows = await self._database.all(
            """SELECT title FROM chats WHERE phone = :phone
               UNION SELECT title FROM listed_chats WHERE phone = :phone""",
            {"phone": phone},
        )
        return any(may_be_titled(row["title"], title) for row in rows)

    async def _is_ruled(self, phone: str, title: str, jid: str | None, rules: list[ChatRule]) -> bool:
        """Whether every chat on record that this may be has one of these rules."""
        if not any(rule.chat_id or rule.waits_for(title, jid) for rule in rules):
            return False
        ruled = {rule.chat_id for rule in rules}
        chats = await self._database.all("SELECT id, title, jid FROM chats WHERE phone = ?", [phone])
        if by_jid := [chat for chat in chats if jid and chat["jid"] == jid]:
            return by_jid[0]["id"] in ruled
        others = (chat for chat in chats if chat["id"] not in ruled and not jids_differ(jid, chat["jid"]))
        return not any(may_be_titled(title, chat["title"]) for chat in others)

    async def _is_certain(self, chat: Chat) -> bool:
        """A jid tells a chat from its namesakes. Without one, it must have none."""
        return chat.jid is not None or not await self._database.one(
            "SELECT 1 FROM chats WHERE phone = ? AND title = ? AND id != ?", [chat.phone, chat.title, chat.id]
        )

    async def _select(self, condition: str, *values: object) -> list[ChatRule]:
        rows = await self._database.all(f"{_SELECT} WHERE {condition} ORDER BY title, chat_id", values)
        return [_rule_from(row) for row in rows]


def _rule_from(row: Row) -> ChatRule:
    plain = ("title", "note", "chat_id", "unused_note", "id", "phone", "jid", "likely_jid", "presence")
    return ChatRule(
        **{name: row[name] for name in plain},
        mode=row["mode"] and Mode(row["mode"]),
        unopened=bool(row["unopened"]),
        other_titles=tuple(json.loads(row["other_titles"])),
    )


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
