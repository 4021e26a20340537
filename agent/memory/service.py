"""The memory service: retrieval, the memory tools, and the work that is done between turns."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from agent.config.settings import CoreSettings
from agent.engine import Engine
from agent.memory.compaction import Compactor
from agent.memory.notebook import Notebook
from agent.memory.retriever import Retriever
from agent.memory.semantic import REST_SECONDS
from agent.memory.tools import MemoryTools
from agent.store.conversations import Conversations
from agent.store.database import Database
from agent.system.background import stop_tasks
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.tool import tools_of
from agent.turn import Turn


class Memory:
    def __init__(
        self,
        home: Home,
        database: Database,
        clock: Clock,
        settings: Callable[[], CoreSettings],
        engine: Engine,
    ) -> None:
        self.retriever = Retriever(home, database, clock, settings)
        self.compactor = Compactor(Conversations(database, clock), engine, clock, settings)
        self.tools = tools_of(MemoryTools(home, self.retriever))
        self._home = home
        self._clock = clock
        self._settings = settings
        self._is_running = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self.retriever.note_index.notes(Notebook(self._home.memory))
        embedding = asyncio.create_task(self._keep_embedding())
        self._is_running = True
        try:
            yield
        finally:
            self._is_running = False
            await asyncio.gather(stop_tasks(embedding), self.compactor.stop())
            await self.retriever.semantic.close()

    async def health(self) -> dict[str, Any]:
        problems = list(self.retriever.note_index.problems)
        if self._settings().memory.embeddings and self.retriever.semantic.problem:
            problems.append(self.retriever.semantic.problem)
        return {
            "ok": not problems,
            "detail": "; ".join(problems) or self._settings().memory.embeddings or "by words",
        }

    def turn_ended(self, conversation: str, turn: Turn) -> None:
        if self._is_running:
            self.compactor.consider(conversation, turn)
        if self._settings().memory.embeddings:
            self.retriever.note_index.changed.set()

    async def _keep_embedding(self) -> None:
        changed = self.retriever.note_index.changed
        while await changed.wait():
            changed.clear()
            try:
                await self.retriever.semantic.catch_up()
            except DeskhandError as error:
                self.retriever.semantic.rest(str(error))
                await self._clock.sleep(REST_SECONDS)
                changed.set()
