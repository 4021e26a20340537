"""The record of chats and their messages."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

from agent.store.database import Database, Row
from agent.system.clock import Clock
from gateway.phone.dump import emoji_of
from gateway.whatsapp.model import (
    Author,
    Chat,
    ChatKind,
    ChatMessage,
    ListedChat,
    comparable,
    is_number_of,
    jids_differ,
    may_be_titled,
    name_of,
    searchable,
)
from gateway.whatsapp.store.rules import ChatRule, ChatRules

MIGRATIONS = Path(__file__).with_name("migrations")

_MESSAGE_COLUMNS = [each.name for each in fields(ChatMessage)]


class Chats:
    def __init__(self, database: Database, clock: Clock) -> None:
        self.database = database
        self._clock = clock

    async def meet(self, phone: str) -> None:
        await self.database.run(
            "INSERT OR IGNORE INTO phones (name, met_at) VALUES (?, ?)", [phone, self._clock.now()]
        )

    async def met_at(self, phone: str) -> float | None:
        """When this phone first answered."""
        row = await self.database.one("SELECT met_at FROM phones WHERE name = ?", [phone])
        return row["met_at"] if row else None

    async def listed(self, phone: str) -> list[ListedChat]:
        """The rows of the chat list, as the last scan saw them."""
        rows = await self.database.all(
            "SELECT title, preview, time, unread, muted, seen_at FROM listed_chats WHERE phone = ?", [phone]
        )
        return [ListedChat(*row) for row in rows]

    async def chat(self, chat_id: int) -> Chat:
        return (await self._select("id = ?", chat_id))[0]

    async def find(self, chat_id: int) -> Chat | None:
        """None if there is no such chat, or it has been forgotten."""
        return next(iter(await self._select("id = ?", chat_id)), None)

    async def all(self) -> list[Chat]:
        return await self._select("1")

    async def by_id(self, ids: set[int]) -> dict[int, Chat]:
        found = await self._select("id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))
        return {chat.id: chat for chat in found}

    async def chats_titled(self, phone: str, title: str) -> list[Chat]:
        return await self._select("phone = ? AND title = ?", phone, title)

    async def chat_with_jid(self, phone: str, jid: str) -> Chat | None:
        return next(iter(await self._select("phone = ? AND jid = ?", phone, jid)), None)

    async def blank_chat(self, phone: str, title: str) -> Chat | None:
        """A record that holds only this title, so that any chat with the title can take it over."""
        blank = await self._select(
            """phone = ? AND title = ? AND jid IS NULL AND decided_through = 0
               AND NOT EXISTS (SELECT 1 FROM chat_messages WHERE chat_id = chats.id)
               AND NOT EXISTS (SELECT 1 FROM sends
                               WHERE chat_id = chats.id AND (step != 'done' OR state = 'unknown'))""",
            phone,
            title,
        )
        return next(iter(blank), None)

    async def undecided_chats(self, phone: str) -> list[Chat]:
        return await self._select(
            """phone = ? AND EXISTS (
               SELECT 1 FROM chat_messages WHERE fresh AND chat_id = chats.id AND id > decided_through)""",
            phone,
        )

    async def add_chat(
        self, phone: str, title: str, kind: ChatKind, jid: str | None = None, read_only: bool = False
    ) -> Chat:
        chat_id = await self.database.insert(
            "INSERT INTO chats (phone, title, jid, kind, read_only) VALUES (?, ?, ?, ?, ?)",
            [phone, title, jid, kind, read_only],
        )
        return Chat(chat_id, phone, title, jid, kind, read_only, decided_through=0)

    async def update_chat(self, chat: Chat) -> None:
        await self.database.run(
            "UPDATE chats SET title = ?, jid = ?, kind = ?, read_only = ?, uninvited = ? WHERE id = ?",
            [chat.title, chat.jid, chat.kind, chat.read_only, chat.uninvited, chat.id],
        )

    async def add_message(
        self,
        chat_id: int,
        author: Author,
        text: str,
        *,
        fresh: bool,
        kind: str = "text",
        detail: str | None = None,
        sender: str | None = None,
        quoted: str | None = None,
        time: str | None = None,
        written_at: float | None = None,
        earlier_day: bool = False,
        edited: bool = False,
        forwarded: bool = False,
    ) -> int:
        rest = [time, self._clock.now(), written_at, earlier_day, edited, forwarded]
        return await self.database.insert(
            """INSERT INTO chat_messages
               (chat_id, author, kind, text, detail, folded, sender, quoted, fresh,
                time, seen_at, written_at, earlier_day, edited, forwarded)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            [chat_id, author, kind, text, detail, searchable(text, detail), sender, quoted, fresh, *rest],
        )

    async def revise(self, old: ChatMessage, kind: str, text: str) -> None:
        """Store an edit or a deletion. The old words are not kept.

        A contact's message also gets a new id. So it is decided on again, and supersedes any send that waits.
        """
        edited = kind != "deleted"
        detail, quoted = (old.detail, old.quoted) if edited else (None, None)
        async with self.database.transaction():
            message_id = old.id
            if old.author is Author.CONTACT:
                message_id = await self._renumber(old, keeps_photo=edited)
            await self.database.run(
                """UPDATE chat_messages SET kind = ?, text = ?, detail = ?, folded = ?, quoted = ?,
                   edited = ?, forwarded = forwarded AND ? WHERE id = ?""",
                [kind, text, detail, searchable(text, detail), quoted, edited, edited, message_id],
            )

    async def _renumber(self, old: ChatMessage, *, keeps_photo: bool) -> int:
        new_id = await self.database.insert(
            """INSERT INTO chat_messages (chat_id, author, kind, text, sender, time, written_at, earlier_day,
                                          forwarded, fresh, seen_at, place)
               SELECT chat_id, author, kind, text, sender, time, written_at, earlier_day, forwarded, 1, ?, ?
               FROM chat_messages WHERE id = ?""",
            [self._clock.now(), old.position, old.id],
        )
        if keeps_photo:
            await self.database.run("UPDATE photos SET message_id = ? WHERE message_id = ?", [new_id, old.id])
        await self.database.run("DELETE FROM chat_messages WHERE id = ?", [old.id])
        return new_id

    async def add_photo(self, message_id: int, jpeg: bytes) -> None:
        await self.database.run("INSERT INTO photos VALUES (?, ?)", [message_id, jpeg])

    async def changed_since(self, chat_id: int, message_id: int) -> bool:
        """Whether the contact has edited or deleted anything since this message was stored."""
        query = "SELECT 1 FROM chat_messages WHERE chat_id = ? AND id > ? AND place IS NOT NULL"
        return await self.database.one(query, [chat_id, message_id]) is not None

    async def shown(self, chat_id: int, limit: int) -> list[ChatMessage]:
        """The chat's last messages as its screen has them, from the top down."""
        rows = await self.database.all(
            """SELECT * FROM (SELECT * FROM chat_messages WHERE chat_id = :chat AND place IS NULL
                              ORDER BY id DESC LIMIT :limit)
               UNION ALL
               SELECT * FROM (SELECT * FROM chat_messages WHERE chat_id = :chat AND place IS NOT NULL
                              ORDER BY place DESC LIMIT :limit)""",
            {"chat": chat_id, "limit": limit},
        )
        return sorted(map(message_from, rows), key=lambda message: message.position)[-limit:]

    async def last_words_since(self, moment: float) -> list[tuple[str, ChatMessage]]:
        """The title and last message of each chat that ends in a contact's news of that time or later."""
        rows = await self.database.all(
            """SELECT * FROM chat_messages AS said INDEXED BY contacts_messages_by_time
               WHERE fresh AND author = 'contact' AND coalesce(written_at, seen_at) >= ?
                 AND NOT EXISTS (SELECT 1 FROM chat_messages WHERE chat_id = said.chat_id
                                 AND id > coalesce(said.place, said.id)
                                 AND coalesce(place, id) > coalesce(said.place, said.id))""",
            [moment],
        )
        chats = await self.by_id({row["chat_id"] for row in rows})
        return [(chats[row["chat_id"]].title, message_from(row)) for row in rows]

    async def recent(self, chat_id: int, limit: int) -> list[ChatMessage]:
        """The chat's last messages, oldest first. One that was edited or deleted is as new as that change."""
        rows = await self.database.all(
            "SELECT * FROM chat_messages WHERE chat_id = ? ORDER BY id DESC LIMIT ?", [chat_id, limit]
        )
        return [message_from(row) for row in reversed(rows)]

    async def undecided(self, chat_id: int) -> list[ChatMessage]:
        rows = await self.database.all(
            """SELECT * FROM chat_messages WHERE fresh AND chat_id = :chat
               AND id > (SELECT decided_through FROM chats WHERE id = :chat) ORDER BY id""",
            {"chat": chat_id},
        )
        return [message_from(row) for row in rows]

    async def mark_decided(self, chat_id: int, through: int) -> None:
        await self.database.run(
            "UPDATE chats SET decided_through = max(decided_through, ?) WHERE id = ?", [through, chat_id]
        )

    async def _select(self, condition: str, *values: object) -> list[Chat]:
        rows = await self.database.all(f"SELECT * FROM chats WHERE {condition} ORDER BY id", values)
        return [_chat_from(row) for row in rows]


