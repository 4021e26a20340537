"""Past exchanges that may be recalled: what the owner asked in a turn, and what was answered."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from agent.channels import CHANNELS
from agent.memory.stems import phrase_for
from agent.store.conversations import Conversation
from agent.store.database import Database

CANDIDATES = 24

_NEWEST = 200
"""Of the messages with a word, how many are looked at. It bounds the work, however large the store."""
_EVERYDAY = 10
"""A word in one message of every so many says nothing."""
_LEAST_SHARE = 0.3
"""Of the weight of the question's words, how much a message must have."""

_WITH_EACH_WORD = f"""
SELECT (SELECT max(id) FROM messages), (SELECT json_group_array(rowid) FROM (
    SELECT rowid FROM message_words(value) ORDER BY rowid DESC LIMIT {_NEWEST}
)) FROM json_each(?)"""
_IN_TURN = "FROM messages INDEXED BY messages_by_turn WHERE conversation = m.conversation AND turn = m.turn"
_LAST = f"(SELECT {{}} {_IN_TURN} AND role = '{{}}' AND text != '' ORDER BY id DESC LIMIT 1)"
# A turn that wrote a note is left to that note, so that it goes when the note does.
_EXCHANGES = f"""
SELECT m.conversation, m.turn, c.channel, m.at,
    iif(m.role = 'user', m.text, {_LAST.format("text", "user")}) AS asked,
    iif(m.role = 'assistant', m.text, {_LAST.format("text", "assistant")}) AS answered,
    {_LAST.format("json_extract(body, '$.context')", "user")} AS context
FROM ({{}}) AS wanted CROSS JOIN messages m ON m.id = wanted.value
JOIN conversations c ON c.id = m.conversation
WHERE c.agent IS :agent AND (:agent IS NULL OR c.project = :project)
AND NOT (m.conversation = :id AND m.in_context)
AND NOT EXISTS (SELECT 1 {_IN_TURN} AND (outside OR role = 'tool' AND NOT json_extract(body, '$.is_error')
    AND json_extract(body, '$.name') IN ('remember', 'correct_memory', 'forget_memory')))
ORDER BY wanted.key"""
_BY_ID = _EXCHANGES.format("SELECT key, value FROM json_each(:ids)")
_LATEST = _EXCHANGES.format("""
SELECT -updated_at AS key, (
    SELECT max(id) FROM messages WHERE conversation = recent.id AND in_context = 1 AND text != ''
) AS value FROM conversations recent WHERE channel IN (SELECT value FROM json_each(:channels))
AND updated_at > :since AND agent IS NULL ORDER BY updated_at DESC LIMIT :limit""")


@dataclass(frozen=True)
class Exchange:
    conversation: str
    turn: int
    channel: str
    at: float
    asked: str | None
    answered: str | None
    context: str | None
    """What was recalled for it."""


async def messages_about(database: Database, stems: Sequence[str]) -> list[int]:
    """The ids of the messages that have most of these words, rare words counting most."""
    if not stems:
        return []
    scores: defaultdict[int, float] = defaultdict(float)
    whole = 0.0
    for last, found in await database.all(_WITH_EACH_WORD, [json.dumps(list(map(phrase_for, stems)))]):
        ids = json.loads(found)
        is_capped = len(ids) == _NEWEST
        one_in = ((last - min(ids) if is_capped else last or 0) + 1) / (len(ids) or 1)
        if is_capped and one_in < _EVERYDAY:
            continue
        weight = math.log(1 + one_in)
        # A word that was never said hints at a new subject, but may be only a new wording.
        whole += weight if ids else weight / 2
        for id in ids:
            scores[id] += weight
    best = sorted(
        ((score, id) for id, score in scores.items() if score >= whole * _LEAST_SHARE), reverse=True
    )
    return [id for _, id in best[:CANDIDATES]]


async def exchanges_of(database: Database, ids: Sequence[int], asking: Conversation) -> list[Exchange]:
    """Those that this conversation may be shown and does not hold. Never one that met outside text."""
    rows = await database.all(_BY_ID, vars(asking) | {"ids": json.dumps(ids)}) if ids else []
    found: dict[tuple[str, int], Exchange] = {}
    for row in rows:
        if CHANNELS[row["channel"]].is_owners and CHANNELS[row["channel"]].watched:
            found.setdefault((row["conversation"], row["turn"]), Exchange(**row))
    return list(found.values())


async def latest_exchanges(
    database: Database, asking: Conversation, channel: str, since: float, limit: int
) -> list[Exchange]:
    """The last words in the assistant's conversations on the owner's other channels."""
    others = [each.name for each in CHANNELS.values() if each.is_owners and each.name != channel]
    given = {"channels": json.dumps(others), "since": since, "limit": limit}
    return [Exchange(**row) for row in await database.all(_LATEST, vars(asking) | given)]
