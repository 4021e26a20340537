"""Runs one agent of a dispatch: its plan or a plain turn, and then the project's function."""

import asyncio
import json
import re
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from agent import bundled
from agent.assistant import TurnWork
from agent.credentials import FUNCTIONS_FILE
from agent.engine import Request
from agent.events import Event, TextDelta
from agent.feed import Feed
from agent.jobs.dispatch.record import Dispatch
from agent.jobs.store import Job, JobStore
from agent.messages import UserMessage
from agent.plan.inner_turns import LoopFactory
from agent.plan.record import Plan
from agent.plan.result import Result
from agent.plan.yields import InvalidOutput, Yields, YieldSchema
from agent.projects.planning import Planning
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.files import read_owner_file
from agent.system.processes import plain_environment, run_program
from agent.system.text import brief
from agent.turn import Turn


class AgentFunction:
    def __init__(self, folder: Path, agent: str) -> None:
        self._path = folder / FUNCTIONS_FILE
        self._name = agent.replace("-", "_")

    def exists(self) -> bool:
        """Whether the agent has a function. None of the file's code is run to find out."""
        pattern = rf"^(?:async\s+)?def\s+{re.escape(self._name)}\s*\("
        return bool(re.search(pattern, read_owner_file(self._path), re.MULTILINE))

    async def call(self, clock: Clock, *arguments: Any) -> Any:
        # The gate guards this file by name, and the target of a link can have another name.
        if self._path.is_symlink():
            raise DeskhandError(f"{self._path} is a link, and only a regular file is run")
        with tempfile.TemporaryDirectory() as folder:
            answer, runner = Path(folder, "answer.json"), Path(__file__).with_name("function_runner.py")
            # -I keeps the project's other files, which the assistant may write, from being imported.
            argv = [sys.executable, "-I", str(runner), str(self._path), self._name, str(answer)]
            given = json.dumps(arguments).encode()
            finished = await run_program(argv, self._path.parent, plain_environment(), clock, SECONDS, given)
            if finished.code == 0 and answer.exists():
                return from_json(read_owner_file(answer))
        last_line = brief(finished.output.strip().rpartition("\n")[2], 300) or f"exit code {finished.code}"
        cause = f"took more than {SECONDS} s" if finished.code is None else f"failed: {last_line}"
        raise DeskhandError(f"{self._name} in {FUNCTIONS_FILE} {cause}")


def function_of(turn: Turn) -> AgentFunction | None:
    function = turn.agent and turn.directory and AgentFunction(turn.directory, turn.agent.name)
    return function if function and function.exists() else None


@dataclass(frozen=True)
class AgentRunner:
    loop_factory: LoopFactory
    plain_work: TurnWork
    jobs: JobStore
    feed: Feed
    clock: Clock

    async def answer(self, job: Job, dispatch: Dispatch, turn: Turn, cancelled: asyncio.Event) -> Result:
        if dispatch.plan:
            result = await self._planned(job, dispatch, dispatch.plan, turn, cancelled)
        else:
            result = await self._plain(job, turn)
        if result.is_usable and (function := function_of(turn)):
            context = {"session_id": dispatch.session, "upstream_yields": dispatch.upstream_yields}
            try:
                given = await function.call(self.clock, result.yields, dispatch.input_data, context)
                result.yields = result.yields if given is None else YieldSchema(turn).checked(given)
            except InvalidOutput as fault:
                result.fail(f"what the function returned cannot be used: {fault}")
            except DeskhandError as error:
                result.fail(str(error))
        return result

    async def _planned(
        self, job: Job, dispatch: Dispatch, plan: Plan, turn: Turn, cancelled: asyncio.Event
    ) -> Result:
        from agent.plan.budget import Budget
        from agent.plan.phases import Phases
        from agent.plan.run import PlanRun
        from agent.plan.tools import PlanTools

        limits = turn.agent.super_agent if turn.agent else Planning()
        budget = Budget(plan, limits, self.clock, cancelled)

        async def save() -> None:
            budget.tally()
            await self.jobs.checkpoint(job.id, dispatch.saved(), turn.taint.outside_text)
            about = {"job": job.id, "conversation": job.conversation, "agent": job.recipient}
            self.feed.publish({"type": "plan", **about, "plan": plan.summary()})

        *history, latest = turn.transcript.messages
        context = latest.context if isinstance(latest, UserMessage) else ""
        request = UserMessage(job.turn_text, context, dispatch.attachments)
        phases = Phases(self.loop_factory, turn, request, plan, limits, budget, PlanTools(plan), save)
        return await PlanRun(phases, history).run(job.id)

    async def _plain(self, job: Job, turn: Turn) -> Result:
        schema = YieldSchema(turn)
        await self.plain_work(_with_yield_instruction(turn, schema) if schema.declared else turn)
        outcome = turn.outcome
        result = Result(job.id, "completed", fallback_text=outcome.text)
        if not outcome.ending.is_whole:
            result.fall_short(str(outcome.ending))
        try:
            result.yields = await self._yields(turn, schema)
        except InvalidOutput as fault:
            result.fail(f"the answer cannot be used: {fault}")
        return result

    async def _yields(self, turn: Turn, schema: YieldSchema) -> Yields:
        try:
            return schema.read(turn.outcome.text)
        except InvalidOutput:
            if not turn.outcome.text:
                raise
        asked = f"{turn.transcript.current_turn[0].text}\n\n## Your draft\n{turn.outcome.text}"
        system = f"{turn.system}\n\n{bundled.prompt('plan/synthesis')}{schema.instruction}"
        request = Request(turn.origin, system, [UserMessage(asked)], choice=turn.choice)
        return await schema.ask(self.loop_factory.engine, request, turn.outcome)


def _with_yield_instruction(turn: Turn, schema: YieldSchema) -> Turn:
    """The same turn, with instructions on what to yield. Only the streamed yield is previewed."""
    preview = schema.preview()

    def listen(event: Event) -> None:
        nonlocal preview
        if not isinstance(event, TextDelta):
            preview = schema.preview()  # Text after a tool call is a new answer.
            if turn.listener:
                turn.listener(event)
        elif preview:
            preview(event.text)

    return replace(turn, system=turn.system + schema.instruction, listener=listen)


SECONDS = 60