def _chat_from(row: Row) -> Chat:
    typed: dict[str, Any] = {name: bool(row[name]) for name in ("read_only", "uninvited")}
    typed["kind"] = ChatKind(row["kind"])
    return Chat(**dict(row) | typed)


def message_from(row: Row) -> ChatMessage:
    typed: dict[str, Any] = {name: bool(row[name]) for name in ("fresh", "edited", "forwarded")}
    typed["author"] = Author(row["author"])
    return ChatMessage(**{name: row[name] for name in _MESSAGE_COLUMNS} | typed)


@dataclass(frozen=True)
class Attachment:
    """A photo or a transcript that waits to be sent to the owner."""

    title: str
    message: ChatMessage
    jpeg: bytes = b""
    outcome: str = ""
    """How the transcription ended."""
    words: str = ""
    """The transcript, or the error."""


class Media:
    """Photos and transcripts. They are kept only until the owner has been sent them."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def due_photos(self, phone: str) -> list[Attachment]:
        return await self._due(phone, "photos", ("jpeg",))

    async def due_transcripts(self, phone: str) -> list[Attachment]:
        return await self._due(phone, "voice_notes", ("words", "outcome"))

    async def mark_sent(self, attachments: Sequence[Attachment]) -> None:
        if ids := [(each.message.id,) for each in attachments]:
            await self._database.run_many("DELETE FROM photos WHERE message_id = ?", ids)
            await self._database.run_many("UPDATE voice_notes SET words = NULL WHERE message_id = ?", ids)

    async def add_transcript(self, message: ChatMessage, outcome: str, words: str | None) -> bool:
        """Return False if the chat has been forgotten meanwhile."""
        query = "INSERT INTO voice_notes SELECT id, ?, ? FROM chat_messages WHERE id = ?"
        return bool(await self._database.run(query, [outcome, words, message.id]))

    async def voice_notes(self, phone: str, since: float) -> list[ChatMessage]:
        return await self._voice_notes(phone, since, "1")

    async def untranscribed(self, phone: str, since: float) -> list[ChatMessage]:
        """Contacts' new voice notes outside groups."""
        condition = """fresh AND author = 'contact' AND c.kind != 'group'
            AND NOT EXISTS (SELECT 1 FROM voice_notes WHERE message_id = m.id)"""
        return await self._voice_notes(phone, since, condition)

    async def transcribed(self, phone: str, since: float) -> list[ChatMessage]:
        condition = "(SELECT outcome FROM voice_notes WHERE message_id = m.id) IN ('heard', 'silent')"
        return await self._voice_notes(phone, since, condition)

    async def _voice_notes(self, phone: str, since: float, condition: str) -> list[ChatMessage]:
        rows = await self._database.all(
            f"""SELECT m.* FROM chat_messages m JOIN chats c ON c.id = chat_id
                WHERE m.kind = 'voice' AND phone = ? AND seen_at > ? AND {condition}
                ORDER BY seen_at, m.id""",
            [phone, since],
        )
        return [message_from(row) for row in rows]

    async def _due(self, phone: str, table: str, columns: tuple[str, ...]) -> list[Attachment]:
        """An attachment is due once its message has been in a digest or on a card."""
        rows = await self._database.all(
            f"""SELECT m.*, title, {", ".join(columns)} FROM {table}
                CROSS JOIN chat_messages m ON m.id = message_id CROSS JOIN chats c ON c.id = chat_id
                WHERE {columns[0]} IS NOT NULL AND phone = ? AND EXISTS (
                    SELECT 1 FROM decisions d WHERE d.chat_id = m.chat_id
                    AND m.id BETWEEN first_message AND last_message
                    AND (reported_at IS NOT NULL OR action = 'card'))
                ORDER BY message_id""",
            [phone],
        )
        return [
            Attachment(row["title"], message_from(row), **{name: row[name] for name in columns})
            for row in rows
        ]


