"""Messages on their way to a chat. Every step is written down first, so that none is taken twice."""

import json
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from agent.language import Sentence
from agent.store.database import Database, Row
from agent.system.clock import HOUR, Clock
from agent.system.errors import DeskhandError
from gateway.whatsapp.model import (
    NO_TERMS,
    Chat,
    OrderedBy,
    Send,
    SendFailure,
    SendRoute,
    SendState,
    SendStep,
    Terms,
    terms_from,
)

MAX_TEXT_LENGTH = 4096
LIFETIME_SECONDS = HOUR
REPOST_SECONDS = 10.0
"""How long a reply by the link has to come back in its chat's notification."""

_MAY_HAVE_GONE = "state IN ('queued', 'sent', 'pending', 'unknown')"
_IS_APPROVED_DRAFT = "EXISTS (SELECT 1 FROM cards WHERE send_id = sends.id AND NOT owners_words)"
# A dictated message does not answer what the owner had not been shown: what was read only on the way to
# sending it, or what quiet hours hold back. This is the message before the first of those, or NULL.
_BEFORE_UNSEEN = """
SELECT min(said.id) - 1 FROM chat_messages AS said
WHERE sends.ordered_by = 'owner' AND said.chat_id = sends.chat_id AND said.id < :message
  AND fresh AND author = 'contact' AND said.id NOT IN told_messages
  AND (said.seen_at > sends.queued_at OR EXISTS (
      SELECT 1 FROM decisions WHERE chat_id = said.chat_id AND said.id BETWEEN first_message AND last_message
      AND rule = 'quiet_hours' AND reported_at IS NULL))
  AND NOT EXISTS (SELECT 1 FROM glimpses JOIN chats USING (phone, title)
                  WHERE chats.id = said.chat_id AND state = 'told' AND text = said.text)"""


def sendable(text: str) -> str:
    """The text as it would go."""
    text = text.replace("\r\n", "\n").strip()
    if not 0 < len(text) <= MAX_TEXT_LENGTH:
        raise DeskhandError(
            Sentence("A WhatsApp message needs between 1 and {limit:,} characters", limit=MAX_TEXT_LENGTH)
        )
    return text


SendCheck = Callable[[Send, Terms], Awaitable[bool]]


