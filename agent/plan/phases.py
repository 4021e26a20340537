"""How each phase of a plan calls the model, and how the verifier grades a result."""

import json
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from agent import bundled
from agent.engine import ModelChoice, Request
from agent.events import Event, ToolFinished
from agent.loop import Loop
from agent.messages import Message, UserMessage
from agent.plan.budget import Budget, PhaseEngine
from agent.plan.inner_turns import LoopFactory, inner_channel
from agent.plan.journal import SideEffectGuard
from agent.plan.record import PASS_SCORE, Plan
from agent.plan.tools import PlanTools
from agent.projects.planning import Planning
from agent.tool import tools_of
from agent.toolsets import suits
from agent.transcript import Transcript
from agent.turn import Outcome, Turn

# A whole number must stand alone, so that "1/10" or "1 source is missing" is not a full score.
_SCORE = r"(?:0?\.\d+|1\.0+)(?![\d/%])|[01](?=\.?[ *\r]*(?:\n|$)|, *\"|})"
_SCORE_FIRST = re.compile(rf"[^\w.-]*(?:json\W*)?(?:score[^\w.-]*)?({_SCORE})", re.IGNORECASE)
_CRITIQUE_CHARS = 1000


@dataclass(frozen=True)
class Grade:
    score: float
    critique: str

    @property
    def passed(self) -> bool:
        return self.score >= PASS_SCORE


def read_grade(text: str) -> Grade | None:
    found = _SCORE_FIRST.match(text)
    return Grade(float(found[1]), text[found.end() :].strip(" \n*,.")[:_CRITIQUE_CHARS]) if found else None


def evidence(asked: str, calls: Sequence[str], result: str, view_chars: int) -> str:
    shown = {"asked": asked, "calls": "\n".join(calls), "result": result}
    return json.dumps({key: _clipped(text, view_chars) for key, text in shown.items()}, ensure_ascii=False)


def _clipped(text: str, chars: int) -> str:
    tail = chars // 4
    return text if len(text) <= chars else f"{text[: chars - tail]} […] {text[len(text) - tail :]}"


MAX_MODEL_CALLS = 20
"""The most model calls in one attempt."""


@dataclass
class Phases:
    loop_factory: LoopFactory
    turn: Turn
    """The turn that the plan answers."""
    request: UserMessage
    plan: Plan
    limits: Planning
    budget: Budget
    tools: PlanTools
    save: Callable[[], Awaitable[None]]

    async def work(self, prompt: str, messages: Sequence[Message], guard: SideEffectGuard) -> Outcome:
        """Run one phase. It shares the plan's delegation, taint, owner and approvals."""
        parent, loop_factory = self.turn, self.loop_factory
        channel = inner_channel(parent.channel, parent.channel)
        tools = {
            name: each for name, each in parent.tools.items() if suits(each, channel) and name != "finish"
        }
        tools |= {
            name: each
            for name, each in tools_of(self.tools).items()
            if name == "pause" or not self.plan.steps
        }
        guard.guard(tools)
        child = replace(
            parent,
            channel=channel,
            system=f"{parent.system}\n\n{bundled.prompt(prompt)}",
            transcript=Transcript(messages),
            tools=tools,
            choice=self.choice(self.limits.step_max_tokens),
            max_steps=parent.max_steps or MAX_MODEL_CALLS,
            listener=self._relay,
            stream=False,
            outcome=self.budget.new_outcome(),
        )
        try:
            loop = Loop(
                PhaseEngine(loop_factory.engine, self.budget), loop_factory.home, loop_factory.unjudged
            )
            return await loop.run(child)
        finally:
            guard.finished.set()

    async def grade_of(self, evidence: str) -> Grade | None:
        """None if the answer does not start with a score. Raises EngineError."""
        choice = self.choice(self.limits.step_max_tokens)
        request = Request(
            self.turn.origin, bundled.prompt("plan/verify"), [UserMessage(evidence)], choice=choice
        )
        outcome = self.budget.new_outcome()
        completion = await PhaseEngine(self.loop_factory.engine, self.budget).complete(request)
        outcome.usage = completion.usage
        return read_grade(completion.message.text)

    def choice(self, max_tokens: int) -> ModelChoice:
        return replace(
            self.turn.choice, max_tokens=min(max_tokens, self.turn.choice.max_tokens or max_tokens)
        )

    def _relay(self, event: Event) -> None:
        if isinstance(event, ToolFinished):
            self.turn.emit(event)
        else:
            self.turn.relay(event)
