"""Stored conversations, and the part of each that the model is still shown."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated

from pydantic import Field, TypeAdapter

from agent.clock import Clock
from agent.messages import AssistantMessage, Message
from agent.store.database import Database, Row
from agent.transcript import Transcript, starts_turn
from agent.turn import Exposure

OUTSIDE_TEXT_IDLE_SECONDS = 3600
MAX_CONTEXT_CHARS = 200_000
_TITLE_CHARS = 80


@dataclass(frozen=True)
class Conversation:
    id: str
    channel: str
    project: int
    agent: str | None
    title: str
    created_at: float
    updated_at: float


@dataclass(frozen=True)
class StoredMessage:
    id: int
    at: float
    message: Message


@dataclass(frozen=True)
class Exchange:
    """What was last said in a conversation."""

    channel: str
    asked: str
    answered: str


@cache
def _codec() -> TypeAdapter[Message]:
    return TypeAdapter(Annotated[Message, Field(discriminator="role")])


class Conversations:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def find(self, conversation: str) -> Conversation | None:
        row = await self._database.one("SELECT * FROM conversations WHERE id = ?", [conversation])
        return Conversation(**row) if row else None

    async def latest(self, limit: int = 50, before: float = float("inf")) -> list[Conversation]:
        rows = await self._database.all(
            "SELECT * FROM conversations WHERE updated_at < ? ORDER BY updated_at DESC LIMIT ?",
            [before, limit],
        )
        return [Conversation(**row) for row in rows]

    async def messages(self, conversation: str) -> list[StoredMessage]:
        rows = await self._database.all(
            "SELECT id, at, body FROM messages WHERE conversation = ? ORDER BY id", [conversation]
        )
        return [StoredMessage(row["id"], row["at"], _codec().validate_json(row["body"])) for row in rows]

    async def delete(self, conversation: str) -> bool:
        return bool(await self._database.run("DELETE FROM conversations WHERE id = ?", [conversation]))

    def draft(
        self, conversation: str, channel: str, project: int, agent: str | None, text: str
    ) -> Conversation:
        """A new conversation. It is stored with its first message."""
        now = self._clock.now()
        return Conversation(
            conversation, channel, project, agent, " ".join(text[:_TITLE_CHARS].split()), now, now
        )

    async def begin_turn(
        self, conversation: Conversation, opening: Sequence[Message], exposure: Exposure
    ) -> Transcript:
        """Store a turn's first messages. The transcript returned stores the rest as they are added."""
        async with self._database.transaction():
            is_new = await self._database.run(
                "INSERT OR IGNORE INTO conversations"
                " VALUES (:id, :channel, :project, :agent, :title, :created_at, :updated_at)",
                vars(conversation),
            )
            rows = [] if is_new else await self._context(conversation)
            exposure.outside_text |= any(row["outside"] for row in rows)
            turn = max((row["turn"] for row in rows), default=0) + 1
            history = [_codec().validate_json(row["body"]) for row in rows]
            if missing := Transcript(history).missing_results():
                await self._add(conversation.id, turn - 1, missing, exposure)

            async def record(messages: Sequence[Message]) -> None:
                await self._add(conversation.id, turn, messages, exposure)

            transcript = Transcript([*history, *missing], record)
            await transcript.append(*opening)
        return transcript

    async def recent_exchanges(self, channels: Collection[str], within: float, limit: int) -> list[Exchange]:
        """The last words in the assistant's conversations on these channels. Never outside text."""
        last = (
            "(SELECT text FROM messages WHERE conversation = c.id AND in_context = 1 AND role = '{}'"
            " AND text != '' AND NOT outside ORDER BY id DESC LIMIT 1)"
        )
        rows = await self._database.all(
            f"SELECT channel, {last.format('user')} AS asked, {last.format('assistant')} AS answered FROM"
            f" (SELECT * FROM conversations WHERE channel IN ({','.join('?' * len(channels))})"
            " AND updated_at > ? AND agent IS NULL ORDER BY updated_at DESC LIMIT ?) AS c"
            " WHERE NOT EXISTS"
            " (SELECT 1 FROM messages WHERE conversation = c.id AND in_context = 1 AND outside)",
            [*channels, self._clock.now() - within, limit],
        )
        return [Exchange(row["channel"], row["asked"], row["answered"] or "") for row in rows if row["asked"]]

    async def _context(self, conversation: Conversation) -> list[Row]:
        rows = await self._database.all(
            "SELECT id, turn, outside, body FROM messages"
            " WHERE conversation = ? AND in_context = 1 ORDER BY id",
            [conversation.id],
        )
        idle = self._clock.now() - conversation.updated_at >= OUTSIDE_TEXT_IDLE_SECONDS
        leaving = {row["turn"] for row in rows if idle and row["outside"]} | _oldest_turns_past_limit(rows)
        if leaving:
            await self._database.run_many(
                "UPDATE messages SET in_context = 0 WHERE id = ?",
                [[row["id"]] for row in rows if row["turn"] in leaving],
            )
        return [row for row in rows if row["turn"] not in leaving]

    async def _add(
        self, conversation: str, turn: int, messages: Sequence[Message], exposure: Exposure
    ) -> None:
        now = self._clock.now()
        rows = [
            [
                conversation,
                turn,
                item.role,
                _said(item),
                _codec().dump_json(item).decode(),
                exposure.outside_text,
                now,
            ]
            for item in messages
        ]
        sql = (
            "INSERT INTO messages (conversation, turn, role, text, body, outside, at) VALUES (?,?,?,?,?,?,?)"
        )
        await (self._database.insert(sql, rows[0]) if len(rows) == 1 else self._database.run_many(sql, rows))


def _said(message: Message) -> str:
    return message.text if isinstance(message, AssistantMessage) or starts_turn(message) else ""


def _oldest_turns_past_limit(rows: Sequence[Row]) -> set[int]:
    """Half goes at once, since each cut costs the provider's cached prefix. The last turn always stays."""
    size = sum(len(row["body"]) for row in rows)
    if size <= MAX_CONTEXT_CHARS:
        return set()
    leaving = set()
    for row in rows:
        if size <= MAX_CONTEXT_CHARS // 2 or row["turn"] == rows[-1]["turn"]:
            break
        leaving.add(row["turn"])
        size -= len(row["body"])
    return leaving
