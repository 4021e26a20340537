"""The owner's tools for how chats are handled: modes, notes, style, the backlog and the queue."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from agent.language import Language, translate
from agent.store.database import Database
from agent.system.errors import DeskhandError
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context
from gateway.owner.notices import plain_text
from gateway.text.marks import one_line
from gateway.whatsapp.commands.changes import MAX_NOTE_LENGTH, UNSEEN, ChangeCommands
from gateway.whatsapp.commands.queue import TOO_LATE, Queue, Queued
from gateway.whatsapp.model import ChatRule
from gateway.whatsapp.settings import MAX_STYLE_LENGTH, SettingsFile
from gateway.whatsapp.store.directory import Entry, directory, is_id, meant_by
from gateway.whatsapp.store.previews import Backlog
from gateway.whatsapp.store.rules import ChatRules
from gateway.whatsapp.tools.approved import MAX_OPTIONS, ApprovedChanges, change, choice, for_one_of
from gateway.whatsapp.tools.published import has_words

_Name = Annotated[str, Field(max_length=200)]
_Mode = Literal["auto", "draft", "watch", "never", "default", "pause", "resume"]


@dataclass(frozen=True)
class HandlingTools:
    database: Database
    rules: ChatRules
    backlog: Backlog
    config: SettingsFile
    approved: ApprovedChanges
    commands: ChangeCommands
    queue: Queue

    async def _to_set(
        self, context: Context, mode: str | None, chat: str, note: str | None, style: str | None
    ) -> Intent:
        commands, language, chat = self.commands, self.config.language, chat.strip()
        heading = translate(language, "Change how I handle WhatsApp")
        if style is not None:
            if mode or chat or note:
                raise DeskhandError("Give style alone. It is for all chats; one chat takes a note.")
            return self._to_set_style(heading, style.strip())
        if not chat:
            if note or mode in (None, "never", "default"):
                raise DeskhandError("Give a chat. With none, mode is auto, draft, watch, pause or resume.")
            return self._to_set_all(heading, str(mode))
        if mode in ("pause", "resume") or (mode is None and note is None):
            raise DeskhandError("For one chat, give a mode or a note. To pause it, use watch.")
        lines = [commands.meaning_of(mode)] if mode else []
        if note is not None:
            lines.append(translate(language, "Note: {note}", note=note.strip() or "–"))

        all_rules = await self.rules.all()

        def intent(entry: Entry) -> Intent:
            caution = _caution_for(entry, all_rules, note, language)

            async def apply() -> str:
                name = f"#{entry.id}" if entry.id else entry.title
                if note is not None:
                    await commands.set_note(name, note.strip())
                if mode:
                    await commands.set_mode(name, mode)
                return caution

            return change(heading, [str(entry), *lines], apply, caution)

        found = meant_by(await directory(self.database), chat)
        if is_id(chat) and not found:
            raise DeskhandError(f"There is no chat {chat}")
        rules = [Entry("", rule.title) for rule in all_rules if rule.chat_id is None]
        return for_one_of(found or meant_by(rules, chat) or [Entry("", chat)], [heading, *lines], intent)

    def _to_set_style(self, heading: str, style: str) -> Intent:
        async def apply() -> None:
            await self.commands.style(style or "-")

        line = translate(self.config.language, "Your style: {style}", style=style or "–")
        return change(heading, [line], apply)

    def _to_set_all(self, heading: str, mode: str) -> Intent:
        commands = self.commands

        # The owner may have asked for "one hour", and a pause has no end of its own.
        caution = translate(self.config.language, "It lasts until you tell me to resume.") * (mode == "pause")

        async def apply() -> str:
            if mode in ("pause", "resume"):
                await (commands.pause if mode == "pause" else commands.resume)("")
            else:
                await commands.set_mode("", mode)
            return caution

        all_chats = translate(self.config.language, "All chats")
        return change(heading, [f"{all_chats}: {commands.meaning_of(mode)}"], apply, caution)

    @tool(Effect.CHANGE_DESK, _to_set)
    async def whatsapp_set(
        self,
        context: Context,
        mode: _Mode | None = None,
        chat: _Name = "",
        note: Annotated[str | None, Field(max_length=MAX_NOTE_LENGTH)] = None,
        style: Annotated[str | None, Field(max_length=MAX_STYLE_LENGTH)] = None,
    ) -> Output:
        """Set how one WhatsApp chat, or all, are answered.

        Args:
            note: Replaces the chat's standing instructions.
            style: Of all drafts.
        """
        return await self.approved.carry_out(context)

    async def _to_withdraw(self, context: Context, which: str) -> Intent:
        queued, heading = await self.queue.all(), translate(self.config.language, "Withdraw")
        found = [each for each in queued if each.id == which.strip().upper()]
        found = found or [each for each in queued if has_words(f"{each.title} {each.text}", which)]
        if not queued:
            raise DeskhandError("Nothing is queued. A sent message can be deleted only on the phone.")
        if not 0 < len(found) <= MAX_OPTIONS:
            raise DeskhandError(f"{len(found)} queued messages fit. desk_list shows the queue.")

        def intent(each: Queued) -> Intent:
            async def apply() -> None:
                if not await self.queue.withdraw(each.id):
                    raise DeskhandError(TOO_LATE(self.config.language))

            return change(f"{heading}: {one_line(each.title, 100)} · {each.status}", [each.text], apply)

        if len(found) == 1:
            return intent(found[0])
        labels = (f"{one_line(each.title, 40)}: {one_line(each.text, 80)} ({each.id})" for each in found)
        return choice(heading, dict(zip(labels, map(intent, found), strict=True)))

    @tool(Effect.CHANGE_DESK, _to_withdraw)
    async def whatsapp_withdraw(self, context: Context, which: _Name) -> Output:
        """Withdraw an unsent WhatsApp message, by its id, recipient or words."""
        return await self.approved.carry_out(context)

    async def _to_open_backlog(self, context: Context, chat: str) -> Intent:
        heading = translate(self.config.language, "Read and report old unread chats")

        def intent(entry: Entry | None) -> Intent:
            async def apply() -> str:
                return plain_text((await self.commands.open_backlog(entry.title if entry else None)).spans)

            return change(heading, [str(entry or translate(self.config.language, "All chats"))], apply)

        if not chat.strip():
            return intent(None)
        if not (found := meant_by([Entry("", old.title) for old in await self.backlog.closed()], chat)):
            raise DeskhandError("The backlog has no chat of that name.")
        return for_one_of(found, [heading], intent)

    @tool(Effect.CHANGE_DESK, _to_open_backlog)
    async def whatsapp_open_backlog(self, context: Context, chat: _Name = "") -> Output:
        """Open one or all of the chats that were unread before Deskhand was set up."""
        return await self.approved.carry_out(context)


def _caution_for(entry: Entry, rules: Sequence[ChatRule], note: str | None, language: Language) -> str:
    own = (each for each in rules if each.chat_id == entry.id and (entry.id or each.title == entry.title))
    if note is not None and (old := next((each.note for each in own), "")) not in note:
        return translate(language, "It replaces this note: {note}", note=old)
    return "" if entry.phone else UNSEEN(language)
