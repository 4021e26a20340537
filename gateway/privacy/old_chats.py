"""The part of retention that needs WhatsApp's code, and so is loaded only if its tables exist."""

from collections.abc import Callable
from datetime import tzinfo
from pathlib import Path

from agent.store.database import Database
from agent.system.clock import Clock
from agent.system.home import Home
from gateway.booking.service import Bookings
from gateway.privacy.copies import has_table
from gateway.shop.customers import Customers
from gateway.whatsapp.android.failed_round import drop_failed_rounds
from gateway.whatsapp.commands.pending import WAITING_TOPIC
from gateway.whatsapp.reports.cards import CARD_TOPIC
from gateway.whatsapp.reports.digest import CHAT_TOPIC
from gateway.whatsapp.store.erasing import delete_older_than, waiting_card_ids


class OldChats:
    def __init__(self, home: Home, database: Database, clock: Clock, zone: Callable[[], tzinfo]) -> None:
        self._home = home
        self._database = database
        self._clock = clock
        self._zone = zone

    async def delete_rows(self, cutoff: float) -> int:
        database = self._database
        if await has_table(database, "telegram_notices"):
            # Nothing else closes a waiting list, and a notice with open buttons is never deleted.
            await database.run(
                "UPDATE telegram_notices SET has_buttons = 0 WHERE topic_kind = ? AND delivered_at < ?",
                [WAITING_TOPIC, cutoff],
            )
        return (
            await delete_older_than(database, cutoff)
            + await Customers(database, self._clock).expire(cutoff)
            + await Bookings(database, self._clock, self._zone).expire(cutoff)
        )

    async def open_topics(self) -> list[str]:
        """An open card keeps its messages whatever their age, and its notice is how the owner answers it."""
        return [f"{CARD_TOPIC}:{card}" for card in await waiting_card_ids(self._database)]

    async def delete_files(self, cutoff: float) -> None:
        """The recordings of failed rounds, and the files of chats' old notices."""
        drop_failed_rounds(self._home, before=cutoff)
        if await has_table(self._database, "telegram_notices"):
            for (file,) in await self._database.all(
                """SELECT file FROM telegram_notices WHERE file IS NOT NULL AND body IS NULL
                   AND delivered_at < ? AND topic_kind IN (?, ?)""",
                [cutoff, CHAT_TOPIC, CARD_TOPIC],
            ):
                if Path(file).is_relative_to(self._home.media):
                    Path(file).unlink(missing_ok=True)
