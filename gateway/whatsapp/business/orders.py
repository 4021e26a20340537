"""Orders: what the customer is told, and what each of the owner's presses does.

An open order always has a card. If another card takes its place, it comes back when that one is closed.
"""

from collections.abc import Callable
from dataclasses import dataclass

from agent.language import Text, translate
from agent.system.errors import DeskhandError
from gateway.owner.notices import Bold, Button, Code, Notice, Press, Reply, Span, Topic
from gateway.shop.money import written
from gateway.text.marks import one_line
from gateway.whatsapp.model import NO_TERMS, NoReplyReason, OrderedBy, SendFailure, SendState, Terms
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.cards import Card, CardState
from gateway.whatsapp.store.orders import Order, OrderState
from gateway.whatsapp.store.store import WhatsAppStore

ORDER_TOPIC = "whatsapp-order"
MAX_LISTED = 30

RESTRICTED = Text("Not sent: the account seems restricted. Use /resume to allow sending again.")
_WROTE_AGAIN = Text("They wrote again after ordering. Read it before you accept.")
_ALSO_ACCEPTED = Text("Their order #{number} stands too. If this replaces it: /orders cancel {number}")
_USAGE = Text("Use /orders, /orders ready NUMBER or /orders cancel NUMBER.")


def _with_lines(heading: str, order: Order) -> str:
    details = order.details if order.repeats_details else ""
    return "\n".join(filter(None, [heading, order.bill.written(order.language), details]))


def summary_of(order: Order) -> str:
    waits = translate(order.language, "It is not confirmed yet. You will get the answer here.")
    return f"{_with_lines(translate(order.language, 'Your order:'), order)}\n\n{waits}"


def confirmation_of(order: Order) -> str:
    return _with_lines(
        translate(order.language, "Your order #{number} is confirmed:", number=order.id), order
    )


