"""Stored conversations, and the part of each that the model is still shown."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Annotated

from pydantic import Field, TypeAdapter

from agent.engine import message_chars
from agent.messages import AssistantMessage, Message, UserMessage
from agent.owner import Source
from agent.store.database import Database, Row
from agent.system.clock import HOUR, Clock
from agent.transcript import Transcript, starts_turn
from agent.turn import Taint

OUTSIDE_TEXT_IDLE_SECONDS = HOUR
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
class Authorship:
    """Who took a turn, in a conversation that several agents share."""

    speaker: str | None = None
    is_note: bool = False
    """The turn is the speaker's private note, not an answer to another agent."""


_NOT_SHARED = Authorship()


@dataclass(frozen=True)
class StoredMessage:
    id: int
    at: float
    message: Message
    authorship: Authorship = _NOT_SHARED


@dataclass(frozen=True)
class StoredTurn:
    """A turn that is still in the context, or the summary that stands for several."""

    number: int
    outside: bool
    is_summary: bool
    ids: tuple[int, ...]
    messages: tuple[Message, ...]
    authorship: Authorship = _NOT_SHARED
    hosts: tuple[str, ...] = ()
    source: Source | None = None


def new_conversation_id() -> str:
    return secrets.token_hex(6)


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

    async def latest(
        self, limit: int = 50, before: float = float("inf"), channel: str | None = None
    ) -> list[Conversation]:
        rows = await self._database.all(
            "SELECT * FROM conversations WHERE updated_at < ? AND channel = coalesce(?, channel)"
            " ORDER BY updated_at DESC LIMIT ?",
            [before, channel, limit],
        )
        return [Conversation(**row) for row in rows]

    async def last_turn(self, conversation: str) -> int:
        [(turn,)] = await self._database.all(
            "SELECT coalesce(max(turn), 0) FROM messages WHERE conversation = ?", [conversation]
        )
        return int(turn)

    async def messages(self, conversation: str, from_turn: int = 0) -> list[StoredMessage]:
        rows = await self._database.all(
            "SELECT * FROM messages WHERE conversation = ? AND turn >= ? AND NOT is_summary ORDER BY id",
            [conversation, from_turn],
        )
        return [
            StoredMessage(row["id"], row["at"], _codec().validate_json(row["body"]), _authorship(row))
            for row in rows
        ]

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

    async def held_turns(self, conversation: str) -> list[StoredTurn]:
        rows = await self._database.all(
            "SELECT id, turn, outside, outside_source, hosts, is_summary, speaker, is_note, body"
            " FROM messages INDEXED BY messages_by_conversation WHERE conversation = ? AND in_context = 1"
            " ORDER BY turn, id",
            [conversation],
        )
        return [_stored_turn(list(turn)) for _, turn in groupby(rows, lambda row: row["turn"])]

    async def resume(self, conversation: Conversation) -> list[StoredTurn]:
        """The turns that the next turn will see. Expired turns are removed first."""
        turns = await self.held_turns(conversation.id)
        idle = self._clock.now() - conversation.updated_at >= OUTSIDE_TEXT_IDLE_SECONDS
        staying = _within_limit([turn for turn in turns if not (idle and turn.outside)])
        if len(staying) < len(turns):
            numbers = {turn.number for turn in staying}
            await self._remove_from_context([turn for turn in turns if turn.number not in numbers])
        return staying

    async def begin_turn(
        self,
        conversation: Conversation,
        history: Sequence[Message],
        opening: Sequence[Message],
        taint: Taint,
        authorship: Authorship = _NOT_SHARED,
    ) -> Transcript:
        """Store a turn's first messages. The transcript returned stores the rest as they are added.

        None of them waits for the disk: whatever must not be done twice keeps a record of its own.
        """
        async with self._database.transaction(synced=False):
            [(turn,)] = await self._database.all(
                "INSERT INTO conversations"
                " VALUES (:id, :channel, :project, :agent, :title, :created_at, :updated_at)"
                " ON CONFLICT DO UPDATE SET id = id"
                " RETURNING (SELECT coalesce(max(turn), 0) + 1 FROM messages WHERE conversation = :id)",
                vars(conversation),
            )
            if missing := Transcript(history).missing_results():
                await self._add(conversation.id, turn - 1, missing, taint, authorship)

            async def record(messages: Sequence[Message]) -> None:
                await self._add(conversation.id, turn, messages, taint, authorship)

            transcript = Transcript([*history, *missing], record)
            await transcript.append(*opening)
        return transcript

    async def summarise(
        self, conversation: str, turns: Sequence[StoredTurn], summary: Sequence[Message]
    ) -> None:
        """Replace the turns with the summary, keeping their taint. Do nothing if one has been removed."""
        last, outside = turns[-1], any(turn.outside for turn in turns)
        async with self._database.transaction():
            held = {turn.ids for turn in await self.held_turns(conversation)}
            if all(turn.ids in held for turn in turns):
                await self._remove_from_context(turns)
                # Use the conversation's time, because the idle hour counts from the owner's last turn.
                await self._database.run_many(
                    "INSERT INTO messages (conversation, turn, role, text, body, outside, is_summary, at)"
                    " SELECT id, ?, ?, '', ?, ?, 1, updated_at FROM conversations WHERE id = ?",
                    [[last.number, item.role, _body(item), outside, conversation] for item in summary],
                )

    async def _remove_from_context(self, turns: Sequence[StoredTurn]) -> None:
        await self._database.run_many(
            "UPDATE messages SET in_context = 0 WHERE id = ?", [[id] for turn in turns for id in turn.ids]
        )

    async def _add(
        self, conversation: str, turn: int, messages: Sequence[Message], taint: Taint, authorship: Authorship
    ) -> None:
        hosts = " ".join(sorted(taint.hosts))
        source = f"{taint.source.kind} {taint.source.name}" if taint.source else ""
        common = [
            taint.outside_text,
            source,
            hosts,
            self._clock.now(),
            authorship.speaker,
            authorship.is_note,
        ]
        rows = [[conversation, turn, item.role, _said(item), _body(item), *common] for item in messages]
        sql = (
            "INSERT INTO messages"
            " (conversation, turn, role, text, body, outside, outside_source, hosts, at, speaker, is_note)"
            " VALUES (?,?,?,?,?,?,?,?,?,?,?)"
        )
        if len(rows) == 1:
            await self._database.run(sql, rows[0], synced=False)
        else:
            await self._database.run_many(sql, rows, synced=False)


