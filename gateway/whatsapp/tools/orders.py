"""The owner's tool for customers' orders. It does what the buttons of an order's card do."""

from dataclasses import dataclass
from typing import Literal

from agent.language import Text
from agent.system.errors import DeskhandError
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context
from gateway.text.marks import one_line
from gateway.whatsapp.business.orders import OrderCards
from gateway.whatsapp.reports.cards import CardNotices
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.orders import OrderState
from gateway.whatsapp.store.store import WhatsAppStore
from gateway.whatsapp.tools.approved import ApprovedChanges, change

_CHANGED = Text("That order has changed meanwhile.")
_HEADINGS = {
    "accept": Text("Accept order #{number}, and send this"),
    "decline": Text("Decline order #{number}"),
    "ready": Text("Tell the customer that order #{number} is ready"),
    "cancel": Text("Cancel order #{number}"),
}


@dataclass(frozen=True)
class OrderTools:
    store: WhatsAppStore
    config: SettingsFile
    approved: ApprovedChanges
    orders: OrderCards
    cards: CardNotices

    async def _to_change(self, context: Context, id: int, action: str) -> Intent:
        store, language = self.store, self.config.language
        needed = OrderState.OPEN if action in ("accept", "decline") else OrderState.ACCEPTED
        if not (order := await store.orders.get(id)) or order.state is not needed:
            raise DeskhandError(f"No {needed} order has that number. desk_list shows the orders.")
        lines = [one_line((await store.chats.chat(order.chat_id)).title, 100), order.items_text]
        if action == "accept" and order.card_id:
            lines[1] = (await store.cards.get(order.card_id)).proposal

        async def apply() -> str | None:
            async with store.transaction():
                if await store.orders.get(id) != order:
                    raise DeskhandError(_CHANGED(language))
                if needed is OrderState.ACCEPTED:
                    state = OrderState.READY if action == "ready" else OrderState.CANCELLED
                    line = await self.orders.close(id, state)
                    await self.cards.show_chat(order.chat_id)
                else:
                    button = "send" if action == "accept" else action
                    line = await self.cards.press(order.card_id or 0, button) or ""
                after = await store.orders.get(id)
            if after and after.state is needed:
                raise DeskhandError(line or _CHANGED(language))
            return line

        return change(_HEADINGS[action](language, number=id), lines, apply)

    @tool(Effect.CHANGE_DESK, _to_change)
    async def order_change(
        self, context: Context, id: int, action: Literal["accept", "decline", "ready", "cancel"]
    ) -> Output:
        """Accept or decline an open order. Mark an accepted one as ready, or cancel it."""
        return await self.approved.carry_out(context)
