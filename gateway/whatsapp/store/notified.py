"""Messages that are known from a notification and have not been seen on the screen yet.

The screen may later show bubbles above such a message that no notification carried. Ids give the order of a
chat, so each notified message leaves a run of ids free before its own.
"""

import json
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass

from agent.store.database import Database, Row
from gateway.phone.notifications import tag_of
from gateway.whatsapp.comparing import comparable
from gateway.whatsapp.model import Author, Chat, ChatMessage, ChatRule, SendState
from gateway.whatsapp.store.chats import Chats, message_from
from gateway.whatsapp.store.orders import customer_key
from gateway.whatsapp.store.previews import MessagePreview, mark_of
from gateway.whatsapp.store.rules import ChatRules

FREE_IDS = 63
_IS_SEEN = "EXISTS (SELECT 1 FROM chat_messages WHERE chat_id = chats.id AND NOT unseen)"
_MARKS = {"answered_chats": ("by_person", "by_assistant"), "past_notes": ("last_message",)}
"""Tables with one row for a chat, and their columns that hold the last message of some kind."""
_DECIDING_AGAIN = (
    # The next reply to these messages needs the same key.
    "UPDATE sends SET state = 'superseded', step = 'done', key = key || ':' || id WHERE id = :send_id",
    "UPDATE chats SET decided_through = min(decided_through, :before) WHERE id = :chat_id",
    # The screen may add messages in the free ids.
    "UPDATE decisions SET first_message = :before + 1 WHERE id = :decision",
)


@dataclass(frozen=True)
class ListedEntry:
    """One entry of a notification, as it is remembered."""

    is_ours: bool
    checksum: int
    time: float | None
    position: int = 0
    """Of its message, which keeps it through an edit."""

    def is_same(self, other: "ListedEntry") -> bool:
        times_agree = None in (self.time, other.time) or self.time == other.time
        return times_agree and (self.is_ours, self.checksum) == (other.is_ours, other.checksum)


