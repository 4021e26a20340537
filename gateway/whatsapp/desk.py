"""Everything with which the owner runs the desk, by words or by command, put together."""

from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from agent.system.background import background_tasks
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.tool import Tool, tools_of
from gateway.owner.notices import Command, Notices
from gateway.phone.settings import NO_PHONE_SET
from gateway.whatsapp.commands.publishing import Publishing
from gateway.whatsapp.commands.queue import Queue
from gateway.whatsapp.service import WhatsApp
from gateway.whatsapp.tools.answering import AnsweringTools
from gateway.whatsapp.tools.approved import ApprovedChanges
from gateway.whatsapp.tools.bookings import BookingTools
from gateway.whatsapp.tools.handling import HandlingTools
from gateway.whatsapp.tools.listing import ListingTool
from gateway.whatsapp.tools.orders import OrderTools
from gateway.whatsapp.tools.published import PublishedTools
from gateway.whatsapp.tools.reading import ReadingTools
from gateway.whatsapp.tools.sending import SendingTools


class OwnersDesk:
    def __init__(self, whatsapp: WhatsApp, home: Home, notices: Notices, has_bot: Callable[[], bool]) -> None:
        store, modes, clock, config = whatsapp.store, whatsapp.modes, whatsapp.clock, whatsapp.config
        shop, bookings, changes = whatsapp.business.shop, whatsapp.business.bookings, whatsapp.changes
        self._whatsapp = whatsapp
        self._publishing = Publishing(shop, config, notices)
        self.queue = queue = Queue(store, clock, config, notices, whatsapp.cards, whatsapp.wake)
        self.shared_tools = tools_of(
            ReadingTools(store, modes.waiting, clock, config),
            SendingTools(store, modes, clock, config, whatsapp, queue, home),
        )
        """Those that other assistants get too."""
        approved = ApprovedChanges(config, notices)
        own = tools_of(
            ListingTool(home, store.chats, store.orders, clock, config, changes, queue, shop, bookings),
            PublishedTools(home, clock, config, notices, approved, shop, self._publishing, has_bot),
            HandlingTools(store.database, store.rules, store.backlog, config, approved, changes, queue),
            AnsweringTools(store, modes.waiting, config, approved, whatsapp.cards),
            OrderTools(store, config, approved, whatsapp.business.orders, whatsapp.cards),
            BookingTools(bookings, whatsapp.business.chat_bookings, config, approved, whatsapp.wake),
        )
        self.tools: dict[str, Tool] = {}
        self.add_tools(self.shared_tools | own)

    def add_tools(self, tools: Mapping[str, Tool]) -> None:
        """They are offered only while a phone is set up."""
        self.tools |= {name: replace(each, check_setup=self._require_phone) for name, each in tools.items()}

    def commands(self) -> list[Command]:
        """With no phone they still work, so that the desk can be prepared, but they are not listed."""
        commands = [*self._whatsapp.commands(), self.queue.command(), *self._publishing.commands()]
        return [replace(each, is_listed=self._has_phone) for each in commands]

    def running(self) -> AbstractAsyncContextManager[None]:
        return background_tasks(self.queue.run())

    def _has_phone(self) -> bool:
        return bool(self._whatsapp.config().phones)

    def _require_phone(self) -> None:
        if not self._has_phone():
            raise DeskhandError(NO_PHONE_SET)
