"""Past exchanges that may be recalled: what the owner asked in a turn, and what was answered."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from agent.channels import CHANNELS
from agent.memory.ranking import MatchingMessage, best_messages
from agent.memory.stems import phrase_for
from agent.store.conversations import Conversation
from agent.store.database import Database, Row
from agent.system.clock import HOUR

_CANDIDATES = 24
_SHORTLIST = 200
_MAX_SKIPPED = 2000
"""The search gives up after this many matches that may not be recalled."""
_MAX_OCCURRENCES = 8000
"""The most word occurrences read for one question, shared among its words. It limits the work."""
_SAMPLE = 100
_COMMON_ONE_IN = 10
"""A word is too common to be useful if it is in one of every this many messages."""
_MIN_SHARE = 0.2
"""The share of the question's word weight that an exchange and its neighbours need to match."""

# A few recent uses are enough to show that a word is common, so the rest are not read.
_WITH_EACH_WORD = f"""
SELECT last, CASE WHEN last - {_SAMPLE * _COMMON_ONE_IN} < (
    SELECT rowid FROM message_words(value) ORDER BY rowid DESC LIMIT 1 OFFSET {_SAMPLE}
) THEN NULL ELSE (
    SELECT json_group_array(rowid)
    FROM (SELECT rowid FROM message_words(value) ORDER BY rowid DESC LIMIT :most)
) END FROM (SELECT coalesce(max(id), 0) AS last FROM messages), json_each(:phrases)"""
_RECALLED = json.dumps([each.name for each in CHANNELS.values() if each.is_owners and each.watched])
_FOR_THE_ASKER = """
FROM ({}) AS wanted CROSS JOIN messages m ON m.id = wanted.value
CROSS JOIN conversations c ON c.id = m.conversation
WHERE c.channel IN (SELECT value FROM json_each(:channels))
AND c.agent IS :agent AND (:agent IS NULL OR c.project = :project)
AND NOT (m.conversation = :id AND m.in_context) AND NOT m.outside"""
_IDS = "SELECT key, value FROM json_each(:ids)"
_SHORTLISTED = f"""
SELECT m.id, m.conversation, m.turn, m.at, m.role = 'user' AS is_owners, length(m.text) AS chars,
    m.text GLOB '*[?？]' AS ends_in_question, substr(m.text, 1, 400) GLOB '*[.!。] *' AS has_statement, (
        SELECT max(id) FROM messages INDEXED BY messages_by_turn
        WHERE conversation = m.conversation AND turn = m.turn + 1 AND text != '' AND at < m.at + {HOUR}
    ) AS next_id
{_FOR_THE_ASKER.format(_IDS)} LIMIT {_SHORTLIST}"""
_IN_TURN = "FROM messages INDEXED BY messages_by_turn WHERE conversation = m.conversation AND turn = m.turn"
_LAST = f"(SELECT {{}} {_IN_TURN} AND role = '{{}}' AND text != '' ORDER BY id DESC LIMIT 1)"
# A turn that wrote a note is not recalled, so that deleting the note removes the fact.
_EXCHANGES = f"""
SELECT m.conversation, m.turn, c.channel, m.at,
    iif(m.role = 'user', m.text, {_LAST.format("text", "user")}) AS asked,
    iif(m.role = 'assistant', m.text, {_LAST.format("text", "assistant")}) AS answered,
    {_LAST.format("json_extract(body, '$.context')", "user")} AS context
{_FOR_THE_ASKER}
AND NOT EXISTS (SELECT 1 {_IN_TURN} AND (outside OR role = 'tool' AND NOT json_extract(body, '$.is_error')
    AND json_extract(body, '$.name') IN ('remember', 'correct_memory', 'forget_memory')))
ORDER BY wanted.key"""
_BY_ID = _EXCHANGES.format(_IDS)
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


async def messages_about(database: Database, stems: Sequence[str], asking: Conversation) -> list[int]:
    """One message's id for each exchange that has most of these words, best first."""
    if not stems:
        return []
    holders: list[set[int]] = []
    scores: defaultdict[int, float] = defaultdict(float)
    weights: list[float] = []
    most = _MAX_OCCURRENCES // len(stems)
    given = {"phrases": json.dumps(list(map(phrase_for, stems))), "most": most}
    for last, found in await database.all(_WITH_EACH_WORD, given):
        if found is None:
            continue
        ids = json.loads(found)
        span = last - min(ids) if len(ids) == most else last
        weight = math.log(1 + (span + 1) / (len(ids) or 1))
        weights.append(weight if ids else 0)
        holders.append(set(ids))
        for id in ids:
            scores[id] += weight
    # A word that was never used suggests a new subject, but it may only be new wording.
    least = _MIN_SHARE * sum(weight or max(weights) / 2 for weight in weights)
    newest_first = sorted((id for id, score in scores.items() if score >= least / 2), reverse=True)
    best = sorted(newest_first, key=scores.__getitem__, reverse=True)
    rows = await _among(database, _SHORTLISTED, best[:_MAX_SKIPPED], asking)
    matches = [
        MatchingMessage([n for n, ids in enumerate(holders) if row["id"] in ids], *row) for row in rows
    ]
    return best_messages(matches, weights, least)[:_CANDIDATES]


async def exchanges_of(database: Database, ids: Sequence[int], asking: Conversation) -> list[Exchange]:
    """The exchanges that this conversation may see and lacks. Those with outside text are left out."""
    found: dict[tuple[str, int], Exchange] = {}
    for row in await _among(database, _BY_ID, ids, asking):
        found.setdefault((row["conversation"], row["turn"]), Exchange(**row))
    return list(found.values())


async def _among(database: Database, query: str, ids: Sequence[int], asking: Conversation) -> list[Row]:
    given = vars(asking) | {"ids": json.dumps(ids), "channels": _RECALLED}
    return await database.all(query, given) if ids else []


async def latest_exchanges(
    database: Database, asking: Conversation, channel: str, since: float, limit: int
) -> list[Exchange]:
    """The last words in the assistant's conversations on the owner's other channels."""
    others = [each.name for each in CHANNELS.values() if each.is_owners and each.name != channel]
    given = {"channels": json.dumps(others), "since": since, "limit": limit}
    return [Exchange(**row) for row in await database.all(_LATEST, vars(asking) | given)]
