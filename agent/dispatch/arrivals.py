"""Results held for an agent with `wait_for`. They are stored, since another's plan may pause for days."""

import json
from dataclasses import dataclass
from pathlib import Path

from agent.plan.yields import Yields
from agent.projects.agents import Agent
from agent.store.database import Database


@dataclass(frozen=True)
class Gathered:
    upstream_yields: dict[str, Yields]
    outside: bool


class Arrivals:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def migrate(self) -> None:
        await self._database.migrate("dispatch", Path(__file__).with_name("migrations"))

    async def add(
        self, flow: str, target: Agent, source: str, yields: Yields, outside: bool
    ) -> Gathered | None:
        """All that the target was waiting for, once this completes it."""
        held, key = "FROM arrivals WHERE flow = ? AND target = ?", [flow, target.name]
        async with self._database.transaction():
            await self._database.run(
                "REPLACE INTO arrivals VALUES (?, ?, ?, ?, ?)",
                [*key, source, json.dumps(yields), outside],
            )
            rows = await self._database.all(f"SELECT * {held}", key)
            if {name.casefold() for name in target.wait_for} - {row["source"].casefold() for row in rows}:
                return None
            await self._database.run(f"DELETE {held}", key)
        return Gathered(
            {row["source"]: json.loads(row["yields"]) for row in rows},
            any(row["outside"] for row in rows),
        )

    async def give_up(self, flow: str) -> set[str]:
        """The agents that were still waiting."""
        rows = await self._database.all("DELETE FROM arrivals WHERE flow = ? RETURNING target", [flow])
        return {row["target"] for row in rows}