def checksum_of(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


@dataclass(frozen=True)
class NotifiedState:
    """All but the key is forgotten when the chat is read on the screen."""

    key: str
    entries: tuple[ListedEntry, ...] = ()
    is_showing: bool = False
    is_partial: bool = False
    was_withdrawn: bool = False
    needs_look: bool = False


@dataclass(frozen=True)
class UnseenMessages:
    chat: Chat
    messages: Sequence[ChatMessage]
    """From the top down."""
    key: str | None
    is_only_notified: bool
    """Nothing of this record has been seen on the screen, so bubbles cannot identify it."""


class NotifiedChats:
    def __init__(self, chats: Chats) -> None:
        self._chats = chats
        self._database: Database = chats.database

    async def chat_with_key(self, phone: str, key: str, jid: str | None) -> Chat | None:
        query = "SELECT chat_id FROM notified_chats WHERE phone = ? AND key = ?"
        if row := await self._database.one(query, [phone, key]):
            return await self._chats.chat(row["chat_id"])
        if jid:
            return await self._chats.chat_with_jid(phone, jid)
        rows = await self._database.all("SELECT id, jid FROM chats WHERE phone = ? AND jid NOT NULL", [phone])
        found = next((row["id"] for row in rows if tag_of(row["jid"]) == key), None)
        return await self._chats.chat(found) if found else None

    async def chats_relayed_as(self, mark: str) -> set[int | None]:
        """The direct chats that the link has relayed under the name of the message with this `mark_of`.

        None stands for a group, or a chat with no record.
        """
        phone = mark.split("@", 2)[2]
        rows = await self._database.all(
            """SELECT glimpses.title, sender, text, written_at, seen_at, name, chats.id FROM glimpses
               LEFT JOIN notified_chats AS known ON known.phone = glimpses.phone AND key = tag
               LEFT JOIN chats ON chats.id = chat_id AND kind = 'direct'
               WHERE glimpses.phone = ? AND tag NOT NULL""",
            [phone],
        )
        names = {row["name"] for row in rows if mark_of(phone, MessagePreview(*row[:5])) == mark}
        return {row["id"] for row in rows if row["name"] in names}

    async def state(self, chat_id: int) -> NotifiedState | None:
        row = await self._database.one("SELECT * FROM notified_chats WHERE chat_id = ?", [chat_id])
        return _state_from(row) if row else None

    async def may_have_key(self, rule: ChatRule, key: str) -> bool:
        """Whether a notification with this key may be from the rule's chat."""
        if rule.chat_id and (state := await self.state(rule.chat_id)):
            return state.key == key
        jid = rule.jid or rule.likely_jid
        # The key of an @lid chat may be the hash of its number instead.
        return not jid or jid.endswith("@lid") or tag_of(jid) == key

    async def put(self, chat: Chat, state: NotifiedState) -> None:
        entries = json.dumps([astuple(each) for each in state.entries])
        flags = [state.is_showing, state.is_partial, state.was_withdrawn, state.needs_look]
        await self._database.run(
            "REPLACE INTO notified_chats VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [chat.id, chat.phone, state.key, entries, *flags],
        )

    async def showing(self, phone: str) -> list[str]:
        """The keys of the notifications that were showing when we last heard."""
        rows = await self._database.all(
            "SELECT key FROM notified_chats WHERE phone = ? AND is_showing", [phone]
        )
        return [row["key"] for row in rows]

    async def is_being_opened(self, chat: Chat) -> bool:
        """Whether a round has begun to open some chat and not stored it. That clears a notification too."""
        query = """SELECT 1 FROM visits WHERE phone = ? AND chat_id IS NULL AND title != ''
                   AND (NOT missed OR title = ?)"""
        return await self._database.one(query, [chat.phone, comparable(chat.title)]) is not None

    async def was_opened_and_not_read(self, chat: Chat) -> bool:
        query = "SELECT 1 FROM visits WHERE phone = ? AND chat_id IS NULL AND title = ? AND NOT missed"
        return await self._database.one(query, [chat.phone, comparable(chat.title)]) is not None

    async def add_message(
        self, chat: Chat, author: Author, text: str, written_at: float | None, *, kind: str = "text"
    ) -> int:
        newest = await self._database.one("SELECT seq FROM sqlite_sequence WHERE name = 'chat_messages'")
        message_id = await self._chats.add_message(
            chat.id,
            author,
            text,
            fresh=author is not Author.DESKHAND,
            kind=kind,
            written_at=written_at,
            message_id=(newest["seq"] if newest else 0) + FREE_IDS + 1,
        )
        await self._database.run("UPDATE chat_messages SET unseen = 1 WHERE id = ?", [message_id])
        return message_id

    async def unseen(self, chat_id: int) -> list[ChatMessage]:
        rows = await self._database.all(
            "SELECT * FROM chat_messages WHERE chat_id = ? AND unseen = 1 ORDER BY coalesce(place, id)",
            [chat_id],
        )
        return [message_from(row) for row in rows]

    async def with_unseen(self, phone: str, title: str, jids: Sequence[str | None]) -> list[UnseenMessages]:
        """The chats that have unseen messages, and this title or one of these jids.

        Also those that may have been renamed before their first reading: their row and notification are gone.
        """
        rows = await self._database.all(
            f"""SELECT id, key, NOT {_IS_SEEN} FROM chats LEFT JOIN notified_chats ON chat_id = id
                WHERE id IN (SELECT chat_id FROM chat_messages WHERE unseen = 1) AND chats.phone = ?
                AND (title = ? OR jid IN (SELECT value FROM json_each(?))
                     OR key IN (SELECT value FROM json_each(?))
                     OR NOT is_showing AND NOT {_IS_SEEN} AND title NOT IN (
                         SELECT title FROM listed_chats WHERE phone = chats.phone
                         EXCEPT SELECT title FROM visits WHERE phone = chats.phone AND chat_id IS NULL))""",
            [phone, title, json.dumps(jids), json.dumps([tag_of(jid) for jid in jids if jid])],
        )
        return [
            UnseenMessages(await self._chats.chat(chat_id), await self.unseen(chat_id), key, bool(is_only))
            for chat_id, key, is_only in rows
        ]

    async def unseen_link_replies(self, chat_ids: Sequence[int]) -> list[str]:
        rows = await self._database.all(
            """SELECT sends.text FROM sends LEFT JOIN chat_messages ON chat_messages.id = message_id
               WHERE sends.chat_id IN (SELECT value FROM json_each(?)) AND route = 'link'
               AND (step = 'replying' OR state IN ('unknown', 'pending')) AND coalesce(unseen, 1) = 1""",
            [json.dumps(chat_ids)],
        )
        return [row["text"] for row in rows]

    async def is_answered(self, message: ChatMessage) -> bool:
        """Whether something that was decided after this message has gone, or may have."""
        query = """SELECT 1 FROM sends WHERE chat_id = ? AND after_message >= ?
                   AND (step = 'replying' OR state IN ('sent', 'pending', 'unknown'))"""
        return await self._database.one(query, [message.chat_id, message.id]) is not None

    async def has_overruled_send(self, chat: Chat) -> bool:
        """Whether a held reply, which the owner has let go in spite of the warning, is still waiting."""
        query = """SELECT 1 FROM cards JOIN sends ON sends.id = send_id WHERE cards.chat_id = ?
                   AND rule = 'maybe_answered' AND cards.state = 'approved' AND step = 'waiting'"""
        return await self._database.one(query, [chat.id]) is not None

    async def has_unseen_past(self, chat: Chat) -> bool:
        """Whether the chat was probably on the phone before its record, which has never been compared."""
        return bool(
            await self._database.one(
                f"""SELECT 1 FROM chats WHERE id = :id AND NOT {_IS_SEEN} AND (
                    EXISTS (SELECT 1 FROM listed_chats WHERE phone = :phone AND title = :title)
                    OR EXISTS (SELECT 1 FROM chats WHERE phone = :phone AND title = :title AND id != :id))""",
                {"id": chat.id, "phone": chat.phone, "title": chat.title},
            )
        )

    async def was_stored(self, phone: str, jid: str | None, text: str, written_at: float | None) -> bool:
        """Whether this entry of a notification has become a message."""
        found = await self._database.one(
            """SELECT 1 FROM chat_messages INDEXED BY contacts_messages_by_time
               JOIN chats ON chats.id = chat_id
               WHERE fresh AND author = 'contact' AND coalesce(written_at, seen_at) = ?
               AND phone = ? AND jid = ? AND text = ?""",
            [written_at, phone, jid, text],
        )
        return found is not None

    async def any_since(self, phone: str, moment: float) -> bool:
        query = """SELECT 1 FROM chat_messages JOIN chats ON chats.id = chat_id
                   WHERE unseen = 1 AND phone = ? AND seen_at > ?"""
        return await self._database.one(query, [phone, moment]) is not None

    async def to_look_at(self, phone: str) -> list[Chat]:
        query = "SELECT chat_id FROM notified_chats WHERE phone = ? AND needs_look"
        found = await self._chats.by_id({row["chat_id"] for row in await self._database.all(query, [phone])})
        return list(found.values())

    async def set_needs_look(self, chat_id: int, needs_look: bool) -> None:
        await self._database.run(
            "UPDATE notified_chats SET needs_look = ? WHERE chat_id = ?", [needs_look, chat_id]
        )

    # When the chat is read on the screen

    async def note_read(self, chat: Chat) -> None:
        state = await self.state(chat.id)
        if state and state != NotifiedState(state.key) and not await self.unseen(chat.id):
            await self.put(chat, NotifiedState(state.key))

    async def adopt(
        self,
        message: ChatMessage,
        *,
        time: str | None,
        quoted: str | None,
        earlier_day: bool,
        edited: bool,
        forwarded: bool,
    ) -> None:
        """Its bubble has been seen. It keeps its id, and so what was decided and told about it."""
        await self._database.run(
            """UPDATE chat_messages SET unseen = 0, time = ?, quoted = ?, earlier_day = ?, edited = ?,
               forwarded = ? WHERE id = ?""",
            [time, quoted, earlier_day, edited, forwarded, message.id],
        )

    async def mark_absent(self, message: ChatMessage) -> None:
        """The chat has no bubble for it. A contact's message then counts as deleted."""
        await self._database.run("UPDATE chat_messages SET unseen = 2 WHERE id = ?", [message.id])
        if message.author is Author.CONTACT and message.kind != "deleted":
            await self._chats.revise(message, "deleted", "")

    async def remove(self, message: ChatMessage) -> None:
        await self._database.run("DELETE FROM chat_messages WHERE id = ?", [message.id])

    async def move_up(self, message_id: int, position: int) -> None:
        """A message keeps its new id, so that it is decided on, and takes an earlier place in the chat."""
        await self._database.run("UPDATE chat_messages SET place = ? WHERE id = ?", [position, message_id])

    async def free_ids_before(self, message: ChatMessage) -> range:
        first = message.position - FREE_IDS
        [(used,)] = await self._database.all(
            """SELECT max(coalesce(place, id)) FROM chat_messages
               WHERE chat_id = ? AND id >= ? AND coalesce(place, id) < ?""",
            [message.chat_id, first, message.position],
        )
        return range(max(first, (used or 0) + 1), message.position)

    async def decide_again(self, chat: Chat, *, if_expired: bool = False) -> None:
        """Withdraw an automatic reply that has not gone, and make the messages that it answers undecided.

        With `if_expired`, only a reply that has waited too long for the phone.
        """
        condition = "state = 'expired' AND changed_at >= expires_at" if if_expired else "step = 'waiting'"
        found = await self._database.one(
            f"""SELECT decisions.id AS decision, send_id, chat_id,
                       (SELECT coalesce(max(id), 0) FROM chat_messages
                        WHERE chat_id = :chat AND id < first_message) AS before
                FROM decisions JOIN sends USING (chat_id) WHERE sends.id = send_id AND {condition}
                AND decisions.id = (SELECT max(id) FROM decisions WHERE chat_id = :chat)""",
            {"chat": chat.id},
        )
        if found:
            for change in _DECIDING_AGAIN:
                await self._database.run(change, dict(found))

    async def note_owner_above(self, chat: Chat, message: ChatMessage) -> None:
        """The owner wrote just above this notified message, and so may have answered an older card."""
        database, before = self._database, message.position - FREE_IDS - 1
        values = {"chat": chat.id, "before": before, "at": message.seen_at, "id": message.id}
        older = "chat_id = :chat AND state IN ('open', 'claimed') AND raised_at < :at AND first_message < :id"
        if not await database.run(
            f"UPDATE cards SET last_message = min(last_message, :before) WHERE {older}", values
        ):
            return
        later = "FROM decisions WHERE chat_id = :chat AND last_message > :before"
        if await database.one(f"SELECT 1 {later} AND action != 'report'", values):
            await database.run(f"UPDATE cards SET state = 'answered', changed = 1 WHERE {older}", values)
            return
        # The card may be why the later messages were only reported, so they are decided again.
        await database.run(
            f"""INSERT OR IGNORE INTO told_messages SELECT id FROM chat_messages WHERE chat_id = :chat
                AND id > :before AND id <= (SELECT max(last_message) {later} AND reported_at NOT NULL)""",
            values,
        )
        await database.run(f"DELETE {later} AND first_message > :before AND reported_at IS NULL", values)
        await database.run(
            "UPDATE chats SET decided_through = min(decided_through, :before) WHERE id = :chat", values
        )

    async def cancel_automatic(self, chat: Chat, state: str, obstacle: str | None = None) -> None:
        await self._database.run(
            """UPDATE sends SET state = ?, obstacle = ?, step = 'done'
               WHERE chat_id = ? AND step = 'waiting' AND ordered_by = 'assistant'""",
            [state, obstacle, chat.id],
        )

    async def can_merge(self, notified: UnseenMessages, chat: Chat) -> bool:
        """Not if the other record has later messages. Those may be these very ones, read on the screen."""
        query = "SELECT 1 FROM chat_messages WHERE chat_id = ? AND coalesce(place, id) > ?"
        return not await self._database.one(query, [chat.id, notified.messages[0].position])

    async def drop_copies(self, notified: UnseenMessages, chat: Chat) -> bool:
        """Delete these messages, if the chat's own record has read them all since. Return whether it has."""
        read = await self._database.all(
            "SELECT author, text FROM chat_messages WHERE chat_id = ? AND id > ?",
            [chat.id, notified.messages[0].position],
        )
        if Counter((each.author, each.text) for each in notified.messages) - Counter(map(tuple, read)):
            return False
        await self.cancel_automatic(notified.chat, SendState.SUPERSEDED)
        await self._database.run(
            "UPDATE cards SET state = 'replaced', changed = 1 WHERE chat_id = ? AND state = 'open'",
            [notified.chat.id],
        )
        for message in notified.messages:
            await self.remove(message)
        return True

    async def merge(self, old: Chat, into: Chat) -> None:
        """A record that was made from a notification has turned out to be this chat's."""
        database, ids = self._database, {"old": old.id, "new": into.id}
        rules = ChatRules(database)
        if (rule := await rules.of_chat(old)).is_set:
            await rules.give_to(into, rule)
        await database.run(
            """UPDATE cards SET state = 'replaced', changed = 1 WHERE chat_id = :new AND state = 'open'
               AND EXISTS (SELECT 1 FROM cards WHERE chat_id = :old AND state IN ('open', 'claimed'))""",
            ids,
        )
        keys = [customer_key(into.id), customer_key(old.id)]
        await database.run("UPDATE bookings SET customer = ? WHERE customer = ?", keys)
        for table, marks in _MARKS.items():
            for mark in marks:
                await database.run(
                    f"""UPDATE {table} SET {mark} = (SELECT max({mark}) FROM {table}
                        WHERE chat_id IN (:old, :new)) WHERE chat_id = :old""",
                    ids,
                )
        ids["through"] = (await self._chats.chat(old.id)).decided_through
        await self._chats.merge(old.id, into.id)
        await database.run(
            """UPDATE chats SET decided_through = max(decided_through, :through) WHERE id = :new
               AND NOT EXISTS (SELECT 1 FROM chat_messages
                               WHERE chat_id = :new AND fresh AND NOT unseen AND id > decided_through)""",
            ids,
        )


def _state_from(row: Row) -> NotifiedState:
    flags = (bool(row[name]) for name in ("is_showing", "is_partial", "was_withdrawn", "needs_look"))
    return NotifiedState(row["key"], tuple(ListedEntry(*each) for each in json.loads(row["entries"])), *flags)
