"""The tool loop that every channel shares: ask the model, run its calls, repeat."""

import asyncio
from collections.abc import Callable

from agent.calls import CallRunner
from agent.config.settings import CoreSettings
from agent.engine import Completion, Engine, EngineError, Failure, Request
from agent.events import JudgeBudgetExhausted, StuckDetected, TextDelta
from agent.judge import is_judged, verdict_on
from agent.language import Text
from agent.messages import AssistantMessage, UserMessage
from agent.stuck import stuck_on
from agent.system.home import Home
from agent.system.text import storable
from agent.transcript import STOPPED_HERE
from agent.turn import Ending, Outcome, Turn
from agent.written_calls import has_written_call, is_only_a_call

_USE_A_TOOL = "Nobody reads plain text here. End the turn by calling one of your tools."
_MAKE_A_REAL_CALL = (
    "You wrote a tool call as text, so nothing was run. To use the tool, make a real tool call. "
    "If you only meant to show or quote it, answer again and say so in words."
)
_SAY_SOMETHING = "Your answer was empty. Go on with the request, or say why you cannot."
_CHANGE_COURSE = (
    "You keep making the same call with the same outcome. Try another way, or say what blocks you."
)
_WRAP_UP = (
    "You can make no more tool calls. Say briefly what is done and what is left, and ask whether to go on."
)
_NOT_DONE = (
    "A check found the request unfinished, so your answer was held back. Carry on, then answer in full "
    "without mentioning the check. Still open: {}"
)

_WRITTEN_CALL = Text("The model wrote a tool call as text. It was not run.")
_NOTES = {
    Ending.CUT_OFF: "The answer was cut off at the model's output limit.",
    Ending.REFUSED: "The model declined to answer.",
    Ending.EMPTY: "The model gave an empty answer.",
    Ending.OUT_OF_STEPS: "The turn used all of its steps.",
    Ending.OUT_OF_TOKENS: "The turn reached super_agent.turn_max_tokens.",
    Ending.STUCK: "The turn was closed because the model kept repeating itself.",
}