State = Literal["checking", "held", "told", "notified"]


@dataclass(frozen=True)
class PossibleTitle:
    """A new title that a chat may have been renamed to."""

    chat_id: int
    title: str
    state: State
    """While `checking`, the chat's own row is being looked for. If that is gone, the title is `held`
    closed, and then the owner is `told`. A `notified` one came with the chat's jid."""
    matches: bool = False
    """Its row, its number or its likely jid is the chat's, so it is a rename if the old title is gone."""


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
        """The chats whose last stored message shows one of these times."""
        rows = await self._database.all(
            """SELECT id FROM chats WHERE phone = ?
               AND (SELECT time FROM chat_messages WHERE chat_id = chats.id ORDER BY id DESC LIMIT 1)
                   IN (SELECT value FROM json_each(?))""",
            [phone, json.dumps(times)],
        )
        return list((await self._chats.by_id({row["id"] for row in rows})).values())

    async def add_unopened(self, phone: str, title: str, jid: str | None = None) -> Chat:
        """A record for a chat that is known only from outside."""
        async with self._database.transaction():
            chat = await self._chats.add_chat(phone, title, ChatKind.UNKNOWN, jid)
            await self._database.run("INSERT INTO chat_rules (chat_id, unopened) VALUES (?, 1)", [chat.id])
        return chat

    async def bind_waiting(
        self, phone: str, title: str, jid: str | None = None, chat: Chat | None = None
    ) -> None:
        """A chat has shown itself, so the rules that wait for its name or number become its own."""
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
        """Its messages, cards and rule go by its id. What is filed under its name is moved."""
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
            for table in () if has_namesakes else ("glimpses", "backlog"):
                await self._database.run(
                    f"""UPDATE OR IGNORE {table} SET name = :name, title = :title
                        WHERE phone = :phone AND title IN (:old, :row)""",
                    values,
                )
        return replace(chat, title=title)

    async def record_to_fill(
        self, phone: str, title: str, jid: str | None, *, has_rivals: bool
    ) -> Chat | None:
        """The record for a chat that is read for the first time. None if it cannot be an unopened one."""
        unopened = [rule for rule in await self._rules.on_phone(phone) if rule.unopened]
        titled = [rule for rule in unopened if may_be_titled(title, rule.title)]
        sure = [rule for rule in unopened if jid and jid == rule.jid]
        sure = sure or [rule for rule in unopened if not rule.jid and is_number_of(rule.title, jid)]
        if not (sure or has_rivals):
            sure = [rule for rule in titled if not jids_differ(jid, rule.jid or rule.likely_jid)]
        if len(sure) == 1:
            assert sure[0].chat_id
            await self._database.run("UPDATE chat_rules SET unopened = 0 WHERE id = ?", [sure[0].id])
            return await self._chats.chat(sure[0].chat_id)
        # The unopened record may be a namesake's. It stays, so its stricter mode holds for both.
        return await self._chats.add_chat(phone, title, ChatKind.UNKNOWN) if titled else None

    async def absorb_unopened(self, chat: Chat, jid: str) -> None:
        """This chat has turned out to have the jid of an unopened record, so the two become one."""
        for rule in await self._rules.on_phone(chat.phone):
            if rule.unopened and rule.jid == jid and rule.chat_id != chat.id:
                await self._rules.give_to(chat, rule)
                await self._database.run(
                    "UPDATE sends SET chat_id = ? WHERE chat_id = ?", [chat.id, rule.chat_id]
                )
                await self._database.run("DELETE FROM chats WHERE id = ?", [rule.chat_id])

    async def settle(self, chat: Chat, rule: ChatRule) -> Chat:
        """The owner has given this chat a mode, which ends any doubt about it. Return its record."""
        doubts = [each for each in await self.possible_titles(chat.phone) if each.state in ("held", "told")]
        own = [each for each in doubts if may_be_titled(each.title, chat.title)]
        for doubt in own:
            await self._drop_doubts(doubt.chat_id, doubt.title)
        if rule.presence == "missing":
            await self.set_presence(rule, None)
        if len(own) == 1 and rule.unopened:
            missing = await self._chats.chat(own[0].chat_id)
            has_sends = await self._database.one("SELECT 1 FROM sends WHERE chat_id = ?", [chat.id])
            if (await self._rules.of_chat(missing)).mode is rule.mode and not has_sends:
                await self._rules.give_to(missing, rule)
                await self._database.run("DELETE FROM chats WHERE id = ?", [chat.id])
                # The other new titles stay held, in case the owner meant only to close this one.
                others = [each for each in doubts if each.chat_id == missing.id and each not in own]
                chat = await self.rename(missing, chat.title)
                for other in others:
                    await self.put_possible(replace(other, state="notified"))
        return chat

    async def set_presence(self, rule: ChatRule, presence: Literal["listed", "missing"] | None) -> None:
        await self._database.run(
            "UPDATE chat_rules SET presence = ? WHERE chat_id = ?", [presence, rule.chat_id]
        )

    async def possible_titles(self, phone: str) -> list[PossibleTitle]:
        rows = await self._database.all(
            """SELECT chat_id, possible_titles.title, state, matches
               FROM possible_titles JOIN chats ON chats.id = chat_id WHERE phone = ?""",
            [phone],
        )
        return [
            PossibleTitle(chat_id, title, state, bool(matches)) for chat_id, title, state, matches in rows
        ]

    async def put_possible(self, possible: PossibleTitle) -> None:
        await self._database.run(
            "REPLACE INTO possible_titles VALUES (?, ?, ?, ?)",
            [possible.chat_id, possible.title, possible.state, possible.matches],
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
