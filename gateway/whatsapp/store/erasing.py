"""Deleting from the WhatsApp tables: everything that is old, or everything about one chat."""

from agent.store.database import Database
from agent.system.errors import DeskhandError
from gateway.whatsapp.comparing import name_of
from gateway.whatsapp.store.dictated import DictatedMessages
from gateway.whatsapp.store.directory import Entry
from gateway.whatsapp.store.rules import ChatRules

KEPT_TO_RECOGNISE = 3
"""A chat is told from its namesakes by its last messages."""

# The order matters: a row is kept while a row of an earlier table refers to it.
_DELETIONS = (
    "DELETE FROM orders WHERE changed_at < :cutoff AND state NOT IN ('open', 'accepted')",
    """DELETE FROM cards WHERE raised_at < :cutoff AND state NOT IN ('open', 'claimed') AND NOT changed
       AND NOT EXISTS (SELECT 1 FROM sends WHERE id = send_id AND changed_at >= :cutoff)
       AND NOT EXISTS (SELECT 1 FROM sends WHERE id = send_id AND step != 'done')""",
    "DELETE FROM decisions WHERE decided_at < :cutoff AND reported_at IS NOT NULL",
    """DELETE FROM sends WHERE changed_at < :cutoff AND step = 'done' AND id NOT IN unreported_sends
       AND NOT EXISTS (SELECT 1 FROM cards WHERE send_id = sends.id OR holding_id = sends.id)
       AND NOT EXISTS (SELECT 1 FROM decisions WHERE send_id = sends.id)""",
    f"""DELETE FROM chat_messages AS old WHERE seen_at < :cutoff
        AND id < (SELECT id FROM chat_messages WHERE chat_id = old.chat_id
                  AND unseen IN (0, old.unseen) ORDER BY id DESC LIMIT 1 OFFSET {KEPT_TO_RECOGNISE - 1})
        AND NOT (fresh AND id > (SELECT decided_through FROM chats WHERE id = old.chat_id))
        AND NOT EXISTS (SELECT 1 FROM cards
                        WHERE chat_id = old.chat_id AND old.id BETWEEN first_message AND last_message)
        AND NOT EXISTS (SELECT 1 FROM decisions INDEXED BY unreported_decisions WHERE reported_at IS NULL
                        AND chat_id = old.chat_id AND old.id BETWEEN first_message AND last_message)""",
    "DELETE FROM glimpses WHERE seen_at < :cutoff AND state = 'told'",
)


async def delete_older_than(database: Database, cutoff: float) -> int:
    """Return how many rows were deleted. What unfinished work still needs is kept."""
    return sum([await database.run(sql, {"cutoff": cutoff}) for sql in _DELETIONS])


async def card_ids(database: Database, chat_id: int | None) -> list[int]:
    return [row[0] for row in await database.all("SELECT id FROM cards WHERE chat_id = ?", [chat_id])]


async def waiting_card_ids(database: Database) -> list[int]:
    return [row[0] for row in await database.all("SELECT id FROM cards WHERE state IN ('open', 'claimed')")]


async def delete_chat(database: Database, entry: Entry) -> None:
    """Delete all that the WhatsApp tables keep of a chat. Call it in a transaction."""
    await _drop_sends(database, entry)
    await DictatedMessages(database).forget(entry)
    await ChatRules(database).forget(entry.title, entry.id)
    for table in ("glimpses", "undated_chats"):
        await database.run(f"DELETE FROM {table} WHERE phone = ? AND name = ?", [entry.phone, entry.name])
    rows = await database.all("SELECT DISTINCT title FROM listed_chats WHERE phone = ?", [entry.phone])
    await database.run_many(
        "DELETE FROM listed_chats WHERE phone = ? AND title = ?",
        [[entry.phone, row["title"]] for row in rows if name_of(row["title"]) == entry.name],
    )
    await _drop_unopened_visits(database, entry)


async def _drop_sends(database: Database, entry: Entry) -> None:
    sends = [
        send
        for send in await database.all(
            "SELECT * FROM sends WHERE chat_id = ? OR (chat_id IS NULL AND phone = ?)",
            [entry.id, entry.phone],
        )
        if send["chat_id"] or name_of(send["recipient"]) in (entry.name, entry.number)
    ]
    if any(send["step"] in ("typing", "tapping") for send in sends):
        raise DeskhandError("A message to that chat is half sent. Try again once the round has finished.")
    await database.run_many("DELETE FROM sends WHERE id = ?", [[send["id"]] for send in sends])


async def _drop_unopened_visits(database: Database, entry: Entry) -> None:
    """A visit holds its row's preview, and has no chat id until the chat has been read."""
    rows = await database.all(
        "SELECT id, title FROM visits WHERE chat_id IS NULL AND phone = ?", [entry.phone]
    )
    await database.run_many(
        "DELETE FROM visits WHERE id = ?",
        [[row["id"]] for row in rows if name_of(row["title"]) == entry.name],
    )