class Loop:
    def __init__(self, engine: Engine, home: Home, settings: Callable[[], CoreSettings]) -> None:
        self._engine = engine
        self._settings = settings
        self._calls = CallRunner(home, settings)

    async def run(self, turn: Turn) -> Outcome:
        """Run the turn to its end. Raises EngineError if no model answers."""
        outcome = turn.outcome
        outcome.ending = await self._work(turn)
        while await self._sent_back(turn):
            answer = outcome.text
            try:
                outcome.ending = await self._work(turn)
            except EngineError as error:
                outcome.text = answer
                turn.note(f"The turn could not carry on. {error}")
                break
        if outcome.ending in _NOTES:
            turn.note(_NOTES[outcome.ending])
        return outcome

    async def _work(self, turn: Turn) -> Ending:
        nudges: set[str] = set()
        while not (spent := self._spent_budget(turn)):
            completion = await self._ask(turn)
            message = completion.message
            if completion.stop != "done":
                return Ending(completion.stop)
            if message.calls:
                if last_word := await self._calls.run(turn, message.calls):
                    turn.outcome.text = last_word.text
                    return Ending.BY_TOOL
                if await self._keeps_looping(turn, nudges):
                    return await self._wrap_up(turn, Ending.STUCK)
            elif has_written_call(message.text, turn.tools):
                if not await _nudge(turn, _MAKE_A_REAL_CALL, nudges):
                    turn.note(_WRITTEN_CALL(self._settings().user.language))
                    return Ending.ANSWERED if turn.outcome.text else Ending.EMPTY
            elif turn.outcome.text and not turn.channel.ends_by_tool:
                return Ending.ANSWERED
            elif not await _nudge(turn, _USE_A_TOOL if turn.channel.ends_by_tool else _SAY_SOMETHING, nudges):
                return Ending.ANSWERED if turn.outcome.text else Ending.EMPTY
        return await self._wrap_up(turn, spent)

    def steps_left(self, turn: Turn) -> int:
        key = turn.channel.steps_setting
        configured = getattr(self._settings().super_agent, key) if key else 0
        return (turn.max_steps or configured or turn.channel.steps) - turn.outcome.steps

    def _spent_budget(self, turn: Turn) -> Ending | None:
        # An owner's turn keeps its last step for the closing message.
        if self.steps_left(turn) <= int(turn.channel.is_owners):
            return Ending.OUT_OF_STEPS
        if turn.outcome.usage.fresh_tokens >= self._settings().super_agent.turn_max_tokens:
            return Ending.OUT_OF_TOKENS
        return None

    async def _ask(self, turn: Turn, may_call_tools: bool = True) -> Completion:
        """One step: a model call, counted and recorded."""
        completion = await self._complete(turn, may_call_tools)
        outcome, message = turn.outcome, completion.message
        outcome.steps += 1
        outcome.usage += completion.usage
        outcome.model, outcome.text = completion.model, message.text.strip()
        for note in completion.notes:
            turn.note(note)
        # Calls that will not run must not be recorded: a provider would demand their results.
        if message.calls and (completion.stop != "done" or not may_call_tools):
            message = AssistantMessage(message.text)
        if outcome.text or message.calls:
            await turn.transcript.append(message)
        if is_only_a_call(outcome.text, turn.tools):
            outcome.text = ""
        return completion

    async def _complete(self, turn: Turn, may_call_tools: bool) -> Completion:
        streamed: list[str] = []

        def on_text(text: str) -> None:
            streamed.append(text)
            turn.emit(TextDelta(text))

        schemas = self._calls.schemas(turn)
        while True:
            messages = tuple(turn.transcript.messages)
            request = Request(
                turn.origin, turn.system, messages, schemas, may_call_tools, turn.choice, turn.scratch
            )
            try:
                return await self._engine.complete(request, on_text if turn.stream else None)
            except asyncio.CancelledError:
                # The owner has read these words, so they stay in the conversation.
                if said := storable("".join(streamed)).strip():
                    await turn.transcript.append(AssistantMessage(said), STOPPED_HERE)
                raise
            except EngineError as error:
                if error.failure is not Failure.OVERFLOW or not turn.transcript.shrink():
                    raise
                turn.note("The oldest part of the conversation was left out, to fit the model's context.")

    async def _keeps_looping(self, turn: Turn, nudges: set[str]) -> bool:
        tool = stuck_on(turn.outcome.trace, self._settings().super_agent.stuck_detection)
        if tool is None:
            return False
        closing = not await _nudge(turn, _CHANGE_COURSE, nudges)
        turn.emit(StuckDetected(tool, closing))
        return closing

    async def _wrap_up(self, turn: Turn, ending: Ending) -> Ending:
        if not turn.channel.is_owners:
            return ending
        if turn.outcome.steps == 0:
            # With a limit of one step there is no work to sum up, so ask for a plain answer.
            stop = (await self._ask(turn, may_call_tools=False)).stop
            return Ending(stop) if stop != "done" else Ending.ANSWERED if turn.outcome.text else Ending.EMPTY
        await turn.transcript.append(UserMessage(_WRAP_UP, internal=True))
        await self._ask(turn, may_call_tools=False)
        return ending

    async def _sent_back(self, turn: Turn) -> bool:
        """Ask the judge whether the turn must continue. The extra steps count against the turn's limit."""
        settings = self._settings().super_agent
        judged = is_judged(turn, settings) and not turn.outcome.left_running
        verdict = await verdict_on(turn, self._engine, settings) if judged else None
        if verdict is None:
            return False
        turn.emit(verdict)
        if verdict.passed:
            return False
        if self._spent_budget(turn):
            turn.emit(JudgeBudgetExhausted())
            return False
        still_open = "; ".join(verdict.missing) or verdict.reasoning
        await turn.transcript.append(UserMessage(_NOT_DONE.format(still_open), internal=True))
        return True


async def _nudge(turn: Turn, text: str, given: set[str]) -> bool:
    """Send the model a reminder, unless it already had this one. Return whether it was sent."""
    if text in given:
        return False
    given.add(text)
    await turn.transcript.append(UserMessage(text, internal=True))
    return True
