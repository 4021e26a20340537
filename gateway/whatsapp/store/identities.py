"""Keeping a chat's record and rule with the chat, when its title changes or its jid becomes known."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Literal

from agent.store.database import Database
from gateway.phone.dump import emoji_of
from gateway.whatsapp.comparing import (
    comparable,
    is_fingerprint,
    is_number_of,
    jids_differ,
    may_be_titled,
    name_of,
)
from gateway.whatsapp.model import Author, Chat, ChatKind, ChatRule, PossibleTitle
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.rules import ChatRules

_MAX_READ_AGAIN = 200


class Identities:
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
        """The chats whose last stored message may show one of these times."""
        # An edited message has a new id and keeps its old place, so the newest id may not be the last.
        last_time = """(SELECT time FROM chat_messages WHERE chat_id = chats.id AND NOT unseen {}
                        ORDER BY id DESC LIMIT 1) IN (SELECT value FROM json_each(?2))"""
        rows = await self._database.all(
            f"""SELECT id FROM chats WHERE phone = ?1
                AND ({last_time.format("")} OR {last_time.format("AND place IS NULL")})""",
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