class Outbox:
    def __init__(self, database: Database, clock: Clock, is_still_true: SendCheck | None = None) -> None:
        self._database = database
        self._clock = clock
        self.terms = SendTerms(database)
        self._is_still_true = is_still_true
        """Asked before each step towards sending, since a price or a booking can change meanwhile."""

    async def queue(
        self,
        chat: Chat,
        text: str,
        *,
        key: str,
        ordered_by: OrderedBy,
        after_message: int | None,
        lifetime: float = LIFETIME_SECONDS,
        terms: Terms = NO_TERMS,
    ) -> Send:
        """Queue text for a chat that has been read. A key used before returns the earlier send."""
        send = await self._add(key, chat.phone, chat.id, None, text, ordered_by, after_message, lifetime)
        await self.terms.put(send.id, terms)
        return send

    async def queue_for_recipient(
        self, phone: str, recipient: str, text: str, *, key: str, lifetime: float = LIFETIME_SECONDS
    ) -> Send:
        """Queue the owner's order to write to a number, or to the one chat with exactly this name."""
        if not recipient.strip():
            raise DeskhandError("A WhatsApp message needs a recipient: a name, or a number with its country")
        return await self._add(key, phone, None, recipient.strip(), text, OrderedBy.OWNER, None, lifetime)

    async def _add(
        self,
        key: str,
        phone: str,
        chat_id: int | None,
        recipient: str | None,
        text: str,
        ordered_by: OrderedBy,
        after_message: int | None,
        lifetime: float,
    ) -> Send:
        text, now = sendable(text), self._clock.now()
        await self._database.run(
            """INSERT INTO sends (key, phone, chat_id, recipient, text, ordered_by, after_message,
                                  queued_at, expires_at, changed_at)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO NOTHING""",
            [key, phone, chat_id, recipient, text, ordered_by, after_message, now, now + lifetime, now],
        )
        return (await self._select("key = ?", key))[0]

    async def get(self, send_id: int) -> Send:
        return (await self._select("id = ?", send_id))[0]

    async def get_each(self, send_ids: Iterable[int]) -> dict[int, Send]:
        sends = await self._select("id IN (SELECT value FROM json_each(?))", json.dumps(list(send_ids)))
        return {send.id: send for send in sends}

    async def unfinished(self, phone: str) -> list[Send]:
        """The sends that still need the phone, oldest first, once stale ones have been retired."""
        await self.retire_stale(phone)
        return await self._select("phone = ? AND step != 'done' AND step != 'replying'", phone)

    async def retire_stale(self, phone: str) -> None:
        """Close sends that are too old or that a newer message overtook, unless they are half done.

        A reply by the link that has not come back in time becomes unknown. This also covers a crash.
        """
        await self._database.run(
            """UPDATE sends
               SET state = CASE WHEN step = 'replying' THEN 'unknown'
                                WHEN expires_at <= :now THEN 'expired' ELSE 'superseded' END,
                   step = 'done', changed_at = :now
               WHERE phone = :phone AND step != 'done'
                 AND (step = 'replying' AND abs(:now - changed_at) >= :repost
                      OR step = 'waiting' AND (expires_at <= :now OR EXISTS (
                      SELECT 1 FROM chat_messages
                      WHERE chat_id = sends.chat_id AND id > after_message AND author != 'deskhand')))""",
            {"phone": phone, "now": self._clock.now(), "repost": REPOST_SECONDS},
        )

    async def advance(self, send: Send, step: SendStep, chat: Chat) -> bool:
        """Take a step on the screen. False if the send has been finished, or the link has it.

        From the moment that Send may be tapped, the outcome is unknown until the chat shows it.
        """
        if not await self._may_take(send, step):
            return False
        state = SendState.UNKNOWN if step is SendStep.TAPPING else SendState.QUEUED
        changed = await self._database.run(
            """UPDATE sends SET step = ?, state = ?, chat_id = ?, changed_at = ?, route = 'screen'
               WHERE id = ? AND step != 'done' AND route IS NOT 'link'""",
            [step, state, chat.id, self._clock.now(), send.id],
        )
        return changed > 0

    async def claim_for_link(self, send: Send, chat_id: int, handle: str) -> bool:
        """Call this before the packet is written. False if the send is finished, or has had a route."""
        if not await self._may_take(send, SendStep.REPLYING):
            return False
        changed = await self._database.run(
            """UPDATE sends SET step = 'replying', route = 'link', handle = ?, chat_id = ?, changed_at = ?
               WHERE id = ? AND step = 'waiting' AND route IS NULL""",
            [handle, chat_id, self._clock.now(), send.id],
        )
        return changed > 0

    async def release_unwritten(self, send: Send) -> None:
        """Queue a claimed send again. Call this only if its packet was certainly not written."""
        await self._database.run(
            """UPDATE sends SET step = 'waiting', route = NULL, handle = NULL
               WHERE id = ? AND step = 'replying'""",
            [send.id],
        )

    async def mark_unconfirmed(self, send: Send) -> None:
        """A reply by the link has not come back. Nothing changes if its bubble has been seen."""
        await self._database.run(
            """UPDATE sends SET step = 'done', state = 'unknown', changed_at = ?
               WHERE id = ? AND step = 'replying'""",
            [self._clock.now(), send.id],
        )

    async def _may_take(self, send: Send, step: SendStep) -> bool:
        if step is SendStep.WAITING or not self._is_still_true:
            return True
        terms = await self.terms.of(send.id)
        if terms == NO_TERMS or await self._is_still_true(send, terms):
            return True
        # A step back, to clean up after an attempt, must still be recorded.
        now_at = (await self.get(send.id)).step
        if now_at is not (SendStep.TYPING if step is SendStep.TAPPING else SendStep.WAITING):
            return True
        await self.finish(send, SendState.FAILED, obstacle=SendFailure.OUTDATED)
        return False

    async def finish(
        self,
        send: Send,
        state: SendState,
        *,
        obstacle: SendFailure | None = None,
        message_id: int | None = None,
    ) -> None:
        """Once the link has a send, only the sight of its message can change its state here."""
        await self._database.run(
            f"""UPDATE sends SET step = 'done', state = :state, obstacle = :obstacle, message_id = :message,
                    changed_at = :now, after_message = coalesce(after_message, ({_BEFORE_UNSEEN}))
                WHERE id = :id AND (route IS NOT 'link' OR :state IN ('sent', 'pending'))""",
            {
                "state": state,
                "obstacle": obstacle,
                "message": message_id,
                "now": self._clock.now(),
                "id": send.id,
            },
        )

    async def unconfirmed(self, chat_id: int) -> list[Send]:
        """The chat's sends whose bubble has not been seen, or was last seen waiting for the network."""
        return await self._select(
            "chat_id = ? AND (state IN ('unknown', 'pending') OR step IN ('typing', 'replying'))", chat_id
        )

    async def count_answered(self, chat_id: int) -> int:
        """How many of the chat's last bubbles it takes to show all that its waiting sends are answers to."""
        [(count,)] = await self._database.all(
            """SELECT count(*) FROM chat_messages, (
                   SELECT min(coalesce(place, id)) AS first FROM chat_messages
                   WHERE chat_id = :chat AND author = 'contact' AND id >= (
                       SELECT min(coalesce(
                           (SELECT min(first_message) FROM cards
                            WHERE send_id = sends.id OR holding_id = sends.id),
                           (SELECT min(first_message) FROM decisions WHERE send_id = sends.id),
                           after_message))
                       FROM sends WHERE chat_id = :chat AND step IN ('waiting', 'typing')))
               WHERE chat_id = :chat AND id >= first AND coalesce(place, id) >= first""",
            {"chat": chat_id},
        )
        return int(count)

    async def answers_what_was_read(self, chat_id: int) -> bool:
        """Whether its waiting sends answer a message that the screen has shown."""
        count = await self.count_answered(chat_id)
        query = "SELECT count(*) FROM chat_messages WHERE chat_id = ? AND unseen"
        [(notified,)] = await self._database.all(query, [chat_id])
        return bool(count > notified)

    async def automatic_on_phone(self, phone: str, since: float) -> int:
        return await self._count_automatic("phone = ? AND changed_at > ?", phone, since)

    async def automatic_in_chat(self, chat_id: int, since: float, key_prefix: str = "") -> int:
        condition = "chat_id = ? AND changed_at > ? AND key LIKE ?"
        return await self._count_automatic(condition, chat_id, since, f"{key_prefix}%")

    async def shows_automatic(self, chat_id: int) -> bool:
        """Whether an automatic message has been seen in the chat."""
        return bool(await self._count_automatic("chat_id = ? AND state IN ('sent', 'pending')", chat_id))

    async def may_have_gone(self, send_id: int | None) -> bool:
        """Whether an automatic message has reached its chat, or still may."""
        return bool(await self._count_automatic("id = ?", send_id))

    async def may_show_automatic(self, chat_id: int) -> bool:
        """Whether any automatic message has reached the chat, or still may."""
        return bool(await self._count_automatic("chat_id = ?", chat_id))

    async def sent_for_owner(self, chat_id: int, first_message: int) -> dict[int, bool]:
        """For each message that the owner had us send: its id, and whether it is a draft by the model."""
        rows = await self._database.all(
            f"""SELECT message_id, {_IS_APPROVED_DRAFT} FROM sends
                WHERE chat_id = ? AND ordered_by = 'owner' AND message_id >= ?""",
            [chat_id, first_message],
        )
        return {row[0]: bool(row[1]) for row in rows}

    async def answered_automatically(
        self, chat_id: int, since: float, after_message: int
    ) -> list[tuple[str, str]]:
        """The contact's words and our reply, oldest first, since the owner last had us send something."""
        rows = await self._database.all(
            f"""SELECT sends.text, (SELECT group_concat(text, char(10)) FROM chat_messages
                                    WHERE chat_id = :chat AND author = 'contact'
                                    AND id BETWEEN first_message AND last_message)
                FROM sends JOIN decisions ON send_id = sends.id
                WHERE sends.chat_id = :chat AND changed_at > :since AND {_MAY_HAVE_GONE}
                AND last_message > :after
                AND sends.id > (SELECT coalesce(max(id), 0) FROM sends
                                WHERE chat_id = :chat AND ordered_by = 'owner')
                ORDER BY sends.id""",
            {"chat": chat_id, "since": since, "after": after_message},
        )
        return [(question or "", reply) for reply, question in rows]

    async def count_by_state(self) -> dict[tuple[str, ...], float]:
        """How many sends are stored for each phone and state."""
        rows = await self._database.all("SELECT phone, state, count(*) FROM sends GROUP BY 1, 2")
        return {(phone, state): count for phone, state, count in rows}

    async def _count_automatic(self, condition: str, *values: object) -> int:
        [(count,)] = await self._database.all(
            f"SELECT count(*) FROM sends WHERE ordered_by = 'assistant' AND {_MAY_HAVE_GONE} AND {condition}",
            values,
        )
        return int(count)

    async def _select(self, condition: str, *values: object) -> list[Send]:
        rows = await self._database.all(f"SELECT * FROM sends WHERE {condition} ORDER BY id", values)
        return [_send(row) for row in rows]


