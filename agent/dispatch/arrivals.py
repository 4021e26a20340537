"""Results held for an agent with `wait_for`. They are stored, since another's plan may pause for days."""

import json
from dataclasses import asdict, dataclass, replace
from functools import reduce
from pathlib import Path

from agent.plan.yields import Yields
from agent.projects.agents import Agent
from agent.store.database import Database
from agent.turn import Mandate


@dataclass(frozen=True)
class Gathered:
    upstream_yields: dict[str, Yields]
    mandate: Mandate


class Arrivals:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def migrate(self) -> None:
        await self._database.migrate("dispatch", Path(__file__).with_name("migrations"))

    async def add(
        self, flow: str, target: Agent, source: str, yields: Yields, mandate: Mandate
    ) -> Gathered | None:
        """All that the target was waiting for, once this completes it."""
        held, key = "FROM arrivals WHERE flow = ? AND target = ?", [flow, target.name]
        async with self._database.transaction():
            await self._database.run(
                "REPLACE INTO arrivals VALUES (?, ?, ?, ?, ?)",
                [*key, source, json.dumps(yields), json.dumps(asdict(mandate))],
            )
            rows = await self._database.all(f"SELECT * {held}", key)
            if {name.casefold() for name in target.wait_for} - {row["source"].casefold() for row in rows}:
                return None
            await self._database.run(f"DELETE {held}", key)
        return Gathered(
            {row["source"]: json.loads(row["yields"]) for row in rows},
            reduce(_narrower, (Mandate(**json.loads(row["mandate"])) for row in rows)),
        )

    async def give_up(self, flow: str) -> set[str]:
        """The agents that were still waiting."""
        rows = await self._database.all("DELETE FROM arrivals WHERE flow = ? RETURNING target", [flow])
        return {row["target"] for row in rows}


def _narrower(one: Mandate, other: Mandate) -> Mandate:
    tools = other.tools if one.tools is None else list(filter(other.allows, one.tools))
    return replace(one, tools=tools, outside=one.outside or other.outside)
