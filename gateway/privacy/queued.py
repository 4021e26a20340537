"""Deleting old notices that still wait for Telegram, and their files."""

import json
from contextlib import suppress
from pathlib import Path

from agent.language import Language, Text
from agent.store.database import Database
from agent.system.home import Home
from gateway.owner.notices import Notice, Notices
from gateway.privacy.copies import has_table
from gateway.whatsapp.commands.pending import WAITING_TOPIC
from gateway.whatsapp.reports.cards import CARD_TOPIC
from gateway.whatsapp.reports.digest import CHAT_TOPIC
from gateway.whatsapp.store.erasing import waiting_card_ids

_KEY = "expired-notices:"
_EXPIRED = Text(
    "⚠️ Some notices could not reach you for longer than whatsapp.keep_days, so I deleted them. "
    "Look at your WhatsApp chats: some may have messages that you have not seen."
)

# An open card keeps its messages whatever their age, and its notice is how the owner answers it.
_EXPIRE = f"""
UPDATE telegram_notices SET body = NULL, has_buttons = 0, delivered_at = coalesce(delivered_at, queued_at)
WHERE body IS NOT NULL AND outside AND queued_at < ?
AND NOT (topic_kind IS '{CARD_TOPIC}'
         AND topic_id IN (SELECT CAST(value AS TEXT) FROM json_each(?)))"""


async def expire_notices(database: Database, now: float, cutoff: float) -> int:
    """Delete the words of old notices that never reached Telegram. Keys stay, so none is posted again."""
    if not await has_table(database, "telegram_notices"):
        return 0
    await database.run(
        "UPDATE telegram_notices SET queued_at = ? WHERE body IS NOT NULL AND queued_at IS NULL", [now]
    )
    # Nothing else closes a waiting list, and a notice with open buttons is never deleted.
    await database.run(
        "UPDATE telegram_notices SET has_buttons = 0 WHERE topic_kind = ? AND delivered_at < ?",
        [WAITING_TOPIC, cutoff],
    )
    return await database.run(_EXPIRE, [cutoff, json.dumps(await waiting_card_ids(database))])


async def tell_of_expiry(database: Database, notices: Notices, language: Language, now: float) -> None:
    """Tell the owner only once, however long Telegram is unreachable."""
    waiting = "SELECT 1 FROM telegram_notices WHERE body IS NOT NULL AND key GLOB ?"
    if not await database.one(waiting, [f"{_KEY}*"]):
        await notices.post(Notice((_EXPIRED(language),), f"{_KEY}{now}", outside_text=False))


async def expire_files(home: Home, database: Database, cutoff: float) -> None:
    """Delete the files of chats' old notices, and the saved texts that quote other people."""
    if await has_table(database, "telegram_notices"):
        for (file,) in await database.all(
            """SELECT file FROM telegram_notices WHERE file IS NOT NULL AND body IS NULL
               AND delivered_at < ? AND topic_kind IN (?, ?)""",
            [cutoff, CHAT_TOPIC, CARD_TOPIC],
        ):
            if Path(file).is_relative_to(home.media):
                Path(file).unlink(missing_ok=True)
    for path in home.outside_results.glob("*.txt"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < cutoff:
                path.unlink()
