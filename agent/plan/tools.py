"""The two tools that plan mode adds to an agent's own."""

from graphlib import CycleError, TopologicalSorter
from typing import Annotated

from pydantic import BaseModel, Field

from agent.plan.record import Plan, PlanStep
from agent.system.errors import DeskhandError
from agent.tool import Effect, Output, tool
from agent.turn import Context

MAX_STEPS = 10


class Todo(BaseModel):
    name: str = Field(min_length=1, max_length=100)
    task: str = Field(min_length=1)
    depends_on: list[str] = Field(description="The names of the steps that must finish first, or []")


class PlanTools:
    def __init__(self, plan: Plan) -> None:
        self.paused_for: str | None = None
        self._plan = plan

    @tool(Effect.STEER)
    async def todowrite(
        self, context: Context, goal: str, steps: Annotated[list[Todo], Field(min_length=1)]
    ) -> Output:
        """Set the plan, of ten steps at most. It is then carried out."""
        by_name = {step.name: step for step in steps}
        if len(by_name) < len(steps):
            raise DeskhandError("Two steps have the same name.")
        if unknown := {name for step in steps for name in step.depends_on} - set(by_name):
            raise DeskhandError(f"depends_on names no step: {', '.join(sorted(unknown))}.")
        try:
            order = list(TopologicalSorter({step.name: step.depends_on for step in steps}).static_order())
        except CycleError as error:
            raise DeskhandError(f"These steps depend on each other: {', '.join(error.args[1])}.") from None
        if len(steps) > MAX_STEPS:
            self._plan.fell_short("plan_capped")
        self._plan.goal = goal
        self._plan.steps = [PlanStep(**vars(step)) for step in steps if step.name in order[:MAX_STEPS]]
        return Output("The plan is set.", ends_turn=True)

    @tool(Effect.STEER)
    async def pause(self, context: Context, reason: str) -> Output:
        """Hold the plan until the owner resumes it. Say what you need from them."""
        self.paused_for = reason.strip() or "No reason was given."
        return Output("Paused.", ends_turn=True)
