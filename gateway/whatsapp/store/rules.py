"""The owner's mode and note for each chat.

A title does not identify a chat: two chats may share one (namesakes), and a chat may be renamed. So a row,
a notification or an alert falls under the rule of every chat that it may be, and the strictest mode holds.
"""

import json
from dataclasses import replace

from agent.store.database import Database, Row
from gateway.whatsapp.comparing import (
    is_called,
    is_named_in,
    jids_differ,
    may_be_titled,
    names_within,
)
from gateway.whatsapp.model import Chat, ChatRule, Mode, strictest

_SELECT = """
SELECT chat_rules.*, coalesce(title, typed_name) AS title, phone, jid,
       (SELECT json_group_array(title) FROM possible_titles
        WHERE chat_id = chats.id AND state != 'checking') AS other_titles
FROM chat_rules LEFT JOIN chats ON chats.id = chat_id"""


class ChatRules:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def all(self) -> list[ChatRule]:
        return [rule for rule in await self._select("1") if rule.is_set]

    async def on_phone(self, phone: str) -> list[ChatRule]:
        """The rules of this phone's chats, and the rules that still wait for a chat with their name."""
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
            """INSERT INTO chat_rules (id, chat_id, typed_name, mode, note, unused_note, private)
               VALUES (:id, :chat, :name, :mode, :note, :unused, :private)
               ON CONFLICT DO UPDATE
               SET mode = :mode, note = :note, unused_note = :unused, private = :private""",
            {"id": rule.id, "chat": rule.chat_id, "name": typed_name}
            | {"mode": rule.mode, "note": rule.note, "unused": rule.unused_note, "private": rule.private},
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
                private=own.private or rule.private,
            )
        )

    async def forget(self, title: str, chat_id: int | None) -> None:
        """Delete a chat's record and note. Its mode and privacy stay on an empty record."""
        if (waiting := await self.waiting_for(title)).id:
            await self.put(replace(waiting, note="", unused_note=""))
        await self._database.run(
            "DELETE FROM chat_rules WHERE chat_id IS NULL AND mode IS NULL AND note = '' AND NOT private"
        )
        kept = await self._select("chat_id = ? AND (mode IS NOT NULL OR private)", chat_id)
        key = await self._database.one("SELECT phone, key FROM notified_chats WHERE chat_id = ?", [chat_id])
        await self._database.run("DELETE FROM chats WHERE id = ?", [chat_id])
        for rule in kept:
            await self._database.run(
                """INSERT INTO chats (id, phone, title, jid, kind, read_only)
                   VALUES (?, ?, ?, ?, 'unknown', 0)""",
                [chat_id, rule.phone, rule.title, rule.jid],
            )
            await self._database.run(
                "INSERT INTO chat_rules (chat_id, mode, unopened, presence, private) VALUES (?, ?, 1, ?, ?)",
                [chat_id, rule.mode, rule.presence, rule.private],
            )
            if key:
                # By the link, only this tells the chat from every new name.
                await self._database.run(
                    "INSERT INTO notified_chats (chat_id, phone, key) VALUES (?, ?, ?)", [chat_id, *key]
                )

    async def possible(self, phone: str, title: str, jid: str | None = None) -> list[ChatRule]:
        """The rules of all the chats that this may be."""
        return [rule for rule in await self.on_phone(phone) if rule.is_set and rule.may_cover(title, jid)]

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

    async def had_note(self, chat_id: int, message_id: int) -> bool:
        """Whether the chat has a note, or had one at any time since this message was stored."""
        query = """SELECT 1 FROM chat_rules WHERE chat_id = ?1 AND note != ''
                   UNION SELECT 1 FROM past_notes WHERE chat_id = ?1 AND last_message >= ?2"""
        return await self._database.one(query, [chat_id, message_id]) is not None

    async def is_never(self, chat: Chat) -> bool:
        return await self.mode_in(chat, Mode.AUTO) is Mode.NEVER

    async def may_be_never(self, phone: str, title: str, jid: str | None = None) -> bool:
        return any(rule.mode is Mode.NEVER for rule in await self.possible(phone, title, jid))

    async def may_be_renamed_never(self, phone: str, title: str, jid: str | None) -> bool:
        """Whether only a look at the list can show that a new title is not a `never` chat's."""
        never = [rule for rule in await self.on_phone(phone) if rule.mode is Mode.NEVER and rule.chat_id]
        # A row is noted as missing before its search has ended, and a round may break off in between.
        rows = await self._database.all("SELECT chat_id FROM possible_titles")
        in_doubt = {row["chat_id"] for row in rows}
        return any(
            (rule.presence != "missing" or rule.chat_id in in_doubt)
            and not jids_differ(jid, rule.jid or rule.likely_jid)
            for rule in never
        ) and not await self.is_known(phone, title)

    async def may_name_never(self, phone: str, title: str, text: str) -> bool:
        """A bridge may write a title in its own way, or put it in one sentence with the message."""
        never = [rule for rule in await self.on_phone(phone) if rule.mode is Mode.NEVER]
        titles = [each for rule in never for each in (rule.title, *rule.other_titles)]
        if not title:
            return any(is_named_in(text, each) for each in titles)
        is_named = any(is_called(name, each) for name in names_within(title) for each in titles)
        return is_named and not await self.is_known(phone, title)

    async def is_known(self, phone: str, title: str) -> bool:
        return any(may_be_titled(each, title) for each in await self.known_titles(phone))

    async def known_titles(self, phone: str) -> list[str]:
        """The titles of the records, and of the rows of the list."""
        rows = await self._database.all(
            """SELECT title FROM chats WHERE phone = :phone
               UNION SELECT title FROM listed_chats WHERE phone = :phone""",
            {"phone": phone},
        )
        return [row["title"] for row in rows]

    async def _is_ruled(self, phone: str, title: str, jid: str | None, rules: list[ChatRule]) -> bool:
        """Whether every chat on record that this may be has one of these rules."""
        # A title that only may be the chat's never gets a looser mode from its rule.
        rules = [rule for rule in rules if replace(rule, other_titles=()).may_cover(title, jid)]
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
        private=bool(row["private"]),
        other_titles=tuple(json.loads(row["other_titles"])),
    )
