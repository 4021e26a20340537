"""A chat's bookings: making them when their confirmation is queued, and seeing that somebody is told."""

from dataclasses import dataclass, replace

from agent.language import Language, Text, translate
from gateway.booking.diary import Diary
from gateway.booking.records import Booking
from gateway.booking.service import Bookings
from gateway.booking.wording import confirmation, summary
from gateway.owner.notices import Notice, Notices
from gateway.whatsapp.model import BookingStep, Chat, OrderedBy, Send, SendState, SendStep, Terms
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.orders import chat_id_of, customer_key
from gateway.whatsapp.store.store import WhatsAppStore

_BOOKED = Text("📅 Booked: {booking}")
_MOVED = Text("📅 Moved: {booking}")
_CANCELLED = Text("📅 Cancelled: {booking}")
_NOT_HELD = Text("⚠️ Not booked, because a newer card replaced the request: {booking}")
_NOT_SENT = (SendState.FAILED, SendState.EXPIRED, SendState.SUPERSEDED)


@dataclass(frozen=True)
class OwnersChanges:
    """Tells a customer that the owner moved or cancelled their booking. Call it in a transaction."""

    store: WhatsAppStore
    config: SettingsFile

    async def reach(self, booking: Booking) -> tuple[Chat, Language] | None:
        """The customer's chat and language, if a message can go there."""
        chat = await self.store.chats.find(chat_id_of(booking.customer))
        if not chat or chat.read_only or await self.store.incidents.is_restricted(chat.phone):
            return None
        return chat, await self.store.contacts.language_of(chat.id) or self.config.language

    async def tell_contact(self, booking: Booking, text: str) -> bool:
        """Queue the words that the owner approved with their own change. False if they cannot go."""
        if not (reach := await self.reach(booking)):
            return False
        (chat, language), key = reach, f"booking:{booking.id}:{booking.version}"
        terms = Terms(language, booking=BookingStep("tell", booking.id, booking.version))
        await self.store.outbox.queue(
            chat, text, key=key, ordered_by=OrderedBy.OWNER, after_message=None, terms=terms
        )
        return True

    async def tell_of(self, changed: Booking) -> str:
        """Return the words that were queued, if any. Someone whose request was only held is not told."""
        reach = await self.reach(changed) if changed.state != "held" else None
        text = confirmation(changed, reach[1]) if reach else ""
        return text if text and await self.tell_contact(changed, text) else ""


@dataclass(frozen=True)
class ChatBookings(OwnersChanges):
    """Call its methods in a transaction."""

    bookings: Bookings
    notices: Notices

    async def diary(self, chat: Chat) -> Diary:
        if chat.phone in self.config().phones:
            return await self.bookings.diary(chat.phone)
        return self.bookings.diary_of(chat.phone)

    async def carry_out(self, chat: Chat, terms: Terms) -> Terms:
        """Book or cancel as the terms say, and return the confirmation's terms. Raises BookingRefused."""
        step = terms.booking
        if not step or step.action not in ("confirm", "cancel"):
            return terms
        diary = await self.diary(chat)
        change = diary.confirm if step.action == "confirm" else diary.cancel
        booking = await change(customer_key(chat.id), step.id)
        await self.store.contacts.note_language(chat.id, terms.language)
        await self.tell_owner()
        return replace(terms, booking=BookingStep("tell", booking.id, booking.version))

    async def unchanged(self, chat: Chat, step: BookingStep) -> Booking | None:
        """The booking, unless it has changed since the words about it were written."""
        booking = await self.bookings.diary_of(chat.phone).find(customer_key(chat.id), step.id)
        return booking if booking and booking.version == step.version else None

    async def free_holds(self, chat: Chat, keep: BookingStep | None = None) -> None:
        await self.bookings.diary_of(chat.phone).release(
            customer_key(chat.id), keep=keep.id if keep else None
        )

    async def tell_of_holds(self, chat: Chat) -> None:
        """A card about something else has replaced the one for a booking, which is easy to overlook."""
        language = self.config.language
        for each in await self.bookings.diary_of(chat.phone).of_customer(customer_key(chat.id)):
            if each.state == "held":
                await self.notices.post(Notice((_NOT_HELD(language, booking=summary(each, language)),)))

    async def tell_owner(self) -> None:
        language = self.config.language
        for booking in await self.bookings.untold("owner"):
            phrase = (
                _CANCELLED if booking.state == "cancelled" else _MOVED if booking.version > 1 else _BOOKED
            )
            await self.notices.post(Notice((phrase(language, booking=summary(booking, language)),)))
            await self.bookings.mark_told(booking.id, booking.version, "owner")

    async def unsaid(self, chat: Chat) -> list[tuple[Booking, Send, Terms]]:
        """The chat's bookings whose last confirmation did not go, each with that send."""
        last: dict[BookingStep, tuple[int, Terms]] = {}
        for send_id, terms in (await self.store.outbox.terms.all(chat.id)).items():
            if terms.booking and terms.booking.action == "tell":
                last[terms.booking] = send_id, terms
        found = []
        for step, (send_id, terms) in last.items():
            send, booking = await self.store.outbox.get(send_id), await self.unchanged(chat, step)
            if booking and not booking.contact_told and send.state in _NOT_SENT:
                found.append((booking, send, terms))
        return found

    async def follow_up(self, send: Send, step: BookingStep) -> None:
        """For a confirmation that has ended. If it was the last try and did not go, the owner is told."""
        assert send.chat_id and send.step is SendStep.DONE
        if send.state not in _NOT_SENT:
            await self.bookings.mark_told(step.id, step.version, "contact")
            return
        language = self.config.language
        for booking, last, _ in await self.unsaid(await self.store.chats.chat(send.chat_id)):
            if last.id == send.id:
                line = translate(
                    language,
                    "⚠️ My message about booking {booking} was not sent. Please tell the customer.",
                    booking=summary(booking, language),
                )
                await self.notices.post(Notice((line,)))