def _send(row: Row) -> Send:
    typed: dict[str, Any] = {
        "ordered_by": OrderedBy(row["ordered_by"]),
        "state": SendState(row["state"]),
        "step": SendStep(row["step"]),
        "route": row["route"] and SendRoute(row["route"]),
        "obstacle": row["obstacle"] and SendFailure(row["obstacle"]),
    }
    return Send(**dict(row) | typed)


class SendTerms:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(self, send_id: int, terms: Terms) -> None:
        if stored := terms.stored():
            await self._database.run("REPLACE INTO send_terms VALUES (?, ?)", [send_id, stored])

    async def of(self, send_id: int) -> Terms:
        row = await self._database.one("SELECT terms FROM send_terms WHERE send_id = ?", [send_id])
        return terms_from(row[0] if row else None)

    async def all(self, chat_id: int | None = None) -> dict[int, Terms]:
        """By send id, oldest first."""
        rows = await self._database.all(
            """SELECT send_id, terms FROM send_terms CROSS JOIN sends ON id = send_id
               WHERE coalesce(chat_id = ?, 1) ORDER BY send_id""",
            [chat_id],
        )
        return {send_id: terms_from(terms) for send_id, terms in rows}

    async def remove(self, send_id: int) -> None:
        await self._database.run("DELETE FROM send_terms WHERE send_id = ?", [send_id])


