"""The owner's tools for those who wait: redrafting a card, pressing its buttons, and dismissing."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from agent.language import Sentence, Text, translate
from agent.system.errors import DeskhandError
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context
from gateway.owner.notices import plain_text
from gateway.whatsapp.commands.answering import NO_DRAFT
from gateway.whatsapp.deciding.composing import Draft
from gateway.whatsapp.reports.cards import CardNotices, actions_on, buttons_of
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.cards import CardState
from gateway.whatsapp.store.directory import Entry, UnclearChat, directory, listing, meant_by, one_of
from gateway.whatsapp.store.outbox import MAX_TEXT_LENGTH, sendable
from gateway.whatsapp.store.store import WhatsAppStore
from gateway.whatsapp.store.waiting import WaitingList
from gateway.whatsapp.tools.approved import ApprovedChanges, change, for_one_of
from gateway.whatsapp.tools.reading import from_contacts
from gateway.whatsapp.tools.sending import text_to_send

_ON_A_CARD = "Not sent yet: the owner has the card, with a Send button."
_IS_SENT = Text("This is sent:")
_AFTER_PRESS = {
    "send": CardState.APPROVED,
    "other": CardState.APPROVED,
    "skip": CardState.SKIPPED,
    "claim": CardState.CLAIMED,
}
_Name = Annotated[str, Field(max_length=200)]
_Words = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]


@dataclass(frozen=True)
class AnsweringTools:
    store: WhatsAppStore
    waiting: WaitingList
    config: SettingsFile
    approved: ApprovedChanges
    cards: CardNotices

    # The card is the approval: nothing goes until the owner taps Send on it.
    @tool(Effect.TELL_OWNER)
    async def whatsapp_draft(
        self, context: Context, chat: _Name, how: _Words = "", text: _Words = ""
    ) -> str | Output:
        """Redraft a chat's card as `how` says, or put exact `text` on it. The owner sends it."""
        store = self.store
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
                await self.cards.propose(entry.id, draft.text)
                return _ON_A_CARD
            first, reason = (old.first_message, old.reason) if old else (recent[0].id, "")
            span = first, recent[-1].id
            await store.cards.add(entry.id, *span, reason=reason, proposal=draft.text, terms=draft.terms)
            await self.cards.show_chat(entry.id)
        return _ON_A_CARD

    async def _redraft(self, chat_id: int, how: str) -> Draft:
        chat, old = await self.store.chats.chat(chat_id), await self.store.cards.waiting_in(chat_id)
        if old and old.terms.does_more_than_answer:
            raise DeskhandError("That card is about an order, a booking or a file. Give the exact text.")
        previous = old.latest_draft if old else ""
        if draft := await self.cards.drafter.draft(chat, previous=previous, remark=how):
            return draft
        raise DeskhandError(NO_DRAFT(self.config.language))

    async def _to_press(self, context: Context, chat: str, button: str) -> Intent:
        store, language = self.store, self.config.language
        waiting = {card.chat_id: card for card in await store.cards.pending() if card.is_waiting}
        chats = await store.chats.by_id(set(waiting))
        cards = {
            Entry(each.phone, each.title, each.id, each.jid): waiting[each.id]
            for each in chats.values()
            if button in actions_on(waiting[each.id]) and not await store.rules.is_never(each)
        }
        if not (found := meant_by(list(cards), chat)):
            raise DeskhandError("No card of that chat has that button. whatsapp_waiting shows who waits.")
        reasons = {entry: await self.cards.reasons(cards[entry]) for entry in found}
        sends = _AFTER_PRESS[button] is CardState.APPROVED
        # A pick among several is the approval, but its buttons do not show each card's words.
        if sends and len(found) > 1:
            unclear = from_contacts(f"Several cards fit. Ask which: {listing(found)}", is_error=True)
            return Intent(effect=Effect.STEER, subject=unclear)

        rows = buttons_of(cards[found[0]], actions_on(cards[found[0]]), language)
        label = next(each.label for row in rows for each in row if each.action == button)

        def intent(entry: Entry) -> Intent:
            card = cards[entry]

            async def apply() -> str | None:
                async with store.transaction():
                    if (now := await store.cards.get(card.id)).last_message != card.last_message or (
                        button not in actions_on(now)
                    ):
                        raise DeskhandError(Sentence("That card has changed meanwhile."))
                    line = await self.cards.press(card.id, button)
                    after = await store.cards.get(card.id)
                if after.state is not _AFTER_PRESS[button]:
                    raise DeskhandError(line or Sentence("That card has changed meanwhile."))
                return line

            words = card.other if button == "other" else card.proposal
            shown = [*map(plain_text, reasons[entry]), "", _IS_SENT(language), words] if sends else []
            return change(f"{label}: {entry}", shown, apply)

        return for_one_of(found, [label], intent)

    @tool(Effect.CHANGE_DESK, _to_press)
    async def whatsapp_card(
        self, context: Context, chat: _Name, button: Literal["send", "other", "skip", "claim"]
    ) -> Output:
        """Press a card's button: send its draft or booking, send its other answer, skip, or claim it."""
        return await self.approved.carry_out(context)

    async def _to_dismiss(self, context: Context, chat: str) -> Intent:
        waiting = {
            Entry(each.phone, each.title, each.chat.id if each.chat else None, each.jid): each
            for each in await self.waiting.all()
        }
        if not (found := meant_by(list(waiting), chat)):
            raise DeskhandError("Nobody of that name is waiting.")
        heading = translate(self.config.language, "Take off the waiting list, with no answer")

        def intent(entry: Entry) -> Intent:
            async def apply() -> None:
                await self.waiting.dismiss(waiting[entry], waiting[entry].id)
                if entry.id:
                    await self.cards.show_chat(entry.id)

            return change(heading, [str(entry)], apply)

        return for_one_of(found, [heading], intent)

    @tool(Effect.CHANGE_DESK, _to_dismiss)
    async def whatsapp_dismiss(self, context: Context, chat: _Name) -> Output:
        """Take a chat off the waiting list without answering it."""
        return await self.approved.carry_out(context)
