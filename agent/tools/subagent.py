"""Runs a task in a new transcript, with no more permissions than the turn that started it."""

from dataclasses import replace

from agent import bundled
from agent.channels import HandOff
from agent.loop import Loop
from agent.messages import UserMessage
from agent.system.errors import DeskhandError
from agent.tool import Effect, Output, tool
from agent.toolsets import suits
from agent.transcript import Transcript
from agent.turn import Context, Outcome, Turn
from agent.whole_answer import whole_answer

MAX_STEPS = 30
CHANNEL = "subagent"

_PARENTS_ONLY = ("run_subagent", "finish", "todowrite", "pause")


class SubagentTools:
    def __init__(self, loop: Loop) -> None:
        self._loop = loop

    @tool(Effect.DELEGATE)
    async def run_subagent(self, context: Context, task: str) -> Output:
        """Have a sub-agent with your tools do a long task and report. It sees nothing but task."""
        parent = context.turn
        if parent.channel.name == CHANNEL:
            raise DeskhandError("A sub-agent cannot start another.")
        if not task.strip():
            raise DeskhandError("The task is empty.")
        # The parent keeps a step to report in. A sub-agent needs one to act and one to report.
        steps = min(MAX_STEPS, self._loop.steps_left(parent) - 1)
        if steps < 2:
            raise DeskhandError("This turn has too few steps left for a sub-agent.")
        child = _child_of(parent, task, steps)
        try:
            outcome = await self._loop.run(child)
        finally:
            parent.outcome.usage = child.outcome.usage
            parent.outcome.steps += child.outcome.steps
        if outcome.ending.is_whole:
            return Output(whole_answer(child.transcript.current_turn, outcome.text))
        return Output(f"The sub-agent did not finish ({outcome.ending}).\n{outcome.text}", is_error=True)


def _child_of(parent: Turn, task: str, steps: int) -> Turn:
    """Fields that are not set here are shared with the parent: taint, owner and approvals too."""
    channel = replace(
        parent.channel,
        name=CHANNEL,
        takes_questions=False,
        reaches_owner=False,
        conversational=False,
        ends_by_tool=False,
        hands_off=HandOff.NEVER,
    )
    request = parent.transcript.current_turn[0]
    # The context has the current time, which the sub-agent needs for words like "tomorrow".
    briefing = request.context if isinstance(request, UserMessage) else ""
    return replace(
        parent,
        channel=channel,
        system=f"{parent.system}\n\n{bundled.prompt('subagent')}",
        transcript=Transcript([UserMessage(task, briefing)]),
        tools={
            name: offered
            for name, offered in parent.tools.items()
            if suits(offered, channel) and name not in _PARENTS_ONLY
        },
        max_steps=steps,
        listener=parent.relay,
        stream=False,
        # It starts from the parent's token count, so that one limit covers both.
        outcome=Outcome(usage=parent.outcome.usage),
    )