@dataclass(frozen=True)
class OutgoingFile:
    name: str
    media_type: str
    data: bytes = field(repr=False)


class SendFiles:
    """The files that sends carry, their copies on the phones, and which phones have passed the file test."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def attach(self, send: Send, file: OutgoingFile) -> None:
        """Call it in the transaction that queues the send. The link carries only text, and never gets it."""
        if await self._database.run(
            """UPDATE sends SET file_name = ?, file_type = ?, route = 'screen'
               WHERE id = ? AND step = 'waiting' AND route IS NULL""",
            [file.name, file.media_type, send.id],
        ):
            await self._database.run("INSERT INTO send_files VALUES (?, ?)", [send.id, file.data])

    async def data(self, send: Send) -> bytes | None:
        """None once the send has ended."""
        row = await self._database.one("SELECT data FROM send_files WHERE send_id = ?", [send.id])
        return row[0] if row else None

    async def note_sent_without_words(self, send: Send) -> None:
        """The file is in the chat with no caption. What is left of the send is an ordinary message."""
        await self._database.run(
            """UPDATE sends SET file_sent = 1, step = 'waiting', state = 'queued', obstacle = NULL
               WHERE id = ?""",
            [send.id],
        )

    async def note_pushing(self, phone: str, path: str) -> None:
        await self._database.run("INSERT OR IGNORE INTO pushed_files VALUES (?, ?)", [phone, path])

    async def pushed(self, phone: str) -> list[str]:
        rows = await self._database.all("SELECT path FROM pushed_files WHERE phone = ?", [phone])
        return [row[0] for row in rows]

    async def note_deleted(self, phone: str, path: str) -> None:
        await self._database.run("DELETE FROM pushed_files WHERE phone = ? AND path = ?", [phone, path])

    async def passed_on(self, phone: str) -> str | None:
        """The device and version family on which the file test passed. None means: send no files."""
        row = await self._database.one("SELECT passed_on FROM file_tests WHERE phone = ?", [phone])
        return row[0] if row else None

    async def own_jid(self, phone: str) -> str | None:
        row = await self._database.one("SELECT own_jid FROM file_tests WHERE phone = ?", [phone])
        return row[0] if row else None

    async def record_pass(self, phone: str, own_jid: str, passed_on: str) -> None:
        await self._database.run("REPLACE INTO file_tests VALUES (?, ?, ?)", [phone, own_jid, passed_on])

    async def withdraw_pass(self, phone: str) -> None:
        await self._database.run("UPDATE file_tests SET passed_on = NULL WHERE phone = ?", [phone])
