"""Finds what was said in stored conversations."""

import asyncio
import json
from dataclasses import dataclass
from itertools import accumulate
from weakref import WeakKeyDictionary

from agent.store.database import Database, Row
from agent.store.words import folded, indexed_words, query_terms

MAX_QUERY_CHARS = 2000
MAX_TERMS = 40

_RANKED = 1000
"""The most matches that one query ranks, newest first. This keeps a search fast in a large store."""

_INDEXED_AT_ONCE = 500
_QUICKLY_INDEXED_CHARS = 50_000
_COLUMNS = "m.id, m.conversation, c.channel, m.role, m.text, m.outside, m.at"
_SAID_AFTER = "SELECT id, text FROM messages WHERE text != '' AND id > {} ORDER BY id LIMIT ?"
_UNINDEXED = _SAID_AFTER.format("coalesce((SELECT rowid FROM message_words ORDER BY rowid DESC LIMIT 1), 0)")
_INDEX = """
REPLACE INTO message_words (rowid, words) SELECT messages.id, json_extract(value, '$[1]')
FROM json_each(?) CROSS JOIN messages ON messages.id = json_extract(value, '$[0]')"""
_COUNTS = """
SELECT value, (SELECT count(*) FROM (SELECT 1 FROM message_words(value) LIMIT ?)) AS found
FROM json_each(?) ORDER BY found"""
_BEST = f"""
SELECT {_COLUMNS} FROM messages m JOIN conversations c ON c.id = m.conversation JOIN (
    SELECT said.id, hit.score FROM (
        SELECT rowid, bm25(message_words) AS score FROM message_words(:query)
        ORDER BY rowid DESC LIMIT {_RANKED}
    ) AS hit JOIN messages said ON said.id = hit.rowid
    WHERE NOT (said.conversation IS :current AND said.in_context)
    ORDER BY score, said.id DESC LIMIT :limit
) AS best ON best.id = m.id ORDER BY best.score, m.id DESC"""
_AROUND = f"""
WITH others AS NOT MATERIALIZED (
    SELECT id FROM messages WHERE text != ''
    AND conversation = (SELECT conversation FROM messages WHERE id = :id)
)
SELECT {_COLUMNS} FROM messages m JOIN conversations c ON c.id = m.conversation WHERE m.id IN (
    SELECT * FROM (SELECT id FROM others WHERE id < :id ORDER BY id DESC LIMIT :reach)
    UNION SELECT * FROM (SELECT id FROM others WHERE id >= :id ORDER BY id LIMIT :reach + 1)
) ORDER BY m.id"""

_indexing: WeakKeyDictionary[Database, asyncio.Lock] = WeakKeyDictionary()


@dataclass(frozen=True)
class Hit:
    id: int
    conversation: str
    channel: str
    role: str
    text: str
    outside: bool
    """It may contain text that the owner did not write. Everything from guests has this mark."""
    at: float


async def search_messages(
    database: Database, query: str, limit: int = 8, current: str | None = None
) -> list[Hit]:
    """Messages with all of the query's words, then those with its rarer ones. Any text is a valid query.

    What the model can still see of the `current` conversation is left out.
    """
    terms = query_terms(query[:MAX_QUERY_CHARS])[:MAX_TERMS]
    if not terms:
        return []
    await index_new_messages(database)
    counts = [row for row in await database.all(_COUNTS, [_RANKED + 1, json.dumps(terms)]) if row["found"]]
    known = [row["value"] for row in counts]
    totals = accumulate(row["found"] for row in counts)
    rare = [term for term, total in zip(known, totals, strict=True) if total <= _RANKED]
    hits: dict[int, Hit] = {}
    for match in dict.fromkeys([" AND ".join(known), " OR ".join(rare or known)]):
        if match and len(hits) < limit:
            given = {"query": match, "current": current, "limit": limit}
            hits |= {row["id"]: Hit(**row) for row in await database.all(_BEST, given)}
    return list(hits.values())[:limit]


async def messages_around(database: Database, id: int, reach: int) -> list[Hit]:
    """A message, with so many before and after it in its conversation."""
    return [Hit(**row) for row in await database.all(_AROUND, {"id": id, "reach": reach})]


async def index_new_messages(database: Database) -> None:
    """Index in batches, so that a long backlog does not block other users of the database."""
    # Without the lock, every turn that starts meanwhile would index the same batch.
    async with _indexing.setdefault(database, asyncio.Lock()):
        while rows := await database.all(_UNINDEXED, [_INDEXED_AT_ONCE]):
            await _index(database, rows)
            if len(rows) < _INDEXED_AT_ONCE:
                return


async def index_afresh(database: Database) -> None:
    """Rebuild the index in batches, so that a running daemon can keep writing and searching."""
    last = 0
    while rows := await database.all(_SAID_AFTER.format("?"), [last, _INDEXED_AT_ONCE]):
        await _index(database, rows)
        last = rows[-1]["id"]


async def _index(database: Database, rows: list[Row]) -> None:
    """One statement, which skips a message that was deleted since it was read."""

    def words() -> str:
        return json.dumps([[row["id"], indexed_words(row["text"])] for row in rows], ensure_ascii=False)

    if sum(len(row["text"]) for row in rows) <= _QUICKLY_INDEXED_CHARS:
        await database.run(_INDEX, [words()], synced=False)
    else:
        # A write that waits for the disk is made off the event loop.
        await database.run(_INDEX, [await asyncio.to_thread(words)])


def excerpt(text: str, query: str, size: int) -> str:
    """The text around the query's longest word. Folding barely changes positions, so they are reused."""
    if len(text) > size:
        plain = folded(text)
        words = sorted(
            (term.strip('"*') for term in query_terms(query[:MAX_QUERY_CHARS])), key=len, reverse=True
        )
        place = next((plain.index(word) for word in words if word in plain), 0)
        start = max(0, min(place - size // 4, len(text) - size))
        text = "…" * (start > 0) + text[start : start + size] + "…" * (start + size < len(text))
    return " ".join(text.split())
