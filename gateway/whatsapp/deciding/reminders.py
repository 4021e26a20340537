"""Reminders of bookings: the only automatic messages that go to someone who has not just written."""

from collections.abc import Callable
from dataclasses import dataclass

from agent.language import translate
from agent.system.clock import DAY, HOUR, Clock
from gateway.booking import wording
from gateway.booking.records import Booking
from gateway.booking.service import Bookings
from gateway.whatsapp.deciding import policy
from gateway.whatsapp.deciding.modes import Modes
from gateway.whatsapp.model import BookingStep, Chat, ChatKind, Mode, NoReplyReason, OrderedBy, Terms
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.orders import chat_id_of
from gateway.whatsapp.store.store import WhatsAppStore


@dataclass(frozen=True)
class Reminders:
    store: WhatsAppStore
    bookings: Bookings
    modes: Modes
    clock: Clock
    config: SettingsFile
    wake: Callable[[str], None]

    async def queue_due(self, phone: str) -> None:
        """One that a mode or a cap holds back stays due, until an hour before its booking."""
        queued = False
        async with self.store.transaction():
            for booking in await self.bookings.due_reminders(phone):
                chat = await self.store.chats.find(chat_id_of(booking.customer))
                if chat and await self._remind(chat, booking):
                    await self.bookings.mark_reminded(booking)
                    queued = True
        if queued:
            self.wake(phone)

    async def _remind(self, chat: Chat, booking: Booking) -> bool:
        store, mode, owners_language = self.store, await self.modes.mode_in(chat), self.config.language
        is_restricted = await store.incidents.is_restricted(chat.phone)
        if not mode.opens_chats or is_restricted or chat.read_only or chat.kind is not ChatKind.DIRECT:
            return False
        language = await store.contacts.language_of(chat.id) or owners_language
        text = wording.sentence(wording.REMINDER, booking, language)
        terms = Terms(language, booking=BookingStep("remind", booking.id, booking.version))
        if mode is Mode.DRAFT:
            latest = await store.chats.recent(chat.id, 1)
            if not latest or await store.cards.waiting_in(chat.id):
                return False
            reason = translate(owners_language, "A reminder of their booking")
            at = latest[0].id
            await store.cards.add(
                chat.id, at, at, reason=reason, rule=NoReplyReason.DRAFT, proposal=text, terms=terms
            )
            return True
        if await self._is_capped(chat):
            return False
        key = f"reminder:{booking.id}:{booking.version}"
        await store.outbox.queue(
            chat, text, key=key, ordered_by=OrderedBy.ASSISTANT, after_message=None, terms=terms
        )
        return True

    async def _is_capped(self, chat: Chat) -> bool:
        outbox, now = self.store.outbox, self.clock.now()
        return (
            await outbox.automatic_on_phone(chat.phone, now - HOUR) >= self.config().whatsapp.replies_per_hour
            or await outbox.automatic_in_chat(chat.id, now - HOUR) >= policy.MAX_IN_A_CHAT_AN_HOUR
            or await outbox.automatic_in_chat(chat.id, now - DAY) >= policy.MAX_IN_A_CHAT_A_DAY
        )
