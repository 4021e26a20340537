"""Keeps a step's attempts from repeating one another's side effects.

Attempts word the same act differently, so comparing calls is not enough: in each round, only the first
attempt that changes something may change anything. A later round is told what was done. It may add to that
once it has been reminded and the owner agrees. It never sends a second message, which nobody could take back,
and it cannot have another agent send one.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

from agent.plan.budget import Budget
from agent.plan.record import Change
from agent.system.errors import DeskhandError
from agent.system.text import brief, storable
from agent.tool import Effect, Intent, Output, Tool, as_written, changes_something
from agent.turn import Context

# Repeating one of these calls only makes a duplicate. Repeating a command or a tap can be useful.
_ADDING = (Effect.SEND_WHATSAPP, Effect.TELL_OWNER, Effect.WRITE_RECORD)
_MESSAGES = ("whatsapp_send", "send_telegram")
_KEPT_CHARS = 4000
_EARLIER = {
    "done": "Not run again: another attempt has made this call. Its result then:\n",
    "failed": "Not run again: another attempt has made this call, and it failed:\n",
    "unknown": "Not run again: this call was interrupted, and may have taken effect. Check whether it did.",
}
_HOW_TO_REPEAT = "\nIf it has to run anew, call it again."


def describe_changes(changes: Iterable[Change]) -> list[str]:
    return [f"{c.tool} {brief(c.arguments, 500)} [{c.state}] {brief(c.result, 300)}" for c in changes]


@dataclass
class Journal:
    """The side effects of one round of attempts."""

    changes: list[Change]
    save: Callable[[], Awaitable[None]]
    budget: Budget
    while_planning: Sequence[Change] = ()

    def __post_init__(self) -> None:
        self.actor: SideEffectGuard | None = None


class SideEffectGuard:
    """Wraps one attempt's tools to block repeated side effects. Calls that run still pass the gate."""

    def __init__(self, journal: Journal) -> None:
        self.finished = asyncio.Event()
        self._journal = journal
        self._earlier = list(journal.changes)
        self._guarded: list[Tool] = []
        self._held_back_at: dict[object, int] = {}

    def guard(self, tools: dict[str, Tool]) -> None:
        for name, found in tools.items():
            if found not in self._guarded:
                tools[name] = replace(
                    found, intend=partial(self._intend, found), run=partial(self._run, found)
                )
                self._guarded.append(tools[name])

    async def _intend(self, tool: Tool, context: Context, /, **arguments: Any) -> Intent:
        """Runs before the gate, so that the owner is not asked about a call that will be blocked."""
        self._refuse_if_cancelled()
        intent = await tool.intend(context, **arguments) if tool.intend else Intent()
        effect, journal = intent.effect or tool.effect, self._journal
        if not changes_something(tool, intent):
            return intent
        actor = journal.actor = journal.actor or self
        if actor is not self:
            await actor.finished.wait()
            if same := _same(journal.changes, tool, arguments):
                return _replay(same)
            lines = "\n".join(describe_changes(journal.changes)) or "nothing, since its calls were refused"
            raise DeskhandError(f"Not run: another attempt makes this step's changes. It ran:\n{lines}")
        # A message may have been sent even though its call failed.
        standing = [c for c in self._earlier if c.state != "failed" or effect is Effect.SEND_WHATSAPP]
        if same := _same(standing, tool, arguments):
            if effect in _ADDING:
                return _replay(same)
            return (
                _as_repeat(intent, [] if effect is Effect.WRITE_FILE else [same])
                if self._repeats_after_refusal(context, (same.tool, same.arguments))
                else _replay(same, _HOW_TO_REPEAT)
            )
        alike = [each for each in standing if each.tool == tool.name]
        if sent := self._may_have_sent(tool.name):
            _block(sent, "A retry sends no more messages. Say in your result what is wrong or unsent.")
        if effect in _ADDING:
            alike += (c for c in journal.while_planning if c.tool == tool.name and c.state != "failed")
        if not alike or effect is Effect.WRITE_FILE:
            return intent
        if not self._repeats_after_refusal(context, tool.name):
            _block(alike, "Call again only for something new.")
        return _as_repeat(intent, alike)

    def _may_have_sent(self, tool: str) -> list[Change]:
        """The earlier calls that may have sent what this tool would, if it sends messages."""
        if tool not in _MESSAGES:
            return []
        retried = (each for each in self._earlier if not each.precedes_pause)
        # A WhatsApp message may have been sent even though its call failed.
        return [
            each
            for each in retried
            if each.hands_off or (each.tool == tool and (each.state != "failed" or tool == "whatsapp_send"))
        ]

    def _repeats_after_refusal(self, context: Context, on: object) -> bool:
        """Whether the model has read that this call was blocked. A parallel call has not read it yet."""
        step = context.turn.outcome.steps
        return self._held_back_at.setdefault(on, step) != step

    async def _run(self, tool: Tool, context: Context, /, **arguments: Any) -> str | Output:
        self._refuse_if_cancelled()
        if isinstance(earlier := context.intent.subject, Output):
            return earlier
        if tool.name == "pause":
            for change in self._journal.changes:
                change.precedes_pause = True
        with self._journal.budget.call_in_flight():
            if changes_something(tool, context.intent):
                return await self._change(tool, context, arguments)
            output = await tool.run(context, **arguments)
        self.guard(context.turn.tools)  # Loading a skill brings more.
        return output

    async def _change(self, tool: Tool, context: Context, arguments: dict[str, Any]) -> Output:
        turn, hands_off = context.turn, bool(context.intent.hands_to)
        # Whoever gets work from this call, directly or through a command, gets this delegation.
        withheld = {*turn.delegation.withheld, *filter(self._may_have_sent, _MESSAGES)}
        turn.delegation = replace(turn.delegation, withheld=sorted(withheld))
        change = Change(tool=tool.name, arguments=as_written(arguments), hands_off=hands_off)
        self._journal.changes.append(change)
        await self._journal.save()
        try:
            given = await tool.run(context, **arguments)
        except (DeskhandError, OSError) as error:
            given = Output(str(error) or type(error).__name__, is_error=True)
        output = Output(given) if isinstance(given, str) else given
        # Set the taint before saving, or a restart could keep the text and lose its mark.
        context.turn.taint.outside_text |= output.outside_text
        change.state = "failed" if output.is_error else "done"
        change.result = storable(output.text[:_KEPT_CHARS])
        await self._journal.save()
        return output

    def _refuse_if_cancelled(self) -> None:
        if self._journal.budget.cancelled.is_set():
            raise DeskhandError("Not run: the plan was cancelled.")


def _same(changes: list[Change], tool: Tool, arguments: dict[str, Any]) -> Change | None:
    call = (tool.name, as_written(arguments))
    return next((each for each in reversed(changes) if (each.tool, each.arguments) == call), None)


def _as_repeat(intent: Intent, alike: list[Change]) -> Intent:
    return replace(intent, may_repeat=not all(each.precedes_pause for each in alike))


def _replay(same: Change, closing: str = "") -> Intent:
    earlier = Output(_EARLIER[same.state] + same.result + closing, is_error=same.state != "done")
    return Intent(effect=Effect.STEER, subject=earlier)


def _block(made: list[Change], advice: str) -> NoReturn:
    raise DeskhandError(
        "\n".join([f"Not run: these calls have been made already. {advice}", *describe_changes(made)])
    )
