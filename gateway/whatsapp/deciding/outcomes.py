"""Carrying out a model's choice: a send in the outbox, a card, an order or a booking.

All of it runs in the transaction that records the decision, so a booking and its confirmation are stored
together or not at all.
"""

from dataclasses import dataclass, replace

from agent.system.clock import DAY, Clock
from agent.system.errors import DeskhandError
from gateway.booking import wording
from gateway.booking.records import Booking, BookingRefused, RefusalReason
from gateway.whatsapp.business.service import Business
from gateway.whatsapp.deciding import guard, policy
from gateway.whatsapp.deciding.choices import (
    AnswerContact,
    AskOwner,
    Book,
    BookingChange,
    CancelBooking,
    Leave,
    MoveBooking,
    OfferTimes,
    TakeOrder,
    TellOwner,
    ThreadChoice,
)
from gateway.whatsapp.deciding.composing import Composer, Draft
from gateway.whatsapp.deciding.policy import Situation, holding_line, with_signature
from gateway.whatsapp.deciding.threads import Batch
from gateway.whatsapp.model import NO_TERMS, Author, BookingStep, NoReplyReason, OrderedBy, SendState
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.cards import Card, Cards, OtherAnswer
from gateway.whatsapp.store.decisions import Action, Decision
from gateway.whatsapp.store.orders import Orders, customer_key
from gateway.whatsapp.store.outbox import Outbox

_REMARK_LENGTH = 300
_ACKNOWLEDGED_KINDS = ("voice", "image", "video", "document")


