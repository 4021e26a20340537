"""What a plan may spend, checked before each of its model calls."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from agent.engine import Completion, Engine, EngineError, Failure, Request, TextSink, Usage
from agent.plan.record import COST_CEILING, ITERATION_CAP, Plan
from agent.projects.planning import Planning
from agent.system.clock import Clock
from agent.turn import Outcome

MAX_ITERATIONS = 30

_RETRY_SECONDS = (1, 4)
_TRANSIENT = (Failure.RATE_LIMITED, Failure.UNAVAILABLE)


class PlanStopped(Exception):
    """The plan was cancelled, or has spent its tokens."""


class Budget:
    def __init__(self, plan: Plan, limits: Planning, clock: Clock, cancelled: asyncio.Event) -> None:
        self.clock = clock
        self.cancelled = cancelled
        self._plan = plan
        self._limits = limits
        self._earlier_tokens = plan.tokens
        self._began = clock.now() - plan.seconds
        self._outcomes: list[Outcome] = []
        self._calls: set[asyncio.Event] = set()

    @contextmanager
    def call_in_flight(self) -> Iterator[None]:
        self._calls.add(ended := asyncio.Event())
        try:
            yield
        finally:
            self._calls.remove(ended)
            ended.set()

    async def cancellation_done(self) -> None:
        """Returns once the plan is cancelled and the tool calls that it had begun have ended."""
        await self.cancelled.wait()
        for call in list(self._calls):
            await call.wait()

    def new_outcome(self) -> Outcome:
        """An outcome for one phase. All its tokens, including a sub-agent's, count against the plan."""
        self._outcomes.append(Outcome())
        return self._outcomes[-1]

    @property
    def usage(self) -> Usage:
        return sum((outcome.usage for outcome in self._outcomes), Usage())

    @property
    def model(self) -> str:
        return next((outcome.model for outcome in reversed(self._outcomes) if outcome.model), "")

    def tally(self) -> None:
        self._plan.tokens = self._earlier_tokens + self.usage.fresh_tokens
        self._plan.seconds = round(self.clock.now() - self._began, 3)

    def has_tokens(self) -> bool:
        self.tally()
        if self._plan.tokens >= self._limits.cost_ceiling:
            self._plan.fell_short(COST_CEILING)
        return self._plan.tokens < self._limits.cost_ceiling

    def grant_attempt(self) -> bool:
        """Reserve an attempt together with its check, so that the limit never leaves an answer unchecked."""
        if self.cancelled.is_set() or not self.has_tokens():
            return False
        if self._plan.iterations + 2 > MAX_ITERATIONS:
            self._plan.fell_short(ITERATION_CAP)
            return False
        self._plan.iterations += 2
        return True


class PhaseEngine:
    """The model as one phase sees it. Only the failed call is retried, so no tool runs again."""

    def __init__(self, engine: Engine, budget: Budget, closing: bool = False) -> None:
        self._engine = engine
        self._budget = budget
        self._closing = closing
        """If true, the first call is allowed past the token limit, so that finished work is not wasted."""
        self._waits = iter(_RETRY_SECONDS)

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        budget = self._budget
        while not budget.cancelled.is_set() and (budget.has_tokens() or self._closing):
            try:
                completion = await self._engine.complete(request, on_text)
            except EngineError as error:
                wait = next(self._waits, None) if error.failure in _TRANSIENT else None
                if wait is None:
                    raise
                await budget.clock.wait(budget.cancelled, wait)
            else:
                self._closing = False
                return completion
        raise PlanStopped
