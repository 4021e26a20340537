"""One tool that lists whatever the owner can change, since every tool costs tokens on every call."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from agent.system.clock import Clock
from agent.system.home import Home
from agent.tool import Effect, Output, tool
from agent.turn import Context
from gateway.booking.service import Bookings
from gateway.owner.notices import plain_text
from gateway.shop.service import Shop
from gateway.text.codes import masked
from gateway.text.quoting import quoted, within_room
from gateway.whatsapp.commands.changes import ChangeCommands
from gateway.whatsapp.commands.queue import Queue
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.facts import Fact, read_facts
from gateway.whatsapp.store.orders import Orders
from gateway.whatsapp.tools.published import has_words
from gateway.whatsapp.tools.reading import from_contacts, require_allowed_models

_What = Literal["facts", "prices", "files", "modes", "notes", "queue", "orders", "bookings"]


@dataclass(frozen=True)
class ListingTool:
    home: Home
    chats: Chats
    orders: Orders
    clock: Clock
    config: SettingsFile
    commands: ChangeCommands
    queue: Queue
    shop: Shop
    bookings: Bookings

    @tool(Effect.READ)
    async def desk_list(
        self, context: Context, what: _What, words: Annotated[str, Field(max_length=200)] = ""
    ) -> Output:
        """List what is published, set, unsent, ordered or booked on WhatsApp.

        Args:
            words: Only lines with these, such as a YYYY-MM-DD.
        """
        is_about_contacts = what not in ("facts", "prices", "files")
        if is_about_contacts:
            require_allowed_models(self.config, context.turn)
        every = [line for line in await self._lines(what) if line.strip()]
        found = [line for line in every if has_words(line, words)]
        lines = within_room(found)
        if len(lines) < len(found):
            lines.append(f"{len(found) - len(lines)} more did not fit: give words.")
        if not lines:
            return Output(f"None has those words. Without them there are {len(every)}." if every else "None.")
        return from_contacts(*lines) if is_about_contacts else Output("\n".join(lines))

    async def _lines(self, what: _What) -> list[str]:
        now = datetime.fromtimestamp(self.clock.now(), self.config().user.zone)
        match what:
            case "facts":
                lines = read_facts(self.home).splitlines()
                return [line if Fact.of(line).holds_at(now) else f"{line} (ended)" for line in lines]
            case "prices":
                catalog = await self.shop.catalog()
                return [
                    f"{item.id} {item.name}: "
                    + ("no price" if item.price is None else f"{item.price} {catalog.currency}")
                    for item in catalog.items.values()
                ]
            case "files":
                return [f"{each.name} ({each.kind})" for each in await self.shop.publications()]
            case "modes" | "notes":
                show = self.commands.mode if what == "modes" else self.commands.note
                return plain_text((await show("")).spans).splitlines()
            case "queue":
                return [
                    f"{each.id} to {quoted(each.title, 100)}, {each.status}: {quoted(each.text, 300)}"
                    for each in await self.queue.all()
                ]
            case "orders":
                return await self._order_lines(now)
            case "bookings":
                return await self._booked(now)

    async def _order_lines(self, now: datetime) -> list[str]:
        orders = (await self.orders.of_chat(None))[::-1]
        chats = await self.chats.by_id({order.chat_id for order in orders})
        return [
            f"Order {order.id}, {order.state} on {datetime.fromtimestamp(order.changed_at, now.tzinfo):%F}, "
            f"{quoted(chats[order.chat_id].title, 100)} (#{order.chat_id}): {order.items_text}, "
            f"{order.bill.total} {order.currency}, {quoted(masked([order.details])[0], 300)}"
            for order in orders
        ]

    async def _booked(self, now: datetime) -> list[str]:
        phones, lines = list(self.config().phones), []
        for phone in phones:
            for each in await (await self.bookings.diary(phone)).owner_list(now.date()):
                lines.append(
                    f"Booking {each.id}, {each.state}: {each.start:%A %Y-%m-%d %H:%M}-{each.end:%H:%M}, "
                    f"{each.service}, {quoted(each.name, 100)}" + f", on {phone}" * (len(phones) > 1)
                )
        return lines
