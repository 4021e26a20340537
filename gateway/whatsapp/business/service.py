"""The shop, the orders and the bookings, joined to the chats.

Words that quote a price or confirm something carry `Terms`. This checks them when the owner presses Send,
and again just before the phone types them.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import asdict, replace
from datetime import datetime

from agent.language import Text, translate
from agent.system.background import background_tasks
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.booking.records import BookingRefused, RefusalReason
from gateway.booking.service import Bookings
from gateway.booking.wording import not_free
from gateway.figures.days import counts_from_today
from gateway.owner.notices import Notice, Notices
from gateway.shop.money import BadOrder
from gateway.shop.service import Shop
from gateway.whatsapp.business.bookings import ChatBookings
from gateway.whatsapp.business.orders import OrderCards
from gateway.whatsapp.model import (
    NO_TERMS,
    BookingStep,
    Chat,
    NoReplyReason,
    Send,
    SendStep,
    Terms,
    quoted_in,
)
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.cards import Card
from gateway.whatsapp.store.facts import facts_at
from gateway.whatsapp.store.orders import OrderState
from gateway.whatsapp.store.outbox import OutgoingFile
from gateway.whatsapp.store.store import WhatsAppStore

_SEE_NEW_CARD = Text("Not sent, because something has changed. See the new card.")


class Business:
    def __init__(
        self,
        store: WhatsAppStore,
        clock: Clock,
        config: SettingsFile,
        notices: Notices,
        home: Home,
        wake: Callable[[str], None],
    ) -> None:
        self.shop = Shop(store.database, clock, config)
        self.bookings = Bookings(store.database, clock, lambda: config().user.zone, lambda: config().phones)
        self.orders = OrderCards(store, config, wake)
        self.chat_bookings = ChatBookings(store, config, self.bookings, notices)
        self._store, self._config, self._notices, self._home = store, config, notices, home
        self._clock = clock

    @asynccontextmanager
    async def running(self, each_minute: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
        """Keep the published links and the calendars read."""
        async with background_tasks(self.shop.keep_fresh(self._tell)), self.bookings.running(each_minute):
            yield

    async def follow_up(self) -> None:
        """Tell the owner what the calendars have brought, and of confirmations that did not go."""
        store = self._store
        async with store.transaction(synced=False):
            for line in await self.bookings.take_news(self._config.language):
                await self._tell(line)
            for send_id, terms in (await store.outbox.terms.all()).items():
                send = await store.outbox.get(send_id)
                # A decision that is to come may send an overtaken confirmation again.
                if send.step is SendStep.DONE and not await store.chats.undecided(send.chat_id or 0):
                    if terms.booking and terms.booking.action == "tell":
                        await self.chat_bookings.follow_up(send, terms.booking)
                    await store.outbox.terms.remove(send_id)

    async def _tell(self, line: str) -> None:
        await self._notices.post(Notice((line,)))

    # Prices

    async def prices_hold(self, terms: Terms) -> bool:
        if not terms.has_prices:
            return True
        catalog = await self.shop.catalog()
        for quoted in (*terms.billed, *terms.mentioned):
            item = catalog.items.get(quoted.id)
            if not item or item.price != quoted.price or catalog.currency != terms.currency:
                return False
            if quoted in terms.billed and not item.is_available:
                return False
        now = datetime.fromtimestamp(self._clock.now(), self._config().user.zone)
        try:
            missing = set(terms.prose) - set(facts_at(self._home, now).splitlines() if terms.prose else ())
        except DeskhandError:
            return False
        return not missing or missing <= {
            line for each in catalog.passages for line in each.text.splitlines()
        }

    async def repriced(self, terms: Terms) -> Terms | None:
        """With today's prices in code's lines. None if an old price is in the words, or an item has gone."""
        if not terms.billed or not await self.prices_hold(replace(terms, billed=())):
            return None
        catalog = await self.shop.catalog()
        try:
            bill = catalog.bill(map(asdict, terms.billed))
        except BadOrder:
            return None
        return replace(terms, billed=quoted_in(bill), currency=bill.currency)

    async def raise_repriced(
        self, chat_id: int, span: tuple[int, int], terms: Terms, reason: str = ""
    ) -> None:
        """A card in place of words whose prices have changed."""
        new, rule = await self.repriced(terms), NoReplyReason.PRICE_CHANGED
        if order := await self._store.orders.get(terms.accepts_order or 0):
            if new:
                order = await self._store.orders.put(replace(order, lines=new.billed, currency=new.currency))
            await self.orders.raise_card(order, span, rule=rule, can_be_accepted=bool(new))
        else:
            proposal = new.text if new else ""
            await self._store.cards.add(
                chat_id, *span, reason=reason, rule=rule, proposal=proposal, terms=new or NO_TERMS
            )

    # Sends and cards

    async def attach_file(self, send_id: int, terms: Terms) -> None:
        """Give a send the file that its terms name, if any, in the transaction that queued it."""
        if terms.file and (handout := await self.shop.handout(terms.file)):
            file = OutgoingFile(handout.name, handout.media_type, handout.data)
            await self._store.files.attach(await self._store.outbox.get(send_id), file)

    async def _is_published(self, name: str, send: Send) -> bool:
        handout = await self.shop.handout(name)
        return handout is not None and handout.data == await self._store.files.data(send)

    async def _booking_holds(self, chat: Chat, step: BookingStep) -> bool:
        """A confirmation or a reminder must not arrive after its booking has ended."""
        if not (booking := await self.chat_bookings.unchanged(chat, step)):
            return False
        return booking.state != "confirmed" or booking.end.timestamp() > self._clock.now()

    async def is_still_true(self, send: Send, terms: Terms) -> bool:
        if terms.file and not (send.file_sent or await self._is_published(terms.file, send)):
            return False
        if terms.accepts_order:
            order = await self._store.orders.get(terms.accepts_order)
            return order is not None and order.state in (OrderState.ACCEPTED, OrderState.READY)
        if terms.booking and send.chat_id:
            chat = await self._store.chats.chat(send.chat_id)
            if not await self._booking_holds(chat, terms.booking):
                return False
        return await self.prices_hold(terms)

    async def send(self, card: Card, chat: Chat) -> str | None:
        """The owner's Send or Accept, in a transaction. Return a line for them if nothing was queued."""
        store, terms, language = self._store, card.terms, self._config.language
        if not card.can_be_sent:
            return None
        span = card.first_message, card.last_message
        order = await store.orders.get(terms.accepts_order or 0)
        if (order or terms.booking) and await store.chats.undecided(chat.id):
            return translate(language, "They have just written again, so nothing was done. Try in a moment.")
        if terms.file and card.send_id and (await store.outbox.get(card.send_id)).file_sent:
            terms = replace(terms, file="")
        # An order that is accepted keeps its prices.
        keeps_prices = bool(order and order.state is OrderState.ACCEPTED)
        if await self._replace_if_outdated(card, terms, keeps_prices):
            return _SEE_NEW_CARD(language)
        try:
            if terms.booking and not await self._booking_holds(chat, terms.booking):
                raise BookingRefused(RefusalReason.NOT_FOUND)
            terms = await self.chat_bookings.carry_out(chat, terms)
        except BookingRefused as refused:
            others = not_free(refused.nearest, terms.language) if refused.nearest else ""
            await store.cards.add(chat.id, *span, rule=NoReplyReason.BOOKING, proposal=others)
            return _SEE_NEW_CARD(language)
        if order:
            await store.orders.set_state(order, OrderState.ACCEPTED)
        elif terms.changes_order and (changed := await store.orders.unsettled_in(chat.id)):
            await store.orders.set_state(changed, OrderState.CHANGING)
        if terms != card.terms:
            await store.cards.set_terms(card, terms)
        if send_id := (await store.cards.send(card.id)).send_id:
            await store.outbox.terms.put(send_id, terms)
            await self.attach_file(send_id, terms)
        return None

    async def _replace_if_outdated(self, card: Card, terms: Terms, keeps_prices: bool) -> bool:
        """Return whether a new card has taken its place, because its file, prices or day have changed."""
        span = card.first_message, card.last_message
        if terms.file and not await self.shop.handout(terms.file):
            await self._store.cards.add(card.chat_id, *span, reason=card.reason)
        elif not (keeps_prices or await self.prices_hold(terms)):
            await self.raise_repriced(card.chat_id, span, terms, card.reason)
        elif counts_from_today(card.proposal) and await self._is_from_earlier_day(card):
            await self._store.cards.warn_of_earlier_day(card)
        else:
            return False
        return True

    async def _is_from_earlier_day(self, card: Card) -> bool:
        zone, drafted_at = self._config().user.zone, await self._store.cards.drafted_at(card)
        return (
            datetime.fromtimestamp(drafted_at, zone).date()
            < datetime.fromtimestamp(self._clock.now(), zone).date()
        )

    async def propose(self, chat_id: int, text: str) -> Card:
        """The owner's own words. In place of an order's card, they propose a change to that order."""
        old = await self._store.cards.waiting_in(chat_id)
        order_id = old and (old.terms.accepts_order or old.terms.changes_order)
        return await self._store.cards.propose(chat_id, text, Terms(changes_order=order_id or None))

    async def settle(self, chat: Chat) -> None:
        """After a chat's card has changed: a slot is held only for a card that can be sent, and an open
        order has a card."""
        card = await self._store.cards.waiting_in(chat.id)
        keep = card.terms.booking if card and card.can_be_sent else None
        if card and not (card.owners_words or card.terms.booking):
            await self.chat_bookings.tell_of_holds(chat)
        await self.chat_bookings.free_holds(chat, keep)
        await self.orders.keep_card(chat.id)