@dataclass(frozen=True)
class Outcomes:
    """For one batch of messages."""

    outbox: Outbox
    cards: Cards
    orders: Orders
    business: Business
    clock: Clock
    config: SettingsFile
    batch: Batch
    situation: Situation

    def decision(self, action: Action, rule: NoReplyReason | None = None) -> Decision:
        return Decision(self.batch.chat.id, *self._span, action, rule)

    async def carry_out(self, choice: ThreadChoice, composer: Composer) -> Decision:
        read_only = NoReplyReason.READ_ONLY if self.batch.chat.read_only else None
        match choice:
            case TellOwner(summary, urgent):
                told = self.decision(Action.TELL, read_only)
                send_id = await self._acknowledge(choice.acknowledgement, composer)
                return replace(told, remark=summary[:_REMARK_LENGTH], urgent=urgent, send_id=send_id)
            case Leave(reason):
                return replace(self.decision(Action.LEAVE, read_only), remark=reason[:_REMARK_LENGTH])
            case _ if read_only:
                return self.decision(Action.REPORT, read_only)
            case AnswerContact():
                return await self._answer(composer.answer(choice), composer)
            case OfferTimes():
                return await self._answer(composer.offer(choice), composer)
            case AskOwner():
                return await self._ask_owner(choice, composer)
            case TakeOrder():
                return await self._take_order(choice, composer)
            case Book() | MoveBooking() | CancelBooking():
                return await self._change_booking(choice, composer)

    async def repeat_confirmations(self) -> None:
        """A newer message overtook a booking's confirmation. The booking stands, so it is said again."""
        situation = self.situation
        for booking, send, terms in await self.business.chat_bookings.unsaid(self.batch.chat):
            may_go = not (policy.is_capped(situation) or policy.reason_to_send_nothing(situation))
            if may_go and send.state is SendState.SUPERSEDED:
                only_booking = replace(NO_TERMS, language=terms.language, booking=terms.booking)
                text = wording.confirmation(booking, terms.language)
                await self._queue(Draft(text, None, only_booking), f"booking{booking.id}")

    async def say_passed_on(self) -> int | None:
        """Tell the contact that an attachment has gone to a person: once a day, or until the owner writes."""
        batch, outbox = self.batch, self.outbox
        situation = replace(self.situation, understood=frozenset(each.id for each in batch.waiting))
        if (
            not any(each.kind in _ACKNOWLEDGED_KINDS for each in policy.unread_by_model(batch.waiting))
            or policy.is_capped(situation)
            or policy.reason_to_send_nothing(situation)
        ):
            return None
        since = max([self.clock.now() - DAY, *(each.seen_at for each in batch.owners)])
        card = await self.cards.waiting_in(batch.chat.id)
        if await outbox.automatic_in_chat(batch.chat.id, since, key_prefix="passed:") or (
            card and await outbox.may_have_gone(card.holding_id)
        ):
            return None
        return await self._queue(Draft(self._line_by_code()), "passed")

    async def _acknowledge(self, text: str, composer: Composer) -> int | None:
        """A line that may not go is only left out, since the owner is told anyway."""
        if not text or composer.reason_against(draft := composer.holding_line(text), self.situation):
            return None
        return await self._queue(draft, "acknowledgement")

    @property
    def _span(self) -> tuple[int, int]:
        return self.batch.waiting[0].id, self.batch.last_id

    async def _answer(self, draft: Draft, composer: Composer) -> Decision:
        if not await self.business.prices_hold(draft.terms):
            terms = replace(draft.terms, billed=()) if draft.fault else draft.terms
            await self.business.raise_repriced(self.batch.chat.id, self._span, terms)
            return self.decision(Action.CARD, NoReplyReason.PRICE_CHANGED)
        if rule := composer.reason_against(draft, self.situation):
            await self._raise_card(draft, rule, await self._send_stop_line(rule))
            return self.decision(Action.CARD, rule)
        terms = await self.business.chat_bookings.carry_out(self.batch.chat, draft.terms)
        return replace(self.decision(Action.REPLY), send_id=await self._queue(replace(draft, terms=terms)))

    async def _ask_owner(self, choice: AskOwner, composer: Composer) -> Decision:
        card, rule, holding_id = await self.cards.waiting_in(self.batch.chat.id), None, None
        # The contact is told only once that we are checking. An order's summary does not count for that.
        was_told = card and not card.terms.accepts_order and await self.outbox.may_have_gone(card.holding_id)
        if choice.holding_line and not was_told:
            rule, holding_id = await self._send_beside_card(
                composer.holding_line(choice.holding_line), composer
            )
        proposal = composer.proposal(choice)
        card = await self._raise_card(proposal, proposal.fault or rule, holding_id, choice)
        no = composer.proposal(AskOwner(choice.reason, choice.proposal_if_no))
        if card.proposal and no.text != card.proposal and not guard.violation_of_form(no.text):
            await self.cards.offer(card.id, OtherAnswer.NO, no.text, no.terms)
        return self.decision(Action.CARD, rule)

    async def _take_order(self, choice: TakeOrder, composer: Composer) -> Decision:
        order, summary = composer.order(choice)
        if not order or summary.fault:
            await self._raise_card(Draft(""), summary.fault, None, AskOwner(choice.details))
            return self.decision(Action.CARD, summary.fault)
        order = await self.orders.put(replace(order, chat_id=self.batch.chat.id))
        terms = replace(summary.terms, mentioned=(), prose=(), accepts_order=order.id)
        if not await self.business.prices_hold(terms):
            await self.business.raise_repriced(order.chat_id, self._span, terms)
            return self.decision(Action.CARD, NoReplyReason.PRICE_CHANGED)
        rule, holding_id = await self._send_beside_card(summary, composer)
        await self.business.orders.raise_card(
            order, self._span, rule=rule, hold=_hold_for(rule), holding_id=holding_id
        )
        return self.decision(Action.CARD, rule)

    async def _change_booking(self, choice: BookingChange, composer: Composer) -> Decision:
        # A chat has one card, so it has one hold: this request takes the place of the last.
        await self.business.chat_bookings.free_holds(self.batch.chat)
        try:
            booking, step = await self._hold(choice)
            if booking.state == "held" and not composer.when_open([booking.start], booking.minutes):
                await self.business.chat_bookings.free_holds(self.batch.chat)
                raise BookingRefused(RefusalReason.CLOSED)
            draft = composer.by_code(wording.confirmation(booking, composer.language), choice.text)
            return await self._answer(replace(draft, terms=replace(draft.terms, booking=step)), composer)
        except DeskhandError as error:
            if isinstance(error, BookingRefused) and (nearest := composer.when_open(error.nearest, 0)):
                return await self._answer(Draft(wording.not_free(nearest, composer.language)), composer)
            return await self._answer(Draft("", NoReplyReason.BOOKING), composer)

    async def _hold(self, choice: BookingChange) -> tuple[Booking, BookingStep]:
        """The booking as the contact would be told of it, and what makes that true."""
        chat = self.batch.chat
        diary, customer = await self.business.chat_bookings.diary(chat), customer_key(chat.id)
        match choice:
            case Book(service, start):
                booking = await diary.hold(customer, service, start, chat.title)
            case MoveBooking(booking_id, start):
                booking = await diary.hold_move(customer, booking_id, start)
            case CancelBooking(booking_id):
                for own in await diary.of_customer(customer):
                    if own.id == booking_id:
                        return replace(own, state="cancelled"), BookingStep("cancel", own.id, own.version)
                raise BookingRefused(RefusalReason.NOT_FOUND)
        return booking, BookingStep("confirm", booking.id, booking.version)

    async def _send_beside_card(
        self, draft: Draft, composer: Composer
    ) -> tuple[NoReplyReason | None, int | None]:
        """Tell the contact that the owner will answer. Return the reason against it, and the send's id."""
        rule = composer.reason_against(draft, self.situation)
        return rule, await (self._send_stop_line(rule) if rule else self._queue(draft))

    async def _send_stop_line(self, rule: NoReplyReason) -> int | None:
        """If the rule stops a loop, tell the contact once that a person will answer. Return the send's id."""
        batch, situation = self.batch, self.situation
        if rule not in policy.LOOP_RULES or policy.reason_to_send_nothing(situation):
            return None
        if await self.outbox.automatic_in_chat(batch.chat.id, self.clock.now() - DAY, key_prefix="stop:"):
            return None
        return await self._queue(Draft(self._line_by_code()), "stop")

    def _line_by_code(self) -> str:
        # WhatsApp words a missed call or a deletion itself, in the phone's language.
        typed = [each for each in self.batch.messages if each.kind != "call"]
        theirs = [each.words for each in typed if each.author is Author.CONTACT]
        # The model answers in the contact's language, which a few short messages may not show.
        ours = [each.reply for each in self.situation.exchanges[-1:]]
        return holding_line("\n".join([*theirs, *ours]), self.config.language)

    async def _raise_card(
        self, draft: Draft, rule: NoReplyReason | None, holding_id: int | None, ask: AskOwner | None = None
    ) -> Card:
        is_sendable = not guard.violation_of_form(draft.text)
        return await self.cards.add(
            self.batch.chat.id,
            *self._span,
            reason=ask.reason[:_REMARK_LENGTH] if ask else "",
            rule=rule,
            proposal=draft.text if is_sendable else "",
            hold=NoReplyReason.WANTS_PERSON if ask and ask.wants_person else _hold_for(rule),
            holding_id=holding_id,
            terms=draft.terms if is_sendable else NO_TERMS,
        )

    async def _queue(self, draft: Draft, purpose: str = "reply") -> int:
        chat, last_id, text = self.batch.chat, self.batch.last_id, draft.text
        if not await self.outbox.shows_automatic(chat.id):
            text = with_signature(text, self.config.language)
        send = await self.outbox.queue(
            chat,
            text,
            key=f"{purpose}:{chat.id}:{last_id}",
            ordered_by=OrderedBy.ASSISTANT,
            after_message=last_id,
            terms=draft.terms,
        )
        await self.business.attach_file(send.id, draft.terms)
        return send.id


def _hold_for(rule: NoReplyReason | None) -> NoReplyReason | None:
    return rule if rule in policy.LOOP_RULES else None
