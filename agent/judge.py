"""A second opinion on whether a turn did what it was asked."""

import json
import logging
import re

from pydantic import BaseModel, Field, ValidationError

from agent import bundled
from agent.config.settings import SuperAgent
from agent.engine import Engine, EngineError, ModelChoice, Request
from agent.events import JudgeVerdict
from agent.messages import UserMessage
from agent.tool import Effect
from agent.turn import Ending, Turn

log = logging.getLogger(__name__)

_SHOWN_CALLS = 30
_SHOWN_CHARS = 4000
_REACHING_OWNER = (Effect.TELL_OWNER, Effect.SEND_WHATSAPP, Effect.CHANGE_DESK)
# "Who is waiting?" is asked many times a day, and this one call answers it.
_WHOLE_ANSWER = "whatsapp_waiting"
_ENDS_IN_QUESTION = re.compile(r"[?？؟]\W{0,12}$")


class _Opinion(BaseModel):
    score: float = Field(ge=0, le=1)
    reasoning: str = ""
    missing: tuple[str, ...] = ()


def is_judged(turn: Turn, settings: SuperAgent) -> bool:
    outcome, judge = turn.outcome, settings.judge
    if not turn.channel.is_owners or len(outcome.verdicts) >= judge.max_iterations:
        return False
    if outcome.ending is Ending.BY_TOOL:
        return judge.enabled and turn.channel.ends_by_tool and turn.origin.agent is None
    return (
        judge.continue_unfinished
        and outcome.ending is Ending.ANSWERED
        and (turn.channel.conversational or turn.origin.agent is not None)
        and bool(outcome.trace)
        and not _tool_showed_result(turn)
        and [call.tool for call in outcome.trace] != [_WHOLE_ANSWER]
        and not _ENDS_IN_QUESTION.search(outcome.text[-20:])
    )


def _tool_showed_result(turn: Turn) -> bool:
    """Whether the last call reached the owner by itself. Sending the turn back could make it happen twice."""
    call = turn.outcome.trace[-1]
    tool = turn.tools.get(call.tool)
    reaches_owner = tool is not None and tool.effect in _REACHING_OWNER
    return call.tool == "ask_questions" or (reaches_owner and not call.is_error)


async def verdict_on(turn: Turn, engine: Engine, settings: SuperAgent) -> JudgeVerdict | None:
    """The judge's verdict, or None if the judge fails. A broken judge must not block an answer."""
    # The turn's own model is the fallback, so a judge model that is down is skipped.
    usual = turn.choice.only or (settings.model, turn.outcome.model)
    models = (settings.judge.model,) if settings.judge.model else usual
    request = Request(
        turn.origin,
        bundled.prompt("judge"),
        [UserMessage(_evidence(turn))],
        choice=ModelChoice(only=tuple(filter(None, models))),
    )
    try:
        completion = await engine.complete(request)
        turn.outcome.usage += completion.usage
        text = completion.message.text
        opinion = _Opinion.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except (EngineError, ValidationError) as error:
        log.warning("The judge gave no verdict (%s), so the answer stands", type(error).__name__)
        return None
    passed = opinion.score >= settings.judge.success_threshold
    return JudgeVerdict(opinion.score, passed, opinion.reasoning, opinion.missing)


def _evidence(turn: Turn) -> str:
    calls = [
        {
            "tool": call.tool,
            "args": str(call.args)[:200],
            "error" if call.is_error else "result": call.result[:300],
        }
        for call in turn.outcome.trace[-_SHOWN_CALLS:]
    ]
    request = turn.transcript.current_turn[0].text
    evidence = {
        "request": request[:_SHOWN_CHARS],
        "calls": calls,
        "answer": turn.outcome.text[-_SHOWN_CHARS:],
    }
    return json.dumps(evidence, ensure_ascii=False)
