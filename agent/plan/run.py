"""One plan from start to end: plan, work the steps, write the answer, check it against the goal."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agent import bundled
from agent.engine import EngineError, Request
from agent.messages import Message
from agent.plan.budget import PhaseEngine, PlanStopped
from agent.plan.journal import Journal, SideEffectGuard, describe_changes
from agent.plan.phases import Grade, Phases, evidence
from agent.plan.record import CANCELLED, COST_CEILING, WALL_CLOCK, Plan, Status
from agent.plan.result import Result
from agent.plan.steps import Steps, section, step_section
from agent.plan.yields import InvalidOutput, Yields, YieldSchema, as_text
from agent.system.background import stop_tasks
from agent.turn import Ending


class PlanRun:
    def __init__(self, phases: Phases, history: Sequence[Message]) -> None:
        self._phases = phases
        self._history = history
        self._plan = phases.plan
        self._shape = YieldSchema(phases.turn)
        self._draft = ""
        """What the model answered instead of planning."""
        self._yields: Yields = {}
        self._goal: Grade | None = None
        self._error: str | None = None

    async def run(self, job: int) -> Result:
        phases, ended = self._phases, asyncio.Event()
        work = asyncio.create_task(self._work())
        # A cancelled plan does not wait for a model call or for the owner's answer.
        tasks = [work, asyncio.create_task(phases.budget.cancellation_done())]
        for task in tasks:
            task.add_done_callback(lambda _: ended.set())
        try:
            if not await phases.budget.clock.wait(ended, phases.limits.wall_clock - self._plan.seconds):
                self._plan.fell_short(WALL_CLOCK)
            elif work.done():
                work.result()
        finally:
            await stop_tasks(*tasks)
            phases.turn.outcome.usage += phases.budget.usage
            phases.turn.outcome.model = phases.budget.model
        if reason := phases.tools.paused_for:
            self._plan.pauses.append(f"You paused: {reason}")
        await phases.save()
        return self._result(job)

    async def _work(self) -> None:
        try:
            if not self._plan.steps:
                await self._make_plan()
            await Steps(self._phases).run()
            if self._phases.tools.paused_for:
                return
            if any(step.has_result for step in self._plan.steps) or not self._plan.steps:
                self._yields = await self._answer()
            if self._yields and self._plan.steps and self._phases.limits.goal_check:
                await self._check_goal()
        except PlanStopped:
            pass
        except EngineError as error:
            self._error = str(error)
        except InvalidOutput as fault:
            self._error = f"the answer cannot be used: {fault}"

    async def _make_plan(self) -> None:
        phases = self._phases
        guard = SideEffectGuard(Journal(self._plan.changes, phases.save, phases.budget))
        outcome = await phases.work("plan/plan", self._asking(""), guard)
        if outcome.ending is not Ending.BY_TOOL:
            self._draft = outcome.text
            if not outcome.text:
                raise InvalidOutput("the model gave neither a plan nor an answer")
            if outcome.ending is not Ending.ANSWERED:
                self._plan.fell_short(f"planning_{outcome.ending}")
        await phases.save()

    def _asking(self, work: str) -> list[Message]:
        request = self._phases.request
        earlier = section("Pauses so far", *self._plan.pauses) + section(
            "Calls already made. Do not repeat their effects", *describe_changes(self._plan.changes)
        )
        return [*self._history, replace(request, text=f"{request.text}\n\n{earlier}{work}".strip())]

    async def _answer(self) -> Yields:
        with suppress(InvalidOutput):
            return self._shape.read(self._draft)
        phases, turn = self._phases, self._phases.turn
        work = section("Your draft", self._draft) + "".join(map(step_section, self._plan.steps))
        request = Request(
            turn.origin,
            f"{turn.system}\n\n{bundled.prompt('plan/synthesis')}{self._shape.instruction}",
            self._asking(work),
            # The history may hold calls, which a provider takes only with their tools.
            [each.signature.schema for each in turn.tools.values()] if self._history else (),
            may_call_tools=False,
            choice=phases.choice(phases.limits.synth_max_tokens),
        )
        engine = PhaseEngine(phases.loop_factory.engine, phases.budget, closing=True)
        return await self._shape.ask(engine, request, phases.budget.new_outcome())

    async def _check_goal(self) -> None:
        phases = self._phases
        asked = f"{phases.request.text}\n\nGoal: {self._plan.goal}"
        done = [
            line
            for step in self._plan.steps
            for line in (f"{step.name}: {step.status}", *describe_changes(step.changes))
        ]
        shown = evidence(asked, done, as_text(self._yields), phases.limits.goal_check_view_chars)
        # The check is optional: without it the score is null, and the answer stands.
        with suppress(EngineError):
            self._goal = await phases.grade_of(shown)
        if self._goal and not self._goal.passed:
            self._plan.fell_short("goal_not_met")

    def _status(self) -> tuple[Status, list[str]]:
        plan, reasons = self._plan, self._plan.reasons
        if self._phases.budget.cancelled.is_set():
            return "cancelled", [CANCELLED, *reasons]
        if self._phases.tools.paused_for and WALL_CLOCK not in reasons:
            return "paused", [self._phases.tools.paused_for]
        if self._error:
            return "errored", [self._error, *reasons]
        if not self._yields and (errors := [step.error for step in plan.steps if step.status == "errored"]):
            return "errored", [*dict.fromkeys(errors), *reasons]
        if reasons:
            return "partial", reasons
        return ("completed", []) if plan.steps else ("synthesis_only", ["answered without a plan"])

    def _result(self, job: int) -> Result:
        status, reasons = self._status()
        envelope = plan_envelope(self._plan, self._goal)
        fallback_text = self._draft or "".join(
            step_section(step) for step in self._plan.steps if step.result or step.changes
        )
        return Result(job, status, reasons, self._yields, envelope, fallback_text.strip())


def plan_envelope(plan: Plan, goal: Grade | None = None) -> dict[str, Any]:
    return {
        "_super_agent": True,
        "_plan": plan.summary(),
        "_cost_ceiling_hit": COST_CEILING in plan.shortfalls,
        "_wall_clock_hit": WALL_CLOCK in plan.shortfalls,
        "_goal_met": bool(goal and goal.passed),
        "_goal_score": goal and goal.score,
        "_goal_critique": goal and goal.critique,
    }