@dataclass(frozen=True)
class OrderCards:
    store: WhatsAppStore
    config: SettingsFile
    wake: Callable[[str], None]

    async def raise_card(
        self,
        order: Order,
        span: tuple[int, int],
        *,
        rule: NoReplyReason | None = None,
        hold: NoReplyReason | None = None,
        holding_id: int | None = None,
        remark: str = "",
        can_be_accepted: bool = True,
    ) -> None:
        """`span` is the first and the last message that the card is about."""
        title = translate(self.config.language, "Order #{number}", number=order.id)
        about = [remark, title, "" if can_be_accepted else one_line(order.items_text, 200), order.details]
        # The contact may have meant to change that one, and the owner would make both.
        about += [
            _ALSO_ACCEPTED(self.config.language, number=each.id)
            for each in await self.store.orders.of_chat(order.chat_id)
            if each.state is OrderState.ACCEPTED and each.id != order.id
        ][-1:]
        card = await self.store.cards.add(
            order.chat_id,
            *span,
            reason=" · ".join(filter(None, about)),
            rule=rule,
            proposal=confirmation_of(order) if can_be_accepted else "",
            hold=hold,
            holding_id=holding_id,
            terms=Terms(order.language, order.currency, order.lines, accepts_order=order.id),
        )
        await self.store.orders.set_card(order, card.id)

    async def keep_card(self, chat_id: int) -> None:
        """Bring the chat's order and its card in line. Call it in a transaction, after a card has changed."""
        cards, orders = self.store.cards, self.store.orders
        card = await cards.waiting_in(chat_id)
        if card:
            await self._reopen_if_overtaken(card)
            await self._replace_if_cancelled(card)
        order = await orders.unsettled_in(chat_id)
        if not order or order.state is not OrderState.OPEN:
            return
        if card:
            if card.terms.accepts_order and card.outdated:
                span = card.first_message, card.last_message
                await self.raise_card(order, span, remark=_WROTE_AGAIN(self.config.language))
            return
        old = await cards.get(order.card_id) if order.card_id else None
        if old and old.state is CardState.ANSWERED:
            await orders.set_state(order, OrderState.CLOSED)
        elif latest := await self.store.chats.recent(chat_id, 1):
            await self.raise_card(order, (old.first_message if old else latest[0].id, latest[0].id))

    async def _reopen_if_overtaken(self, card: Card) -> None:
        """The owner withdrew the confirmation, or the contact wrote first, perhaps to change the order."""
        if not (card.terms.accepts_order and card.send_id):
            return
        order = await self.store.orders.get(card.terms.accepts_order)
        send = await self.store.outbox.get(card.send_id)
        is_overtaken = send.state is SendState.SUPERSEDED or send.obstacle is SendFailure.WITHDRAWN
        if order and order.state is OrderState.ACCEPTED:
            await self.store.orders.set_card(order, card.id)
            if is_overtaken:
                await self.store.orders.set_state(order, OrderState.OPEN)

    async def _replace_if_cancelled(self, card: Card) -> None:
        """A confirmation that was not sent comes back as a card, though its order may be cancelled by now."""
        for order in await self.store.orders.of_chat(card.chat_id) if card.send_id else ():
            if order.state is OrderState.CANCELLED and card.proposal == confirmation_of(order):
                await self._propose_refusal(card, order)

    async def decline(self, card: Card) -> None:
        """The words go on a card of their own, to be sent, edited or skipped."""
        order = await self.store.orders.get(card.terms.accepts_order or 0)
        if order and card.is_waiting:
            await self.store.orders.set_state(order, OrderState.DECLINED)
            await self._propose_refusal(card, order)

    async def _propose_refusal(self, card: Card, order: Order) -> None:
        await self.store.cards.add(
            card.chat_id,
            card.first_message,
            card.last_message,
            reason=translate(self.config.language, "You declined order #{number}", number=order.id),
            proposal=translate(order.language, "Sorry, we cannot take your order this time."),
        )

    async def close(self, order_id: int, state: OrderState) -> str:
        """Mark an accepted order as ready and tell the customer, or cancel it. Return the owner's line."""
        store, language = self.store, self.config.language
        async with store.transaction():
            order = await store.orders.get(order_id)
            if not order or order.state is not OrderState.ACCEPTED:
                return translate(language, "Order #{number} is not waiting to be made.", number=order_id)
            chat, is_ready = await store.chats.chat(order.chat_id), state is OrderState.READY
            if is_ready and await store.incidents.is_restricted(chat.phone):
                return RESTRICTED(language)
            await store.orders.set_state(order, state)
            if order.card_id:
                card = await store.cards.set_terms(await store.cards.get(order.card_id), NO_TERMS)
                await store.cards.skip(card.id)
            if is_ready:
                text = translate(order.language, "Your order #{number} is ready.", number=order.id)
                key = f"ready:{order.id}"
                await store.outbox.queue(chat, text, key=key, ordered_by=OrderedBy.OWNER, after_message=None)
            await store.counters.wake_all()
        self.wake(chat.phone)
        if is_ready:
            return translate(
                language, "Order #{number} is ready. I am telling the customer.", number=order.id
            )
        return translate(language, "Order #{number} is cancelled. The customer is not told.", number=order.id)

    async def respond(self, response: Press | Reply) -> str | None:
        if isinstance(response, Reply):
            return _USAGE(self.config.language)
        return await self.close(int(response.action), OrderState.READY)

    async def command(self, typed: str) -> Notice:
        """/orders lists those that are accepted and not ready, each with a button."""
        match typed.lower().replace("#", "").split():
            case []:
                return await self._list()
            case ["ready" | "cancel" as verb, number] if number.isdecimal() and len(number) < 16:
                state = OrderState.READY if verb == "ready" else OrderState.CANCELLED
                return Notice((await self.close(int(number), state),))
        raise DeskhandError(_USAGE(self.config.language))

    async def _list(self) -> Notice:
        language = self.config.language
        waiting = await self.store.orders.to_make()
        if not waiting:
            return Notice((translate(language, "No accepted order is waiting."),))
        listed = waiting[:MAX_LISTED]
        chats = await self.store.chats.by_id({each.chat_id for each in listed})
        spans: list[Span] = []
        for order in listed:
            total = written(order.bill.total, order.currency, language)
            spans += [
                "\n\n",
                Bold(f"🧾 #{order.id} {one_line(chats[order.chat_id].title, 60)}"),
                f" · {total}",
            ]
            spans.append(f"\n{order.items_text}\n{order.details}".rstrip())
        if more := len(waiting) - len(listed):
            spans += ["\n\n", translate(language, "+{count} more", count=more), ": "]
            spans.append(Code("deskhand whatsapp orders"))
        buttons = [Button(translate(language, "#{number} is ready", number=o.id), str(o.id)) for o in listed]
        rows = tuple(tuple(buttons[at : at + 2]) for at in range(0, len(buttons), 2))
        return Notice(tuple(spans[1:]), topic=Topic(ORDER_TOPIC, ""), buttons=rows)
