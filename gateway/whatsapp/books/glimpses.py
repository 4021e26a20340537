"""Messages seen from outside their chat. They are relayed if the chat cannot be read, and never acted on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agent.clock import Clock
from agent.store.database import Database
from gateway.whatsapp.ages import DAY
from gateway.whatsapp.books.names import name_of
from gateway.whatsapp.records import Chat, Message
from gateway.whatsapp.text import comparable, emoji_of

MOST_KEPT = 2000
KEPT_SECONDS = 7 * DAY
MAX_TEXT_LENGTH = 4096
# One message raises several alerts, and they carry no time to tell them apart by.
SAME_MESSAGE_SECONDS = 600.0
_ALERT_DELAY_SECONDS = 60.0


@dataclass(frozen=True)
class Glimpse:
    title: str
    """Empty if the alert named nobody."""
    sender: str | None
    """Who wrote it, in a group."""
    text: str
    written_at: float | None = None
    seen_at: float = 0
    id: int = 0


class Glimpses:
    """Each is new, then due if no round could read it, then told. It goes once its chat is read."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def add(self, phone: str, glimpse: Glimpse) -> None:
        now, name, text = self._clock.now(), name_of(glimpse.title[:200]), glimpse.text[:MAX_TEXT_LENGTH]
        if glimpse.written_at and glimpse.written_at < now - KEPT_SECONDS:
            return
        values = {"phone": phone, "name": name, "text": text, "at": glimpse.written_at, "now": now}
        async with self._database.transaction():
            same = await self._database.one(
                f"""SELECT id, written_at FROM glimpses WHERE phone = :phone AND name = :name AND text = :text
                    AND iif(:at IS NULL OR written_at IS NULL,
                            coalesce(:at, :now) < seen_at + {SAME_MESSAGE_SECONDS}, written_at = :at)
                    ORDER BY written_at IS NULL""",
                values,
            )
            if same is None:
                await self._database.run(
                    """INSERT INTO glimpses (phone, name, title, sender, text, written_at, seen_at)
                       VALUES (:phone, :name, :title, :sender, :text, :at, :now)""",
                    values
                    | {"title": glimpse.title[:200], "sender": glimpse.sender and glimpse.sender[:200]},
                )
                await self._database.run(
                    "DELETE FROM glimpses WHERE id <= last_insert_rowid() - ?", [MOST_KEPT]
                )
            elif glimpse.written_at is None or same["written_at"] is None:
                await self._database.run(
                    "UPDATE glimpses SET seen_at = ?, written_at = coalesce(written_at, ?) WHERE id = ?",
                    [now, glimpse.written_at, same["id"]],
                )

    async def last_id(self) -> int:
        row = await self._database.one("SELECT max(id) FROM glimpses")
        return row[0] or 0 if row else 0

    async def any_lately(self, phone: str) -> bool:
        since = self._clock.now() - SAME_MESSAGE_SECONDS
        return bool(await self._select("phone = ? AND seen_at > ?", phone, since))

    async def of_chat(self, title: str) -> list[Glimpse]:
        return await self._select("name = ?", name_of(title))

    async def untold(self, phone: str) -> list[Glimpse]:
        return await self._select("phone = ? AND state IN ('new', 'due')", phone)

    async def due(self, phone: str) -> list[Glimpse]:
        return await self._select("phone = ? AND state = 'due'", phone)

    async def mark(self, glimpses: Iterable[Glimpse], state: str) -> None:
        if rows := [(state, glimpse.id, state) for glimpse in glimpses]:
            await self._database.run_many("UPDATE glimpses SET state = ? WHERE id = ? AND state != ?", rows)

    async def forget(self, glimpses: Iterable[Glimpse]) -> None:
        if rows := [(glimpse.id,) for glimpse in glimpses]:
            await self._database.run_many("DELETE FROM glimpses WHERE id = ?", rows)

    async def was_read(self, phone: str, glimpse: Glimpse) -> bool:
        """Whether a round has stored the message, though its alert came late or the round then failed."""
        rows = await self._database.all(
            """SELECT title, text FROM chat_messages JOIN chats ON chats.id = chat_id
               WHERE chat_messages.id > (SELECT max(id) FROM chat_messages) - 500
                 AND phone = ? AND author = 'contact' AND fresh AND seen_at >= ?""",
            [phone, glimpse.written_at or glimpse.seen_at - _ALERT_DELAY_SECONDS],
        )
        return any(
            _shows(glimpse, row["text"]) and name_of(row["title"]) == name_of(glimpse.title) for row in rows
        )

    async def match(self, chat: Chat, messages: Sequence[Message]) -> list[Message]:
        """Retire the glimpses of messages that have now been read. Return those that the owner has seen."""
        told = await self._select(
            "phone = ? AND name = ? AND state = 'told'", chat.phone, name_of(chat.title)
        )
        told, seen = [each for each in told if emoji_of(each.title) in ("", emoji_of(chat.title))], []
        for message in messages:
            if glimpse := next((each for each in told if _shows(each, message.text)), None):
                told.remove(glimpse)
                seen.append(message)
        await self._database.run(
            "DELETE FROM glimpses WHERE phone = ? AND name = ? AND state != 'new'",
            [chat.phone, name_of(chat.title)],
        )
        return seen

    async def _select(self, condition: str, *values: object) -> list[Glimpse]:
        rows = await self._database.all(
            f"""SELECT title, sender, text, written_at, seen_at, id FROM glimpses
                WHERE {condition} ORDER BY id""",
            values,
        )
        return [Glimpse(*row) for row in rows]


def _shows(glimpse: Glimpse, text: str) -> bool:
    return comparable(glimpse.text) == comparable(text)
