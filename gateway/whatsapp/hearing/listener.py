"""One phone's listener. It hears of messages and passes on codes, whatever the rounds and the model do."""

import asyncio
import logging
from collections.abc import Callable

from gateway.phone.notifications import Notification, Notifications
from gateway.text.marks import clean
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.deciding.policy import Mode
from gateway.whatsapp.hearing import relay
from gateway.whatsapp.hearing.bridge_check import BridgeCheck
from gateway.whatsapp.hearing.watch import CABLE_SECONDS, Watch, is_reaction
from gateway.whatsapp.reports.codes import CodeNotices

log = logging.getLogger(__name__)


class Listener:
    def __init__(
        self, phone: str, books: Books, watch: Watch, codes: CodeNotices, wake: Callable[[], None]
    ) -> None:
        self._phone = phone
        self._books = books
        self._codes = codes
        self._wake = wake
        self._known: set[object] = set()
        self._unreadable: set[object] = set()
        self.watch = watch
        self.bridge = BridgeCheck(phone, books)
        self.idle = asyncio.Event()
        self.idle.set()

    async def run(self) -> None:
        clock, never = self._books.clock, asyncio.Event()
        try:
            while True:
                await clock.wait(never, min(self.watch.seconds_to_next_look, CABLE_SECONDS))
                self.idle.clear()
                try:
                    await self._look()
                except Exception:
                    # The round meets the same error, tells the owner, and tries again.
                    log.exception("The WhatsApp listener failed")
                    self._wake()
                self.idle.set()
        finally:
            self.idle.set()

    async def hear(self, notifications: Notifications, *, wake: bool = True) -> int:
        """Take in all the notifications that the app shows now. Return how many messages are new.

        Whoever reads notifications brings them here, so a message is new only once.
        """
        books, phone, known = self._books, self._phone, self._known
        self._known = {mark for each in notifications for mark in _marks(each)}
        new = [each for each in notifications if not known.issuperset(_marks(each))]
        count, is_news = len(self._known - known), self._has_new_unreadable(notifications)
        if not (new or is_news):
            return 0
        async with books.database.transaction(synced=False):
            for notification in new:
                title = clean(notification.title or "")
                if await books.mode_of(phone, title, notification.jid) is Mode.NEVER:
                    # An alert has no jid, so after a rename only the notification shows whose it was.
                    await books.glimpses.forget_untold(phone, title)
                    continue
                is_news = True
                if not notification.redacted:
                    messages = [each for each in notification.incoming if not is_reaction(each.text)]
                    await relay.store(books, phone, notification, messages)
                    in_doubt = await books.rules.may_be_renamed_never(phone, title, notification.jid)
                    await self._codes.post_glimpsed(phone, title, chat_is_known=bool(title) and not in_doubt)
        if wake and is_news:
            self._wake()
        return count

    def _has_new_unreadable(self, notifications: Notifications) -> bool:
        """Only a round can find the message behind such a notification. It also tells the owner."""
        known, self._unreadable = self._unreadable, set(notifications.unparsed_headers)
        if not notifications.whole:
            self._unreadable.add("the rest of the list")
        return not known.issuperset(self._unreadable)

    async def _look(self) -> None:
        if self.watch.seconds_to_next_look > 0:
            return
        if (notifications := await self.watch.look()) is not None:
            self.bridge.note_arrivals(await self.hear(notifications))
        elif self.watch.has_lost_the_phone:
            self._wake()


def _marks(notification: Notification) -> list[object]:
    """One for each message from a contact. A chat's record whose words are hidden counts as one."""
    chat = notification.jid or notification.title
    if not notification.messages:
        return [(chat, notification.when_ms, notification.count)] if notification.jid else []
    return [(chat, message) for message in notification.incoming if not is_reaction(message.text)]
