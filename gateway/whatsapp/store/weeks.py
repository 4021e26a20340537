"""What happened in one week's direct chats, for the weekly note."""

from dataclasses import dataclass

from agent.store.database import Database
from gateway.whatsapp.model import ChatMessage
from gateway.whatsapp.store.chats import message_from

_IN_DIRECT_CHAT = "chat_id IN (SELECT id FROM chats WHERE kind != 'group')"
_SETTLED = ("approved", "skipped", "answered")


@dataclass(frozen=True)
class Answer:
    chat_id: int
    is_automatic: bool
    seconds: float
    """From the first message that it answers."""


class Weeks:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def is_noted(self, week: str) -> bool:
        return await self._database.one("SELECT 1 FROM weekly_notes WHERE week >= ?", [week]) is not None

    async def mark_noted(self, week: str) -> None:
        await self._database.run("DELETE FROM weekly_notes")
        await self._database.run("INSERT INTO weekly_notes VALUES (?)", [week])

    async def messages(self, start: float, end: float) -> list[ChatMessage]:
        rows = await self._database.all(
            f"""SELECT * FROM chat_messages WHERE fresh AND author = 'contact' AND {_IN_DIRECT_CHAT}
                AND coalesce(written_at, seen_at) >= ? AND coalesce(written_at, seen_at) < ? ORDER BY id""",
            [start, end],
        )
        return [message_from(row) for row in rows]

    async def answers(self, start: float, end: float) -> list[Answer]:
        """The first answer that Deskhand sent after each decision. A holding line is no answer."""
        rows = await self._database.all(
            """SELECT sends.chat_id, ordered_by = 'assistant',
                      min(coalesce(bubble.seen_at, changed_at)) - coalesce(asked.written_at, asked.seen_at)
               FROM sends JOIN answers ON answers.send_id = sends.id
               JOIN chat_messages AS asked ON asked.id = (
                   SELECT first_message FROM decisions WHERE chat_id = sends.chat_id
                   AND last_message <= after_message ORDER BY last_message DESC LIMIT 1)
               LEFT JOIN chat_messages AS bubble ON bubble.id = message_id
               WHERE queued_at >= ? AND queued_at < ? AND key NOT LIKE 'reminder:%' GROUP BY asked.id""",
            [start, end],
        )
        return [Answer(row[0], bool(row[1]), max(row[2], 0)) for row in rows]

    async def drafts(self, start: float, end: float) -> list[tuple[int, bool]]:
        """For each draft that a person settled: its chat, and whether it went as first proposed."""
        rows = await self._database.all(
            """SELECT chat_id, state, proposal != '' AND NOT owners_words, other_kind, last_message FROM cards
               WHERE raised_at >= ? AND raised_at < ? AND rule IS NOT 'not_sent' ORDER BY id""",
            [start, end],
        )
        settled: list[tuple[int, bool]] = []
        drafted: dict[int, int] = {}
        for chat_id, state, is_models, other_kind, last_message in rows:
            # A second draft for the same messages was asked for, so the first did not please.
            is_first = is_models and other_kind != "redraft" and drafted.get(chat_id) != last_message
            if is_first:
                drafted[chat_id] = last_message
            if state != "replaced" and drafted.pop(chat_id, 0) and state in _SETTLED:
                settled.append((chat_id, bool(is_first) and state == "approved"))
        return settled
