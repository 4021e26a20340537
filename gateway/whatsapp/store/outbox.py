"""Messages on their way to a chat. Every step is written down first, so that none is taken twice."""

import json
from collections.abc import Iterable
from typing import Any

from agent.store.database import Database, Row
from agent.system.clock import HOUR, Clock
from agent.system.errors import DeskhandError
from gateway.whatsapp.model import Chat, OrderedBy, Send, SendFailure, SendState, SendStep

MAX_TEXT_LENGTH = 4096
LIFETIME_SECONDS = HOUR


def sendable(text: str) -> str:
    """The text as it would go."""
    text = text.replace("\r\n", "\n").strip()
    if not 0 < len(text) <= MAX_TEXT_LENGTH:
        raise DeskhandError(f"A WhatsApp message needs between 1 and {MAX_TEXT_LENGTH:,} characters")
    return text


class Outbox:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def queue(
        self,
        chat: Chat,
        text: str,
        *,
        key: str,
        ordered_by: OrderedBy,
        after_message: int | None,
        lifetime: float = LIFETIME_SECONDS,
    ) -> Send:
        """Queue text for a chat that has been read. A key used before returns the earlier send."""
        return await self._add(key, chat.phone, chat.id, None, text, ordered_by, after_message, lifetime)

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
        return await self._select("phone = ? AND step != 'done'", phone)

    async def retire_stale(self, phone: str) -> None:
        """Close sends that are too old or that a newer message overtook, unless they are half done."""
        await self._database.run(
            """UPDATE sends
               SET state = iif(expires_at <= :now, 'expired', 'superseded'), step = 'done', changed_at = :now
               WHERE phone = :phone AND step != 'done' AND step = 'waiting'
                 AND (expires_at <= :now OR EXISTS (
                      SELECT 1 FROM chat_messages
                      WHERE chat_id = sends.chat_id AND id > after_message AND author != 'deskhand'))""",
            {"phone": phone, "now": self._clock.now()},
        )

    async def advance(self, send: Send, step: SendStep, chat: Chat) -> bool:
        """False if the send has been finished meanwhile.

        From the moment that Send may be tapped, the outcome is unknown until the chat shows it.
        """
        state = SendState.UNKNOWN if step is SendStep.TAPPING else SendState.QUEUED
        changed = await self._database.run(
            """UPDATE sends SET step = ?, state = ?, chat_id = ?, changed_at = ?
               WHERE id = ? AND step != 'done'""",
            [step, state, chat.id, self._clock.now(), send.id],
        )
        return changed > 0

    async def finish(
        self,
        send: Send,
        state: SendState,
        *,
        obstacle: SendFailure | None = None,
        message_id: int | None = None,
    ) -> None:
        await self._database.run(
            """UPDATE sends SET step = 'done', state = ?, obstacle = ?, message_id = ?, changed_at = ?
               WHERE id = ?""",
            [state, obstacle, message_id, self._clock.now(), send.id],
        )

    async def unconfirmed(self, chat_id: int) -> list[Send]:
        """The chat's sends whose bubble has not been seen, or was last seen waiting for the network."""
        return await self._select(
            "chat_id = ? AND (state IN ('unknown', 'pending') OR step = 'typing')", chat_id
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

    async def _select(self, condition: str, *values: object) -> list[Send]:
        rows = await self._database.all(f"SELECT * FROM sends WHERE {condition} ORDER BY id", values)
        return [_send(row) for row in rows]


def _send(row: Row) -> Send:
    typed: dict[str, Any] = {
        "ordered_by": OrderedBy(row["ordered_by"]),
        "state": SendState(row["state"]),
        "step": SendStep(row["step"]),
        "obstacle": row["obstacle"] and SendFailure(row["obstacle"]),
    }
    return Send(**dict(row) | typed)
