"""What was decided about each batch of messages, and whether the owner has been told."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from agent.store.database import Database, Row
from agent.system.clock import Clock
from gateway.whatsapp.model import (
    ChatMessage,
    NoReplyReason,
)
from gateway.whatsapp.store.chats import message_from

ON_PHONE = "EXISTS (SELECT 1 FROM chats WHERE id = chat_id AND phone = ?)"

LEFT_TO_OWNER = (
    NoReplyReason.NO_MODEL,
    NoReplyReason.NO_DECISION,
    NoReplyReason.TOO_MUCH,
    NoReplyReason.ATTACHMENT,
    NoReplyReason.TOO_OLD,
    NoReplyReason.MAYBE_GREETING,
)
"""After these, the contact may expect an answer, but has had none and has no card."""


class Action(StrEnum):
    REPLY = "reply"
    CARD = "card"
    TELL = "tell"
    LEAVE = "leave"
    REPORT = "report"
    """Only passed on, because of a rule."""


@dataclass(frozen=True)
class Decision:
    chat_id: int
    first_message: int
    last_message: int
    action: Action
    rule: NoReplyReason | None = None
    remark: str = ""
    """The model's line for the owner."""
    urgent: bool = False
    send_id: int | None = None
    id: int | None = None
    decided_at: float | None = None
    reported_at: float | None = None


class Decisions:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def add(self, decision: Decision) -> None:
        fields = asdict(decision) | {"decided_at": self._clock.now()}
        await self._database.run(
            f"INSERT INTO decisions ({', '.join(fields)}) VALUES (:{', :'.join(fields)})", fields
        )

    async def remove(self, decision: Decision) -> None:
        await self._database.run("DELETE FROM decisions WHERE id = ?", [decision.id])

    async def latest(self, chat_id: int) -> Decision | None:
        return next(iter(await self._select("chat_id = ? ORDER BY id DESC LIMIT 1", chat_id)), None)

    async def before(self, decision_id: int, limit: int) -> list[Decision]:
        """Newest first."""
        return await self._select("id < ? ORDER BY id DESC LIMIT ?", decision_id, limit)

    async def unreported(self, phone: str) -> list[Decision]:
        return await self._select(f"reported_at IS NULL AND {ON_PHONE} ORDER BY id", phone)

    async def mark_reported(self, decisions: Iterable[Decision]) -> None:
        # They all get the same time, which later shows that they belong to one round.
        now = self._clock.now()
        rows = [(now, decision.id) for decision in decisions]
        await self._database.run_many("UPDATE decisions SET reported_at = ? WHERE id = ?", rows)

    async def unreported_sends(self, phone: str) -> list[int]:
        rows = await self._database.all(
            "SELECT id FROM unreported_sends CROSS JOIN sends ON id = send_id WHERE phone = ?", [phone]
        )
        return [row["id"] for row in rows]

    async def mark_sends_reported(self, send_ids: Iterable[int]) -> None:
        await self._database.run_many("DELETE FROM unreported_sends WHERE send_id = ?", zip(send_ids))

    async def written(
        self, chat_id: int, first: int, last: int, *, untold: bool = False
    ) -> list[ChatMessage]:
        """The contact's new messages between two ids. With `untold`, only those the owner has not seen."""
        return (await self.written_in_each([(chat_id, first, last)], untold=untold))[0]

    async def written_in_each(
        self, ranges: Sequence[tuple[int, int, int]], *, untold: bool = False
    ) -> list[list[ChatMessage]]:
        rows = await self._database.all(
            """SELECT DISTINCT said.* FROM json_each(?) CROSS JOIN chat_messages AS said
               ON chat_id = json_extract(value, '$[0]')
               AND said.id BETWEEN json_extract(value, '$[1]') AND json_extract(value, '$[2]')
               WHERE fresh AND author = 'contact' AND NOT (? AND said.id IN told_messages)
               ORDER BY said.id""",
            [json.dumps(ranges), untold],
        )
        by_chat = defaultdict[int, list[ChatMessage]](list)
        for message in map(message_from, rows):
            by_chat[message.chat_id].append(message)
        return [
            [message for message in by_chat[chat_id] if first <= message.id <= last]
            for chat_id, first, last in ranges
        ]

    async def mark_told(self, messages: Iterable[ChatMessage]) -> None:
        rows = [(message.id,) for message in messages]
        # One of them may have been edited or deleted meanwhile, and so have lost its id.
        query = "INSERT OR IGNORE INTO told_messages SELECT id FROM chat_messages WHERE id = ?"
        await self._database.run_many(query, rows)

    async def _select(self, condition: str, *values: object) -> list[Decision]:
        rows = await self._database.all(f"SELECT * FROM decisions WHERE {condition}", values)
        return [_decision(row) for row in rows]


def _decision(row: Row) -> Decision:
    fields: dict[str, Any] = dict(row)
    fields.update(action=Action(row["action"]), rule=row["rule"] and NoReplyReason(row["rule"]))
    return Decision(**fields)
