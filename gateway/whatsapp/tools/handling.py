"""The owner's tools for how chats are handled: modes, notes, drafts, and what waits to be read or sent."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

from pydantic import Field

from agent.language import Language, translate
from agent.system.errors import DeskhandError
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context
from gateway.owner.notices import Notices, plain_text
from gateway.text.marks import one_line
from gateway.whatsapp.commands.answering import NO_DRAFT
from gateway.whatsapp.commands.changes import MAX_NOTE_LENGTH, UNSEEN, ChangeCommands
from gateway.whatsapp.commands.queue import TOO_LATE, Queue, Queued
from gateway.whatsapp.deciding.composing import Draft
from gateway.whatsapp.deciding.situation import Modes
from gateway.whatsapp.model import ChatRule
from gateway.whatsapp.reports.cards import CardNotices
from gateway.whatsapp.settings import MAX_STYLE_LENGTH, SettingsFile
from gateway.whatsapp.store.directory import Entry, UnclearChat, directory, is_id, listing, meant_by, one_of
from gateway.whatsapp.store.outbox import MAX_TEXT_LENGTH, sendable
from gateway.whatsapp.store.store import WhatsAppStore
from gateway.whatsapp.tools.approved import MAX_OPTIONS, Changes, by_label, change, choice
from gateway.whatsapp.tools.published import has_words
from gateway.whatsapp.tools.reading import from_contacts
from gateway.whatsapp.tools.sending import text_to_send

_ON_A_CARD = "Not sent yet: the owner has the card, with a Send button."
_Name = Annotated[str, Field(max_length=200)]
_Words = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
_Mode = Literal["auto", "draft", "watch", "never", "default", "pause", "resume"]


class HandlingTools:
    def __init__(
        self,
        store: WhatsAppStore,
        modes: Modes,
        config: SettingsFile,
        notices: Notices,
        commands: ChangeCommands,
        cards: CardNotices,
        queue: Queue,
    ) -> None:
        self._store = store
        self._modes = modes
        self._config = config
        self._commands = commands
        self._cards = cards
        self._queue = queue
        self._changes = Changes(config, notices)

    @property
    def _language(self) -> Language:
        return self._config().user.language

    async def _to_set(
        self, context: Context, mode: str | None, chat: str, note: str | None, style: str | None
    ) -> Intent:
        commands, language, chat = self._commands, self._language, chat.strip()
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

        all_rules = await self._store.rules.all()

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

        found = meant_by(await directory(self._store.database), chat)
        if is_id(chat) and not found:
            raise DeskhandError(f"There is no chat {chat}")
        rules = [Entry("", rule.title) for rule in all_rules if rule.chat_id is None]
        return _for_one_of(found or meant_by(rules, chat) or [Entry("", chat)], [heading, *lines], intent)

    def _to_set_style(self, heading: str, style: str) -> Intent:
        async def apply() -> None:
            await self._commands.style(style or "-")

        return change(heading, [translate(self._language, "Your style: {style}", style=style or "–")], apply)

    def _to_set_all(self, heading: str, mode: str) -> Intent:
        commands = self._commands

        async def apply() -> None:
            if mode in ("pause", "resume"):
                await (commands.pause if mode == "pause" else commands.resume)("")
            else:
                await commands.set_mode("", mode)

        all_chats = translate(self._language, "All chats")
        return change(heading, [f"{all_chats}: {commands.meaning_of(mode)}"], apply)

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
        return await self._changes.carry_out(context)

    async def _to_withdraw(self, context: Context, which: str) -> Intent:
        queued, heading = await self._queue.all(), translate(self._language, "Withdraw")
        found = [each for each in queued if each.id == which.strip().upper()]
        found = found or [each for each in queued if has_words(f"{each.title} {each.text}", which)]
        if not queued:
            raise DeskhandError("Nothing is queued. A sent message can be deleted only on the phone.")
        if not 0 < len(found) <= MAX_OPTIONS:
            raise DeskhandError(f"{len(found)} queued messages fit. desk_list shows the queue.")

        def intent(each: Queued) -> Intent:
            async def apply() -> None:
                if not await self._queue.withdraw(each.id):
                    raise DeskhandError(TOO_LATE(self._language))

            return change(f"{heading}: {one_line(each.title, 100)} · {each.status}", [each.text], apply)

        if len(found) == 1:
            return intent(found[0])
        labels = (f"{one_line(each.title, 40)}: {one_line(each.text, 80)} ({each.id})" for each in found)
        return choice(heading, dict(zip(labels, map(intent, found), strict=True)))

    @tool(Effect.CHANGE_DESK, _to_withdraw)
    async def whatsapp_withdraw(self, context: Context, which: _Name) -> Output:
        """Withdraw an unsent WhatsApp message, by its id, recipient or words."""
        return await self._changes.carry_out(context)

    # The card is the approval: nothing goes until the owner taps Send on it.
    @tool(Effect.TELL_OWNER)
    async def whatsapp_draft(
        self, context: Context, chat: _Name, how: _Words = "", text: _Words = ""
    ) -> str | Output:
        """Redraft a chat's card as `how` says, or put exact `text` on it. The owner sends it."""
        store = self._store
        try:
            entry = one_of(await directory(store.database), chat)
        except UnclearChat as unclear:
            return from_contacts(str(unclear), is_error=True)
        if not entry.id or not (recent := await store.chats.recent(entry.id, 3)):
            raise DeskhandError("That chat has not been read, so it can have no card. Use whatsapp_send.")
        draft = Draft(sendable(text_to_send(context, text))) if text else await self._redraft(entry.id, how)
        async with store.transaction():
            if await store.chats.recent(entry.id, 3) != recent:
                raise DeskhandError("The chat changed meanwhile. Try again.")
            old = await store.cards.waiting_in(entry.id)
            if await store.orders.unsettled_in(entry.id):
                await self._cards.propose(entry.id, draft.text)
                return _ON_A_CARD
            first, reason = (old.first_message, old.reason) if old else (recent[0].id, "")
            span = first, recent[-1].id
            await store.cards.add(entry.id, *span, reason=reason, proposal=draft.text, terms=draft.terms)
            await self._cards.show_chat(entry.id)
        return _ON_A_CARD

    async def _redraft(self, chat_id: int, how: str) -> Draft:
        chat, old = await self._store.chats.chat(chat_id), await self._store.cards.waiting_in(chat_id)
        if old and old.terms.does_more_than_answer:
            raise DeskhandError("That card is about an order, a booking or a file. Give the exact text.")
        if draft := await self._cards.drafter.draft(chat, previous=old.proposal if old else "", remark=how):
            return draft
        raise DeskhandError(NO_DRAFT(self._language))

    async def _to_dismiss(self, context: Context, chat: str) -> Intent:
        waiting = {
            Entry(each.phone, each.title, each.chat.id if each.chat else None, each.jid): each
            for each in await self._modes.waiting.all()
        }
        if not (found := meant_by(list(waiting), chat)):
            raise DeskhandError("Nobody of that name is waiting.")
        heading = translate(self._language, "Take off the waiting list, with no answer")

        def intent(entry: Entry) -> Intent:
            async def apply() -> None:
                await self._modes.waiting.dismiss(waiting[entry], waiting[entry].id)
                if entry.id:
                    await self._cards.show_chat(entry.id)

            return change(heading, [str(entry)], apply)

        return _for_one_of(found, [heading], intent)

    @tool(Effect.CHANGE_DESK, _to_dismiss)
    async def whatsapp_dismiss(self, context: Context, chat: _Name) -> Output:
        """Take a chat off the waiting list without answering it."""
        return await self._changes.carry_out(context)

    async def _to_open_backlog(self, context: Context, chat: str) -> Intent:
        heading = translate(self._language, "Read and report old unread chats")

        def intent(entry: Entry | None) -> Intent:
            async def apply() -> str:
                return plain_text((await self._commands.open_backlog(entry.title if entry else None)).spans)

            return change(heading, [str(entry or translate(self._language, "All chats"))], apply)

        if not chat.strip():
            return intent(None)
        if not (
            found := meant_by([Entry("", old.title) for old in await self._store.backlog.closed()], chat)
        ):
            raise DeskhandError("The backlog has no chat of that name.")
        return _for_one_of(found, [heading], intent)

    @tool(Effect.CHANGE_DESK, _to_open_backlog)
    async def whatsapp_open_backlog(self, context: Context, chat: _Name = "") -> Output:
        """Open one or all of the chats that were unread before Deskhand was set up."""
        return await self._changes.carry_out(context)


def _caution_for(entry: Entry, rules: Sequence[ChatRule], note: str | None, language: Language) -> str:
    own = (each for each in rules if each.chat_id == entry.id and (entry.id or each.title == entry.title))
    if note is not None and (old := next((each.note for each in own), "")) not in note:
        return translate(language, "It replaces this note: {note}", note=old)
    return "" if entry.phone else UNSEEN(language)


def _for_one_of(found: list[Entry], lines: list[str], intent: Callable[[Entry], Intent]) -> Intent:
    if len(found) == 1:
        return intent(found[0])
    if labelled := by_label(found):
        return choice("\n".join(lines), {label: intent(entry) for label, entry in labelled.items()})
    unclear = from_contacts(f"Several chats fit. Ask which: {listing(found)}", is_error=True)
    return Intent(effect=Effect.STEER, subject=unclear)
