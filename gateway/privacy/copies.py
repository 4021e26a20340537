"""Deleting the copies of a chat's words outside its own tables: in conversations, reports and free pages."""

import json
import re
from collections.abc import Iterable

from agent.store.database import Database
from agent.system.errors import DeskhandError

_TOOL = "json_extract(body, '$.name')"
# desk_list gives outside text only when it lists what is about contacts, and not prices or facts.
_USES_WHATSAPP = f"""(role = 'tool' AND (
    {_TOOL} GLOB 'whatsapp_*' OR {_TOOL} IN ('booking_change', 'order_change')
    OR {_TOOL} = 'desk_list' AND outside))"""

_JOB_MAY_QUOTE = "(outside OR instr(state, 'whatsapp_') OR instr(state, 'booking_change'))"
# A search of past conversations quotes them without saying whose words they were.
_QUOTING_PAST_TURNS = """
SELECT DISTINCT later.conversation, later.turn FROM messages AS search JOIN messages AS later
ON later.conversation = search.conversation AND later.turn >= search.turn AND later.outside
WHERE search.outside AND search.role = 'tool' AND json_extract(search.body, '$.name') = 'search_sessions'"""


async def drop_old_turns(database: Database, cutoff: float) -> int:
    """Remove the old turns in which a WhatsApp tool was used."""
    turns = await database.all(
        f"SELECT DISTINCT conversation, turn FROM messages WHERE at < ? AND {_USES_WHATSAPP}", [cutoff]
    )
    return await _drop(database, map(tuple, turns))


async def drop_turns_naming(database: Database, names: re.Pattern[str]) -> int:
    """Remove each turn that brought the chat in, and the later ones that may repeat it in other words."""
    to_delete: set[tuple[str, int]] = set()
    tainted: set[str] = set()
    for conversation, turn, outside in await database.all(
        f"""SELECT conversation, turn, max(outside) FROM messages GROUP BY conversation, turn
            HAVING max(outside OR {_USES_WHATSAPP}) ORDER BY conversation, turn"""
    ):
        bodies = await database.all(
            "SELECT body FROM messages WHERE conversation = ? AND turn = ?", [conversation, turn]
        )
        texts = (_searchable(row["body"]) for row in bodies)
        if (outside and conversation in tainted) or any(map(names.search, texts)):
            to_delete.add((conversation, turn))
            tainted.add(conversation)
    if to_delete:
        to_delete.update(map(tuple, await database.all(_QUOTING_PAST_TURNS)))
    return await _drop(database, to_delete)


async def expire_reports(database: Database, cutoff: float) -> int:
    """Remove what old jobs and routines kept after reading outside text."""
    statements = {
        "jobs": f"DELETE FROM jobs WHERE ended_at < ? AND owed IS NULL AND {_JOB_MAY_QUOTE}",
        "routine_runs": """UPDATE routine_runs SET result = ''
                           WHERE started_at < ? AND outside AND length(result)""",
    }
    return sum(
        [
            await database.run(sql, [cutoff])
            for table, sql in statements.items()
            if await has_table(database, table)
        ]
    )


async def blank_reports(database: Database, names: re.Pattern[str]) -> None:
    """Blank what routines and jobs wrote about the chat, and the jobs' checkpoints."""
    if await has_table(database, "routine_runs"):
        for run in await database.all("SELECT id, result FROM routine_runs WHERE outside"):
            if names.search(run["result"]):
                await database.run("UPDATE routine_runs SET result = '' WHERE id = ?", [run["id"]])
    if await has_table(database, "jobs"):
        for job in await database.all(f"SELECT * FROM jobs WHERE {_JOB_MAY_QUOTE}"):
            if not any(map(names.search, (job["message"], job["result"], _searchable(job["state"])))):
                continue
            # Its checkpoint is what keeps it from sending the same thing again.
            if job["ended_at"] is None:
                raise DeskhandError(
                    f"Job {job['id']} is still working with that chat. Try again once it ends."
                )
            await database.run(
                "UPDATE jobs SET message = '', result = '', state = '{}' WHERE id = ?", [job["id"]]
            )


async def has_table(database: Database, name: str) -> bool:
    """Some tables do not exist until the daemon has run."""
    return bool(await database.one("SELECT 1 FROM sqlite_master WHERE name = ?", [name]))


async def has_whatsapp_tables(database: Database) -> bool:
    """They do not exist until WhatsApp, the shop or the bookings are first used."""
    parts = "SELECT 1 FROM schema_versions WHERE part IN ('whatsapp', 'shop', 'booking')"
    return bool(await database.one(parts))


async def leave_no_trace(database: Database) -> None:
    """Deleted rows live on in the search index until it is merged, and in the log until it is emptied."""
    await database.run("INSERT INTO message_words (message_words) VALUES ('optimize')")
    await database.all("PRAGMA wal_checkpoint(TRUNCATE)")


def _searchable(stored: str) -> str:
    """JSON may spell accents as escapes, and a name that starts a line follows the n of its line break."""
    return re.sub(r"\\+[nt]", " ", json.dumps(json.loads(stored), ensure_ascii=False))


async def _drop(database: Database, turns: Iterable[tuple[str, int]]) -> int:
    """Whole turns, since a provider refuses a history with a call and no result."""
    turns = list(turns)
    await database.run_many("DELETE FROM messages WHERE conversation = ? AND turn = ?", turns)
    await database.run_many(
        """DELETE FROM conversations WHERE id = ?
           AND NOT EXISTS (SELECT 1 FROM messages WHERE conversation = conversations.id)""",
        [turn[:1] for turn in turns],
    )
    # A conversation is named after its first words.
    await database.run_many(
        "UPDATE conversations SET title = '…' WHERE id = ?", [turn[:1] for turn in turns if turn[1] == 1]
    )
    return len(turns)
