"""Runs a plan's steps in dependency order, each until it passes its check or its rounds run out."""

import asyncio
from dataclasses import dataclass, replace

from agent.engine import EngineError
from agent.messages import UserMessage
from agent.plan.budget import PlanStopped
from agent.plan.journal import Journal, SideEffectGuard, describe_changes
from agent.plan.phases import Phases, evidence
from agent.plan.record import PASS_SCORE, PlanStep
from agent.system.text import brief
from agent.turn import Outcome


@dataclass(frozen=True)
class _Attempt:
    scored: bool = False
    decides: bool = False
    """The attempt passed or paused, so the round needs no other attempt."""
    error: str = ""


def section(heading: str, *lines: str) -> str:
    body = "\n".join(filter(None, lines))
    return body and f"## {heading}\n{body}\n\n"


def step_section(step: PlanStep) -> str:
    return section(
        f"Step {step.name!r} ({step.status})", step.result, step.error, *describe_changes(step.changes)
    )


class Steps:
    def __init__(self, phases: Phases) -> None:
        self._phases = phases
        self._plan = phases.plan
        self._by_name = {step.name: step for step in phases.plan.steps}
        self._settled = {name: asyncio.Event() for name in self._by_name}
        self._slots = asyncio.Semaphore(phases.limits.step_concurrency)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for step in self._plan.steps:
                group.create_task(self._in_its_turn(step))

    async def _in_its_turn(self, step: PlanStep) -> None:
        for name in step.depends_on:
            await self._settled[name].wait()
        needed = [self._by_name[name] for name in step.depends_on]
        if step.status in ("pending", "running"):
            if any(each.status in ("errored", "skipped") for each in needed):
                step.status = "skipped"
            elif all(each.has_result for each in needed):
                async with self._slots:
                    await self._work_on(step)
        self._settled[step.name].set()

    @property
    def _is_paused_or_cancelled(self) -> bool:
        return bool(self._phases.tools.paused_for) or self._phases.budget.cancelled.is_set()

    async def _work_on(self, step: PlanStep) -> None:
        tries, attempts = self._phases.limits.tries, []
        try:
            while not _passed(step) and step.rounds < tries.rounds and not self._is_paused_or_cancelled:
                granted = sum(self._phases.budget.grant_attempt() for _ in range(tries.at_once(step.rounds)))
                if not granted:
                    break
                step.status = "running"
                await self._phases.save()
                attempts = await self._round(step, granted)
                # Without feedback from the verifier, another round would not do better.
                if not any(attempt.scored for attempt in attempts):
                    break
                step.rounds += 1
        finally:
            self._settle(step, attempts)
        await self._phases.save()

    def _settle(self, step: PlanStep, attempts: list[_Attempt]) -> None:
        step.error = "" if _passed(step) else next((each.error for each in attempts if each.error), "")
        has_rounds = step.rounds < self._phases.limits.tries.rounds
        if _passed(step):
            step.status = "passed"
        elif self._phases.tools.paused_for and has_rounds:
            step.status = "pending"
        elif step.score is not None:
            step.status = "below_bar"
        else:
            step.status = "unverified" if step.result else "errored" if step.error else "pending"

    async def _round(self, step: PlanStep, count: int) -> list[_Attempt]:
        journal = Journal(step.changes, self._phases.save, self._phases.budget, self._plan.changes)
        briefing = self._briefing(step)
        step.attempts += count
        tasks: dict[SideEffectGuard, asyncio.Task[_Attempt]] = {}

        async def attempt(guard: SideEffectGuard) -> _Attempt:
            made = await self._attempt(step, briefing, guard)
            if made.decides:
                # The other attempts only read, so they can be stopped. The one with side effects may finish.
                for other in tasks.keys() - {guard, journal.actor}:
                    tasks[other].cancel()
            return made

        async with asyncio.TaskGroup() as group:
            for _ in range(count):
                guard = SideEffectGuard(journal)
                tasks[guard] = group.create_task(attempt(guard))
        return [task.result() for task in tasks.values() if not task.cancelled()]

    async def _attempt(self, step: PlanStep, briefing: UserMessage, guard: SideEffectGuard) -> _Attempt:
        phases = self._phases
        try:
            outcome = await phases.work("plan/step", [briefing], guard)
            if any(call.tool == "pause" and not call.is_error for call in outcome.trace):
                return _Attempt(decides=True)
            step.result = step.result or outcome.text
            shown = evidence(step.task, _calls(step, outcome), outcome.text, phases.limits.verify_view_chars)
            grade = await phases.grade_of(shown)
        except PlanStopped:
            return _Attempt()
        except EngineError as error:
            return _Attempt(error=str(error))
        if grade is None:
            return _Attempt(error="The verifier gave no score.")
        if step.score is None or grade.score > step.score:
            step.result, step.score = outcome.text, grade.score
        if not grade.passed:
            step.critiques.append(grade.critique)
        return _Attempt(scored=True, decides=grade.passed)

    def _briefing(self, step: PlanStep) -> UserMessage:
        request = self._phases.request
        parts = (
            section("The request", request.text),
            section("The plan's goal", self._plan.goal),
            section("Done while planning", *describe_changes(self._plan.changes)),
            *(step_section(self._by_name[name]) for name in step.depends_on),
            section("Pauses so far", *self._plan.pauses),
            section(
                "Calls that this step has already made. Do not repeat their effects",
                *describe_changes(step.changes),
            ),
            section("Your best answer so far", step.result),
            section("What the checks found wrong", *step.critiques),
            section(f"Your step: {step.name}", step.task),
        )
        return replace(request, text="".join(parts).strip())


def _passed(step: PlanStep) -> bool:
    return step.score is not None and step.score >= PASS_SCORE


def _calls(step: PlanStep, outcome: Outcome) -> list[str]:
    made = (
        f"{call.tool} {brief(str(call.args), 200)} "
        f"[{'failed' if call.is_error else 'done'}] {brief(call.result, 1000)}"
        for call in outcome.trace
    )
    return [*describe_changes(step.changes), *made, *outcome.notes]
