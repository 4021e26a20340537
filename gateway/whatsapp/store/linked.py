"""What the link stores: the warning about a held reply, and whether replies come back on each phone."""

from agent.store.database import Database
from gateway.whatsapp.model import NoReplyReason, OrderedBy, Send
from gateway.whatsapp.store.cards import Cards, CardState
from gateway.whatsapp.store.chats import Chats


class LinkRecords:
    def __init__(self, database: Database, chats: Chats, cards: Cards) -> None:
        self._database = database
        self._chats = chats
        self._cards = cards

    async def warn_about(self, send: Send, chat_id: int) -> None:
        """Put a held send on a card. It stays queued, so a reading of the screen can still let it go."""
        async with self._database.transaction():
            if await self._cards.waiting_in(chat_id):
                return
            last = max((each.id for each in await self._chats.recent(chat_id, 1)), default=0)
            shown = await self._cards.showing(send.id)
            old = next((each for each in shown if each.state is CardState.APPROVED), None)
            decided = await self._database.one(
                "SELECT first_message FROM decisions WHERE send_id = ?", [send.id]
            )
            card = await self._cards.add(
                chat_id,
                old.first_message if old else decided[0] if decided else last,
                last,
                rule=NoReplyReason.MAYBE_ANSWERED,
                proposal=send.text,
                owners_words=old.owners_words if old else send.ordered_by is OrderedBy.OWNER,
            )
            await self._database.run(
                "UPDATE cards SET state = 'replaced', changed = 1 WHERE send_id = ? AND state = 'approved'",
                [send.id],
            )
            await self._database.run("UPDATE cards SET send_id = ? WHERE id = ?", [send.id, card.id])
            await self._database.run("UPDATE sends SET chat_id = ? WHERE id = ?", [chat_id, send.id])

    async def overtaken_by_relayed(self, phone: str) -> list[int]:
        """The waiting answers that were written before something which could only be relayed."""
        rows = await self._database.all(
            """SELECT id FROM sends JOIN notified_chats AS chat USING (chat_id)
               WHERE sends.phone = ? AND step = 'waiting' AND after_message NOT NULL AND is_partial
               AND (ordered_by != 'owner' OR EXISTS (
                   SELECT 1 FROM glimpses WHERE phone = sends.phone AND tag = chat.key AND seen_at > coalesce(
                       (SELECT max(raised_at) FROM cards WHERE send_id = sends.id), queued_at)))""",
            [phone],
        )
        return [row["id"] for row in rows]

    async def own_label(self, phone: str) -> str | None:
        row = await self._database.one("SELECT own_label FROM linked_phones WHERE phone = ?", [phone])
        return row[0] if row else None

    async def note_confirmed(self, phone: str, own_label: str) -> None:
        await self._database.run("REPLACE INTO linked_phones VALUES (?, ?, 0)", [phone, own_label])

    async def note_unconfirmed(self, phone: str) -> int:
        """Return how many replies in a row have not come back."""
        [(count,)] = await self._database.all(
            """INSERT INTO linked_phones VALUES (?, NULL, 1)
               ON CONFLICT DO UPDATE SET unconfirmed = unconfirmed + 1 RETURNING unconfirmed""",
            [phone],
        )
        return int(count)

    async def forget_unconfirmed(self, phone: str) -> None:
        await self._database.run("UPDATE linked_phones SET unconfirmed = 0 WHERE phone = ?", [phone])
