"""A change that the owner approves exactly as shown. On Telegram, its approval then shows the outcome."""

import secrets
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from agent.language import in_language, translate
from agent.system.errors import DeskhandError
from agent.system.text import exact
from agent.tool import Effect, Intent, Output
from agent.turn import Context
from gateway.owner.notices import Bold, Code, Notice, Notices
from gateway.owner.questions import notice_key
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.directory import Entry, listing
from gateway.whatsapp.tools.reading import from_contacts

Apply = Callable[[], Awaitable[str | None]]
"""Makes the change. It may return a line for the owner, which the model reads too."""

MAX_OPTIONS = 8


def new_key() -> str:
    return secrets.token_hex(8)


def notice_of(context: Context) -> str | None:
    """The key of the notice that is to show this call's outcome."""
    return notice_key(context.intent.key) if context.turn.channel.name == "telegram" else None


def change(heading: str, lines: Sequence[str], apply: Apply, caution: str = "") -> Intent:
    """The owner reads the caution before the press. `apply` returns it, so that the model reads it too."""
    summary = "\n".join([heading, *lines, *filter(None, [caution])])
    return Intent(summary, Effect.CHANGE_DESK, subject=apply, key=new_key())


def choice(summary: str, options: Mapping[str, Intent]) -> Intent:
    key = new_key()
    return Intent(
        summary, options={label: replace(each, key=key) for label, each in options.items()}, key=key
    )


def by_label(entries: Sequence[Entry]) -> dict[str, Entry] | None:
    """None if the chats are too many for buttons, or if two would have the same label."""
    several_phones = len({entry.phone for entry in entries}) > 1
    labelled = {listing([entry]) + f" · {entry.phone}" * several_phones: entry for entry in entries}
    return labelled if len(labelled) == len(entries) <= MAX_OPTIONS else None


def for_one_of(found: list[Entry], lines: list[str], intent: Callable[[Entry], Intent]) -> Intent:
    if len(found) == 1:
        return intent(found[0])
    if labelled := by_label(found):
        return choice("\n".join(lines), {label: intent(entry) for label, entry in labelled.items()})
    unclear = from_contacts(f"Several chats fit. Ask which: {listing(found)}", is_error=True)
    return Intent(effect=Effect.STEER, subject=unclear)


@dataclass(frozen=True)
class ApprovedChanges:
    config: SettingsFile
    notices: Notices

    async def carry_out(self, context: Context) -> Output:
        if isinstance(problem := context.intent.subject, Output):
            return problem
        try:
            remark = await context.intent.subject()
        except DeskhandError as error:
            await self._show(context, f"⚠️ {in_language(self.config.language, error)}")
            raise
        done = translate(self.config.language, "✅ Done.")
        outcome = f"{done}\n{remark}" if remark else done
        await self._show(context, done if remark and context.intent.summary.endswith(remark) else outcome)
        return Output(outcome)

    async def _show(self, context: Context, outcome: str) -> None:
        if key := notice_of(context):
            heading, _, detail = exact(context.intent.summary).partition("\n")
            shown = (Code(detail), "\n") if detail else ()
            await self.notices.revise(key, Notice((Bold(heading), "\n", *shown, outcome)))