def _said(message: Message) -> str:
    return message.text if isinstance(message, AssistantMessage) or starts_turn(message) else ""


def _body(message: Message) -> str:
    return _codec().dump_json(message).decode()


def _authorship(row: Row) -> Authorship:
    return Authorship(row["speaker"], bool(row["is_note"]))


def _stored_turn(rows: Sequence[Row]) -> StoredTurn:
    kind, _, name = rows[-1]["outside_source"].partition(" ")
    return StoredTurn(
        rows[0]["turn"],
        any(row["outside"] for row in rows),
        bool(rows[0]["is_summary"]),
        tuple(row["id"] for row in rows),
        tuple(_codec().validate_json(row["body"]) for row in rows),
        _authorship(rows[0]),
        tuple(rows[-1]["hosts"].split()),
        Source(kind, name) if kind else None,
    )


def _within_limit(turns: list[StoredTurn]) -> list[StoredTurn]:
    """The backstop for when no summary could be made. Summaries and the last turn always stay.

    Half goes at once, since each cut costs the provider's cached prefix.
    """
    sizes = [sum(map(message_chars, turn.messages)) for turn in turns]
    size = sum(sizes)
    if size <= MAX_CONTEXT_CHARS:
        return turns
    staying = []
    for turn, chars in zip(turns, sizes, strict=True):
        if size <= MAX_CONTEXT_CHARS // 2 or turn.is_summary or turn is turns[-1]:
            staying.append(turn)
        else:
            size -= chars
    return staying


def as_seen_by(speaker: str, turns: Sequence[StoredTurn]) -> Iterator[Message]:
    """The history for one agent: its own turns in full, and only the spoken text of the others."""
    for turn in turns:
        first, last = turn.messages[0], turn.messages[-1]
        if turn.authorship.speaker == speaker:
            yield from turn.messages
            yield from Transcript(turn.messages).missing_results()
        elif not turn.authorship.is_note:
            if starts_turn(first):
                yield UserMessage(first.text)
            if isinstance(last, AssistantMessage) and not last.calls:
                yield UserMessage(f"[{turn.authorship.speaker}] {last.text}")
