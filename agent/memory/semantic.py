"""Recall by meaning, if memory.embeddings names a model. If it fails, recall by words still works."""

import asyncio
import heapq
import json
import logging
import operator
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from agent.config.settings import CoreSettings
from agent.memory.embedder import Embedder
from agent.spend.recorder import Recorder
from agent.store.database import Database
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home

log = logging.getLogger(__name__)

REST_SECONDS = 60
"""How long to wait before using a model again after it failed."""

_BATCH = 32
_TEXT_CHARS = 1000
_SHORTLIST = 40
_NEAREST = 8
_LEAST_COSINE = 0.3

_NEW_NOTES = f"""
SELECT id AS note, NULL AS message, text FROM notes
WHERE id > (SELECT coalesce(max(note), 0) FROM memory_vectors) ORDER BY id LIMIT {_BATCH}"""
_NEW_MESSAGES = f"""
SELECT NULL AS note, id AS message, substr(trim(text), 1, {_TEXT_CHARS}) AS text FROM messages
WHERE id > (SELECT coalesce(max(message), 0) FROM memory_vectors) AND trim(text) != '' AND NOT outside
ORDER BY id LIMIT {_BATCH}"""
_STORE = """
INSERT OR IGNORE INTO memory_vectors (model, note, message, signs, vector) SELECT ?1, ?2, ?3, ?4, ?5
WHERE EXISTS (SELECT 1 FROM notes WHERE id = ?2) OR EXISTS (SELECT 1 FROM messages WHERE id = ?3)"""


@dataclass(frozen=True)
class SimilarText:
    """Ids, nearest first."""

    notes: Sequence[int] = ()
    messages: Sequence[int] = ()


class SemanticSearch:
    def __init__(
        self, home: Home, database: Database, clock: Clock, settings: Callable[[], CoreSettings]
    ) -> None:
        self.problem: str | None = None
        self._database = database
        self._clock = clock
        self._settings = settings
        self._embedder = Embedder(settings, Recorder(home, clock))
        self._resting_until = 0.0
        self._model = ""
        self._loaded = 0
        self._signs: dict[str, dict[int, int]] = {"note": {}, "message": {}}

    async def close(self) -> None:
        await self._embedder.close()

    async def near(self, text: str, notes: Iterable[int]) -> SimilarText:
        settings = self._settings().memory
        if not (settings.embeddings and text.strip()) or self._clock.now() < self._resting_until:
            return SimilarText()
        try:
            async with asyncio.timeout(settings.embeddings_seconds):
                [vector] = await self._embedder.embed(settings.embeddings, [text[:_TEXT_CHARS]])
        except (DeskhandError, TimeoutError) as error:
            self.rest(str(error) or f"{settings.embeddings} took over {settings.embeddings_seconds:g} s")
            return SimilarText()
        self.problem = None
        if settings.embeddings != self._model:
            return SimilarText()
        known = self._signs["note"]
        return SimilarText(
            await self._nearest("note", {id: known[id] for id in notes if id in known}, vector),
            await self._nearest("message", self._signs["message"], vector),
        )

    def rest(self, problem: str) -> None:
        if not self.problem:
            log.warning("Recall goes by words alone for now. %s", problem)
        self.problem, self._resting_until = problem, self._clock.now() + REST_SECONDS

    async def open(self) -> str:
        """Get ready to use the model that is set now, if any, and return it. Raises DeskhandError."""
        if model := self._settings().memory.embeddings:
            await self._embedder.connect(model)
            if model != self._model:
                await self._database.run("DELETE FROM memory_vectors WHERE model != ?", [model])
                self._model, self._loaded, self._signs = model, 0, {"note": {}, "message": {}}
            await self._load()
        return model

    async def catch_up(self) -> None:
        """Embed the notes and messages that are new. Raises DeskhandError."""
        while model := await self.open():
            rows = await self._database.all(_NEW_NOTES) or await self._database.all(_NEW_MESSAGES)
            if not rows:
                return
            vectors = await self._embedder.embed_or_skip(model, [row["text"] for row in rows])
            await self._database.run_many(
                _STORE,
                [
                    (model, row["note"], row["message"], _signs(vector), array("f", vector).tobytes())
                    for row, vector in zip(rows, vectors, strict=True)
                ],
            )

    async def _load(self) -> None:
        sql = "SELECT id, note, message, signs FROM memory_vectors WHERE id > ? ORDER BY id LIMIT 2000"
        while rows := await self._database.all(sql, [self._loaded]):
            for row in rows:
                kind = "note" if row["note"] else "message"
                self._signs[kind][row[kind]] = int.from_bytes(row["signs"])
            self._loaded = rows[-1]["id"]

    async def _nearest(self, kind: str, signs: dict[int, int], vector: Sequence[float]) -> list[int]:
        """Make a shortlist by comparing signs, which is fast. Then rank it by dot product."""
        wanted = int.from_bytes(_signs(vector))
        distances = map(int.bit_count, map(wanted.__xor__, signs.values()))
        shortlist = [id for _, id in heapq.nsmallest(_SHORTLIST, zip(distances, signs, strict=True))]
        rows = await self._database.all(
            f"SELECT {kind}, vector FROM memory_vectors WHERE {kind} IN (SELECT value FROM json_each(?))",
            [json.dumps(shortlist)],
        )
        cosines = [(sum(map(operator.mul, vector, array("f", row["vector"]))), row[kind]) for row in rows]
        return [id for cosine, id in heapq.nlargest(_NEAREST, cosines) if cosine >= _LEAST_COSINE]


def _signs(vector: Sequence[float]) -> bytes:
    return int("0" + "".join("01"[part > 0] for part in vector), 2).to_bytes(len(vector) // 8 + 1)
