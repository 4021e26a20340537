"""The owner's mode and note for each chat, and the records that keep them with the right chat.

A title does not identify a chat: two chats may share one (namesakes), and a chat may be renamed. So a row,
a notification or an alert falls under the rule of every chat that it may be, and the strictest mode holds.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Literal

from agent.store.database import Database, Row
from gateway.phone.dump import emoji_of
from gateway.whatsapp.comparing import (
    comparable,
    is_called,
    is_fingerprint,
    is_named_in,
    is_number_of,
    jids_differ,
    may_be_titled,
    name_of,
    names_within,
)
from gateway.whatsapp.model import Author, Chat, ChatKind, ChatRule, Mode, PossibleTitle, strictest
from gateway.whatsapp.store.chats import Chats

_MAX_READ_AGAIN = 200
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


class Identities:
    """Keeps a chat's record and rule with the chat, when its title changes or its jid becomes known."""

    def __init__(self, chats: Chats) -> None:
        self._chats = chats
        self._database: Database = chats.database
        self._rules = ChatRules(chats.database)

    async def titled(self, phone: str, title: str) -> list[Chat]:
        """The records with this title, where either side may have dots for emoji."""
        if ".." not in comparable(title):
            return await self._chats.chats_titled(phone, title)
        rows = await self._database.all("SELECT id, title FROM chats WHERE phone = ?", [phone])
        found = await self._chats.by_id({row["id"] for row in rows if may_be_titled(title, row["title"])})
        return list(found.values())

    async def last_written_at(self, phone: str, times: Sequence[str]) -> list[Chat]:
        """The chats whose last stored message shows one of these times."""
        rows = await self._database.all(
            """SELECT id FROM chats WHERE phone = ?
               AND (SELECT time FROM chat_messages WHERE chat_id = chats.id AND NOT unseen
                    ORDER BY id DESC LIMIT 1) IN (SELECT value FROM json_each(?))""",
            [phone, json.dumps(times)],
        )
        return list((await self._chats.by_id({row["id"] for row in rows})).values())

    async def add_unopened(self, phone: str, title: str, jid: str | None = None) -> Chat:
        """A record for a chat that is known only from outside."""
        async with self._database.transaction():
            chat = await self._chats.add_chat(phone, title, ChatKind.UNKNOWN, jid)
            await self._database.run("INSERT INTO chat_rules (chat_id, unopened) VALUES (?, 1)", [chat.id])
        return chat

    async def record_of(self, phone: str, title: str) -> Chat:
        """The first record with this title, or a new one, so that the owner can name it by its #id."""
        return next(iter(await self.titled(phone, title)), None) or await self.add_unopened(phone, title)

    async def bind_waiting(
        self, phone: str, title: str, jid: str | None = None, chat: Chat | None = None
    ) -> None:
        """A chat has been seen. Give it the rules that wait for its name or number."""
        for rule in await self._rules.on_phone(phone):
            if rule.waits_for(title, jid):
                async with self._database.transaction():
                    chat = chat or await self._record_for(phone, title, jid, is_number_of(rule.title, jid))
                    await self._rules.give_to(chat, rule)

    async def hear(self, phone: str, title: str, jid: str) -> None:
        """Learn from a notification. Hearing the same one again changes nothing."""
        rules = await self._rules.on_phone(phone)
        if not (title and any(rule.is_set for rule in rules)):
            return
        if any(rule.waits_for(title, jid) for rule in rules):
            await self.bind_waiting(phone, title, jid)
            rules = await self._rules.on_phone(phone)
        owner = await self._chats.chat_with_jid(phone, jid)
        for rule in rules:
            if rule.chat_id is None or not rule.is_set:
                continue
            has_title = may_be_titled(title, rule.title)
            if jids_differ(jid, rule.jid):
                if any(may_be_titled(title, each) for each in rule.other_titles):
                    await self._drop_doubts(rule.chat_id, title)
            elif owner is None and rule.jid is None and is_number_of(rule.title, jid):
                owner = await self._set_jid(rule.chat_id, jid)
            elif owner is None and has_title and not (rule.jid or rule.likely_jid):
                await self._database.run("UPDATE chat_rules SET likely_jid = ? WHERE id = ?", [jid, rule.id])
            is_its_own = jid == rule.likely_jid or (owner is not None and owner.id == rule.chat_id)
            if is_its_own and not has_title and title not in rule.other_titles:
                await self.put_possible(PossibleTitle(rule.chat_id, title, "notified", matches=True))

    async def confirm_jid(self, rule: ChatRule) -> None:
        """No other row has the chat's title, so the notification with that title was its own."""
        assert rule.chat_id and rule.phone and rule.likely_jid
        if not await self._chats.chat_with_jid(rule.phone, rule.likely_jid):
            await self._set_jid(rule.chat_id, rule.likely_jid)

    async def rename(self, chat: Chat, title: str) -> Chat:
        """Messages, cards and the rule refer to the chat's id. Previews and the backlog have to be moved."""
        values = {"id": chat.id, "phone": chat.phone, "old": chat.title, "title": title}
        values |= {"old_name": name_of(chat.title), "name": name_of(title), "row": comparable(chat.title)}
        async with self._database.transaction():
            has_namesakes = len(await self.titled(chat.phone, comparable(chat.title))) > 1
            await self._database.run("UPDATE chats SET title = :title WHERE id = :id", values)
            await self._database.run("DELETE FROM possible_titles WHERE chat_id = :id", values)
            await self._database.run(
                "UPDATE chat_rules SET presence = 'listed' WHERE chat_id = :id AND presence = 'missing'",
                values,
            )
            for doubt in await self.possible_titles(chat.phone):
                # It may still be the chat that it was taken for under its old title.
                if may_be_titled(doubt.title, chat.title):
                    if not has_namesakes:
                        await self.drop_possible(doubt)
                    elif doubt.needs_owner:
                        # The question named this chat, so the owner is asked again about its namesake.
                        await self.put_possible(replace(doubt, state="held"))
                    await self.put_possible(replace(doubt, title=title))
            for table in () if has_namesakes else ("glimpses", "backlog"):
                await self._database.run(
                    f"""UPDATE OR IGNORE {table} SET name = :name, title = :title
                        WHERE phone = :phone AND title IN (:old, :row)""",
                    values,
                )
        return replace(chat, title=title)

    async def record_to_fill(
        self, phone: str, title: str, jid: str | None, *, has_rivals: bool, notified: Chat | None
    ) -> Chat | None:
        """The record for a chat that is read for the first time. None if it cannot be an unopened one."""
        unopened = [rule for rule in await self._rules.on_phone(phone) if rule.unopened]
        titled = [rule for rule in unopened if may_be_titled(title, rule.title)]
        sure = [rule for rule in unopened if jid and jid == rule.jid]
        sure = sure or [rule for rule in unopened if not rule.jid and is_number_of(rule.title, jid)]
        if not (sure or has_rivals):
            # If the unopened chat may have been renamed, another chat may have taken its title.
            sure = [
                rule
                for rule in titled
                if not (rule.other_titles or jids_differ(jid, rule.jid or rule.likely_jid))
            ]
        if len(sure) == 1:
            assert sure[0].chat_id
            await self._database.run("UPDATE chat_rules SET unopened = 0 WHERE id = ?", [sure[0].id])
            return await self._chats.chat(sure[0].chat_id)
        # The unopened record may be a namesake's. It stays, so its stricter mode holds for both.
        return (notified or await self._chats.add_chat(phone, title, ChatKind.UNKNOWN)) if titled else None

    async def absorb_unopened(self, chat: Chat, jid: str) -> None:
        """This chat has turned out to have the jid of an unopened record, so the two become one."""
        for rule in await self._rules.on_phone(chat.phone):
            if rule.unopened and rule.jid == jid and rule.chat_id and rule.chat_id != chat.id:
                await self._rules.give_to(chat, rule)
                await self._chats.merge(rule.chat_id, chat.id)

    async def settle(self, chat: Chat, rule: ChatRule) -> Chat:
        """The owner has given this chat a mode, which ends any doubt about it. Return its record."""
        doubts = [each for each in await self.possible_titles(chat.phone) if each.needs_owner]
        own = [each for each in doubts if may_be_titled(each.title, chat.title)]
        for each in await self.possible_titles(chat.phone):
            is_left_over = each.state == "notified" and not each.matches
            if (each.needs_owner or is_left_over) and may_be_titled(each.title, chat.title):
                await self.drop_possible(each)
        if rule.presence == "missing":
            await self.set_presence(rule, None)
        if own and not rule.keeps_closed:
            await self._forget_row(chat)
        if len(own) == 1 and rule.unopened:
            missing = await self._chats.chat(own[0].chat_id)
            has_sends = await self._database.one("SELECT 1 FROM sends WHERE chat_id = ?", [chat.id])
            if (await self._rules.of_chat(missing)).mode is rule.mode and not has_sends:
                # The other new titles stay held, in case the owner meant only to close this one.
                others = [each for each in doubts if each.chat_id == missing.id and each not in own]
                chat = await self._merge_renamed(missing, chat)
                for other in others:
                    await self.put_possible(replace(other, state="notified", matches=False))
        return chat

    async def answer_doubt(self, old: Chat, new: Chat, *, is_same: bool) -> bool:
        """The owner says whether `new` is `old` renamed. Return False if that is no longer in doubt."""
        async with self._database.transaction():
            doubts = [each for each in await self.possible_titles(old.phone) if each.needs_owner]
            doubts = [each for each in doubts if may_be_titled(each.title, new.title)]
            if not any(each.chat_id == old.id for each in doubts):
                return False
            for each in doubts:
                if is_same or each.chat_id == old.id:
                    await self.drop_possible(each)
            if not is_same:
                await self._forget_row(new)
                return True
            has_sends = await self._database.one("SELECT 1 FROM sends WHERE chat_id = ?", [new.id])
            if (await self._rules.of_chat(new)).unopened and not has_sends:
                await self._merge_renamed(old, new)
            else:
                # It has been read under its new title meanwhile, so only the rule moves.
                await self._rules.give_to(new, await self._rules.of_chat(old))
                await self._database.run("DELETE FROM possible_titles WHERE chat_id = ?", [old.id])
        return True

    async def _forget_row(self, chat: Chat) -> None:
        """Its title is no longer held, so the next scan has to judge its row as a new one."""
        row = [chat.phone, comparable(chat.title)]
        await self._database.run("DELETE FROM listed_chats WHERE phone = ? AND title = ?", row)
        # What it brought when an order opened it was stored without words. It is read again.
        latest = reversed(await self._chats.recent(chat.id, _MAX_READ_AGAIN))
        hidden = takewhile(
            lambda each: each.fresh and each.author is Author.CONTACT and is_fingerprint(each.text), latest
        )
        if ids := [(each.id,) for each in hidden]:
            await self._database.run_many("DELETE FROM chat_messages WHERE id = ?", ids)
            await self._database.run(
                """INSERT INTO visits (phone, title, preview, time, unread, missed)
                   VALUES (?, ?, '', '', 0, 1)""",
                row,
            )

    async def _merge_renamed(self, old: Chat, unopened: Chat) -> Chat:
        """Give the old record the new title, with its rule and all else that its own empty record has."""
        await self._rules.give_to(old, await self._rules.of_chat(unopened))
        await self._chats.merge(unopened.id, old.id)
        # It may have come from another chat that took the old title.
        await self._database.run("UPDATE chat_rules SET likely_jid = NULL WHERE chat_id = ?", [old.id])
        return await self.rename(old, unopened.title)

    async def set_presence(self, rule: ChatRule, presence: Literal["listed", "missing"] | None) -> None:
        await self._database.run(
            "UPDATE chat_rules SET presence = ? WHERE chat_id = ?", [presence, rule.chat_id]
        )

    async def possible_titles(self, phone: str) -> list[PossibleTitle]:
        rows = await self._database.all(
            """SELECT chat_id, possible_titles.title, state, matches, remind_at
               FROM possible_titles JOIN chats ON chats.id = chat_id WHERE phone = ?""",
            [phone],
        )
        return [
            PossibleTitle(chat_id, title, state, bool(matches), remind_at)
            for chat_id, title, state, matches, remind_at in rows
        ]

    async def put_possible(self, possible: PossibleTitle) -> None:
        await self._database.run(
            "REPLACE INTO possible_titles VALUES (?, ?, ?, ?, ?)",
            [possible.chat_id, possible.title, possible.state, possible.matches, possible.remind_at],
        )

    async def drop_possible(self, possible: PossibleTitle) -> None:
        await self._database.run(
            "DELETE FROM possible_titles WHERE chat_id = ? AND title = ?", [possible.chat_id, possible.title]
        )

    async def _drop_doubts(self, chat_id: int, title: str) -> None:
        chat = await self._chats.chat(chat_id)
        for each in await self.possible_titles(chat.phone):
            if each.chat_id == chat_id and each.state != "notified" and may_be_titled(title, each.title):
                await self.drop_possible(each)

    async def _record_for(self, phone: str, title: str, jid: str | None, is_proved: bool) -> Chat:
        if jid and (known := await self._chats.chat_with_jid(phone, jid)):
            return known
        titled = [chat for chat in await self.titled(phone, title) if not jids_differ(jid, chat.jid)]
        if len(titled) == 1 and not is_proved and emoji_of(titled[0].title) == emoji_of(title):
            return titled[0]
        return await self.add_unopened(phone, title, jid if is_proved else None)

    async def _set_jid(self, chat_id: int, jid: str) -> Chat:
        await self._database.run("UPDATE chats SET jid = ? WHERE id = ?", [jid, chat_id])
        await self._database.run("UPDATE chat_rules SET likely_jid = NULL WHERE chat_id = ?", [chat_id])
        return await self._chats.chat(chat_id)
