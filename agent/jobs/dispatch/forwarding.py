"""Forwards an agent's result to the next agents, and combines their results for the caller."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent.assistant import Assistant
from agent.jobs.dispatch.record import Dispatch, conversation_of
from agent.jobs.store import Job, JobSpec, JobStore
from agent.plan.record import Plan
from agent.plan.result import Result
from agent.plan.yields import Yields
from agent.projects.agents import Agent
from agent.projects.conditions import holds
from agent.projects.registry import Projects
from agent.store.conversations import new_conversation_id
from agent.store.database import Database
from agent.system.errors import DeskhandError
from agent.turn import Turn

MAX_CHAIN_LENGTH = 10
"""The most agents that one result may pass through in a row."""
MAX_PASSES = 25
"""The most times that results are forwarded in one flow, counting all branches."""


class Forwarder:
    def __init__(self, assistant: Assistant, projects: Projects, jobs: JobStore, database: Database) -> None:
        self._pending_inputs = PendingInputs(database)
        self._assistant = assistant
        self._projects = projects
        self._jobs = jobs
        self._passes: Counter[str] = Counter()

    def targets(self, job: Job, agent: Agent, result: Result) -> list[Agent]:
        """The agents whose `can_call` rule matches. A rule that fails makes the result partial."""
        found: dict[str, Agent] = {}
        for rule in agent.can_call:
            try:
                if holds(rule.condition, result.yields):
                    target = self._projects.agent(self._projects.find(job.project), rule.agent)
                    found[target.name] = target
            except DeskhandError as error:
                result.fall_short(f"not passed to {rule.agent}: {error}")
        return list(found.values())

    async def open_job(
        self, job: Job, source: Dispatch, turn: Turn, result: Result, target: Agent
    ) -> Job | None:
        """Open the target's job. Return None if a limit is reached or the target waits for more inputs."""
        trail = [*source.trail, job.recipient]
        if len(trail) >= MAX_CHAIN_LENGTH or self._passes[source.flow] >= MAX_PASSES:
            limit = f"{MAX_CHAIN_LENGTH} agents in a row, or {MAX_PASSES} passes in all"
            result.fall_short(f"not passed to {target.name}: the limit is {limit}")
            return None
        self._passes[source.flow] += 1
        outside, how = turn.taint.outside_text, turn.agent and turn.agent.communication_type
        collected = await self._pending_inputs.add(source.flow, target, job.recipient, result.yields, outside)
        if collected is None:
            return None
        dispatch = Dispatch(
            session=source.session,
            input_data=source.input_data,
            channel="api",
            flow=source.flow,
            trail=trail,
            upstream_yields=collected.upstream_yields,
            plan=Plan() if target.super_agent.enabled else None,
            answers=source.answers if how == "chain" else None,
        )
        conversation = conversation_of(job.project, source.session, target.name)
        # In a cycle, the target's conversation is locked by a turn that is waiting for this one.
        if conversation in self._assistant.busy_conversations:
            conversation = new_conversation_id()
        message = json.dumps(
            dispatch.model_dump(include={"input_data", "upstream_yields"}), ensure_ascii=False
        )
        # The owner wrote the rule, so the caller's limits apply, not the forwarding agent's tool list.
        delegation = replace(job.turn_delegation.handed_on(), job=job.id, outside=collected.outside)
        work = JobSpec("dispatch", job.project, job.recipient, target.name, message, conversation, delegation)
        return await self._jobs.open(replace(work, background=how == "execute", state=dispatch.saved()))

    async def end_flow(self, flow: str) -> list[str]:
        """End the flow if it has no open job. Return a line for each agent that never got all its inputs."""
        if any(job.state["flow"] == flow for job in await self._jobs.dispatches()):
            return []
        del self._passes[flow]
        waiting = await self._pending_inputs.give_up(flow)
        return [f"{name} did not run: not all of its wait_for passed to it" for name in sorted(waiting)]


def answer_for_caller(name: str, own: Result, later: Sequence[tuple[Job, Result]], chain: bool) -> Result:
    """Combine the results. The answer is "completed" only if every agent completed."""
    parts = [(name, own), *((job.recipient, result) for job, result in later)]
    answer = own
    if chain:
        # Answer with a job that paused or failed, if any. Otherwise use the last job in the chain.
        answer = max((result for _, result in parts), key=lambda each: (not each.is_usable, each.job))
    elif later:
        own.envelope["_passed_to"] = {job.recipient: result.as_data() for job, result in later}
    for agent, result in parts:
        if result is not answer and not result.is_whole:
            answer.fall_short(f"{agent} ended {result.status} (job {result.job}): {result.why}")
    return answer


@dataclass(frozen=True)
class CollectedInputs:
    upstream_yields: dict[str, Yields]
    outside: bool


class PendingInputs:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(
        self, flow: str, target: Agent, source: str, yields: Yields, outside: bool
    ) -> CollectedInputs | None:
        """Store one result. Return all of the target's inputs if this was the last one missing."""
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
        return CollectedInputs(
            {row["source"]: json.loads(row["yields"]) for row in rows},
            any(row["outside"] for row in rows),
        )

    async def give_up(self, flow: str) -> set[str]:
        """Delete the flow's stored inputs. Return the agents that were still waiting."""
        rows = await self._database.all("DELETE FROM arrivals WHERE flow = ? RETURNING target", [flow])
        return {row["target"] for row in rows}
